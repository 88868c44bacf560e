package report

// This file has the reports of spans, leaks and clean. Each step that a job has taken adds its tabs.

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/cut"
)

const passagesCoverage = "The lists are samples, and the search reads only the ids and excerpts on this page. " +
	"To see any other document: batchdedup report DIR --id ID"

func passagesPage(ctx context.Context, from folder, ids []string) (*page, error) {
	var s result.Summary
	sources, err := from.ReadAnySources(ctx, &s)
	if err != nil {
		return nil, err
	}
	found, read := s.Passages, s.Bytes-s.DroppedBytes
	p := newPassagesPage(&s)
	p.Figures = []figure{
		{Label: "Documents", Value: comma(s.Kept), Note: humanize.Bytes(uint64(read)) + " of text"},
		{Label: "With " + s.Command, Value: comma(found.Documents), Note: percent(found.Documents, s.Kept)},
		{Label: "In " + s.Command, Value: humanize.Bytes(uint64(found.Bytes)), Note: percent(found.Bytes, read) + " of the text"},
	}
	if s.Dropped > 0 {
		p.Figures = append(p.Figures, figure{"Not read", comma(s.Dropped), "dropped by the result that was the input"})
	}
	var tabs []tab
	if found.Leaks != nil {
		items, leaked := countItems(found)
		p.Headline = fmt.Sprintf("%s of %s leaked, into %s", comma(leaked), count(items, "item"), count(found.Documents, "document"))
		p.Lead = describeLeakRule(found.Leaks) + " Filter would drop these documents, or with --cut only the marked text."
		tabs, err = describeLeaks(ctx, from, found, p)
	} else {
		p.Headline = fmt.Sprintf("%s in %s", count(found.Found, "repeated passage"), count(found.Documents, "document"))
		p.Lead = describeSpanRule(found.Spans) + " Filter would cut the whole sentences, lines and blocks that lie inside one, " +
			"and leave out a row that has too few words left."
		tabs, err = describeSpans(ctx, from)
	}
	if err != nil {
		return nil, err
	}
	return p, p.addTabs(ctx, from, sources, tabs, ids)
}

func newPassagesPage(s *result.Summary) *page {
	p := &page{Measure: "share", Coverage: passagesCoverage, Footer: "The job took " + duration(s.Seconds) + "."}
	for _, warning := range head(s.Warnings, maxWarnings) {
		p.Advice = append(p.Advice, advice{Title: "The job warned", Text: tidy(warning) + "."})
	}
	p.Details = []*chart{(&study{Summary: *s}).stageChart()}
	return p
}

// addTabs adds some tabs to the page, after one with the documents that are asked for.
func (p *page) addTabs(ctx context.Context, from folder, sources *result.Sources, tabs []tab, ids []string) error {
	asked, err := readDocuments(ctx, from, sources, tabs, ids)
	if err != nil {
		return err
	}
	if len(ids) > 0 {
		tabs = append([]tab{{"Asked for", "The documents that --id names.", asked}}, tabs...)
	}
	p.Lists, p.Missing = fillTabs(ctx, from, sources, tabs)
	return ctx.Err()
}

// readDocuments returns an excerpt for each row that has one of some ids. It also gives the excerpts of the tabs that
// are yet to be cut what the table documents says of them.
func readDocuments(ctx context.Context, from folder, sources *result.Sources, tabs []tab, ids []string) (asked []*excerpt, _ error) {
	uncut := map[int64][]*excerpt{}
	for _, t := range tabs {
		for _, e := range t.excerpts {
			if e.isUncut {
				uncut[e.row] = append(uncut[e.row], e)
			}
		}
	}
	columns := []string{"id", "file", "row", "keep", result.CutsColumn}
	if sources.Command == "clean" {
		columns = append(columns, "reason", "duplicate_of")
	}
	unseen := slices.Clone(ids)
	err := from.readTable(ctx, "documents", columns, func(values []corpus.Value) {
		for _, e := range uncut[values[2].Int] {
			if e.file == string(values[1].Bytes) {
				e.takeVerdict(sources.Command, values)
			}
		}
		if len(ids) > 0 && slices.Contains(ids, text(values[0])) && len(asked) < maxAnswers {
			unseen = slices.DeleteFunc(unseen, func(id string) bool { return id == text(values[0]) })
			e := excerptOf(values)
			e.takeVerdict(sources.Command, values)
			asked = append(asked, e)
		}
	})
	if err == nil && len(unseen) > 0 && len(asked) < maxAnswers {
		err = corpus.BadInputf("--id: %s says nothing of %q", from.URL(""), unseen[0])
	}
	return asked, err
}

var whyDropped = map[string]string{
	"leak":      "Dropped, as it holds an item of a benchmark",
	"duplicate": "Dropped, as a copy of ",
	"stub":      "Dropped, as a stub",
	"earlier":   "Dropped by an earlier result",
}

// takeVerdict describes an excerpt by its row of the table documents.
func (e *excerpt) takeVerdict(command string, values []corpus.Value) {
	found := cut.PassagesOf(corpus.DecodeSpans(nil, values[4].Bytes))
	cuts := found.All
	e.isUncut = false
	switch isKept := values[3].Int != 0; {
	case !isKept && command == "clean":
		e.card.Caption = whyDropped[text(values[5])] + wholeName(text(values[6]))
		return
	case !isKept:
		e.card.Caption = whyDropped["earlier"]
	case len(cuts) == 0:
		e.card.Caption = "Stays as it is"
	case command == "leaks":
		e.card.Caption = count(len(cuts), "leak")
	case command == "spans":
		e.isUncut = true
		cuts = found.Exact
	default:
		e.card.Caption = describeCuts(cuts)
	}
	e.spans = cuts
}

func cleanPage(ctx context.Context, from folder, resources task.Resources, ids []string) (*page, error) {
	var s result.Summary
	sources, err := from.ReadAnySources(ctx, &s)
	if err != nil {
		return nil, err
	}
	clean := s.Clean
	p := newPassagesPage(&s)
	p.Headline = fmt.Sprintf("%s of %s were kept, with %s of the text", comma(s.Kept), count(s.Documents, "document"), percent(clean.All.Kept.Bytes, s.Bytes))
	for _, line := range clean.Lines(clean.All) {
		p.Figures = append(p.Figures, figure{line.Label, comma(line.Rows), humanize.Bytes(uint64(line.Bytes)) + ", " + percent(line.Bytes, s.Bytes)})
	}
	p.Overview = []*chart{splitChart(clean)}
	if clean.NotCut != "" {
		p.Advice = append(p.Advice, advice{Title: "No passages were cut", Text: "That step was left out, since " + clean.NotCut + "."})
	}
	var rules []string
	var tabs []tab
	var duplicates *page
	if clean.Leaks != nil {
		rules = append(rules, describeLeakRule(clean.Leaks.Leaks))
		if tabs, err = describeLeaks(ctx, from, clean.Leaks, p); err != nil {
			return nil, err
		}
	}
	if clean.Takes(result.StepDuplicates) {
		if duplicates, err = runPage(ctx, from, resources, nil); err != nil {
			return nil, err
		}
		rules = append(rules, duplicates.Lead)
	}
	if clean.Spans != nil {
		rules = append(rules, describeSpanRule(clean.Spans.Spans), fmt.Sprintf("A row that cuts leave with under %s is a stub.", count(*clean.MinLeft, "word")))
		more, err := describeSpans(ctx, from)
		if err != nil {
			return nil, err
		}
		tabs = append(tabs, more...)
	}
	p.Lead = strings.Join(rules, " ")
	if err := p.addTabs(ctx, from, sources, tabs, ids); err != nil || duplicates == nil {
		return p, err
	}
	for _, l := range duplicates.Lists {
		l.Title = "Duplicates: " + strings.ToLower(l.Title)
		p.Lists = append(p.Lists, l)
	}
	p.Missing = slices.Compact(append(p.Missing, duplicates.Missing...))
	p.Measure = "score"
	return p, nil
}

// splitChart returns nil if the input has no splits.
func splitChart(s *result.CleanSummary) *chart {
	var bars []bar
	for _, name := range slices.Sorted(maps.Keys(s.Splits)) {
		a := s.Splits[name]
		value := fmt.Sprintf("%s of %s", comma(a.Kept.Rows), comma(a.In.Rows))
		bars = append(bars, bar{Label: shortName(name), Value: value, size: float64(a.Kept.Rows) / float64(a.In.Rows), whole: 1})
	}
	if len(bars) == 0 {
		return nil
	}
	return &chart{Title: "Kept rows", Note: "The share of each split that is in the copy.", Rows: layOut(bars)}
}

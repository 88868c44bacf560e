package report

// This file puts a study into words.

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/batchdedup/batchdedup/sketch"
)

func (s *study) page() *page {
	thresholds, in := s.survey.thresholds(), s.inputs
	p := &page{
		Headline: s.headline(),
		Lead:     s.describeSettings() + s.describeAgainst(),
		Figures: []figure{
			{"Documents", comma(s.Documents), humanize.Bytes(uint64(s.Bytes)) + " in " + count(len(in.Files), "file")},
			{"Clusters", comma(s.Clusters), comma(s.Clusters-s.sizes[0]) + " of two or more"},
			{"Rows to drop", comma(s.Dropped), fmt.Sprintf("%s, leaving %s", percent(s.Dropped, s.Documents), comma(s.Kept))},
			{"Bytes to drop", humanize.Bytes(uint64(s.DroppedBytes)), percent(s.DroppedBytes, s.Bytes) + " of what was compared"},
		},
		Missing:  s.describeFaults(),
		Advice:   s.advise(),
		Overview: []*chart{s.thresholdChart(thresholds), s.similarityChart()},
		Details: []*chart{
			s.sizeChart(), s.clusterChart(), s.survey.scopes.chart("scope", in.windowRows == s.Documents && len(in.faults) == 0),
			s.hosts.chart("host", true), s.files.chart("file", true), s.curveChart(s.scheme), s.stageChart(),
		},
		Lists:      s.evidence(),
		Measure:    "similarity",
		Footer:     fmt.Sprintf("The run of %s. Making this page deleted nothing.", s.Started.Format("2 January 2006, 15:04 MST")),
		thresholds: thresholds,
	}
	if s.Spared > 0 {
		p.Figures = append(p.Figures, figure{"Spared", comma(s.Spared), "similar to a kept document, but no copy"})
	}
	p.Night = s.night()
	if s.hasNoInput() { // these describe the input
		p.Figures, p.Overview, p.Details = nil, nil, []*chart{s.curveChart(s.scheme), s.stageChart()}
	}
	p.Coverage = s.coverage()
	if s.byContainment() {
		p.Measure = "score"
	}
	return p
}

func (s *study) headline() string {
	deletes := s.earlier.deletes
	switch {
	case s.hasNoInput(), s.Index != nil && (deletes.Removed > 0 || deletes.Documents != s.Dropped):
		return s.nightsHeadline()
	case s.Dropped == 0:
		return "Nothing would be dropped"
	}
	return fmt.Sprintf("%s of %s would be dropped", comma(s.Dropped), count(s.Documents, "document"))
}

// describeAgainst says what --against adds to the settings.
func (s *study) describeAgainst() string {
	var names []string
	for _, other := range s.Options.Against {
		names = append(names, " “"+other.Location+"”")
	}
	switch {
	case s.byContainment():
		return fmt.Sprintf(" A document is also dropped if it contains at least %s%% of a document of the index%s, as %s did.",
			humanize.FtoaWithDigits(100*s.Settings.Threshold+1e-9, 2), strings.Join(names, " or"), comma(s.matched))
	case s.hasAgainst():
		return fmt.Sprintf(" A document is also dropped if it matches a document of the index%s, as %s did.",
			strings.Join(names, " or"), comma(s.matched))
	}
	return ""
}

func describeFeatures(c *sketch.Config) string {
	switch kind := c.Kind(); {
	case kind.IsNumeric:
		return fmt.Sprintf("%s, give or take %v,", kind.Unit, c.Radius)
	case kind.TakesItems:
		return kind.Unit
	case kind.IsMarkup:
		return fmt.Sprintf("runs of %d %s, without markup,", c.Width, kind.Unit)
	default:
		return fmt.Sprintf("runs of %d %s", c.Width, kind.Unit)
	}
}

func (s *study) describeSettings() string {
	c := s.Settings
	text := fmt.Sprintf("Two documents are similar when they share at least %s%% of all their %s in “%s”",
		humanize.FtoaWithDigits(100*c.Threshold+1e-9, 2),
		describeFeatures(&c.Config), strings.Join(c.Text, "” and “"))
	if c.Kind().IsVector {
		text = fmt.Sprintf("Two documents are similar when their vectors in “%s” have a cosine of at least %v", c.Vector, c.Threshold)
	}
	if c.Scope != "" {
		text += fmt.Sprintf(", and have the same “%s”", c.Scope)
	}
	if c.Boilerplate > 0 {
		text += fmt.Sprintf(". What more than %.3g%% of the documents have is ignored", 100*c.Boilerplate)
	}
	text += map[string]string{
		"exact":    ". Each match was measured exactly.",
		"estimate": ". Each match was estimated from a sketch.",
		"none":     ". Matches were not measured, so some fall short of that.",
	}[c.Verify]
	var rules []string
	for _, rule := range c.Keep {
		if column, ok := strings.CutSuffix(rule, ":asc"); ok {
			rule = "lowest “" + column + "”"
		} else if column, ok := strings.CutSuffix(rule, ":desc"); ok {
			rule = "highest “" + column + "”"
		} else if column, glob, ok := strings.Cut(rule, "="); ok {
			rule = "one whose “" + column + "” matches " + glob
		} else if column, ok := strings.CutSuffix(rule, ":version"); ok {
			rule = "newest “" + column + "”"
		}
		rules = append(rules, rule)
	}
	switch {
	case c.Drop == "cluster":
		text += " One document of each cluster is kept, however far the others are from it"
	case c.Drop == sketch.DropCopies:
		text += " A document is dropped only if it is also a copy of one that is kept"
	case c.Drop == sketch.DropIdentical:
		text += " A document is dropped only if one with the same text is kept"
	case s.hasAgainst() || c.Verify == "none":
		text += " A document is dropped if it matches one that is kept"
	default:
		text += " A document is dropped only if a similar one is kept"
	}
	return text + ", and the " + strings.Join(rules, ", then the ") + " is preferred."
}

func (s *study) describeFaults() (reasons []string) {
	const shown = 3
	files := slices.Sorted(maps.Keys(s.inputs.faults))
	for _, file := range head(files, shown) {
		reasons = append(reasons, s.inputs.faults[file].Error())
	}
	if more := len(files) - shown; more > 0 {
		reasons = append(reasons, count(more, "more file")+" could not be read either")
	}
	return reasons
}

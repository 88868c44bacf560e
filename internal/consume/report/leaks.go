package report

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
)

func describeLeakRule(c *result.LeaksConfig) string {
	if c.Ngram > 0 {
		return fmt.Sprintf("A document leaks if it has %s in a row of an item, or all of a shorter one.", count(c.Ngram, "word"))
	}
	return fmt.Sprintf("A document leaks if it has %.4g%% of an item's passage or question.", 100*c.MinShare)
}

func countItems(found *result.PassagesSummary) (items, leaked int64) {
	for _, r := range found.References {
		items += r.Items
		leaked += r.Leaked
	}
	return items, leaked
}

// describeLeaks adds the benchmarks to a page, and returns the tabs of a result's table leaks.
func describeLeaks(ctx context.Context, from folder, found *result.PassagesSummary, p *page) ([]tab, error) {
	var bars []bar
	var unsearched int64
	for _, r := range found.References {
		unsearched += r.Unsearched
		label := r.File
		if len(r.Columns) > 0 {
			label += ": " + strings.Join(r.Columns, ", ")
		}
		value := fmt.Sprintf("%s of %s (%s)", comma(r.Leaked), comma(r.Items), percent(r.Leaked, r.Items))
		bars = append(bars, bar{Label: wholeName(label), Value: value, size: float64(r.Leaked) / float64(r.Items), whole: 1})
	}
	slices.SortStableFunc(bars, func(a, b bar) int { return cmp.Compare(b.size, a.size) })
	note := "The share of each file's items that some document holds, and the columns from which they were read."
	p.Overview = append(p.Overview, &chart{Title: "Leaked items", Note: note, Rows: layOut(head(bars, 100))})
	if unsearched > 0 {
		p.Advice = append(p.Advice, advice{Title: "Some items were not searched for", Text: "There is nothing to search for in " +
			count(unsearched, "item") + ". The table items marks them."})
	}
	if found.Protected > 0 {
		p.Advice = append(p.Advice, advice{Title: "Some leaks stay", Text: "The copy keeps " + count(found.Protected, "document") +
			" with leaks whole, as they are held out or protected."})
	}

	samples := []*sample[*excerpt]{{size: passageCards}, {size: passageCards}}
	var position int64
	columns := []string{"id", "file", "row", "start", "end", "reference", "reference_id", "share"}
	err := from.readTable(ctx, "leaks", columns, func(values []corpus.Value) {
		position++
		build := func() *excerpt {
			e := excerptOf(values, spanOf(values))
			e.card.Score = values[7].Float
			e.card.Caption = "of an item of " + wholeName(text(values[5]))
			e.card.Sides = append(e.card.Sides, side{Role: "Item", Name: wholeName(text(values[6]))})
			e.item = [2]string{text(values[5]), text(values[6])}
			return e
		}
		samples[0].offer(rank{values[7].Float, draw(position)}, build)
		samples[1].offer(rank{0, draw(position)}, build)
	})
	if err != nil {
		return nil, err
	}
	tabs := []tab{
		{"Least complete leaks", "The leaks nearest the limit.", samples[0].items()},
		{"Sample of leaks", "Leaks drawn at random.", samples[1].items()},
	}
	byItem := map[[2]string][]*excerpt{}
	for _, e := range slices.Concat(tabs[0].excerpts, tabs[1].excerpts) {
		byItem[e.item] = append(byItem[e.item], e)
	}
	return tabs, from.readTable(ctx, "items", []string{"reference", "reference_id", "text"}, func(values []corpus.Value) {
		for _, e := range byItem[[2]string{text(values[0]), text(values[1])}] {
			e.card.Passages = []passage{{nil, {{Text: tidy(abridged(text(values[2]), passageBytes))}}}}
		}
	})
}

package report

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
)

func describeSpanRule(c *result.SpansConfig) string {
	unit := fmt.Sprintf("a %s of at least %s", c.Unit, count(c.MinWords, "word"))
	if c.Unit == "window" {
		unit = "at least " + count(c.MinWords, "word") + " in a row"
	}
	first := "Its first copy stays."
	if c.Cut == "all" {
		first = "Its first copy goes too."
	}
	return fmt.Sprintf("A repeated passage is %s, standing %d times or more. %s", unit, c.MinCount, first)
}

// maxCounted bounds the passages that are counted at once.
const maxCounted = 1 << 16

var spansColumns = []string{"id", "file", "row", "start", "end", "source_id", "source_start", "words"}

// sourceOf names the place at which a span's opening words first stood.
func sourceOf(values []corpus.Value) string {
	return strconv.FormatInt(values[6].Int, 10) + " " + text(values[5])
}

// describeSpans returns the tabs of a result's table spans.
func describeSpans(ctx context.Context, from folder) ([]tab, error) {
	const sourcesOnCard = 3
	// This pass keeps every passage that is frequent enough to matter (Misra and Gries, 1982).
	counts := map[string]int64{}
	documents := sample[*excerpt]{size: passageCards}
	var current *excerpt // nil unless the document at hand is sampled
	var sources []string
	var file string
	var row, position int64
	err := from.readTable(ctx, "spans", spansColumns, func(values []corpus.Value) {
		counts[sourceOf(values)]++
		if len(counts) > maxCounted {
			for source := range counts {
				counts[source]--
			}
			maps.DeleteFunc(counts, func(_ string, n int64) bool { return n == 0 })
		}
		if position == 0 || file != string(values[1].Bytes) || row != values[2].Int {
			file, row = string(values[1].Bytes), values[2].Int
			current = nil
			sources = sources[:0]
			position++
			documents.offer(rank{0, draw(position)}, func() *excerpt {
				current = excerptOf(values)
				current.isUncut = true
				return current
			})
		}
		if current == nil {
			return
		}
		current.spans = append(current.spans, spanOf(values))
		if source := text(values[5]); len(sources) < sourcesOnCard && !slices.Contains(sources, source) {
			sources = append(sources, source)
			current.card.Note = "Its repeated text also stands in " + wholeName(strings.Join(sources, ", ")) + "."
		}
	})
	if err != nil {
		return nil, err
	}
	repeated, err := mostRepeated(ctx, from, counts)
	return []tab{
		{"Cuts", "A sample of the documents that have repeated passages, with what goes of them marked.", documents.items()},
		{"Most repeated", "Passages by how many spans start with their words. One of those is shown whole.", repeated},
	}, err
}

// mostRepeated counts the likeliest of some passages exactly, and returns an excerpt for each.
func mostRepeated(ctx context.Context, from folder, counts map[string]int64) (repeated []*excerpt, _ error) {
	byCount := func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) }
	top := head(slices.SortedFunc(maps.Keys(counts), byCount), passageCards)
	counts = map[string]int64{}
	shown := map[string]*excerpt{}
	for _, source := range top {
		counts[source] = 0
	}
	err := from.readTable(ctx, "spans", spansColumns, func(values []corpus.Value) {
		source := sourceOf(values)
		if n, isTop := counts[source]; isTop {
			counts[source]++
			if n == 0 {
				shown[source] = excerptOf(values, spanOf(values))
				shown[source].card.Note = fmt.Sprintf("It has %s, and first stood in %s.", count(values[7].Int, "word"), wholeName(text(values[5])))
			}
		}
	})
	for _, source := range slices.SortedFunc(maps.Keys(shown), byCount) {
		shown[source].card.Caption = count(counts[source], "span")
		repeated = append(repeated, shown[source])
	}
	return repeated, err
}

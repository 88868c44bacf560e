package report

// The report of spans or leaks shows passages in their documents, which it reads from the input again.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
)

const (
	passageCards = 50
	// The most that is shown of a passage, and of the text on each side of it.
	passageBytes, marginBytes = 600, 120
	// maxReread is the most that is read of the input's files, to show their passages.
	maxReread = 2 << 30
)

// An excerpt is some passages of one row, which a card is to show.
type excerpt struct {
	file  string
	row   int64
	spans []corpus.Span
	item  [2]string // for a leak: its file and id
	card  *card
}

// excerptOf makes an excerpt of a table's id, file, row, start and end.
func excerptOf(values []corpus.Value) *excerpt {
	return &excerpt{
		file: text(values[1]), row: values[2].Int, spans: []corpus.Span{{Start: int(values[3].Int), End: int(values[4].Int)}},
		card: &card{Score: math.NaN(), Sides: []side{{Role: "Document", Name: text(values[0])}}},
	}
}

func passagesPage(ctx context.Context, from folder) (*page, error) {
	var s result.Summary
	sources, err := from.ReadAnySources(ctx, &s)
	if err != nil {
		return nil, err
	}
	found := s.Passages
	p := &page{
		Figures: []figure{
			{Label: "Documents", Value: comma(s.Kept), Note: humanize.Bytes(uint64(s.Bytes)) + " of text"},
			{Label: "With " + s.Command, Value: comma(found.Documents), Note: percent(found.Documents, s.Kept)},
			{Label: "In " + s.Command, Value: humanize.Bytes(uint64(found.Bytes)), Note: percent(found.Bytes, s.Bytes) + " of the text"},
		},
		Measure: "share",
		Footer:  "The search took " + duration(s.Seconds) + ".",
	}
	for _, warning := range head(s.Warnings, maxWarnings) {
		p.Advice = append(p.Advice, advice{Title: "The search warned", Text: tidy(warning) + "."})
	}
	describe := describeSpans
	if found.Leaks != nil {
		describe = describeLeaks
	}
	tabs, err := describe(ctx, from, found, p)
	if err != nil {
		return nil, err
	}
	p.Missing = fillExcerpts(ctx, from, sources, slices.Concat(tabs...))
	for i, tab := range tabs {
		for _, e := range tab {
			p.Lists[i].Cards = append(p.Lists[i].Cards, *e.card)
		}
	}
	return p, ctx.Err()
}

// maxCounted bounds the passages that are counted at once.
const maxCounted = 1 << 16

// describeSpans fills in the page, and returns the excerpts for each of its lists.
func describeSpans(ctx context.Context, from folder, found *result.PassagesSummary, p *page) ([][]*excerpt, error) {
	p.Headline = fmt.Sprintf("%s in %s", count(found.Found, "repeated passage"), count(found.Documents, "document"))
	p.Lead = "Marked text stands elsewhere in the corpus too. Filter would cut it out."
	p.Lists = []list{
		{Title: "Most repeated", Note: "Passages by how many spans start with their words. One of those is shown."},
		{Title: "Documents", Note: "A sample of the documents, with their cuts marked."},
	}
	columns := []string{"id", "file", "row", "start", "end", "source_id", "source_start"}
	sourceOf := func(values []corpus.Value) string { return fmt.Sprint(values[6].Int, " ", text(values[5])) }

	// The first pass keeps every passage that is frequent enough to matter (Misra and Gries, 1982).
	counts := map[string]int64{}
	documents := sample[*excerpt]{size: passageCards}
	var current *excerpt
	var position int64
	err := from.readTable(ctx, "spans", columns, func(values []corpus.Value) {
		counts[sourceOf(values)]++
		if len(counts) > maxCounted {
			for source := range counts {
				counts[source]--
			}
			maps.DeleteFunc(counts, func(_ string, n int64) bool { return n == 0 })
		}
		next := excerptOf(values)
		if current != nil && current.file == next.file && current.row == next.row {
			current.spans = append(current.spans, next.spans...)
			return
		}
		current = next
		position++
		documents.offer(rank{0, draw(position)}, func() *excerpt { return next })
	})
	if err != nil {
		return nil, err
	}
	byCount := func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) }
	top := head(slices.SortedFunc(maps.Keys(counts), byCount), passageCards)

	// The second counts the most frequent exactly.
	counts = map[string]int64{}
	shown := map[string]*excerpt{}
	for _, source := range top {
		counts[source] = 0
	}
	err = from.readTable(ctx, "spans", columns, func(values []corpus.Value) {
		source := sourceOf(values)
		if n, isTop := counts[source]; isTop {
			counts[source]++
			if n == 0 {
				shown[source] = excerptOf(values)
				shown[source].card.Note = "It first stood in " + wholeName(text(values[5])) + "."
			}
		}
	})
	var repeated []*excerpt
	for _, source := range slices.SortedFunc(maps.Keys(shown), byCount) {
		shown[source].card.Caption = count(counts[source], "span")
		repeated = append(repeated, shown[source])
	}
	for _, e := range documents.items() {
		e.card.Caption = count(len(e.spans), "cut")
	}
	return [][]*excerpt{repeated, documents.items()}, err
}

// describeLeaks is describeSpans for leaks.
func describeLeaks(ctx context.Context, from folder, found *result.PassagesSummary, p *page) ([][]*excerpt, error) {
	var items, leaked int64
	var bars []bar
	for _, r := range found.References {
		items += r.Items
		leaked += r.Leaked
		value := fmt.Sprintf("%s of %s (%s)", comma(r.Leaked), comma(r.Items), percent(r.Leaked, r.Items))
		bars = append(bars, bar{Label: wholeName(r.File), Value: value, size: float64(r.Leaked) / float64(r.Items), whole: 1})
	}
	slices.SortStableFunc(bars, func(a, b bar) int { return cmp.Compare(b.size, a.size) })
	p.Headline = fmt.Sprintf("%s of %s leaked, into %s", comma(leaked), count(items, "item"), count(found.Documents, "document"))
	p.Lead = "Filter would drop these documents, or with --cut only the marked text."
	p.Overview = []*chart{{Title: "Leaked items", Note: "The share of each file's items that some document holds.", Rows: layOut(head(bars, 100))}}
	p.Lists = []list{{Title: "Least complete", Note: "The leaks nearest the limit."}, {Title: "Sample", Note: "Leaks drawn at random."}}

	samples := []*sample[*excerpt]{{size: passageCards}, {size: passageCards}}
	var position int64
	columns := []string{"id", "file", "row", "start", "end", "reference", "reference_id", "share"}
	err := from.readTable(ctx, "leaks", columns, func(values []corpus.Value) {
		position++
		build := func() *excerpt {
			e := excerptOf(values)
			e.card.Score = values[7].Float
			e.card.Caption = "of an item of " + wholeName(text(values[5]))
			e.card.Sides = append(e.card.Sides, side{Role: "Item", Name: text(values[6])})
			e.item = [2]string{text(values[5]), text(values[6])}
			return e
		}
		samples[0].offer(rank{values[7].Float, draw(position)}, build)
		samples[1].offer(rank{0, draw(position)}, build)
	})
	if err != nil {
		return nil, err
	}
	tabs := [][]*excerpt{samples[0].items(), samples[1].items()}
	byItem := map[[2]string][]*excerpt{}
	for _, e := range slices.Concat(tabs...) {
		byItem[e.item] = append(byItem[e.item], e)
	}
	return tabs, from.readTable(ctx, "items", []string{"reference", "reference_id", "text"}, func(values []corpus.Value) {
		for _, e := range byItem[[2]string{text(values[0]), text(values[1])}] {
			e.card.Passages = []passage{{nil, {{Text: tidy(abridged(text(values[2]), passageBytes))}}}}
		}
	})
}

var errAllShown = errors.New("every excerpt of the file has been read")

// fillExcerpts reads the texts of excerpts into their cards, and says why any are missing.
func fillExcerpts(ctx context.Context, from folder, sources *result.Sources, excerpts []*excerpt) (missing []string) {
	wanted := map[string]map[int64][]*excerpt{}
	for _, e := range excerpts {
		if wanted[e.file] == nil {
			wanted[e.file] = map[int64][]*excerpt{}
		}
		wanted[e.file][e.row] = append(wanted[e.file][e.row], e)
	}
	var read int64
	for file := range sources.All() {
		rows := wanted[file.Name]
		if len(rows) == 0 {
			continue
		}
		if read > maxReread {
			return append(missing, "Texts are read from the first "+humanize.IBytes(maxReread)+" of the files that have them")
		}
		read += file.Size
		if err := readExcerpts(ctx, file, sources.Text, from.limits, rows); err != nil {
			missing = append(missing, tidy(err.Error()))
		}
	}
	return head(missing, maxWarnings)
}

func readExcerpts(ctx context.Context, file corpus.File, columns []corpus.Column, limits corpus.Limits, rows map[int64][]*excerpt) error {
	splits, err := input.Splits(ctx, []corpus.File{file}, columns, func(total int64) int64 { return total + 1 })
	number := int64(-1)
	for i := 0; i < len(splits) && err == nil; i++ {
		err = input.Read(ctx, splits[i], columns, limits, func(row *corpus.Row) error {
			number++
			for _, e := range rows[number] {
				e.show(corpus.AppendLines(nil, row.Values))
			}
			delete(rows, number)
			if len(rows) == 0 {
				return errAllShown
			}
			return nil
		})
	}
	if errors.Is(err, errAllShown) {
		return nil
	}
	return err
}

// show puts each passage in the card, marked, with a little of what is around it.
func (e *excerpt) show(document []byte) {
	for i, s := range head(e.spans, 8) {
		end := min(s.End, len(document))
		start := min(s.Start, end)
		fragments := []fragment{
			{Text: tidy(ending(string(document[:start]), marginBytes))},
			{Text: tidy(abridged(string(document[start:end]), passageBytes)), Differs: true},
			{Text: tidy(beginning(string(document[end:]), marginBytes))},
		}
		if i < len(e.card.Passages) {
			e.card.Passages[i][0] = fragments
		} else {
			e.card.Passages = append(e.card.Passages, passage{fragments})
		}
	}
}

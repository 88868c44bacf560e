package report

// The reports of spans, leaks and clean show passages in their documents, which they read from the input again.

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/dustin/go-humanize"

	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/cut"
	"github.com/batchdedup/batchdedup/io/input"
)

const (
	passageCards, passagesOnCard = 50, 8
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
	// isUncut is set if the spans are repeated passages, of which the card is to show what filter would cut.
	isUncut bool
	item    [2]string // for a leak: its file and id
	card    *card
}

// excerptOf makes an excerpt of a table's id, file and row.
func excerptOf(values []corpus.Value, spans ...corpus.Span) *excerpt {
	return &excerpt{
		file: text(values[1]), row: values[2].Int, spans: spans,
		card: &card{Score: math.NaN(), Removes: true, Sides: []side{{Role: "Document", Name: wholeName(text(values[0]))}}},
	}
}

// spanOf makes a span of the start and the end that follow a table's id, file and row.
func spanOf(values []corpus.Value) corpus.Span {
	return corpus.Span{Start: int(values[3].Int), End: int(values[4].Int)}
}

// A tab is a list whose cards are still to be given their texts.
type tab struct {
	title, note string
	excerpts    []*excerpt
}

// fillTabs reads the texts of some tabs, and returns them as lists. It also says why any texts are missing.
func fillTabs(ctx context.Context, from folder, sources *result.Sources, tabs []tab) (lists []list, missing []string) {
	var all []*excerpt
	for _, t := range tabs {
		all = append(all, t.excerpts...)
	}
	missing = fillExcerpts(ctx, from, sources, all)
	for _, t := range tabs {
		l := list{Title: t.title, Note: t.note}
		for _, e := range t.excerpts {
			l.Cards = append(l.Cards, *e.card)
		}
		lists = append(lists, l)
	}
	return lists, missing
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
		if err := readExcerpts(ctx, file, sources.PassageText(), from.limits, rows); err != nil {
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
	if len(e.spans) > 0 && e.spans[len(e.spans)-1].End > len(document) {
		return
	}
	if e.isUncut {
		e.cut(document)
	}
	if len(e.spans) == 0 {
		e.card.Passages = []passage{{{{Text: tidy(abridged(string(document), passageBytes))}}}}
	}
	if len(e.spans) > passagesOnCard {
		e.card.Note += fmt.Sprintf(" Only the first %d are shown.", passagesOnCard)
	}
	for i, s := range head(e.spans, passagesOnCard) {
		fragments := []fragment{
			{Text: tidy(ending(string(document[:s.Start]), marginBytes))},
			{Text: tidy(abridged(string(document[s.Start:s.End]), passageBytes)), Differs: true},
			{Text: tidy(beginning(string(document[s.End:]), marginBytes))},
		}
		if i < len(e.card.Passages) {
			e.card.Passages[i][0] = fragments
		} else {
			e.card.Passages = append(e.card.Passages, passage{fragments})
		}
	}
}

// cut replaces the excerpt's passages by the cuts that filter makes of them by default.
func (e *excerpt) cut(document []byte) {
	var cutter cut.Cutter
	if e.spans = cutter.Whole(document, e.spans); len(e.spans) == 0 {
		e.card.Caption = "Stays as it is, since no whole sentence, line or block repeats"
		return
	}
	e.card.Caption = describeCuts(e.spans)
	if _, left := cutter.Apply(document, e.spans, cut.DefaultMinLeft); left < cut.DefaultMinLeft {
		e.card.Caption = "Goes whole, as a stub with " + count(left, "word") + " left"
	}
}

func describeCuts(cuts []corpus.Span) string {
	var bytes uint64
	for _, c := range cuts {
		bytes += uint64(c.End - c.Start)
	}
	return count(len(cuts), "cut") + " of " + humanize.Bytes(bytes) + " in all"
}

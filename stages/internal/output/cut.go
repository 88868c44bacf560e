package output

// Whether a row is left with enough words, and where its sentences end, depends on its text. So a copy with
// cuts reads each file's text column once more, in step with the copy itself.

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/cut"
	"github.com/batchdedup/batchdedup/io/input"
)

// Passages says what a copy does with the passages of a result of spans or leaks.
type Passages struct {
	Cut      bool          `json:"cut"` // rather than dropping the rows that have any
	Text     corpus.Column `json:"text"`
	AtWords  bool          `json:"at_words"`  // cut the passages as they are, rather than whole sentences, lines and blocks
	HasTitle bool          `json:"has_title"` // which was searched too, and is never cut, so a passage there drops the row
	MinLeft  int           `json:"min_left"`  // words, without which a row that is cut is dropped
}

// A cutter completes the edits of one file.
type cutter struct {
	*Passages
	next func() ([]byte, error, bool)
	stop func()

	cutter cut.Cutter
	spans  []corpus.Span
}

func newCutter(ctx context.Context, p *Passages, file corpus.File, limits corpus.Limits) *cutter {
	c := &cutter{Passages: p}
	c.next, c.stop = iter.Pull2(textsOf(ctx, file, p.Text, limits))
	return c
}

// textsOf yields a column of a file, each value valid until the next.
func textsOf(ctx context.Context, file corpus.File, column corpus.Column, limits corpus.Limits) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		columns := []corpus.Column{column}
		splits, err := input.Splits(ctx, []corpus.File{file}, columns, func(total int64) int64 { return total + 1 })
		for i := 0; i < len(splits) && err == nil; i++ {
			err = input.Read(ctx, splits[i], columns, limits, func(row *corpus.Row) error {
				if !yield(row.Values[0].Bytes, nil) {
					return errStopped
				}
				return nil
			})
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}

// wrap returns an editor whose cuts are complete. Unless all rows are copied, it drops those with too little left.
func (c *cutter) wrap(editor corpus.Editor, all bool) corpus.Editor {
	next := editor.Next
	editor.Text = c.Text.Name
	editor.Next = func() (corpus.Edit, error) {
		edit, err := next()
		if err != nil {
			return edit, err
		}
		enough, err := c.complete(&edit)
		edit.Drop = edit.Drop || !enough && !all
		return edit, err
	}
	return editor
}

// complete takes the edit of the file's next row, with its passages as cuts. It replaces those by what is to go,
// and reports whether enough is left of the row.
func (c *cutter) complete(edit *corpus.Edit) (enough bool, _ error) {
	text, err, _ := c.next()
	if err != nil || len(edit.Cut) == 0 {
		return true, err
	}
	if slices.ContainsFunc(edit.Cut, func(c corpus.Cut) bool { return c.End > len(text) }) {
		if c.HasTitle {
			edit.Cut = nil
			return false, nil
		}
		return false, corpus.BadInputf("a row's text is shorter than when its passages were found; run the job again")
	}
	c.spans = c.spans[:0]
	for _, passage := range edit.Cut {
		c.spans = append(c.spans, passage.Span)
	}
	edit.Cut, enough = c.Cuts(&c.cutter, text, c.spans)
	return enough, nil
}

// Cuts returns what goes of a text, given the spans that a result stores for it, and whether enough is left of it.
func (p *Passages) Cuts(cutter *cut.Cutter, text []byte, stored []corpus.Span) (_ []corpus.Cut, enough bool) {
	found := cut.PassagesOf(stored)
	passages := found.All
	if !p.AtWords {
		passages = cutter.Whole(text, found.Exact)
	}
	if len(passages) == 0 {
		return nil, true
	}
	cuts, wordsLeft := cutter.Apply(text, passages, p.MinLeft)
	return cuts, wordsLeft >= p.MinLeft
}

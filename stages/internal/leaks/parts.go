package leaks

import (
	"context"
	"fmt"
	"slices"
	"sort"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// parts are the texts of one item. Any may be empty.
type parts struct {
	passage, question []byte
	choices           [][]byte
	id                []byte // nil if the reference has none
}

// readParts calls each for every item of a file. Its texts are valid during the call.
func readParts(ctx context.Context, split *plan.ItemSplit, limits corpus.Limits, each func(*parts)) error {
	columns := split.Columns()
	for i := range columns {
		if split.IsNested && columns[i].Type == corpus.List {
			columns[i].Places = new(corpus.Places)
		}
	}
	return input.Read(ctx, split.Split, columns, limits, func(row *corpus.Row) error {
		if row.Bad != nil {
			return fmt.Errorf("the reference must be readable whole: %w", row.Bad)
		}
		question := len(split.Passage)
		if turns := row.Values[question].Items; split.HasTurns && len(turns) > 1 {
			chat := partsAt(split, columns, row.Values, nil)
			for _, turn := range joinShort(turns) {
				item := *chat
				item.question = turn
				each(&item)
			}
			return ctx.Err()
		}
		if !split.IsNested {
			each(partsAt(split, columns, row.Values, nil))
			return ctx.Err()
		}
		for i := range row.Values[question].Items {
			each(partsAt(split, columns, row.Values, columns[question].Places.Of(i)))
		}
		return ctx.Err()
	})
}

// joinShort joins each short turn to the next, and leaves out short ones at the end. Any chat may have "Hello" or "Go on".
func joinShort(turns [][]byte) (joined [][]byte) {
	var text []byte
	for _, turn := range turns {
		if text = appendLines(text, turn); len(text) >= leastWording {
			joined = append(joined, text)
			text = nil
		}
	}
	if joined == nil {
		return [][]byte{text}
	}
	return joined
}

// partsAt returns the item whose question has a place in the lists of a row. Without a place, the item is the whole row.
func partsAt(split *plan.ItemSplit, columns []corpus.Column, values []corpus.Value, place []int32) *parts {
	take := func(n int) (texts [][]byte) {
		for i := range n {
			texts = append(texts, textsAt(&values[i], columns[i].Places, place)...)
		}
		columns, values = columns[n:], values[n:]
		return texts
	}
	p := new(parts)
	p.passage = appendLines(nil, take(len(split.Passage))...)
	p.question = appendLines(nil, take(len(split.Question))...)
	p.choices = take(len(split.Choices))
	p.id = appendLines(nil, take(len(values))...)
	return p
}

// textsAt returns the texts of a value that lie in the member of a list at some place, or in a member around that.
func textsAt(v *corpus.Value, places *corpus.Places, place []int32) [][]byte {
	switch {
	case v.Kind == corpus.KindNull:
		return nil
	case v.Kind != corpus.KindList && v.Kind != corpus.KindMap:
		return [][]byte{v.AppendText(nil)}
	case places == nil:
		return v.Items
	}
	compare := func(i int) int {
		other := places.Of(i)
		depth := min(len(other), len(place))
		return slices.Compare(other[:depth], place[:depth])
	}
	first := sort.Search(len(v.Items), func(i int) bool { return compare(i) >= 0 })
	end := sort.Search(len(v.Items), func(i int) bool { return compare(i) > 0 })
	return v.Items[first:end]
}

// appendLines appends those of some texts that are not empty, with newlines between them.
func appendLines(dst []byte, texts ...[]byte) []byte {
	for _, text := range texts {
		if len(dst) > 0 && len(text) > 0 {
			dst = append(dst, '\n')
		}
		dst = append(dst, text...)
	}
	return dst
}

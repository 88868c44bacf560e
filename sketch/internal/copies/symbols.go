package copies

import (
	"bytes"

	"github.com/batchdedup/batchdedup/internal/base/words"
	"github.com/batchdedup/batchdedup/sketch/internal/feature"
)

// compareSymbols looks, between the edits of two documents, for words that have other symbols between them.
// Symbols inside an edit or beside it say nothing that its words do not.
func (t *Test) compareSymbols(documents *[2]feature.Document) Difference {
	var readers [2]words.SymbolReader
	for i := range readers {
		readers[i] = words.SymbolReader{List: documents[i].Symbols, At: -1} // its places count the mark before the words
		readers[i].Next()
	}
	a, b := &readers[0], &readers[1]
	var starts [2]int // of the run in which the words agree
	for n := range len(t.edits[0]) + 1 {
		// Symbols count from first to last in the run. Only at the ends of the text do they need no word on both sides.
		first, last := min(n, 1), len(documents[0].Words)-starts[0]+1
		if n < len(t.edits[0]) {
			last = t.edits[0][n].start - starts[0] - 1
		} else if n > 0 && last == 1 {
			break
		}
		for i := range readers {
			for readers[i].At-starts[i] < first {
				readers[i].Next()
			}
		}
		for at := min(a.At-starts[0], b.At-starts[1]); at <= last; at = min(a.At-starts[0], b.At-starts[1]) {
			if a.At-starts[0] != b.At-starts[1] || !bytes.Equal(a.Symbols, b.Symbols) {
				return t.symbolDifference(documents, &readers, starts, at)
			}
			a.Next()
			b.Next()
		}
		if n < len(t.edits[0]) {
			starts = [2]int{t.edits[0][n].end, t.edits[1][n].end}
		}
	}
	return Difference{}
}

// symbolDifference quotes the words on either side of a place in a run, with each document's symbols between them.
func (t *Test) symbolDifference(documents *[2]feature.Document, readers *[2]words.SymbolReader, starts [2]int, at int) Difference {
	for i := range documents {
		text, place := documents[i].Words, starts[i]+at
		before, after := text[:max(place-1, 0)], text[min(place, len(text)):]
		quote := t.quotes[i][:0]
		quote = append(quote, before[startOfLast(before, 1):]...)
		if readers[i].At == place {
			quote = append(append(quote, ' '), readers[i].Symbols...)
		}
		t.quotes[i] = append(append(quote, ' '), after[:skipWords(after, 1)]...)
	}
	return Difference{Symbols, [2][]byte{bytes.TrimSpace(t.quotes[0]), bytes.TrimSpace(t.quotes[1])}}
}

package passage

import (
	"sort"

	"github.com/batchdedup/batchdedup/internal/base/words"
)

// A Locator turns the numbers of a text's units, such as its words, into bytes. A list of all their places could
// take eight times the memory of the text. So it notes where each piece of the text starts, and lists one piece at a time.
type Locator struct {
	// Count returns how many units a piece has, and Cut appends them.
	Count func(piece []byte) int
	Cut   func(dst []words.Range, piece []byte) []words.Range
	// BreakAfter returns the first place from an offset on at which a text can be divided without changing its units.
	BreakAfter func(text []byte, at int) int

	text   []byte
	starts []pieceStart  // of the pieces that have been read, and of the next
	listed pieceStart    // that of the piece whose units are listed
	units  []words.Range // counted from the start of their piece
}

type pieceStart struct{ byte, unit int }

// locatedBytes is about how much text a locator's piece has.
const locatedBytes = 512

// Reset goes to a text, which must not change while it is used.
func (l *Locator) Reset(text []byte) {
	l.text = text
	l.starts = append(l.starts[:0], pieceStart{})
	l.listed = pieceStart{}
	l.units = l.units[:0]
}

// Bytes returns those of the units from first up to end. The text must have them.
func (l *Locator) Bytes(first, end int) words.Range {
	return words.Range{Start: l.find(first).Start, End: l.find(end - 1).End}
}

func (l *Locator) find(unit int) words.Range {
	for next := l.starts[len(l.starts)-1]; next.unit <= unit && next.byte < len(l.text); {
		end := l.BreakAfter(l.text, next.byte+locatedBytes)
		next = pieceStart{byte: end, unit: next.unit + l.Count(l.text[next.byte:end])}
		l.starts = append(l.starts, next)
	}
	if unit < l.listed.unit || unit >= l.listed.unit+len(l.units) {
		after := sort.Search(len(l.starts), func(i int) bool { return l.starts[i].unit > unit })
		l.listed = l.starts[after-1]
		l.units = l.Cut(l.units[:0], l.text[l.listed.byte:l.starts[after].byte])
	}
	inPiece := l.units[unit-l.listed.unit]
	return words.Range{Start: l.listed.byte + inPiece.Start, End: l.listed.byte + inPiece.End}
}

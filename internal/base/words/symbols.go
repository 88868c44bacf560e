package words

// Words leave out all punctuation, so "12 + 7" and "12 - 7" have the same words. This file finds the symbols that carry
// meaning, and notes where among the words each stands. Few bytes can be one, so a vector kernel passes over the rest.

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
)

// Symbols lists the symbols of a text. Each entry is the distance in bytes of words from the entry before as a uvarint,
// the length of the symbols as a byte, and the symbols.
type Symbols struct {
	List []byte
	last int // where the last entry stands among the words
}

// Reset empties the list.
func (s *Symbols) Reset() { *s = Symbols{List: s.List[:0]} }

func (s *Symbols) add(at int, symbols []byte) {
	s.List = binary.AppendUvarint(s.List, uint64(at-s.last))
	s.List = append(append(s.List, byte(len(symbols))), symbols...)
	s.last = at
}

// A SymbolReader goes through a list of [Symbols].
type SymbolReader struct {
	List []byte // what is left to read
	// At is where in the words the word after the current symbols starts.
	At      int
	Symbols []byte
}

// Next moves to the next entry. Past the last, At is greater than any place.
func (r *SymbolReader) Next() {
	if len(r.List) == 0 {
		r.At, r.Symbols = math.MaxInt32, nil
		return
	}
	distance, n := binary.Uvarint(r.List)
	end := n + 1 + int(r.List[n])
	r.At += int(distance)
	r.Symbols, r.List = r.List[n+1:end], r.List[end:]
}

// These are the classes of bytes that say which characters are worth looking at.
const (
	signs     = iota // count wherever they stand, or may be the first byte of a character that does
	operators        // count only beside operands
	letters
	digits
)

var symbolClasses = kernel.NewClasses([4]string{
	signs:     "+=%^$#&|\xc2\xc3\xe2\xef\xf0",
	operators: "-*/<>",
	letters:   "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ",
	digits:    "0123456789",
})

// symbolChunk is how many bytes are classified at once.
const symbolChunk = 4 << 10

// classify fills in the bits for the chunk of a text that starts somewhere.
func (s *Splitter) classify(text []byte, start int) {
	chunk := text[start:min(start+symbolChunk+64, len(text))]
	s.classes[0] = s.classes[symbolChunk/64]
	if start == 0 {
		s.classes[0] = kernel.ClassBits{}
	}
	s.classes[min((len(chunk)+63)/64+1, len(s.classes)-1)] = kernel.ClassBits{}
	kernel.Classify(s.classes[1:], chunk, symbolClasses)
}

// worthALook returns the signs of the middle one of three blocks, and its operators that come before a digit, or
// between an operand and a single letter.
func worthALook(blocks *[3]kernel.ClassBits) uint64 {
	if blocks[1][operators] == 0 {
		return blocks[1][signs]
	}
	before := func(class int, n uint) uint64 { return blocks[1][class]<<n | blocks[0][class]>>(64-n) }
	after := func(class int, n uint) uint64 { return blocks[1][class]>>n | blocks[2][class]<<(64-n) }
	isSingle := func(first, second, third, fourth uint64) uint64 {
		return first&^second | (second&^third|third&^fourth&^second)&^first
	}
	beforeLetter := isSingle(after(letters, 1), after(letters, 2), after(letters, 3), after(letters, 4))
	afterLetter := isSingle(before(letters, 1), before(letters, 2), before(letters, 3), before(letters, 4))
	beforeDigit := after(digits, 1) | after(digits, 2) | after(digits, 3)
	afterDigit := before(digits, 1) | before(digits, 2) | before(digits, 3)
	return blocks[1][signs] | blocks[1][operators]&(beforeDigit|beforeLetter&(afterLetter|afterDigit))
}

// AppendWithSymbols is Append, and also adds the text's symbols to a list.
func (s *Splitter) AppendWithSymbols(dst, text []byte, found *Symbols) (out []byte, valid bool) {
	s.prepare()
	valid = true
	appended, examined := 0, 0
	for start := 0; start < len(text); start += symbolChunk {
		s.classify(text, start)
		for block := range (min(symbolChunk, len(text)-start) + 63) / 64 {
			for places := worthALook((*[3]kernel.ClassBits)(s.classes[block:])); places != 0; places &= places - 1 {
				at := start + 64*block + bits.TrailingZeros64(places)
				if at < examined {
					continue
				}
				if s.symbols, examined = appendMeaning(s.symbols[:0], text, at); len(s.symbols) == 0 {
					continue
				}
				var pieceIsValid bool
				dst, pieceIsValid = s.Append(dst, text[appended:at])
				valid = valid && pieceIsValid
				appended = at
				found.add(len(dst), s.symbols)
			}
		}
	}
	dst, restIsValid := s.Append(dst, text[appended:])
	return dst, valid && restIsValid
}

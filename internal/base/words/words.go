// Package words cuts text into normalised words.
//
// The plain way is three passes over the text: NFKC, case folding, then
// classifying. Nearly all text is unchanged by the first two, so this package
// makes one pass. Runs of ASCII go through a vector kernel, other characters
// through one table, and only a character that changes, or that has a combining
// mark, is normalised; the results of that are remembered.
package words

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
)

const (
	asciiChunk = 16 << 10 // bytes handed to the kernel at once
	// The memo holds at most memoEntries segments of at most memoSegment bytes.
	memoEntries, memoSegment = 8192, 16
)

// A Splitter is for one goroutine. Its zero value is ready to use.
type Splitter struct {
	properties *propertyTable
	memo       map[string][]byte // a segment's normal form

	// These are for finding symbols.
	classes [1 + symbolChunk/64 + 1]kernel.ClassBits // of a chunk, and a block on each side
	symbols []byte
}

// Append adds each word of text to dst, with one space after each, and reports
// whether text is valid UTF-8. Bad bytes separate words. dst must be empty or
// end in a space.
func (s *Splitter) Append(dst, text []byte) (out []byte, valid bool) {
	s.prepare()
	dst = slices.Grow(dst, len(text)+kernel.Slack)
	valid = true
	open := uint8(separator) // the class of the word that dst ends in
	// Where the last character began: a combining mark sends us back there.
	baseAt := 0
	baseLen := len(dst)
	baseOpen := open

	for i := 0; i < len(text); {
		// A lone ASCII byte, such as the space between two Russian words, is not worth a kernel.
		if i+1 < len(text) && text[i]|text[i+1] < utf8.RuneSelf {
			if open == unspaced {
				dst = append(dst, ' ')
				open = separator
			}
			chunk := text[i:min(i+asciiChunk, len(text))]
			dst = slices.Grow(dst, len(chunk)+kernel.Slack)
			written, read := kernel.Fold(dst[len(dst):cap(dst)], chunk, open == spaced)
			dst = dst[:len(dst)+written]
			i += read
			open = trailingClass(dst)
			baseAt = i
			baseLen = len(dst)
			baseOpen = separator
			if open == spaced {
				baseAt = i - 1
				baseLen = len(dst) - 1
				baseOpen = trailingClass(dst[:len(dst)-1])
			}
			continue
		}

		if open == unspaced {
			var read int
			dst, read = s.appendUnspaced(dst, text[i:])
			if read > 0 {
				i += read
				baseAt = i - 3
				baseLen = len(dst) - 4
				baseOpen = unspaced
				continue
			}
		}

		// x is the next four bytes, so that a character is copied with one store.
		var x uint32
		if i+4 <= len(text) {
			x = binary.LittleEndian.Uint32(text[i:])
		}
		r := threeByteRune(x)
		size := 3
		switch {
		case x&0xc0c0f0 == 0x8080e0 && r >= 0x800 && r&0xf800 != 0xd800:
		case x&0xc0e0 == 0x80c0 && x&0x1e != 0:
			r = rune(x&0x1f<<6 | x>>8&0x3f)
			size = 2
		case text[i] < utf8.RuneSelf:
			r = rune(text[i])
			size = 1
			x = uint32(text[i])
		default:
			r, size = utf8.DecodeRune(text[i:])
			valid = valid && size > 1
			var last [4]byte
			copy(last[:], text[i:])
			x = binary.LittleEndian.Uint32(last[:])
		}

		p := s.properties.of(r)
		if p&attaches != 0 {
			i = s.skipAttached(text, i)
			dst, open = s.appendSegment(dst[:baseLen], text[baseAt:i], baseOpen)
			continue
		}
		baseAt = i
		baseLen = len(dst)
		baseOpen = open
		i += size
		if p&changes != 0 {
			dst, open = s.appendSegment(dst, text[baseAt:i], open)
			continue
		}
		next := &transitions[open&classMask][p&classMask]
		open = next.open
		if next.space {
			dst = append(dst, ' ')
		}
		if next.keep {
			dst = binary.LittleEndian.AppendUint32(dst, x)[:len(dst)+size]
		} else if p&classMask == separator {
			baseAt, baseLen, baseOpen = i, len(dst), open // nothing makes a letter of it
		}
	}
	if open != separator {
		dst = append(dst, ' ')
	}
	return dst, valid
}

func (s *Splitter) prepare() {
	if s.properties == nil {
		s.properties = denseProperties()
		s.memo = map[string][]byte{}
	}
}

func threeByteRune(x uint32) rune { return rune(x&0x0f<<12 | x>>2&0xfc0 | x>>16&0x3f) }

// appendUnspaced is the short way through Chinese and Japanese: while text has
// plain three-byte characters that are words alone, it adds a space and each.
func (s *Splitter) appendUnspaced(dst, text []byte) (out []byte, read int) {
	for properties := s.properties; read+4 <= len(text); read += 3 {
		x := binary.LittleEndian.Uint32(text[read:])
		if x&0xc0c0f0 != 0x8080e0 || properties[threeByteRune(x)] != unspaced {
			break
		}
		dst = binary.LittleEndian.AppendUint32(dst, x<<8|' ')
	}
	return dst, read
}

// transitions is the rule for words: given the open word's class and the next
// character's, whether the word ends, whether the character is kept, and what is open then.
var transitions = [4][4]struct {
	space, keep bool
	open        uint8
}{
	separator: {spaced: {false, true, spaced}, unspaced: {false, true, unspaced}},
	spaced:    {{true, false, separator}, {false, true, spaced}, {true, true, unspaced}, {false, true, spaced}},
	unspaced:  {{true, false, separator}, {true, true, spaced}, {true, true, unspaced}, {false, true, unspaced}},
}

func trailingClass(words []byte) uint8 {
	if len(words) == 0 || words[len(words)-1] == ' ' {
		return separator
	}
	return spaced
}

func (s *Splitter) skipAttached(text []byte, i int) int {
	for i < len(text) {
		r, size := utf8.DecodeRune(text[i:])
		if s.properties.of(r)&attaches == 0 {
			break
		}
		i += size
	}
	return i
}

// appendSegment adds a character and whatever attaches to it.
func (s *Splitter) appendSegment(dst, segment []byte, open uint8) ([]byte, uint8) {
	for normal := s.normalise(segment); len(normal) > 0; {
		r, size := utf8.DecodeRune(normal)
		next := &transitions[open][s.properties.of(r)&classMask]
		open = next.open
		if next.space {
			dst = append(dst, ' ')
		}
		if next.keep {
			dst = append(dst, normal[:size]...)
		}
		normal = normal[size:]
	}
	return dst, open
}

func (s *Splitter) normalise(segment []byte) []byte {
	normal, known := s.memo[string(segment)]
	if known {
		return normal
	}
	visible := bytes.Map(func(r rune) rune {
		if s.properties.of(r)&invisible != 0 {
			return -1
		}
		return r
	}, segment)
	for _, r := range string(norm.NFKC.Bytes(visible)) {
		normal = appendFolded(normal, r)
	}
	if len(segment) <= memoSegment {
		if len(s.memo) == memoEntries {
			clear(s.memo)
		}
		s.memo[string(segment)] = normal
	}
	return normal
}

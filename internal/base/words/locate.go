package words

// This file follows the words of a text without copying them. It takes ASCII 64 bytes at a time, with a bit for each,
// and any other character alone.

import (
	"bytes"
	"iter"
	"math/bits"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
)

// A Range is the bytes of a text from Start up to End.
type Range struct{ Start, End int }

const (
	asciiInWord = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	// asciiSigns are those that Unicode calls symbols, and some more that may change the meaning of the words around them.
	asciiSigns = "$+<=>^`|~" + "!#%&*-/"
)

// The classes of bytes that a scan tells apart.
const (
	inWordClass = iota
	signClass
	wideClass // not ASCII
)

var scanClasses = func() *kernel.Classes {
	var wide []byte
	for c := range byte(utf8.RuneSelf) {
		wide = append(wide, c+utf8.RuneSelf)
	}
	return kernel.NewClasses([4]string{inWordClass: asciiInWord, signClass: asciiSigns, wideClass: string(wide)})
}()

// A scan goes through a text once.
type scan struct {
	*Splitter
	text       []byte
	at         int
	open       uint8 // the class of the word that reaches at
	chunkStart int   // of the bytes whose classes the splitter has
	chunkEnd   int
}

// plain moves over ASCII, up to the end of a block. It returns a bit for each byte at which a word starts, for each at
// which one ends, and for each sign. If the open word goes on, its end is the first. It stops before a character that is
// not ASCII, or that a mark attaches to.
func (c *scan) plain() (starts, ends, signs uint64, continues bool) {
	if c.text[c.at] >= utf8.RuneSelf {
		return 0, 0, 0, false
	}
	if c.at >= c.chunkEnd {
		c.chunkStart = c.at
		c.chunkEnd = min(c.at+symbolChunk, len(c.text))
		kernel.Classify(c.classes[:], c.text[c.at:c.chunkEnd], scanClasses)
	}
	block, shift := &c.classes[uint(c.at-c.chunkStart)/64], uint(c.at-c.chunkStart)%64
	length := min(bits.TrailingZeros64(block[wideClass]>>shift), 64-int(shift), c.chunkEnd-c.at)
	if length > 0 && c.at+length < len(c.text) && c.text[c.at+length] >= utf8.RuneSelf && c.attachesAt(c.text, c.at+length) {
		length--
	}
	if length == 0 {
		return 0, 0, 0, false
	}
	taken := ^uint64(0) >> ((64 - length) & 63)
	inWord := block[inWordClass] >> shift & taken
	var carried uint64
	if c.open == spaced {
		carried = inWord & 1
	}
	c.at += length
	c.open = uint8(inWord>>((length-1)&63)) * spaced
	// A word that fills the block to its end has no bit in ends, for which a count of trailing zeros gives 64.
	return inWord &^ (inWord<<1 | carried), inWord << 1 &^ inWord, block[signClass] >> shift & taken, carried == 1
}

func (s *Splitter) attachesAt(text []byte, at int) bool {
	r, _ := utf8.DecodeRune(text[at:])
	return s.properties.of(r)&attaches != 0
}

// character moves over one, and whatever attaches to it. It returns how many words start in it, and whether the open word goes on.
func (c *scan) character() (starts int, continues bool) {
	take := func(class uint8) {
		next := &transitions[c.open&classMask][class&classMask]
		if next.keep && (next.space || c.open == separator) {
			starts++
		} else if next.keep && starts == 0 {
			continues = true
		}
		c.open = next.open
	}
	start := c.at
	r, size := utf8.DecodeRune(c.text[start:])
	c.at += size
	if c.at < len(c.text) && c.text[c.at] >= utf8.RuneSelf {
		c.at = c.skipAttached(c.text, c.at)
	}
	if p := c.properties.of(r); c.at == start+size && p&(changes|attaches) == 0 {
		take(p)
		return starts, continues
	}
	for _, r := range string(c.normalise(c.text[start:c.at])) {
		take(c.properties.of(r))
	}
	return starts, continues
}

// Locate appends where in the text each word of [Splitter.Append] stands. A range holds whole characters, so
// the words that one character stands for, as "½" does for 1 and 2, all have that character in theirs.
func (s *Splitter) Locate(dst []Range, text []byte) []Range {
	s.prepare()
	c := scan{Splitter: s, text: text}
	for c.at < len(text) {
		from := c.at
		starts, ends, _, continues := c.plain()
		if c.at == from {
			count, continues := c.character()
			if continues {
				dst[len(dst)-1].End = c.at
			}
			for range count {
				dst = append(dst, Range{from, c.at})
			}
			continue
		}
		if continues {
			dst[len(dst)-1].End = from + bits.TrailingZeros64(ends)
			ends &= ends - 1
		}
		for ; starts != 0; starts, ends = starts&(starts-1), ends&(ends-1) {
			dst = append(dst, Range{from + bits.TrailingZeros64(starts), from + bits.TrailingZeros64(ends)})
		}
	}
	return dst
}

// Count returns the number of words in a text.
func (s *Splitter) Count(text []byte) (count int) {
	s.prepare()
	c := scan{Splitter: s, text: text}
	for c.at < len(text) {
		from := c.at
		starts, _, _, _ := c.plain()
		count += bits.OnesCount64(starts)
		if c.at == from {
			inCharacter, _ := c.character()
			count += inCharacter
		}
	}
	return count
}

// DigestGaps appends a byte for each word of a text, and one more for its end: the [DigestSigns] of what stands between
// that and the word before. If dst is not empty, the text continues the gap that its last byte is for.
func (s *Splitter) DigestGaps(dst []uint8, text []byte) []uint8 {
	s.prepare()
	if len(dst) == 0 {
		dst = append(dst, 0)
	}
	gap := len(dst) - 1
	dst = append(dst, make([]uint8, len(text)/2+1)...)
	c := scan{Splitter: s, text: text}
	for c.at < len(text) {
		if gap+64 >= len(dst) { // a character may be many words
			dst = append(dst, make([]uint8, 64)...)
		}
		from := c.at
		starts, _, signs, _ := c.plain()
		if c.at == from {
			count, continues := c.character()
			if count == 0 && !continues {
				dst[gap] = DigestSigns(dst[gap], text[from:c.at])
			}
			gap += count
			dst = append(dst, make([]uint8, max(gap+1-len(dst), 0))...)
			continue
		}
		for ; signs != 0; signs &= signs - 1 {
			digest := &dst[gap+bits.OnesCount64(starts&(signs^(signs-1)))]
			*digest = addSign(*digest, rune(text[from+bits.TrailingZeros64(signs)]))
		}
		gap += bits.OnesCount64(starts)
	}
	return dst[:gap+1]
}

// DigestSigns adds to a digest those characters of a text that may change the meaning of the words around them. Two texts
// that differ in one such character of ASCII have different digests.
func DigestSigns(digest uint8, text []byte) uint8 {
	for _, r := range string(text) {
		if r < utf8.RuneSelf && isASCIISign[r] || r >= utf8.RuneSelf && unicode.IsSymbol(r) {
			digest = addSign(digest, r)
		}
	}
	return digest
}

func addSign(digest uint8, r rune) uint8 { return digest*31 + uint8(r^r>>8) }

var isASCIISign = func() (table [utf8.RuneSelf]bool) {
	for _, r := range asciiSigns {
		table[r] = true
	}
	return table
}()

// BreakAfter returns the first place from an offset on at which a text can be divided without changing its words.
func BreakAfter(text []byte, at int) int {
	for ; at < len(text); at++ {
		separates := text[at] < utf8.RuneSelf && strings.IndexByte(asciiInWord, text[at]) < 0
		if separates || bytes.HasPrefix(text[at:], ideographicStop) {
			return at
		}
	}
	return len(text)
}

// ideographicStop ends the sentences of Chinese and Japanese, which may have no ASCII at all.
var ideographicStop = []byte("。")

// Pieces yields a text in pieces of about some size, which together have its words.
func Pieces(text []byte, size int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for len(text) > 0 {
			end := BreakAfter(text, size)
			if !yield(text[:end]) {
				return
			}
			text = text[end:]
		}
	}
}

// Joins reports whether the last word of one text and the first of another would become one if they met.
func (s *Splitter) Joins(before, after []byte) bool {
	const context = 32 // bytes: enough for a character and its marks
	before = before[max(len(before)-context, 0):]
	after = after[:min(len(after), context)]
	return s.Count(slices.Concat(before, after)) < s.Count(before)+s.Count(after)
}

package spans

import (
	"bytes"
	"math/bits"
	"slices"
	"strings"
	"unicode"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/base/words"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/stages/internal/passage"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// A cutter cuts texts into units. What it returns is valid until its next call.
type cutter struct {
	passage.Tokeniser
	*result.SpansConfig
	blocks  []block
	symbols []uint8 // for each word, the sum of the digests of the gaps before it
}

// A block is a line or a paragraph that has words.
type block struct {
	start, end, words uint32 // which is enough, as a document has at most 1 GiB
}

// width returns how many units make a window.
func width(s *result.SpansConfig) uint64 {
	if s.Unit == plan.UnitWindow {
		return uint64(s.MinWords)
	}
	return 1
}

// count returns the number of units in a text.
func (c *cutter) count(text []byte) int {
	if c.Unit == plan.UnitWindow {
		return bytes.Count(c.Normalise(text), []byte{' '})
	}
	count := 0
	c.eachBlock(text, func(block, []byte) { count++ })
	return count
}

// cutBlocks returns the blocks of a text.
func (c *cutter) cutBlocks(text []byte) []block {
	c.blocks = slices.Grow(c.blocks[:0], min(bytes.Count(text, []byte{'\n'}), len(text)/2)+1)
	c.eachBlock(text, func(b block, _ []byte) { c.blocks = append(c.blocks, b) })
	return c.blocks
}

// eachBlock calls do with the lines or paragraphs of a text, without the line ends that follow them, and with their words.
func (c *cutter) eachBlock(text []byte, do func(b block, normal []byte)) {
	var open words.Range // empty between blocks
	end := func() {
		if normal := c.Normalise(text[open.Start:open.End]); len(normal) > 0 {
			do(block{uint32(open.Start), uint32(open.End), uint32(bytes.Count(normal, []byte{' '}))}, normal)
		}
		open = words.Range{}
	}
	at := 0
	for line := range bytes.Lines(text) {
		blank := len(bytes.TrimSpace(line)) == 0
		if !blank {
			if open.End == 0 {
				open.Start = at
			}
			open.End = at + len(bytes.TrimRight(line, "\r\n"))
		}
		if blank || c.Unit == plan.UnitLine {
			end()
		}
		at += len(line)
	}
	end()
}

// eachWindow calls do with the first unit of each window of a text, a hash of at least 122 bits, and the
// digest of its symbols.
func (c *cutter) eachWindow(text []byte, do func(unit int, a, b uint64, symbols uint8)) {
	if c.Unit != plan.UnitWindow {
		unit := 0
		c.eachBlock(text, func(b block, normal []byte) {
			if int(b.words) >= c.MinWords {
				hash := xxh3.Hash128(normal)
				do(unit, hash.Hi, hash.Lo, digestSymbols(text[b.start:b.end]))
			}
			unit++
		})
		return
	}
	hashes := c.Hashes(text)
	if len(hashes) < c.MinWords {
		return
	}
	c.sumSymbols(text, len(hashes))
	// The two lanes take different 61 bits of a word's hash.
	a, b := newRoller(baseA, c.MinWords), newRoller(baseB, c.MinWords)
	for i, hash := range hashes {
		var leaving uint64
		if i >= c.MinWords {
			leaving = hashes[i-c.MinWords]
		}
		a.roll(hash>>3, leaving>>3)
		b.roll(hash&prime, leaving&prime)
		if i+1 >= c.MinWords {
			do(i+1-c.MinWords, a.sum, b.sum, c.symbols[i]-c.symbols[i+1-c.MinWords])
		}
	}
}

// sumSymbols fills in the symbols of a text with so many words. It goes piece by piece, as the places of all the words
// of a long text would take much memory.
func (c *cutter) sumSymbols(text []byte, words int) {
	const pieceBytes = 64 << 10
	c.symbols = slices.Grow(c.symbols[:0], words)
	var sum uint8
	gap := 0 // where the last word has ended
	for start := 0; start < len(text); {
		end := min(start+pieceBytes, len(text))
		for end < len(text) && text[end] != ' ' && text[end] != '\n' {
			end++
		}
		for _, word := range c.Locate(text[start:end]) {
			if start+word.Start > gap {
				sum += digestSymbols(text[gap : start+word.Start])
			}
			gap = start + word.End
			c.symbols = append(c.symbols, sum)
		}
		start = end
	}
}

// digestSymbols sums up those characters of a text that may change the meaning of the words around them. Two texts
// that differ in one such character of ASCII have different digests.
func digestSymbols(text []byte) (digest uint8) {
	for _, r := range string(text) {
		if r != ' ' && (strings.ContainsRune(`!#%&*-/`, r) || unicode.IsSymbol(r)) {
			digest = digest*31 + uint8(r^r>>8)
		}
	}
	return digest
}

// A roller is a polynomial hash of the latest values, modulo a prime. Modulo 2^64, texts with a very regular
// structure would collide.
type roller struct {
	sum, base uint64
	leaving   uint64 // minus the factor that a value has reached when it leaves
}

const (
	prime = 1<<61 - 1
	baseA = 0x1d3a_9c57_e20b_46f1
	baseB = 0x0b67_f1c2_58d4_a93d
)

func newRoller(base uint64, width int) roller {
	power := uint64(1)
	for square := base; width > 0; width /= 2 {
		if width%2 == 1 {
			power = reduce(bits.Mul64(power, square))
		}
		square = reduce(bits.Mul64(square, square))
	}
	return roller{base: base, leaving: prime - power}
}

func (r *roller) roll(entering, leaving uint64) {
	high, low := bits.Mul64(r.sum, r.base)
	moreHigh, moreLow := bits.Mul64(leaving, r.leaving)
	low, carry := bits.Add64(low, moreLow, 0)
	high += moreHigh + carry
	low, carry = bits.Add64(low, entering, 0)
	r.sum = reduce(high+carry, low)
}

// reduce returns a number below 2^124 modulo the prime.
func reduce(high, low uint64) uint64 {
	sum := (high<<3 | low>>61) + low&prime
	sum = sum>>61 + sum&prime
	return min(sum, sum-prime)
}

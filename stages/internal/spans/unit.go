package spans

import (
	"bytes"
	"iter"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/base/words"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/sketch"
	"github.com/batchdedup/batchdedup/stages/internal/mapper"
	"github.com/batchdedup/batchdedup/stages/internal/passage"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// A cutter cuts texts into units. What it returns is valid until its next call.
type cutter struct {
	passage.Tokeniser
	*result.SpansConfig
	laneA, laneB roller // before their first word

	piece   piece
	phrases []uint64
	record  []byte
}

func newCutter(s *result.SpansConfig) *cutter {
	return &cutter{SpansConfig: s, laneA: newRoller(baseA, s.MinWords), laneB: newRoller(baseB, s.MinWords)}
}

// Text returns that of a row, without the title that clean reads too for its leaks.
func (c *cutter) Text(r *mapper.Row) []byte {
	if last := len(r.Fields) - 1; r.Fields[last].Use == sketch.AsTitleOnly {
		untitled := *r
		untitled.Fields, untitled.Text = r.Fields[:last], r.Text[:last]
		return c.Tokeniser.Text(&untitled)
	}
	return c.Tokeniser.Text(r)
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
		return c.Count(text)
	}
	count := 0
	c.eachBlock(text, func(words.Range, []byte) { count++ })
	return count
}

// newLocator returns a locator of the units.
func (c *cutter) newLocator() *passage.Locator {
	if c.Unit == plan.UnitWindow {
		return c.NewLocator()
	}
	return &passage.Locator{Count: c.count, Cut: c.appendBlocks, BreakAfter: c.blockAfter}
}

func (c *cutter) appendBlocks(dst []words.Range, text []byte) []words.Range {
	c.eachBlock(text, func(block words.Range, _ []byte) { dst = append(dst, block) })
	return dst
}

// blockAfter returns a place after an offset at which no block is open.
func (c *cutter) blockAfter(text []byte, at int) int {
	at = min(at, len(text))
	isWhole := false // the first line is only the rest of one
	for line := range bytes.Lines(text[at:]) {
		at += len(line)
		if c.Unit == plan.UnitLine || isWhole && isBlank(line) {
			break
		}
		isWhole = true
	}
	return at
}

func isBlank(line []byte) bool { return len(bytes.TrimSpace(line)) == 0 }

// eachBlock calls do with the blocks of a text, and with their words. A block is a line or a paragraph that has words,
// without the line ends that follow it.
func (c *cutter) eachBlock(text []byte, do func(block words.Range, normal []byte)) {
	var open words.Range // empty between blocks
	end := func() {
		if normal := c.Normalise(text[open.Start:open.End]); len(normal) > 0 {
			do(open, normal)
		}
		open = words.Range{}
	}
	at := 0
	for line := range bytes.Lines(text) {
		blank := isBlank(line)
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

// writeBlocks writes each line or paragraph of a text that has enough words.
func (c *cutter) writeBlocks(text []byte, out *windowWriter) {
	unit := 0
	c.eachBlock(text, func(block words.Range, normal []byte) {
		if bytes.Count(normal, []byte{' '}) >= c.MinWords {
			hash := xxh3.Hash128(normal)
			out.add(unit, hash.Hi, hash.Lo, words.DigestSigns(0, text[block.Start:block.End]))
		}
		unit++
	})
}

// A piece is some words of a text.
type piece struct {
	first  int // how many words come before it
	hashes []uint64
	gaps   []uint8 // the digest of the symbols before each word, and after the last
}

// pieces yields the words of a text, as the hashes of a long one would take much memory.
// The pieces overlap, so that each window lies in exactly one.
func (c *cutter) pieces(text []byte) iter.Seq[*piece] {
	return func(yield func(*piece) bool) {
		p := &c.piece
		*p = piece{hashes: p.hashes[:0], gaps: p.gaps[:0]}
		for part := range words.Pieces(text, max(pieceBytes, 4*c.MinWords)) {
			done := max(len(p.hashes)-(c.MinWords-1), 0)
			p.first += done
			p.hashes = c.AppendHashes(slices.Delete(p.hashes, 0, done), part)
			p.gaps = c.DigestGaps(slices.Delete(p.gaps, 0, done), part)
			if !yield(p) {
				return
			}
		}
	}
}

// pieceBytes is about how much text a piece has. Tests lower it.
var pieceBytes = passage.PieceBytes

// writeWindows writes the windows of a text that lie in some stretches, which are in order and apart.
func (c *cutter) writeWindows(text []byte, stretches []span, out *windowWriter) {
	for p := range c.pieces(text) {
		pieceEnd := p.first + len(p.hashes) - c.MinWords + 1
		for ; len(stretches) > 0 && int(stretches[0].first) < pieceEnd; stretches = stretches[1:] {
			first, end := max(int(stretches[0].first), p.first), int(stretches[0].end)
			if first < pieceEnd {
				c.roll(p, first-p.first, min(end, pieceEnd)-p.first, out)
			}
			if end > pieceEnd {
				break
			}
		}
		if len(stretches) == 0 {
			return
		}
	}
}

// roll writes the windows of a piece from first up to end.
func (c *cutter) roll(p *piece, first, end int, out *windowWriter) {
	a, b := c.laneA, c.laneB // which take different 61 bits of a word's hash
	var symbols uint8
	for i := first; i < first+c.MinWords-1; i++ {
		a.sum = a.next(p.hashes[i]>>3, 0)
		b.sum = b.next(p.hashes[i]&prime, 0)
		symbols += p.gaps[i]
	}
	var leaving uint64
	for i := first; i < end; i++ {
		last := i + c.MinWords - 1
		a.sum = a.next(p.hashes[last]>>3, leaving>>3)
		b.sum = b.next(p.hashes[last]&prime, leaving&prime)
		symbols += p.gaps[last] - p.gaps[i]
		out.add(p.first+i, a.sum, b.sum, symbols)
		leaving = p.hashes[i]
	}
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

// next returns the sum after one more value has entered, and one has left.
func (r *roller) next(entering, leaving uint64) uint64 {
	high, low := bits.Mul64(r.sum, r.base)
	moreHigh, moreLow := bits.Mul64(leaving, r.leaving)
	low, carry := bits.Add64(low, moreLow, 0)
	high, _ = bits.Add64(high, moreHigh, carry)
	sum := (high<<3 | low>>61) + low&prime + entering
	sum = sum>>61 + sum&prime
	return min(sum, sum-prime)
}

// reduce returns a number below 2^124 modulo the prime.
func reduce(high, low uint64) uint64 {
	sum := (high<<3 | low>>61) + low&prime
	sum = sum>>61 + sum&prime
	return min(sum, sum-prime)
}

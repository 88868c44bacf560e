// Package cut turns repeated passages into cuts that leave text which a person could have written.
//
// A passage starts and ends wherever its words stop agreeing with an earlier text, which is seldom the end of a
// sentence. So a text is divided at its boundaries into units: sentences and lines for prose, comments and top-level
// blocks for source code. A cut is some whole units, each of which lies inside one passage. It starts and ends
// inside the same brackets or quotes, so it takes both of a pair or neither. A table, an element of XML or
// another such block is never divided.
//
// Time and memory are about linear in the text.
package cut

import (
	"bytes"
	"iter"
	"slices"
	"unicode"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
	"github.com/batchdedup/batchdedup/internal/base/words"
	"github.com/batchdedup/batchdedup/io/corpus"
)

// DefaultMinLeft is the number of words below which a text that was cut is a stub.
const DefaultMinLeft = 10

// A boundary is a place between two units. The space after a unit belongs to it.
type boundary struct {
	at int32
	// nest names the innermost pair of brackets, or the like, around the place. It is zero outside all.
	nest int32
}

// A Cutter cuts one text at a time. What it returns is valid until its next call.
type Cutter struct {
	splitter             words.Splitter
	classBits, runOnBits [64]kernel.ClassBits
	blocks               []corpus.Span
	brackets             []bracket
	boundaries           []boundary
	spans                []corpus.Span
	cuts                 []corpus.Cut
	left                 []byte
	normal               []byte
}

// Whole returns what can go cleanly of some passages. Those must be in order, and may overlap.
func (c *Cutter) Whole(text []byte, passages []corpus.Span) []corpus.Span {
	c.spans = c.spans[:0]
	if len(passages) == 0 || c.isDialogue(text) {
		return c.spans
	}
	c.blocks = appendMarkedBlocks(c.blocks[:0], text)
	var isCode bool
	if c.boundaries, isCode = appendCodeBoundaries(c.boundaries[:0], text); !isCode {
		c.boundaries = c.appendProseBoundaries(c.boundaries[:0], text)
		c.blocks = appendLayoutBlocks(c.blocks, text)
	}
	c.boundaries = outside(c.boundaries, c.blocks)
	finder := passageFinder{cutter: c, text: text, passages: passages}
	first := 0 // the boundary at which the present row of repeated units starts
	for i := 1; i < len(c.boundaries); i++ {
		if !finder.holds(int(c.boundaries[i-1].at), int(c.boundaries[i].at)) {
			c.cutBalanced(text, c.boundaries[first:i])
			first = i
		}
	}
	c.cutBalanced(text, c.boundaries[first:])
	c.spans = corpus.MergeSpans(c.spans)
	return c.spans
}

// A passageFinder says of units, in order, whether they are repeated.
type passageFinder struct {
	cutter   *Cutter
	text     []byte
	passages []corpus.Span

	isJudged, isMonotonous bool // the first of the passages
}

func isInWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

// holds reports whether one passage has all the words of a unit or, if that has none, all of its bytes.
func (f *passageFinder) holds(start, end int) bool {
	if len(f.passages) == 0 || f.passages[0].Start >= end {
		return false
	}
	first, last := start, end-1
	if at := bytes.IndexFunc(f.text[start:end], isInWord); at >= 0 {
		first = start + at
		last = start + bytes.LastIndexFunc(f.text[start:end], isInWord)
	}
	for len(f.passages) > 0 && f.passages[0].End <= last {
		f.passages = f.passages[1:]
		f.isJudged = false
	}
	if len(f.passages) == 0 || f.passages[0].Start > first {
		return false
	}
	if !f.isJudged {
		f.isJudged = true
		f.isMonotonous = f.cutter.isMonotonous(f.text[f.passages[0].Start:f.passages[0].End])
	}
	return !f.isMonotonous
}

// isMonotonous reports whether a long passage uses only a few different words. The cells of a table repeat
// so by chance, though no row of it stands anywhere else.
func (c *Cutter) isMonotonous(passage []byte) bool {
	const fewWords, leastLength = 12, 30
	seen := make([]uint64, 0, fewWords+1)
	length := 0
	for word := range c.wordsOf(passage) {
		length++
		if hash := kernel.HashWord(word); !slices.Contains(seen, hash) {
			seen = append(seen, hash)
		}
		if len(seen) > fewWords {
			return false
		}
	}
	return length >= leastLength
}

// wordsOf yields the words of a text. It takes a little at a time, for callers that seldom need many.
func (c *Cutter) wordsOf(text []byte) iter.Seq[[]byte] {
	const pieceBytes = 128
	return func(yield func([]byte) bool) {
		for piece := range words.Pieces(text, pieceBytes) {
			c.normal, _ = c.splitter.Append(c.normal[:0], piece)
			for word := range bytes.FieldsSeq(c.normal) {
				if !yield(word) {
					return
				}
			}
		}
	}
}

// cutBalanced cuts the longest stretches between some boundaries that start and end in the same nest.
func (c *Cutter) cutBalanced(text []byte, boundaries []boundary) {
	if len(boundaries) < 2 {
		return
	}
	lastOf := map[int32]int{}
	for i, b := range boundaries {
		lastOf[b.nest] = i
	}
	for i := 0; i < len(boundaries); i++ {
		if last := lastOf[boundaries[i].nest]; last > i {
			c.spans = append(c.spans, withWeakerGap(text, int(boundaries[i].at), int(boundaries[last].at)))
			i = last
		}
	}
}

// withWeakerGap chooses which of the two gaps around some units goes with them, so that no line or paragraph
// is joined to the next.
func withWeakerGap(text []byte, start, end int) corpus.Span {
	before := len(bytes.TrimRightFunc(text[:start], unicode.IsSpace))
	after := max(len(bytes.TrimRightFunc(text[:end], unicode.IsSpace)), start)
	lineEnds := func(gap []byte) int { return bytes.Count(gap, []byte("\n")) }
	if before > 0 && (end == len(text) || lineEnds(text[after:end]) > lineEnds(text[before:start])) {
		return corpus.Span{Start: before, End: after}
	}
	return corpus.Span{Start: start, End: end}
}

// Apply returns the cuts that remove some spans, which are in order and apart, and how many words are left, up to enough.
// A cut leaves a space where it would else join two words.
func (c *Cutter) Apply(text []byte, spans []corpus.Span, enough int) (cuts []corpus.Cut, wordsLeft int) {
	c.cuts = c.cuts[:0]
	c.left = append(c.left[:0], text[:spans[0].Start]...)
	for i, span := range spans {
		after := text[span.End:]
		if i+1 < len(spans) {
			after = text[span.End:spans[i+1].Start]
		}
		cut := corpus.Cut{Span: span, Space: c.splitter.Joins(c.left, after)}
		if cut.Space {
			c.left = append(c.left, ' ')
		}
		c.left = append(c.left, after...)
		c.cuts = append(c.cuts, cut)
	}
	for range c.wordsOf(c.left) {
		if wordsLeft == enough {
			break
		}
		wordsLeft++
	}
	return c.cuts, wordsLeft
}

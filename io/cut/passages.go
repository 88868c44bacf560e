package cut

import (
	"slices"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// Passages are what a job has found in one text.
type Passages struct {
	All []corpus.Span // in order, and apart
	// Exact are the stretches of those that are known to stand elsewhere just as they are, with their symbols.
	// They are in order, and may overlap.
	Exact []corpus.Span
}

// Append appends the passages as a result stores them: all of them, an empty span, and the exact stretches.
func (p Passages) Append(dst []byte) []byte {
	if len(p.All) == 0 {
		return dst
	}
	dst = corpus.AppendSpans(dst, p.All)
	dst = corpus.AppendSpans(dst, []corpus.Span{{}})
	return corpus.AppendSpans(dst, p.Exact)
}

// PassagesOf takes apart the spans that a result stores. Where there is no empty span, all of them count as exact.
func PassagesOf(stored []corpus.Span) Passages {
	if at := slices.Index(stored, corpus.Span{}); at >= 0 {
		return Passages{stored[:at], stored[at+1:]}
	}
	return Passages{stored, stored}
}

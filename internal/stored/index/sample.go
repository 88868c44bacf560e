package index

import (
	"math/bits"

	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/sketch"
)

// Window returns how many shingles in a row give at least one sample, for a kind of features.
func Window(c sketch.Config) int {
	if c.Kind().IsDense {
		return 32
	}
	return 6
}

// Winnow appends the least of every window of shingles (Schleimer, Wilkerson and Aiken, 2003). A text
// that is quoted for a window or more thus has one of its shingles among the samples of the quoter.
//
// Following the least as the window slides would mispredict a branch at every sample. Instead each pass
// here doubles the span of shingles that a place holds the least of.
func Winnow(samples, shingles []uint64, window int) []uint64 {
	if len(shingles) == 0 {
		return samples
	}
	start := len(samples)
	samples = append(samples, shingles...)
	least := samples[start:]
	window = min(window, len(shingles))
	for span := 1; span < window; {
		step := min(span, window-span)
		least = lesserOf(least, least[step:])
		span += step
	}
	n, previous := 0, ^least[0]
	for _, sample := range least {
		least[n] = sample
		if sample != previous {
			n++
		}
		previous = sample
	}
	return samples[:start+n]
}

// lesserOf leaves in a the lesser of a and b at each place of b. It is kept apart so that its loop has the registers to itself.
//
//go:noinline
func lesserOf(a, b []uint64) []uint64 {
	a = a[:len(b)]
	for i := range b {
		a[i] = min(a[i], b[i])
	}
	return a
}

// SampleKey spreads samples evenly again, after Winnow has favoured the small.
func SampleKey(shingle uint64) uint64 { return bits.ReverseBytes64(shingle) }

// A Sampler writes pairs for the table of samples.
type Sampler struct {
	out    *shuffle.PairSorter
	window int
	buffer []uint64
}

// NewSampler returns a Sampler for the documents of a scheme.
func NewSampler(out *shuffle.PairSorter, scheme *sketch.Scheme) *Sampler {
	return &Sampler{out: out, window: Window(scheme.Config())}
}

// Add writes the samples of one document.
func (s *Sampler) Add(position uint64, shingles []uint64) {
	s.buffer = Winnow(s.buffer[:0], shingles, s.window)
	for i, shingle := range s.buffer {
		s.buffer[i] = SampleKey(shingle)
	}
	s.out.AddAll(s.buffer, position)
}

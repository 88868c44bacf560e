package sample

import (
	"math"
	"slices"

	"github.com/batchdedup/batchdedup/sketch/internal/feature"
	"github.com/batchdedup/batchdedup/sketch/internal/kernel"
)

// Weighted is consistent weighted sampling by darts, after Christiani's
// DartMinHash (2020). A feature of weight w is the interval from 0 to w on a line
// of its own. Darts fall on all lines as a Poisson process, in rounds that each
// double the density, and each is labelled with a bin. A bin's sample is the first
// of its darts to hit the document, so two documents agree with a chance of
// their overlap over their union. Whole weights act as that many copies of a feature.
//
// A line is cut into cells that expect one dart each, so that no logarithm is
// needed and every CPU rounds alike. The cost is about 20 steps a feature and
// as many a sample, where Ioffe's method takes features times samples.
type Weighted struct{ samples, round []uint32 }

// NewWeighted returns a Weighted of n samples.
func NewWeighted(n int) *Weighted { return &Weighted{make([]uint32, n), make([]uint32, n)} }

// earlyRounds is how many rounds are played before the one that expects a single
// hit. Those before them, left out, would change one sample of one document in 256.
const earlyRounds = 8

// poisson[k] is 2^32 times the chance that a cell has at most k darts.
var poisson = [...]uint32{1580030169, 3160060337, 3950075422, 4213413783, 4279248374, 4292415292, 4294609778, 4294923276, 4294962463, 4294966817, math.MaxUint32}

// Sample implements Sampler.
func (w *Weighted) Sample(bag *feature.Bag) []uint32 {
	total := 0.0
	for _, weight := range bag.Weights {
		total += weight
	}
	_, exponent := math.Frexp(total)
	reset(w.samples)
	for round := -exponent - earlyRounds; slices.Contains(w.samples, kernel.Empty); round++ {
		density, seed := math.Ldexp(1, round), Random(4, round)
		reset(w.round)
		for i, h := range bag.Hashes {
			w.throw(h^seed, float64(bag.Weights[i]*density))
		}
		for i, sample := range w.samples {
			if sample == kernel.Empty {
				w.samples[i] = w.round[i]
			}
		}
	}
	return w.samples
}

// throw bins the darts of one line that fall within length cells of its start.
func (w *Weighted) throw(line uint64, length float64) {
	for cell := 0; float64(cell) < length; cell++ {
		random := Random(line, cell)
		reach := uint64(min(length-float64(cell), 1) * (1 << 53))
		for dart := 0; uint32(random) > poisson[dart]; dart++ {
			if place := Random(random, dart); place>>11 < reach {
				kernel.Scatter(w.round, []uint64{kernel.Mix(place)})
			}
		}
	}
}

package sample

import (
	"math"
	"slices"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
	"github.com/batchdedup/batchdedup/sketch/internal/feature"
)

// Weighted is consistent weighted sampling by darts, after Christiani's
// DartMinHash (2020). A feature of weight w is the interval from 0 to w on a line
// of its own. Darts fall on all lines as a Poisson process, in rounds that each
// double the density, and each is labelled with a bin. A bin's sample is the first
// of its darts to hit the document, so two documents agree with a chance of
// their overlap over their union. Whole weights act as that many copies of a feature.
//
// A line is cut into cells that expect one dart each, and drawn cell by cell.
// The cost is about 20 steps a feature and
// as many a sample, where Ioffe's method takes features times samples.
//
// Following one line or cell to its end would mispredict a branch at every dart. So each step is taken for a
// batch of them at once, and those that go on are packed together for the next.
type Weighted struct {
	samples []uint32
	least   []uint32 // of the darts of all rounds so far; where a sample is empty, those are the latest round's

	lines [batchSize]line
	cells [2 * batchSize]cell
	open  int // so many of the cells have darts left
	darts [2 * batchSize]uint64
}

const batchSize = 256

// A line is a feature's, in one round.
type line struct {
	seed   uint64
	length float64 // of the feature's interval, in cells
}

// A cell is at its next dart, which lies at minus the logarithm of a running product of uniform numbers.
type cell struct {
	random         uint64
	product, limit float64 // the dart hits while the product is above the limit
}

// NewWeighted returns a Weighted of n samples.
func NewWeighted(n int) *Weighted {
	return &Weighted{samples: make([]uint32, n), least: make([]uint32, n)}
}

// earlyRounds is how many rounds are played before the one that expects a single
// hit. Those before them, left out, would change one sample of one document in 256.
const earlyRounds = 8

// Sample implements Sampler.
func (w *Weighted) Sample(bag *feature.Bag) []uint32 {
	total := 0.0
	for _, weight := range bag.Weights {
		total += weight
	}
	_, exponent := math.Frexp(total)
	reset(w.samples)
	reset(w.least)
	for round := -exponent - earlyRounds; slices.Contains(w.least, kernel.Empty); round++ {
		if w.play(bag, round) {
			keepFirst(w.samples, w.least)
		}
	}
	return w.samples
}

// keepFirst gives each empty sample the least dart of its bin.
func keepFirst(samples, least []uint32) {
	for i, sample := range samples {
		if dart := least[i]; sample == kernel.Empty {
			sample = dart
		}
		samples[i] = sample
	}
}

// play bins the darts of one round that hit the document, and reports whether there may have been any.
func (w *Weighted) play(bag *feature.Bag, round int) (hit bool) {
	density := math.Ldexp(1, round)
	seed := Random(4, round)
	for start := 0; start < len(bag.Hashes); start += batchSize {
		end := min(start+batchSize, len(bag.Hashes))
		lines := w.pickLines(bag.Hashes[start:end], bag.Weights[start:end], seed, density)
		for number := 0; len(lines) > 0; number++ {
			hit = true
			lines = w.openCells(lines, number)
			if w.open >= batchSize {
				w.throw()
			}
		}
	}
	w.throw()
	return hit
}

// pickLines returns the lines of some features, but for those whose first dart is sure to lie past the end, as most do.
func (w *Weighted) pickLines(hashes []uint64, weights []float64, seed uint64, density float64) []line {
	n := 0
	for i, h := range hashes {
		l := line{seed: h ^ seed, length: float64(weights[i] * density)}
		w.lines[uint8(n)] = l
		n += count(uniform(Random(l.seed, 0)) > 1-l.length)
	}
	return w.lines[:n]
}

// openCells opens the cell of some number on each line, if a dart in it hits. It returns the lines that have more cells.
func (w *Weighted) openCells(lines []line, number int) []line {
	open, longer := w.open, 0
	for _, l := range lines {
		rest := l.length - float64(number)
		part := math.Float64frombits(min(math.Float64bits(rest), math.Float64bits(1))) // as min, which must mind NaN, is slower
		random := Random(l.seed, number)
		c := cell{random: random, product: uniform(random), limit: expOfMinus(part)}
		w.cells[open] = c
		open += count(c.product > 1-part) & count(c.product > c.limit)
		lines[longer] = l
		longer += count(rest > 1)
	}
	w.open = open
	return lines[:longer]
}

// throw bins the darts of the open cells, one from each at a time.
func (w *Weighted) throw() {
	for w.open > 0 {
		left := 0
		for i, c := range w.cells[:w.open] {
			w.darts[i] = Random(c.random, 0)
			c.random = Random(c.random, 1)
			c.product *= uniform(c.random)
			w.cells[left] = c
			left += count(c.product > c.limit)
		}
		kernel.Scatter(w.least, w.darts[:w.open])
		w.open = left
	}
}

// count is 1 for true and 0 for false, without a branch.
func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

func uniform(random uint64) float64 { return float64(int64(random>>11)) / (1 << 53) }

// expOfMinus is e to the -x within 1e-6, for x from 0 to 1. Unlike math.Exp, it
// gives the same bits on every CPU: the conversion forbids a fused multiply.
func expOfMinus(x float64) float64 {
	sum := 1.0/40320 - float64(1.0/362880*x)
	sum = 1.0/5040 - float64(sum*x)
	sum = 1.0/720 - float64(sum*x)
	sum = 1.0/120 - float64(sum*x)
	sum = 1.0/24 - float64(sum*x)
	sum = 1.0/6 - float64(sum*x)
	sum = 0.5 - float64(sum*x)
	sum = 1 - float64(sum*x)
	return 1 - float64(sum*x)
}

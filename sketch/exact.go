package sketch

import (
	"math"

	"github.com/batchdedup/batchdedup/sketch/internal/feature"
)

// exactMeasure is Jaccard similarity. Its set is the distinct feature hashes.
type exactMeasure struct {
	threshold float64
	held      hashSet
}

func (m *exactMeasure) expand(d *decoder, features []byte) []uint64 {
	return d.distinct(features).Hashes
}

func (m *exactMeasure) hold(set []uint64) { m.held.build(copyTo(m.held.hashes, set)) }

func (m *exactMeasure) against(set []uint64) (float64, bool) {
	held := m.held.hashes
	total := len(held) + len(set)
	// A pair that passes has at least this much in common.
	needed := int(m.threshold / (1 + m.threshold) * float64(total) * (1 - 1e-9))
	common := len(set)
	// Sets are in the order of their texts, so near-duplicates agree in long
	// runs. The table is asked only where a run breaks.
	next := 0
	for _, h := range set {
		if next < len(held) && held[next] == h {
			next++
		} else if after := m.held.after(h); after > 0 {
			next = after
		} else if common--; common < needed {
			return 0, false
		}
	}
	if common == 0 {
		return 0, false
	}
	similarity := float64(common) / float64(total-common)
	return similarity, similarity >= m.threshold
}

func (m *exactMeasure) elements(set []uint64) ([]uint64, []float64) { return set, nil }

func (m *exactMeasure) floor() float64 { return m.threshold }

// weightedMeasure is weighted Jaccard similarity: the sum of the lesser weight
// of each feature over the sum of the greater. Its set is the ascending hashes,
// then their weights. Sums go in that order, so they round alike from either side.
type weightedMeasure struct {
	threshold float64
	set, held []uint64
	weights   []float64
	index     hashSet // of the held hashes
	total     float64 // of the held weights
}

func (m *weightedMeasure) expand(d *decoder, features []byte) []uint64 {
	bag := d.decode(features)
	m.set = copyTo(m.set, bag.Hashes)
	for _, weight := range bag.Weights {
		m.set = append(m.set, math.Float64bits(weight))
	}
	return m.set
}

func (m *weightedMeasure) hold(set []uint64) {
	m.held = copyTo(m.held, set)
	m.index.build(m.held[:len(set)/2])
	m.total = sumOf(m.held[len(set)/2:])
}

func sumOf(weights []uint64) (sum float64) {
	for _, weight := range weights {
		sum += math.Float64frombits(weight)
	}
	return sum
}

// fallsShort reports whether a set is sure to fail. Most candidates do, and looking their features up
// shows it long before a merge of the two would end.
func (m *weightedMeasure) fallsShort(set []uint64) bool {
	hashes, weights, heldWeights := set[:len(set)/2], set[len(set)/2:], m.held[len(m.held)/2:]
	common := sumOf(weights) // at most
	needed := m.threshold / (1 + m.threshold) * (m.total + common)
	needed -= 1e-6 * (m.total + common) // for rounding
	for i, h := range hashes {
		excess := math.Float64frombits(weights[i])
		if after := m.index.after(h); after > 0 {
			excess = max(excess-math.Float64frombits(heldWeights[after-1]), 0)
		}
		if common -= excess; common < needed {
			return true
		}
	}
	return false
}

func (m *weightedMeasure) against(set []uint64) (float64, bool) {
	if m.fallsShort(set) {
		return 0, false
	}
	lesser, greater := weightedOverlap(m.held, set)
	if lesser == 0 {
		return 0, false
	}
	return lesser / greater, lesser/greater >= m.threshold
}

func weightedOverlap(a, b []uint64) (lesser, greater float64) {
	na := len(a) / 2
	nb := len(b) / 2
	for i, j := 0, 0; i < na || j < nb; {
		inA := j == nb || i < na && a[i] <= b[j]
		inB := i == na || j < nb && b[j] <= a[i]
		var x, y float64
		if inA {
			x = math.Float64frombits(a[na+i])
			i++
		}
		if inB {
			y = math.Float64frombits(b[nb+j])
			j++
		}
		lesser += min(x, y)
		greater += max(x, y)
	}
	return lesser, greater
}

func (m *weightedMeasure) elements(set []uint64) ([]uint64, []float64) {
	m.weights = feature.Reuse(m.weights)
	for _, weight := range set[len(set)/2:] {
		m.weights = append(m.weights, math.Float64frombits(weight))
	}
	return set[:len(set)/2], m.weights
}

func (m *weightedMeasure) floor() float64 { return m.threshold }

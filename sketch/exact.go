package sketch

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

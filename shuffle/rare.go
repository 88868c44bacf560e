package shuffle

import "math"

// A rareFilter removes from a batch most of the keys that have too few pairs, before the batch is sorted. Nearly
// all band keys and shingles do, and counting is several times cheaper than sorting. Keys that share a counter
// add up, which only lets more of them stay.
type rareFilter struct {
	counts    [1 << 16]uint8 // by the keys' low bits; eight for each pair of a usual batch
	least     uint8
	lastBound uint64
	pause     int // batches to pass whole, since the last one had few rare keys
}

// filter works in place. A batch ends at a key whose other pairs may be in the next, so that key stays in both.
func (f *rareFilter) filter(batch []Pair, bound uint64) []Pair {
	previous := f.lastBound
	f.lastBound = bound
	if f.pause > 0 {
		f.pause--
		return batch
	}
	counts := &f.counts
	clear(counts[:])
	counts[uint16(previous)] = math.MaxUint8
	counts[uint16(bound)] = math.MaxUint8
	for i := range batch {
		count := &counts[uint16(batch[i].Key)]
		if *count < math.MaxUint8 {
			*count++
		}
	}
	n, least := 0, f.least
	for _, p := range batch {
		batch[n] = p
		if counts[uint16(p.Key)] >= least {
			n++
		}
	}
	if 3*n > 2*len(batch) {
		f.pause = 16
	}
	return batch[:n]
}

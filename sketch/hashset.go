package sketch

import (
	"math"
	"math/bits"
	"slices"

	"github.com/batchdedup/batchdedup/sketch/internal/feature"
)

// A hashSet finds well-mixed hashes by open addressing. Sorting a document's
// shingles would cost more than all the rest of the job; this never does.
//
// Time goes to mispredicted collisions and to cache misses, so a small table is sparse,
// and has narrow slots. A large one takes at most 12 bytes a hash.
type hashSet struct {
	hashes []uint64
	// A slot has 1 + an index into hashes, or 0. One of these tables is empty.
	narrow []uint16
	wide   []uint32
}

// sparseHashes is the largest set that gets 8 slots or more for each hash.
const sparseHashes = 1 << 14

// build removes repeats from hashes in place, and indexes and returns the rest.
func (s *hashSet) build(hashes []uint64) []uint64 {
	size := 1 << bits.Len(uint(max(8*min(len(hashes), sparseHashes), len(hashes)*3/2)))
	s.narrow, s.wide = s.narrow[:0], feature.Reuse(s.wide)
	if len(hashes) <= math.MaxUint16 {
		s.narrow = slices.Grow(s.narrow, size)[:size]
		s.hashes = insertAll(s.narrow, hashes)
	} else {
		s.wide = slices.Grow(s.wide, size)[:size]
		s.hashes = insertAll(s.wide, hashes)
	}
	return s.hashes
}

// forget lets go of the hashes, and of a huge table.
func (s *hashSet) forget() {
	s.hashes = nil
	s.wide = feature.Reuse(s.wide)
}

func insertAll[Slot uint16 | uint32](slots []Slot, hashes []uint64) []uint64 {
	clear(slots)
	mask := uint64(len(slots) - 1)
	n := 0
next:
	for _, h := range hashes {
		at := h & mask
		for ; slots[at] != 0; at = (at + 1) & mask {
			if hashes[slots[at]-1] == h {
				continue next
			}
		}
		hashes[n] = h
		n++
		slots[at] = Slot(n)
	}
	return hashes[:n]
}

// after returns the index that follows h in hashes, or 0 if h is not there.
func (s *hashSet) after(h uint64) int {
	if len(s.narrow) > 0 {
		return find(s.narrow, s.hashes, h)
	}
	return find(s.wide, s.hashes, h)
}

func find[Slot uint16 | uint32](slots []Slot, hashes []uint64, h uint64) int {
	mask := uint64(len(slots) - 1)
	for at := h & mask; slots[at] != 0; at = (at + 1) & mask {
		if hashes[slots[at]-1] == h {
			return int(slots[at])
		}
	}
	return 0
}

// removeFrom moves the hashes that are not in the set to the front, with their weights if they have any, and counts them.
func (s *hashSet) removeFrom(bag *feature.Bag) (left int) {
	if len(s.narrow) > 0 {
		return removeAll(s.narrow, s.hashes, bag.Hashes, bag.Weights)
	}
	return removeAll(s.wide, s.hashes, bag.Hashes, bag.Weights)
}

func removeAll[Slot uint16 | uint32](slots []Slot, members, hashes []uint64, weights []float64) (left int) {
	for i, h := range hashes {
		if find(slots, members, h) > 0 {
			continue
		}
		hashes[left] = h
		if len(weights) > 0 {
			weights[left] = weights[i]
		}
		left++
	}
	return left
}

package cluster

import (
	"math/bits"
	"slices"
)

// A forest is union-find in bounded memory, used to shrink a stream of edges. When it is full it
// emits an edge from each node to the least of its tree, and starts again. The edges that it emits
// connect the same nodes as those it was given, but are fewer and make shorter paths.
type forest struct {
	nodes   []uint64
	parents []uint32
	slots   []uint32 // open addressing: an index into nodes, plus one
	limit   int
	emit    func(node, least uint64)
}

func newForest(memory int, emit func(node, least uint64)) *forest {
	return &forest{slots: make([]uint32, 16), limit: min(max(memory/32, 8), 1<<30), emit: emit}
}

func (f *forest) union(a, b uint64) {
	if len(f.nodes)+2 > f.limit {
		f.flush()
	}
	i, j := f.root(f.index(a)), f.root(f.index(b))
	if f.nodes[i] < f.nodes[j] {
		i, j = j, i
	}
	f.parents[i] = j
}

func (f *forest) root(i uint32) uint32 {
	for f.parents[i] != i {
		f.parents[i] = f.parents[f.parents[i]]
		i = f.parents[i]
	}
	return i
}

func (f *forest) slot(node uint64) *uint32 {
	mask := uint64(len(f.slots) - 1)
	for at := scatter(node) >> bits.LeadingZeros64(mask); ; at = (at + 1) & mask {
		if slot := &f.slots[at]; *slot == 0 || f.nodes[*slot-1] == node {
			return slot
		}
	}
}

func (f *forest) index(node uint64) uint32 {
	if 2*len(f.nodes) >= len(f.slots) {
		f.slots = make([]uint32, 2*len(f.slots))
		room := min(len(f.slots)/2, f.limit) - len(f.nodes)
		f.nodes = slices.Grow(f.nodes, room)
		f.parents = slices.Grow(f.parents, room)
		for i, node := range f.nodes {
			*f.slot(node) = uint32(i + 1)
		}
	}
	slot := f.slot(node)
	if *slot == 0 {
		f.parents = append(f.parents, uint32(len(f.nodes)))
		f.nodes = append(f.nodes, node)
		*slot = uint32(len(f.nodes))
	}
	return *slot - 1
}

func (f *forest) flush() {
	for i, node := range f.nodes {
		if least := f.nodes[f.root(uint32(i))]; least != node {
			f.emit(node, least)
		}
	}
	f.nodes, f.parents = f.nodes[:0], f.parents[:0]
	clear(f.slots)
}

package mapper

import (
	"math/bits"

	"github.com/batchdedup/batchdedup/shuffle"
)

// A combiner adds up the repeats of recent shingles, so that fewer pairs are sorted. Neighbouring documents
// tend to share their templates, so a table that fits in the processor's cache catches many.
type combiner struct {
	out   *shuffle.PairSorter
	slots []tally
}

// A tally counts the documents that have a shingle, from some first one on.
type tally struct {
	shingle uint64
	value   uint64 // zero while the slot is empty
}

// A pair's value is the number of the first record that it counts, and then the count. The number makes
// the pair differ from every other, which it must, since a sorter drops repeats.
const (
	countBits = 4
	maxCount  = 1<<countBits - 1
)

func countIn(value uint64) uint64 { return value & maxCount }

func newCombiner(memory int, out *shuffle.PairSorter) *combiner {
	const tallySize, mostSlots = 16, 1 << 15
	slots := 1 << (bits.Len(uint(max(min(memory/tallySize, mostSlots), 1))) - 1)
	return &combiner{out: out, slots: make([]tally, slots)}
}

func (c *combiner) add(shingle, number uint64) {
	slot := &c.slots[shingle&uint64(len(c.slots)-1)]
	if slot.shingle == shingle && slot.value != 0 && countIn(slot.value) < maxCount {
		slot.value++
		return
	}
	if slot.value != 0 {
		c.out.Add(slot.shingle, slot.value)
	}
	*slot = tally{shingle, number<<countBits | 1}
}

func (c *combiner) flush() {
	for _, slot := range c.slots {
		if slot.value != 0 {
			c.out.Add(slot.shingle, slot.value)
		}
	}
}

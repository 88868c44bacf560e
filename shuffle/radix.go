package shuffle

import (
	"math/bits"
	"slices"
)

const (
	radixBits     = 12
	insertionSize = 16
)

// A radix sorts pairs by their most significant digits first.
//
// Most keys are hashes, so one or two passes leave about one pair in each bucket, and a single
// insertion sort over everything finishes the job. Digits are taken from the span between the least
// and the greatest key, so narrow ranges and document numbers sort as quickly.
type radix struct {
	spare  []Pair
	counts []uint32 // a stack: one table for each level of recursion
}

// sort orders pairs by key, then value. It holds a second buffer as large as the first.
func (r *radix) sort(pairs []Pair) {
	if cap(r.spare) < len(pairs) {
		r.spare = make([]Pair, cap(pairs))
	}
	r.distribute(pairs, r.spare[:len(pairs)])
}

func (r *radix) distribute(pairs, spare []Pair) {
	if len(pairs) <= insertionSize {
		insertionSort(pairs, pairs)
		return
	}
	if ordered(pairs) {
		return
	}
	least, most := pairs[0].Key, pairs[0].Key
	for _, p := range pairs {
		least, most = min(least, p.Key), max(most, p.Key)
	}
	if least == most {
		transpose(pairs)
		r.distribute(pairs, spare)
		transpose(pairs)
		return
	}
	width := bits.Len(uint(len(pairs)))
	if width > radixBits+1 {
		width = min(width/2, radixBits)
	}
	shift := uint(max(bits.Len64(most-least)-width, 0)) & 63
	base := len(r.counts)
	size := int((most-least)>>shift) + 1
	r.counts = slices.Grow(r.counts, size)[:base+size]
	next := r.counts[base:]
	clear(next)
	for _, p := range pairs {
		next[(p.Key-least)>>shift]++
	}
	var sum, fullest uint32
	for i, n := range next {
		next[i], sum, fullest = sum, sum+n, max(fullest, n)
	}
	for _, p := range pairs {
		slot := &next[(p.Key-least)>>shift]
		spare[*slot] = p
		*slot++
	}
	if fullest > insertionSize {
		var start uint32
		for _, end := range next {
			if end-start > insertionSize {
				r.distribute(spare[start:end], pairs[start:end])
			}
			start = end
		}
	}
	r.counts = r.counts[:base]
	insertionSort(pairs, spare)
}

// insertionSort sorts from into to, which may be the same slice.
func insertionSort(to, from []Pair) {
	to = to[:len(from)]
	for i, p := range from {
		for ; i > 0 && p.less(to[i-1]); i-- {
			to[i] = to[i-1]
		}
		to[i] = p
	}
}

func ordered(pairs []Pair) bool {
	for i := 1; i < len(pairs); i++ {
		if pairs[i].less(pairs[i-1]) {
			return false
		}
	}
	return true
}

func transpose(pairs []Pair) {
	for i, p := range pairs {
		pairs[i] = Pair{p.Value, p.Key}
	}
}

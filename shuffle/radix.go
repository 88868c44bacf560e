package shuffle

import (
	"math/bits"

	"github.com/batchdedup/batchdedup/internal/base/pool"
)

const (
	insertionSize = 24
	// cachedPairs is how many are sorted within the processor's nearest caches. More are first cut into pieces.
	cachedPairs = 1 << 14
	// pieceBits bounds the number of those pieces, each of which is a stream of writes to memory.
	pieceBits = 8
)

// A radix sorts pairs.
//
// Most keys are hashes, so their leading bits nearly decide their order. One counting pass deals the pairs
// out to more slots than there are pairs, and an insertion sort mends the few that share one. A crowded
// slot is sorted apart. The bits are taken from the span between the least and the greatest key, so
// narrow ranges and document numbers sort as quickly.
type radix struct {
	spare []Pair
	ends  []uint32 // a stack, with the slots of each pass that is under way
}

func (r *radix) release() {
	pool.Put(r.spare)
	pool.Put(r.ends)
	r.spare = nil
	r.ends = nil
}

// sort orders pairs by key, then value. It holds a second buffer as large as the first.
func (r *radix) sort(pairs []Pair) {
	if len(pairs) <= insertionSize {
		insertionSort(pairs, pairs)
	} else if !ordered(pairs) {
		r.spare = pool.Grow(r.spare[:0], len(pairs))[:len(pairs)]
		r.sortWith(pairs, r.spare)
	}
}

// sortWithin is quicker than sort for keys that are spread over a known range.
func (r *radix) sortWithin(pairs []Pair, keys Range) {
	r.spare = pool.Grow(r.spare[:0], len(pairs))[:len(pairs)]
	r.sortBySlots(pairs, r.spare, keys.First, keys.Last)
}

func (r *radix) sortWith(pairs, spare []Pair) {
	least, most := pairs[0].Key, pairs[0].Key
	for i := range pairs {
		least = min(least, pairs[i].Key)
		most = max(most, pairs[i].Key)
	}
	if least == most {
		transpose(pairs)
		r.sortWith(pairs, spare)
		transpose(pairs)
		return
	}
	r.sortBySlots(pairs, spare, least, most)
}

func (r *radix) sortBySlots(pairs, spare []Pair, least, most uint64) {
	width := bits.Len(uint(len(pairs))) + 1
	if len(pairs) > cachedPairs {
		width = min(width-12, pieceBits)
	}
	shift := uint(max(bits.Len64(most-least)-width, 0))
	base := len(r.ends)
	top := base + int((most-least)>>shift) + 1
	r.ends = pool.Grow(r.ends, max(top, min(2*top, 4*cachedPairs)))[:top]
	done := 0
	if deal(spare, pairs, r.ends[base:], least, shift) > insertionSize {
		start := 0
		for slot := base; slot < top; slot++ {
			end := int(r.ends[slot])
			if end-start > insertionSize {
				insertionSort(pairs[done:start], spare[done:start])
				if !ordered(spare[start:end]) {
					r.sortWith(spare[start:end], pairs[start:end])
				}
				copy(pairs[start:end], spare[start:end])
				done = end
			}
			start = end
		}
	}
	insertionSort(pairs[done:], spare[done:])
	r.ends = r.ends[:base]
}

// deal copies pairs to dst in the order of their slots, (key-least)>>shift, and notes where each slot ends.
// It returns a number that is at least the size of the fullest slot, and less than twice that.
// Like insertionSort, it is kept apart so that its loops have the registers to themselves.
//
//go:noinline
func deal(dst, src []Pair, ends []uint32, least uint64, shift uint) (fullest uint32) {
	shift &= 63
	clear(ends)
	for i := range src {
		ends[(src[i].Key-least)>>shift]++
	}
	fullest = countsToStarts(ends)
	for _, p := range src {
		end := &ends[(p.Key-least)>>shift]
		at := *end
		*end = at + 1
		dst[at] = p
	}
	return fullest
}

// countsToStarts replaces each count by the sum of those before it, and returns the counts' bits, ORed.
// There are several slots for each pair, so it takes four in a step.
//
//go:noinline
func countsToStarts(counts []uint32) (all uint32) {
	var sum uint32
	for ; len(counts) > 4; counts = counts[4:] {
		a, b, c, d := counts[0], counts[1], counts[2], counts[3]
		counts[0], counts[1], counts[2], counts[3] = sum, sum+a, sum+a+b, sum+a+b+c
		sum = sum + a + b + c + d
		all |= a | b | c | d
	}
	for slot, count := range counts {
		counts[slot] = sum
		sum += count
		all |= count
	}
	return all
}

// insertionSort sorts src into dst, which may be the same.
//
//go:noinline
func insertionSort(dst, src []Pair) {
	dst = dst[:len(src)]
	var greatest uint64
	for i, p := range src {
		if p.Key > greatest {
			greatest = p.Key
		} else {
			for ; i > 0 && p.less(dst[i-1]); i-- {
				dst[i] = dst[i-1]
			}
		}
		dst[i] = p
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

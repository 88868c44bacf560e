package shuffle

import (
	"math/bits"

	"github.com/batchdedup/batchdedup/internal/pool"
)

const (
	maxDigitBits  = 11
	insertionSize = 24
	// cachedPairs is how many fit in the processor's caches. More are first cut into a few pieces.
	cachedPairs = 1 << 18
)

// A radix sorts pairs.
//
// Most keys are hashes, so their leading bits nearly decide their order. Two counting passes sort on
// a few more bits than it takes to number the pairs, with no branch to mispredict, and the few ties
// are sorted apart. The bits are taken from the span between the least and the greatest key, so
// narrow ranges and document numbers sort as quickly.
type radix struct {
	spare  []Pair
	counts *[2][1 << maxDigitBits]uint32
}

func (r *radix) release() {
	pool.Put(r.spare)
	r.spare = nil
}

// sort orders pairs by key, then value. It holds a second buffer as large as the first.
func (r *radix) sort(pairs []Pair) {
	if len(pairs) <= insertionSize {
		insertionSort(pairs)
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
		r.sort(pairs)
		transpose(pairs)
		return
	}
	shift := r.sortLeadingBits(pairs, least, most)
	for i := 1; i < len(pairs); i++ {
		if lead := (pairs[i].Key - least) >> shift; lead == (pairs[i-1].Key-least)>>shift {
			start := i - 1
			for i < len(pairs) && (pairs[i].Key-least)>>shift == lead {
				i++
			}
			r.sort(pairs[start:i])
		}
	}
}

// sortLeadingBits sorts pairs by (key-least)>>shift, and returns that shift.
func (r *radix) sortLeadingBits(pairs []Pair, least, most uint64) (shift uint) {
	const all = 1<<maxDigitBits - 1 // lets the compiler drop bounds checks
	span := bits.Len64(most - least)
	width := min((bits.Len(uint(len(pairs)))+4)/2, (span+1)/2, maxDigitBits)
	if len(pairs) > cachedPairs {
		width = min(width, 3)
	}
	shift = uint(max(span-2*width, 0)) & 63
	highShift, mask := (shift+uint(width))&63, uint64(1)<<width-1
	if r.counts == nil {
		r.counts = new([2][1 << maxDigitBits]uint32)
	}
	low, high := &r.counts[0], &r.counts[1]
	clear(low[:mask+1])
	clear(high[:mask+1])
	for _, p := range pairs {
		low[(p.Key-least)>>shift&mask&all]++
		high[(p.Key-least)>>highShift&all]++
	}
	var lows, highs uint32
	for i := range mask + 1 {
		low[i&all], lows = lows, lows+low[i&all]
		high[i&all], highs = highs, highs+high[i&all]
	}
	r.spare = pool.Grow(r.spare[:0], len(pairs))[:len(pairs)]
	spare := r.spare
	for _, p := range pairs {
		slot := &low[(p.Key-least)>>shift&mask&all]
		spare[*slot] = p
		*slot++
	}
	for _, p := range spare {
		slot := &high[(p.Key-least)>>highShift&all]
		pairs[*slot] = p
		*slot++
	}
	return shift
}

func insertionSort(pairs []Pair) {
	for i, p := range pairs {
		for ; i > 0 && p.less(pairs[i-1]); i-- {
			pairs[i] = pairs[i-1]
		}
		pairs[i] = p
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

package settle

// The prefix filter (Bayardo, Ma and Srikant, 2007), with the positional bound of Xiao and others
// (2008). Put all shingles in one fixed order. Sets of sizes a and b with similarity t share at
// least t/(1+t) of a+b, and none of it comes before the first shingle that they share. So from what
// is left of a set at a given shingle follows the largest set that it can first meet there, and
// after a short prefix there is none. Any order is correct; rarest first keeps the blocks small.

import (
	"cmp"
	"math/bits"
	"slices"
)

// slack keeps rounding from ever excluding a pair that is exactly at the threshold.
const slack = 1 + 1e-9

// reach returns the size of the largest set that can be similar to one of the given size, if all
// that they share lies in the rest of it.
func reach(rest, size, floor float64) float64 {
	return rest*slack*(1+floor)/floor - size
}

// A rarity counts shingles in a table of fixed size. Collisions only blur the order.
type rarity struct {
	counts []uint32
	ranked []ranked
}

type ranked struct {
	count  uint32
	hash   uint64
	weight float64
}

func (r *rarity) count(hash uint64) *uint32 { return &r.counts[mix(hash)&uint64(len(r.counts)-1)] }

// addPrefixes puts each hot member into a block for each shingle of its prefix.
func (g *Group) addPrefixes(salt func(m uint32) (uint64, bool)) {
	r, floor := &g.rarity, g.verifier.Floor()
	r.counts = make([]uint32, 1<<(bits.Len(uint(max(min(g.memory/100, 256*g.members.Len(), 1<<20), 1)))-1))
	// A sample finds the common shingles, and fills the table with less noise than all would.
	step := uint32(g.members.Len()>>14 + 1)
	for m := range uint32(g.members.Len()) {
		if g.is(m, hot) && uint32(mix(uint64(m)))%step == 0 {
			hashes, _ := g.verifier.Elements(g.setOf(m))
			for _, hash := range hashes {
				*r.count(hash)++
			}
		}
	}
	for m := range uint32(g.members.Len()) {
		s, wanted := salt(m)
		if !wanted || !g.is(m, hot) {
			continue
		}
		size := g.outlines.At(int(m)).Size
		rest := size
		for _, shingle := range r.rank(g.verifier.Elements(g.setOf(m))) {
			largest := reach(rest, size, floor)
			if largest < floor*size {
				break
			}
			g.sorters[0].Add(shingle.hash^s, entry{member: m, size: scale(size), reach: scale(largest)}.pack())
			rest -= shingle.weight
		}
	}
	r.counts = nil
}

// rank returns the shingles, rarest first, valid until the next call.
func (r *rarity) rank(hashes []uint64, weights []float64) []ranked {
	r.ranked = r.ranked[:0]
	for i, hash := range hashes {
		shingle := ranked{*r.count(hash), hash, 1}
		if weights != nil {
			shingle.weight = weights[i]
		}
		r.ranked = append(r.ranked, shingle)
	}
	slices.SortFunc(r.ranked, func(a, b ranked) int {
		if a.count != b.count {
			return cmp.Compare(a.count, b.count)
		}
		return cmp.Compare(a.hash, b.hash)
	})
	return r.ranked
}

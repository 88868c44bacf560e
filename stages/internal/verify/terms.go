package verify

// Prefixes are made of terms. A rare shingle is a term of its own. Common shingles that the very same members
// have, such as those of a template or those around one value of a form, are one term with their weights
// added: a pair that shares one of them shares all, so each further one would only repeat the first's block.

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
)

// A term is one step of a prefix.
type term struct {
	hash   uint64
	weight float64
	count  uint32 // about how many members have it
	common bool
}

// A termOrder turns the shingles of a member into terms, rarest first.
type termOrder struct {
	counts     []uint32 // of a sample, by hash; collisions only blur the order
	leastCount uint32   // from which a shingle may be common
	common     []commonShingle
	room       int // for more of those

	weights []float64 // of the current member's common terms, by rank
	ranks   []uint32
	terms   []term
}

// A commonShingle is a slot of a hash table, which is empty while it has no members.
type commonShingle struct {
	hash        uint64
	fingerprint uint64 // the sum of the hashes of its members
	members     uint32
	rank        uint32 // of its term
}

// commonCount is about how many members must have a shingle for it to be common.
const commonCount = 32

// powerOfTwo returns the greatest one up to n.
func powerOfTwo(n int) int { return 1 << (bits.Len(uint(max(n, 1))) - 1) }

// newTermOrder counts the shingles of one member in step, and then those that seem common in all members.
func newTermOrder(g *Group, members func(step int) iter.Seq[uint32], step int) *termOrder {
	o := &termOrder{
		counts:     make([]uint32, powerOfTwo(min(g.sampleMemory/4, 256*g.members.Len(), 1<<20))),
		leastCount: uint32(max(commonCount/step, 2)),
	}
	for m := range members(step) {
		hashes, _ := g.verifier.Elements(g.setOf(m))
		for _, hash := range hashes {
			*o.count(hash)++
		}
	}
	o.raiseLeastCount(g.sampleMemory / 32 / 4)
	for m := range members(1) {
		hashes, _ := g.verifier.Elements(g.setOf(m))
		fingerprint := kernel.Mix(uint64(m) + 1)
		for _, hash := range hashes {
			o.addMember(hash, fingerprint)
		}
	}
	o.rankCommon()
	return o
}

func (o *termOrder) count(hash uint64) *uint32 {
	return &o.counts[kernel.Mix(hash)&uint64(len(o.counts)-1)]
}

// raiseLeastCount leaves at most so many counters common, and makes their table.
func (o *termOrder) raiseLeastCount(most int) {
	for {
		common := 0
		for _, count := range o.counts {
			if count >= o.leastCount {
				common++
			}
		}
		if common <= most {
			o.common = make([]commonShingle, powerOfTwo(min(16*common+16, 4*most+16)))
			o.room = len(o.common) / 2
			return
		}
		o.leastCount += o.leastCount/2 + 1
	}
}

// slot returns where a shingle is in the table, or would go.
func (o *termOrder) slot(hash uint64) *commonShingle {
	mask := uint64(len(o.common) - 1)
	for at := hash & mask; ; at = (at + 1) & mask {
		if s := &o.common[at]; s.hash == hash || s.members == 0 {
			return s
		}
	}
}

// addMember enters one member of a shingle. One that finds no room at first never does, and stays rare.
func (o *termOrder) addMember(hash, fingerprint uint64) {
	if *o.count(hash) < o.leastCount {
		return
	}
	s := o.slot(hash)
	if s.members == 0 {
		if o.room == 0 {
			return
		}
		o.room--
	}
	s.hash = hash
	s.fingerprint += fingerprint
	s.members++
}

// rankCommon numbers the terms of the common shingles, rarest first.
func (o *termOrder) rankCommon() {
	var used []*commonShingle
	for i := range o.common {
		if o.common[i].members > 0 {
			used = append(used, &o.common[i])
		}
	}
	compare := func(a, b *commonShingle) int {
		return cmp.Or(cmp.Compare(a.members, b.members), cmp.Compare(a.fingerprint, b.fingerprint))
	}
	slices.SortFunc(used, compare)
	var rank uint32
	for i, s := range used {
		if i > 0 && compare(used[i-1], s) != 0 {
			rank++
		}
		s.rank = rank
	}
	o.weights = make([]float64, rank+1)
}

// termsOf returns a member's terms, valid until the next call. Nil weights are all 1.
func (o *termOrder) termsOf(hashes []uint64, weights []float64) []term {
	o.terms = o.terms[:0]
	o.ranks = o.ranks[:0]
	for i, hash := range hashes {
		weight := 1.0
		if weights != nil {
			weight = weights[i]
		}
		count := *o.count(hash)
		if count >= o.leastCount {
			if s := o.slot(hash); s.members > 0 {
				if o.weights[s.rank] == 0 {
					o.ranks = append(o.ranks, s.rank)
				}
				o.weights[s.rank] += weight
				continue
			}
		}
		o.terms = append(o.terms, term{hash: hash, weight: weight, count: count})
	}
	slices.SortFunc(o.terms, func(a, b term) int {
		if a.count != b.count {
			return cmp.Compare(a.count, b.count)
		}
		return cmp.Compare(a.hash, b.hash)
	})
	slices.Sort(o.ranks)
	for _, rank := range o.ranks {
		o.terms = append(o.terms, term{hash: kernel.Mix(uint64(rank) + 1), weight: o.weights[rank], common: true})
		o.weights[rank] = 0
	}
	return o.terms
}

package verify

// What tells the pages of a template apart is what few of them have, and a page shares that with its copies. So each
// member of a crowded cluster is entered under its rarest shingles, and the earlier members that it meets there
// most often are its likely keepers. A sample of the cluster says what is rare.
//
// Every size here is fixed, so the answer depends on the cluster alone, and not on the memory.

import (
	"cmp"
	"slices"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
)

const (
	sampledMembers = 64 // of a cluster
	rarestShingles = 32 // of a member
	// A shingle is rare if no more members of the sample have it than a page and two copies.
	rareCount = 3
	// A member meets only the first few that have one of its shingles. A meeting counts for more if few have it.
	firstMet, fewMembers, weightOfFew = 4, 8, 8
	// mostLikely is how many likely keepers a member has.
	mostLikely = 4
)

// shingleCounts counts the shingles of a sample by their last bits. Those that collide only seem more common.
type shingleCounts [1 << 18]uint8

func (c *shingleCounts) of(shingle uint64) *uint8 { return &c[shingle%uint64(len(c))] }

// findLikely gives each member of a crowded cluster its likely keepers.
func (g *Group) findLikely() error {
	g.copies.hasLikely = true
	if g.copies.counts == nil {
		g.copies.counts = new(shingleCounts)
	}
	for m := range uint32(g.members.Len()) {
		if cluster, wanted := g.clusterSalt(m); wanted && g.twinOf(m) == none {
			g.sorters[1].Add(cluster, uint64(m))
		}
	}
	byCluster := g.sorters[1].Sorted()
	for cluster := range byCluster.Keys() {
		g.entries.Reset()
		for m := range byCluster.Values() {
			g.entries.Append(entry{member: uint32(m)})
		}
		if g.entries.Len() <= firstTested {
			continue
		}
		if err := g.enterRarest(cluster); err != nil {
			return err
		}
	}
	if err := byCluster.Err(); err != nil {
		return err
	}
	if err := g.meet(); err != nil {
		return err
	}
	return g.countMeetings()
}

// enterRarest adds a pair (key, member) to the first sorter for the label and the rarest shingles of each of g.entries.
func (g *Group) enterRarest(cluster uint64) error {
	counts, size := g.copies.counts, g.entries.Len()
	sampled := min(size, sampledMembers)
	clear(counts[:])
	for i := range sampled {
		shingles, _ := g.verifier.Elements(g.setOf(g.entries.At(i * size / sampled).member))
		for _, shingle := range shingles {
			count := counts.of(shingle)
			*count = min(*count+1, sampledMembers)
		}
	}
	common := uint8(max(sampled/2, rareCount))
	var ranked []uint64 // a shingle's count, and then its other bits
	for i := 0; i < size && g.ctx.Err() == nil; i++ {
		m := g.entries.At(i).member
		shingles, _ := g.verifier.Elements(g.setOf(m))
		ranked = ranked[:0]
		tooCommon := uint64(common+1) << 56
		for _, shingle := range shingles {
			if rank := uint64(max(*counts.of(shingle), rareCount))<<56 | shingle>>8; rank < tooCommon {
				ranked = append(ranked, rank)
			}
			if len(ranked) == 2*rarestShingles {
				ranked = least(ranked, rarestShingles)
				tooCommon = ranked[rarestShingles-1]
			}
		}
		for _, shingle := range least(ranked, rarestShingles) {
			g.sorters[0].Add(kernel.Mix(cluster+shingle), uint64(m))
		}
		features, err := g.featuresOf(m)
		if err != nil {
			return err
		}
		g.sorters[0].Add(kernel.Mix(cluster+g.copies.test.Label(features)), uint64(m))
	}
	return g.ctx.Err()
}

// least returns the n least of some numbers, which it reorders.
func least(numbers []uint64, n int) []uint64 {
	if len(numbers) <= n {
		return numbers
	}
	slices.Sort(numbers)
	return numbers[:n]
}

// meet moves from the first sorter to the second: for each key of a member, the first others that have it too,
// as pairs (member, other and weight).
func (g *Group) meet() error {
	byKey := g.sorters[0].Sorted()
	var first []uint64
	add := func(m uint64, weight uint64) {
		for _, other := range first[:min(len(first), firstMet)] {
			if other < m {
				g.sorters[1].Add(m, other<<8|weight)
			}
		}
	}
	for range byKey.Keys() {
		first = first[:0]
		weight := uint64(weightOfFew)
		for m := range byKey.Values() {
			if len(first) < fewMembers {
				first = append(first, m)
			} else {
				weight = 1
				add(m, weight)
			}
		}
		for _, m := range first {
			add(m, weight)
		}
	}
	return byKey.Err()
}

// countMeetings adds up the weights in the second sorter, and gives each member the others that weigh most.
func (g *Group) countMeetings() error {
	type acquaintance struct{ member, weight uint32 }
	var met []acquaintance
	byMember := g.sorters[1].Sorted()
	for m := range byMember.Keys() {
		met = met[:0]
		for meeting := range byMember.Values() {
			if other := uint32(meeting >> 8); len(met) == 0 || met[len(met)-1].member != other {
				met = append(met, acquaintance{member: other})
			}
			met[len(met)-1].weight += uint32(uint8(meeting))
		}
		slices.SortStableFunc(met, func(a, b acquaintance) int { return cmp.Compare(b.weight, a.weight) })
		likely := &g.copies.members.Edit(int(m)).likely
		for i, other := range met[:min(len(met), mostLikely)] {
			if other.weight >= weightOfFew {
				likely[i] = other.member
			}
		}
	}
	return byMember.Err()
}

package verify

// The prefix filter (Bayardo, Ma and Srikant, 2007), with the positional bound of Xiao and others
// (2008). Put all shingles in one fixed order. Sets of sizes a and b with similarity t share at
// least t/(1+t) of a+b, and none of it comes before the first shingle that they share. So from what
// is left of a set at a given shingle follows the largest set that it can first meet there, and
// after a short prefix there is none. Any order is correct; rarest first keeps the blocks small.
//
// Forms with few values, such as product sheets, have no rare shingle, so those blocks stay large. The same
// bound then applies to the second shingle that a pair shares, and to the third (Wang, Li and Feng, "Can We
// Beat the Prefix Filtering?", 2012). A block is named by such a path of shingles, and a large one is split
// into a block for each shingle that can come next. Each step makes smaller blocks but puts a member in
// more of them, so a sample decides which blocks to split. It affects only the time, never the pairs.

import (
	"iter"
	"math"
	"slices"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
)

// slack keeps rounding from ever excluding a pair that is exactly at the threshold.
const slack = 1 + 1e-9

// reach returns the size of the largest set that can be similar to one of the given size, if they
// share at most so much.
func reach(shared, size, floor float64) float64 {
	return shared*slack*(1+floor)/floor - size
}

// A prefixer puts the hot members of a group into blocks.
type prefixer struct {
	group    *Group
	salt     saltFunc
	floor    float64
	smallest float64 // the size of the smallest member
	step     int     // one member in so many is in the sample
	order    *termOrder

	split    map[uint64]bool // the names of the blocks that are split
	sampled  []uint64
	maxDepth int // blocks that are this deep are not split after all

	// The member being walked.
	size float64
	emit func(name uint64, largest float64, common bool)
}

func newPrefixer(g *Group, salt saltFunc) *prefixer {
	p := &prefixer{group: g, salt: salt, floor: g.verifier.Floor(), smallest: math.Inf(1), split: map[uint64]bool{}}
	count := 0
	for m := range p.members(1) {
		p.smallest = min(p.smallest, g.members.At(int(m)).size)
		count++
	}
	p.step = count/sampleSize + 1
	p.order = newTermOrder(g, p.members, p.step)
	return p
}

// enter adds a member to the group's first sorter, under each block of its prefix.
func (p *prefixer) enter(m uint32) {
	p.walk(m, func(name uint64, largest float64, _ bool) {
		p.group.sorters[0].Add(name, entry{member: m, size: scale(p.size), reach: scale(largest)}.pack())
	})
}

// members yields about one in step of the members that need prefixes.
func (p *prefixer) members(step int) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		g := p.group
		for m := range uint32(g.members.Len()) {
			if !g.is(m, hot) || step > 1 && kernel.Mix(uint64(m))%uint64(step) != 0 {
				continue
			}
			if _, wanted := p.salt(m); wanted && (!yield(m) || g.ctx.Err() != nil) {
				return
			}
		}
	}
}

// walk calls emit for each block of a member, with the size of the largest set that it can meet there,
// and whether all terms of the block's path are common.
func (p *prefixer) walk(m uint32, emit func(name uint64, largest float64, common bool)) {
	g := p.group
	p.size = g.members.At(int(m)).size
	terms := p.order.termsOf(g.verifier.Elements(g.setOf(m)))
	p.emit = emit
	salt, _ := p.salt(m)
	p.descend(salt, 0, terms, 0, p.size)
}

// descend visits the blocks below one that is split. A pair that is in that block is known to share so much,
// and can share no more than that and the rest, which is the weight of the terms.
func (p *prefixer) descend(name uint64, depth int, terms []term, shared, rest float64) {
	least := max(p.floor*p.size, p.smallest) / slack
	if largest := reach(shared, p.size, p.floor); largest >= least {
		p.emit(name, largest, false) // a pair that shares no further term stays here
	}
	for i, t := range terms {
		largest := reach(shared+rest, p.size, p.floor)
		if largest < least {
			return
		}
		rest -= t.weight
		child := kernel.Mix(name + t.hash)
		if t.common && depth < p.maxDepth && p.split[child] {
			p.descend(child, depth+1, terms[i+1:], shared+t.weight, rest)
		} else {
			p.emit(child, largest, t.common)
		}
	}
}

const (
	// sampleSize is about how many members decide the order of terms, and which blocks are split.
	sampleSize = 1 << 13
	// leastStep keeps the sample of a small group cheap. A block that is worth splitting still shows in it.
	leastStep = 8
	// splitSize is the least size of a block that is worth splitting.
	splitSize = 128
	// entryCost is about how much credit it costs to put a member in a block.
	entryCost = 24
	// patience is for how many levels of splitting the cost may fail to fall.
	patience = 2
)

// chooseSplits splits the large blocks, level by level, and settles on the depth that a sample shows cheapest.
// It reports whether that costs less than a limit. Costs are in credits.
func (p *prefixer) chooseSplits(pairCost, limit float64) bool {
	step := max(p.step, leastStep)
	bestCost, bestDepth := math.Inf(1), 0
	for p.maxDepth <= bestDepth+patience {
		entries, ok := p.sampleBlocks(step)
		if !ok && step > p.group.members.Len() {
			break
		}
		if !ok {
			step *= 2
			continue
		}
		each := float64(step) // members for which one of the sample stands
		entering := entryCost * float64(entries) * each
		cost := entering
		splits := 0
		for names := p.sampled; len(names) > 0; {
			n := 1
			for n < len(names) && names[n] == names[0] {
				n++
			}
			cost += float64(n) * float64(n-1) / 2 * each * each * pairCost
			if n*step >= splitSize && n > 2 {
				p.split[names[0]] = true
				splits++
			}
			names = names[n:]
		}
		if cost < bestCost {
			bestCost, bestDepth = cost, p.maxDepth
		}
		if splits == 0 || entering > min(bestCost, limit)/2 { // the next level would have too many entries to be cheaper
			break
		}
		p.maxDepth++
	}
	p.maxDepth = bestDepth
	return bestCost < limit || math.IsInf(bestCost, 1) // the second if no sample has fitted
}

// sampleBlocks lists in p.sampled, in order, the names of the blocks of one member in step, leaving out those with a
// rare term. It returns how many entries there are in all, and reports whether the names have fitted.
func (p *prefixer) sampleBlocks(step int) (entries int, fitted bool) {
	list := p.sampled[:0]
	for m := range p.members(step) {
		p.walk(m, func(name uint64, _ float64, common bool) {
			entries++
			if common {
				list = append(list, name)
			}
		})
		if len(list) > p.group.sampleMemory/16 {
			return 0, false
		}
	}
	slices.Sort(list)
	p.sampled = list
	return entries, true
}

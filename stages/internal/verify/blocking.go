package verify

// A blocking puts members into blocks, such that every found pair is together in at least one.
// A pass compares members only within blocks. Each blocking costs more to set up than the one
// before, so a pass tries them in turn, and abandons one when the cost of its comparisons outruns a credit
// that is linear in the work done so far. What it has learnt by then stays valid.

import (
	"math"

	"github.com/batchdedup/batchdedup/shuffle"
)

type blocking int

const (
	// together makes one block. That suits small groups, and those where nearly all is alike.
	together blocking = iota
	// byBucket makes a block of each bucket.
	byBucket
	// byRareShingle replaces hot buckets with a block for each shingle in their members' prefixes.
	// That suits pages that share a template but little else.
	byRareShingle
)

// hotSize is the most members that a bucket may have and not be hot.
const hotSize = 64

// withCheapestBlocking runs a pass with each blocking in turn until it reports that it has finished.
func (g *Group) withCheapestBlocking(pass func(blocking) (bool, error)) error {
	for b := together; ; b++ {
		switch {
		case b == together:
			g.credit = 2048 * filterCost
		case b == byBucket && g.verifier.Floor() > 0:
			g.credit = min(256*g.members.Len(), 1<<23)
		default:
			g.credit = math.MaxInt64 / 2
		}
		if finished, err := pass(b); finished || err != nil {
			return err
		}
		if err := g.ctx.Err(); err != nil {
			return err
		}
	}
}

// addCredit adds the credit for one visit of a member to a block: about what the next blocking would
// have cost instead. It reports whether the pass may go on.
func (g *Group) addCredit(b blocking, e entry) bool {
	g.pace.step()
	g.credit += creditFor(b, e)
	return g.credit >= 0 && g.ctx.Err() == nil
}

func creditFor(b blocking, e entry) int {
	if b == byBucket {
		return 48 + int(min(unscale(e.size), 1<<20))/4
	}
	return 48 * filterCost
}

// A credit pays for so many pairs that the roster rules out. One that it lets through to the filters costs more.
const scansPerCredit, filterCost = 4, 4

// An effort counts the pairs of those two kinds that the latest pass has met.
type effort struct{ scanned, filtered int }

func (g *Group) chargeScans(n int) {
	g.effort.scanned += n
	g.credit -= n / scansPerCredit
}

func (g *Group) chargeFilter() {
	g.effort.filtered++
	g.credit -= filterCost
}

// pairCost returns the credit that a pair has cost on average.
func (e effort) pairCost() float64 {
	return float64(e.scanned/scansPerCredit+e.filtered*filterCost+1) / float64(e.scanned+e.filtered+1)
}

// An entry is a member in a block.
//
// Two members can be similar only if the size of each is within the other's reach, which depends on
// the block (see prefix.go). The smaller of such a pair therefore reaches at least its own size; we
// call it indexed. Members that are not indexed need never be compared with each other.
type entry struct {
	member      uint32
	size, reach uint16
	next        uint32 // for the pass's own use
}

func (e entry) indexed() bool { return e.reach >= e.size }

func (e entry) meets(other entry) bool { return e.size <= other.reach && other.size <= e.reach }

// pack makes a number that sorts by size.
func (e entry) pack() uint64 { return uint64(e.size)<<48 | uint64(e.member)<<16 | uint64(e.reach) }

func unpack(v uint64) entry {
	return entry{size: uint16(v >> 48), member: uint32(v >> 16), reach: uint16(v)}
}

// scale rounds a size to 16 bits, keeping order, with an error below one in 2,000.
func scale(size float64) uint16 {
	return uint16(min((math.Float32bits(float32(1+size))-math.Float32bits(1))>>12, math.MaxUint16))
}

// unscale returns an upper bound of the sizes that scale rounds to a number.
func unscale(scaled uint16) float64 {
	return float64(math.Float32frombits((uint32(scaled)+1)<<12 + math.Float32bits(1)))
}

// A saltFunc says which members a pass wants, and keeps apart those for which it gives different salts.
type saltFunc func(m uint32) (salt uint64, wanted bool)

// blocks returns pairs of a block's name and a packed entry. Blocks of one are left out. The others
// come in the order of their smallest members, which keeps neighbouring blocks on the same pages.
func (g *Group) blocks(b blocking, salt saltFunc) (*shuffle.PairCursor, error) {
	for m := range uint32(g.members.Len()) {
		g.enter(m, b, salt)
	}
	var serial uint32
	g.pace.start(g.members.Len())
	if b == byRareShingle {
		buckets, err := g.rename(&serial, replaceHot)
		if err != nil {
			return nil, err
		}
		g.replaceHotBuckets(salt, buckets.pairs)
	}
	blocks, err := g.rename(&serial, keepHot)
	if b == byBucket {
		// Large buckets come first. If the credit of the small ones will pay for them, it is given in advance.
		g.credit += max(blocks.credit-blocks.pairs/scansPerCredit, 0)
	}
	g.effort = effort{}
	return g.sorters[1].Sorted(), err
}

// enter adds a member, if it is wanted, to the first sorter: under its salt, or under each of its buckets.
func (g *Group) enter(m uint32, b blocking, salt saltFunc) {
	s, wanted := salt(m)
	if !wanted {
		return
	}
	e := entry{member: m, reach: math.MaxUint16}
	if g.floor > 0 {
		size := g.members.At(int(m)).size
		e.size, e.reach = scale(size), scale(reach(size, size, g.floor))
	}
	if b == together {
		g.sorters[0].Add(s, e.pack())
		return
	}
	for _, bucket := range g.bucketsOf(m, 0) {
		g.sorters[0].Add(bucket^s, e.pack())
	}
}

// replaceHotBuckets puts the hot members into the blocks of their prefixes, unless those would cost more than
// the buckets, which have so many pairs. Pages that are all made of the same few parts are best left in their buckets.
func (g *Group) replaceHotBuckets(salt saltFunc, pairs int) {
	p := newPrefixer(g, salt)
	pairCost := g.effort.pairCost()
	arePrefixesCheaper := p.chooseSplits(pairCost, pairCost*float64(pairs))
	for m := range p.members(1) {
		if arePrefixesCheaper {
			p.enter(m)
		} else {
			g.enter(m, byBucket, salt)
		}
	}
}

// A tally sums up some blocks.
type tally struct {
	pairs  int
	credit int // that a pass by bucket would be given
}

// A hotPolicy says what becomes of a block of hotSize members or more.
type hotPolicy int

const (
	keepHot    hotPolicy = iota
	replaceHot           // it is left out, and its members are marked as hot
)

// rename moves blocks from the first sorter to the second, under a name that starts with their
// smallest member and ends in a serial number.
func (g *Group) rename(serial *uint32, policy hotPolicy) (all tally, _ error) {
	var earlier int // members of the block so far
	var first [hotSize]uint64
	var name uint64
	var isHot bool
	move := func(packed ...uint64) {
		for _, value := range packed {
			e := unpack(value)
			all.pairs += earlier
			all.credit += creditFor(byBucket, e)
			earlier++
			if isHot {
				*g.flags.Edit(int(e.member)) |= hot
			} else {
				g.sorters[1].Add(name, value)
				g.pace.entries++
			}
		}
	}
	start := func(n int) {
		*serial++
		earlier = 0
		name = uint64(unpack(first[0]).member)<<32 | uint64(*serial)
		isHot = policy == replaceHot && n == hotSize
		move(first[:n]...)
	}
	in := g.sorters[0].Sorted()
	for range in.Keys() {
		n := 0
		for packed := range in.Values() {
			if n == hotSize {
				move(packed)
				continue
			}
			first[n] = packed
			n++
			if n == hotSize {
				start(n)
			}
		}
		if n > 1 && n < hotSize {
			start(n)
		}
	}
	return all, in.Err()
}

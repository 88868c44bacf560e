package settle

// A blocking puts members into blocks, such that every found pair is together in at least one.
// A pass compares members only within blocks. Each blocking costs more to set up than the one
// before, so a pass tries them in turn, and abandons one when the comparisons made outrun a credit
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

// try runs a pass with each blocking in turn until it reports that it has finished.
func (g *Group) try(pass func(blocking) (bool, error)) error {
	for b := together; ; b++ {
		switch {
		case b == together:
			g.found.credit = 2048
		case b == byBucket && g.verifier.Floor() > 0:
			g.found.credit = min(1024*g.members.Len(), 1<<25)
		default:
			g.found.credit = math.MaxInt64 / 2
		}
		if finished, err := pass(b); finished || err != nil {
			return err
		}
		if err := g.ctx.Err(); err != nil {
			return err
		}
	}
}

// earn adds the credit for one visit of a member to a block: about what the next blocking would
// have cost instead. It reports whether the pass may go on.
func (g *Group) earn(b blocking, size float64) bool {
	g.found.credit += 48
	if b == byBucket {
		g.found.credit += int(min(size, 1<<20)) / 4
	}
	return g.found.credit >= 0 && g.ctx.Err() == nil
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

// blocks returns pairs of a block's name and a packed entry. Members for which salt is false are
// left out, and those with different salts are kept apart. Blocks of one are left out. The others
// come in the order of their smallest members, which keeps neighbouring blocks on the same pages.
func (g *Group) blocks(b blocking, salt func(m uint32) (uint64, bool)) (*shuffle.PairCursor, error) {
	byName, floor := g.sorters[0], g.verifier.Floor()
	for m := range uint32(g.members.Len()) {
		s, wanted := salt(m)
		if !wanted {
			continue
		}
		e := entry{member: m, reach: math.MaxUint16}
		if size := g.outlines.At(int(m)).Size; floor > 0 {
			e.size, e.reach = scale(size), scale(reach(size, size, floor))
		}
		if b == together {
			byName.Add(s, e.pack())
			continue
		}
		for _, bucket := range g.bucketsOf(m, 0) {
			byName.Add(bucket^s, e.pack())
		}
	}
	var serial uint32
	err := g.rename(&serial, b == byRareShingle)
	if err == nil && b == byRareShingle {
		g.addPrefixes(salt)
		err = g.rename(&serial, false)
	}
	return g.sorters[1].Sorted(), err
}

// rename moves blocks from the first sorter to the second, under a name that starts with their
// smallest member. If told to, it leaves hot blocks behind and marks their members.
func (g *Group) rename(serial *uint32, markHot bool) error {
	var held [hotSize]uint64
	in := g.sorters[0].Sorted()
	for in.Next() {
		key, n := in.Key, 1
		held[0] = in.Value
		for ; n < hotSize && in.NextWith(key); n++ {
			held[n] = in.Value
		}
		if n == 1 {
			continue
		}
		*serial++
		name, isHot := uint64(unpack(held[0]).member)<<32|uint64(*serial), markHot && n == hotSize
		move := func(value uint64) {
			if isHot {
				*g.flags.Edit(int(unpack(value).member)) |= hot
			} else {
				g.sorters[1].Add(name, value)
			}
		}
		for _, value := range held[:n] {
			move(value)
		}
		for in.NextWith(key) {
			move(in.Value)
		}
	}
	return in.Err()
}

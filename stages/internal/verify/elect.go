package verify

import (
	"errors"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
	"github.com/batchdedup/batchdedup/internal/base/paged"
	"github.com/batchdedup/batchdedup/sketch"
)

// An edge leads to a similar member.
type edge struct {
	member     uint32
	similarity float64
}

// A list is some entries of kept members, in keep order. They lie side by side, since a long list is searched far
// more often than it grows. Its room is a power of two, and when that is full it moves to the end of all entries.
type list struct{ start, length uint32 }

// Elect chooses, after Join, the first kept member that each one is found with and, if the group tests for
// copies, is a copy of. A member with none is kept itself.
func (g *Group) Elect() (err error) {
	defer paged.Catch(&err)
	if g.members.Len() < 2 {
		return nil
	}
	if g.copies != nil {
		return g.electCopies()
	}
	return g.withCheapestBlocking(g.elect)
}

// clusterSalt keeps apart the members that cannot be each other's keepers.
func (g *Group) clusterSalt(m uint32) (salt uint64, wanted bool) {
	if g.against > 0 {
		return 0, true
	}
	return kernel.Mix(uint64(g.root(m))), g.is(m, joined)
}

// elect goes through the members in keep order. Each block has two lists of those kept so far:
// the indexed ones, and the rest.
func (g *Group) elect(b blocking) (finished bool, err error) {
	blocks, err := g.blocks(b, g.clusterSalt)
	if err != nil {
		return false, err
	}
	g.entries.Reset()
	g.lists.Reset()
	byMember := g.sorters[0]
	for range blocks.Keys() {
		first := uint64(g.lists.Append(list{}, list{}))
		if first >= none {
			return false, errors.New("one cluster has more than 2 billion buckets; raise --threshold or use --boilerplate")
		}
		for packed := range blocks.Values() {
			e := unpack(packed)
			byMember.Add(uint64(e.member), first<<32|uint64(e.size)<<16|uint64(e.reach))
		}
	}
	if err := blocks.Err(); err != nil {
		return false, err
	}
	visits := byMember.Sorted()
	for member := range visits.Keys() {
		m := uint32(member)
		g.visiting = g.visiting[:0]
		for v := range visits.Values() {
			e := entry{member: m, next: uint32(v >> 32), size: uint16(v >> 16), reach: uint16(v)}
			if !g.addCredit(b, e) {
				return false, nil
			}
			g.visiting = append(g.visiting, e)
		}
		if g.entries.Len() >= none {
			return false, errors.New("the kept documents of one group are in more than a billion buckets; raise --threshold or use --boilerplate")
		}
		if err := g.decide(m); err != nil {
			return false, err
		}
	}
	return true, visits.Err()
}

// decide looks for m's keeper in the blocks of g.visiting, and enters m in them if it is kept.
func (g *Group) decide(m uint32) (err error) {
	keeper := edge{member: none}
	twin := g.twinOf(m)
	switch {
	case g.is(m, barred):
		return nil
	case m < g.against:
	case twin != none:
		if keeper = *g.keepers.At(int(twin)); keeper.member == none && g.against == 0 {
			keeper = edge{twin, g.identical}
		}
	case g.copies != nil:
		keeper, err = g.firstCopied(m)
	default:
		keeper = g.firstFound(0)
	}
	*g.keepers.Edit(int(m)) = keeper
	if twin == none && g.isEligible(m) {
		for _, e := range g.visiting {
			g.enlist(e)
		}
	}
	return err
}

// isEligible reports whether a member that has been decided can be another's keeper.
func (g *Group) isEligible(m uint32) bool {
	if g.against > 0 { // the only question is which document of that index another matches
		return m < g.against
	}
	return !g.is(m, barred) && (g.keepers.At(int(m)).member == none || g.is(m, protected))
}

// firstFound returns the first kept member, from some number on, that is found with the one of g.visiting.
func (g *Group) firstFound(from uint32) edge {
	keeper := edge{member: none}
	for _, e := range g.visiting {
		g.search(e, e.next, from, &keeper)
		if e.indexed() {
			g.search(e, e.next+1, from, &keeper)
		}
	}
	return keeper
}

// A list is searched in parts that double in size, since the keeper is often among its very first entries.
const firstPart, largestPart = 4, 512

// search lowers keeper to the first member of a list, from some number on, that is found with e's.
func (g *Group) search(e entry, in, from uint32, keeper *edge) {
	l := *g.lists.At(int(in))
	if l.length == 0 {
		return
	}
	var p probe
	g.load(&p, e)
	at, end := int(l.start), int(l.start)+int(l.length)
	for size := firstPart; at < end && g.entries.At(at).member < keeper.member; size = min(2*size, largestPart) {
		part := g.entries.Slice(at, min(size, end-at), &g.listed)
		at += len(part)
		g.searchPart(&p, part, from, keeper)
	}
}

func (g *Group) searchPart(p *probe, part []entry, from uint32, keeper *edge) {
	part = g.fillRoster(p, part, keeper.member)
	g.chargeScans(len(part))
	for i := 0; ; i++ {
		if i = g.roster.skipUnlike(p, i, len(part)); i == len(part) {
			return
		}
		other := part[i]
		g.chargeFilter()
		if other.member < from || !g.mayMatch(p, other) {
			continue
		}
		if similarity, found := g.verifyPair(p.member, other.member); found {
			*keeper = edge{other.member, similarity}
			return
		}
	}
}

// enlist adds a kept member's entry to a list of its block.
func (g *Group) enlist(e entry) {
	in := int(e.next)
	if !e.indexed() {
		in++
	}
	l := *g.lists.At(in)
	if isFull := l.length&(l.length-1) == 0; isFull {
		moved := uint32(g.entries.Len())
		for i := range l.length {
			g.entries.Append(*g.entries.At(int(l.start + i)))
		}
		for range max(l.length, 1) {
			g.entries.Append(entry{})
		}
		l.start = moved
	}
	*g.entries.Edit(int(l.start + l.length)) = e
	l.length++
	*g.lists.Edit(in) = l
}

// ElectFirst is the alternative to Elect that keeps only the first member of each cluster.
func (g *Group) ElectFirst() (err error) {
	defer paged.Catch(&err)
	if g.lenient == nil {
		config := g.scheme.Config()
		config.Threshold = 1e-12
		scheme, err := sketch.New(config)
		if err != nil {
			return err
		}
		g.lenient = scheme.NewVerifier()
	}
	held := uint32(none)
	for m := range uint32(g.members.Len()) {
		g.clusters.Append(cluster{keeper: none})
		root := g.root(m)
		switch keeper := g.clusters.At(int(root)).keeper; {
		case g.is(m, barred):
		case keeper == none:
			g.clusters.Edit(int(root)).keeper = m
		default:
			if held != keeper {
				g.lenient.Hold(g.setOf(keeper))
				held = keeper
			}
			similarity, _ := g.lenient.Against(g.setOf(m))
			*g.keepers.Edit(int(m)) = edge{keeper, similarity}
		}
	}
	return nil
}

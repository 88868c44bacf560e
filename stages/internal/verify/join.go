package verify

import (
	"sort"

	"github.com/batchdedup/batchdedup/internal/base/paged"
)

// A link is a found pair that joined two clusters.
type link struct {
	a, b       uint32
	similarity float64
}

// Join finds the clusters, once all documents have been added.
func (g *Group) Join() (err error) {
	defer paged.Catch(&err)
	if g.members.Len() < 2 {
		return nil
	}
	return g.withCheapestBlocking(g.join)
}

func (g *Group) join(b blocking) (finished bool, err error) {
	blocks, err := g.blocks(b, func(uint32) (uint64, bool) { return 0, true })
	if err != nil {
		return false, err
	}
	for range blocks.Keys() {
		g.entries.Reset()
		n := 0
		for packed := range blocks.Values() {
			if n == len(g.probes) {
				if !g.joinAll(b, g.probes[:]) {
					return false, nil
				}
				n = 0
			}
			g.probes[n].entry = unpack(packed)
			n++
		}
		if !g.joinAll(b, g.probes[:n]) {
			return false, nil
		}
	}
	return true, blocks.Err()
}

// joinAll adds the next entries to a block, and reports whether the pass may go on.
func (g *Group) joinAll(b blocking, probes []probe) bool {
	for i := range probes { // in a loop of their own, their parities are fetched side by side
		g.load(&probes[i], probes[i].entry)
	}
	for i := range probes {
		p := &probes[i]
		if !g.addCredit(b, p.entry) {
			return false
		}
		if g.entries.Len() == 0 {
			g.roster.reset(p)
		} else {
			g.joinEarlier(p)
		}
		if p.indexed() {
			p.next = uint32(g.entries.Len() + 1)
			g.roster.add(g.entries.Append(p.entry), p)
		}
	}
	return true
}

// stretch is how many entries a member of a cluster scans before it tries again to pass over those of its cluster.
const stretch = 64

// joinEarlier compares a member with those before it in its block, which are no larger than it.
// The roster passes over those that are unlike it, and [Group.pastCluster] over those that need no comparing.
func (g *Group) joinEarlier(p *probe) {
	root := p.member
	alone := !g.is(p.member, joined) // which is the usual case, and needs no roots
	if !alone {
		root = g.root(p.member)
	}
	for i, n := 0, g.countWithin(p.reach); i < n; {
		start, end := i, n
		if !alone {
			start = g.pastCluster(i, n, root)
			end = min(start+stretch, n)
		}
		i = g.roster.skipUnlike(p, start, end)
		g.chargeScans(i - start)
		if i >= end {
			continue
		}
		other := *g.entries.At(i)
		if !alone && i > start && g.root(other.member) == root {
			continue
		}
		i++
		g.chargeFilter()
		if !g.mayMatch(p, other) {
			continue
		}
		if similarity, found := g.verifyPair(p.member, other.member); found {
			root = g.union(root, g.root(other.member))
			alone = false
			g.spanning.Append(link{other.member, p.member, similarity})
		}
	}
}

// pastCluster returns the first entry from start on that is not in a cluster, or one from end on. To pass many
// in one step, each entry points to the next one that is not yet known to be in the same cluster as itself.
func (g *Group) pastCluster(start, end int, root uint32) int {
	at := start
	for at < end && g.root(g.entries.At(at).member) == root {
		at = int(g.entries.At(at).next)
	}
	for passed := start; passed < at; {
		next := int(g.entries.At(passed).next)
		if next != at {
			g.entries.Edit(passed).next = uint32(at)
		}
		passed = next
	}
	return at
}

// countWithin returns how many entries of the block are no larger than a size.
func (g *Group) countWithin(size uint16) int {
	n := g.entries.Len()
	if g.entries.At(n-1).size > size {
		n = sort.Search(n, func(i int) bool { return g.entries.At(i).size > size })
	}
	return n
}

// root returns the first member of m's cluster, and halves the path to it.
func (g *Group) root(m uint32) uint32 {
	for {
		parent := *g.parents.At(int(m))
		if parent == m {
			return m
		}
		grandparent := *g.parents.At(int(parent))
		if grandparent == parent {
			return parent
		}
		*g.parents.Edit(int(m)) = grandparent
		m = grandparent
	}
}

// union joins two roots, and returns the one that remains.
func (g *Group) union(a, b uint32) uint32 {
	a, b = min(a, b), max(a, b)
	*g.parents.Edit(int(b)) = a
	*g.flags.Edit(int(a)) |= joined
	*g.flags.Edit(int(b)) |= joined
	return a
}

// Edges calls each, after Join, with pairs of document numbers that span every cluster.
func (g *Group) Edges(each func(a, b uint64)) (err error) {
	defer paged.Catch(&err)
	for i := range g.documents.Len() {
		d := *g.documents.At(i)
		if first := g.firstOf(g.root(d.member)); first.number != d.number {
			each(d.number, first.number)
		}
	}
	return nil
}

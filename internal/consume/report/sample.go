package report

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"
)

// A rank orders the items of a sample: by score, then by lot.
type rank struct {
	score float64
	lot   uint64
}

// draw gives a position its lot, which is random but the same every time.
func draw(position int64) uint64 {
	var b [8]byte
	binary.LittleEndian.PutUint64(b[:], uint64(position))
	return xxh3.Hash(b[:])
}

func (r rank) compare(other rank) int {
	return cmp.Or(cmp.Compare(r.score, other.score), cmp.Compare(r.lot, other.lot))
}

// A sample keeps the items of least rank in a stream, and holds at most twice its size. Without
// scores it is a uniform random sample, and so is any prefix of it.
type sample[T any] struct {
	size    int
	entries []entry[T]
	cutoff  *rank
}

type entry[T any] struct {
	rank
	item T
}

// offer calls build only for an item that stands a chance.
func (s *sample[T]) offer(r rank, build func() T) {
	if s.cutoff != nil && r.compare(*s.cutoff) >= 0 {
		return
	}
	s.entries = append(s.entries, entry[T]{r, build()})
	if len(s.entries) >= 2*s.size {
		s.trim()
	}
}

func (s *sample[T]) trim() {
	slices.SortFunc(s.entries, func(a, b entry[T]) int { return a.compare(b.rank) })
	if len(s.entries) > s.size {
		s.cutoff, s.entries = new(s.entries[s.size].rank), s.entries[:s.size]
	}
}

func (s *sample[T]) items() (items []T) {
	s.trim()
	for _, e := range s.entries {
		items = append(items, e.item)
	}
	return items
}

func head[T any](items []T, n int) []T { return items[:min(len(items), n)] }

// A group is the documents of one file, host, scope or cluster.
type group struct {
	name               string
	documents, dropped int64
}

// groups counts documents by name. Past maxGroups names it forgets the half with the fewest drops.
type groups struct {
	byName map[string]*group
	pruned bool
}

const (
	maxGroups    = 20_000
	maxGroupName = 1024
)

func (g *groups) add(name []byte, dropped bool) {
	name = head(name, maxGroupName)
	found := g.byName[string(name)]
	if found == nil {
		if g.byName == nil {
			g.byName = map[string]*group{}
		} else if len(g.byName) == maxGroups {
			for _, least := range g.sorted()[maxGroups/2:] {
				delete(g.byName, least.name)
			}
			g.pruned = true
		}
		found = &group{name: string(name)}
		g.byName[found.name] = found
	}
	found.documents++
	if dropped {
		found.dropped++
	}
}

// sorted returns the groups, most drops first.
func (g *groups) sorted() []*group {
	return slices.SortedFunc(maps.Values(g.byName), func(a, b *group) int {
		return cmp.Or(cmp.Compare(b.dropped, a.dropped), cmp.Compare(b.documents, a.documents), cmp.Compare(a.name, b.name))
	})
}

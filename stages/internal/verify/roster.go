package verify

import (
	"slices"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
	"github.com/batchdedup/batchdedup/internal/base/paged"
)

// A roster holds the parities of the first entries of a block side by side. Going through those costs a
// fraction of fetching each from among the whole group's.
type roster struct {
	mostShort, mostMedium int
	isShort               bool
	short                 []shortParity
	medium                []mediumParity
}

func newRoster(memory int) roster {
	words := memory / 8 / 3 // for each kind, with room to grow
	return roster{mostShort: max(words/len(shortParity{}), 2048), mostMedium: max(words/len(mediumParity{}), 2048)}
}

func (r *roster) len() int { return len(r.short) + len(r.medium) }

// reset empties the roster, for probes of the kind of the given one.
func (r *roster) reset(p *probe) {
	r.isShort = p.isShort()
	r.short = r.short[:0]
	r.medium = r.medium[:0]
}

// add adds the parity of the block's next entry. It stops at one whose probe is of the other kind.
func (r *roster) add(at int, p *probe) {
	switch {
	case at != r.len() || p.isShort() != r.isShort:
	case r.isShort && at < r.mostShort:
		r.short = append(r.short, p.short)
	case !r.isShort && at < r.mostMedium:
		r.medium = append(r.medium, p.medium)
	}
}

// fillRoster makes the roster that of some entries, up to the first of a member from end on, and returns those.
// In a loop of their own, their parities are fetched side by side.
func (g *Group) fillRoster(p *probe, entries []entry, end uint32) []entry {
	r := &g.roster
	r.reset(p)
	if r.isShort {
		r.short = gather(r.short, g.shortParities, entries, end)
	} else {
		r.medium = gather(r.medium, g.mediumParities, entries, end)
	}
	return entries[:r.len()]
}

func gather[Parity any](dst []Parity, parities *paged.Array[Parity], entries []entry, end uint32) []Parity {
	dst = slices.Grow(dst, len(entries))[:len(entries)]
	for i := range entries {
		if entries[i].member >= end {
			return dst[:i]
		}
		dst[i] = *parities.At(int(entries[i].member))
	}
	return dst
}

// skipUnlike returns the first entry from start on that it cannot rule out, or end.
func (r *roster) skipUnlike(p *probe, start, end int) int {
	end = min(end, r.len())
	if start >= end || p.isShort() != r.isShort {
		return start
	}
	if !r.isShort {
		return start + kernel.FirstNear(r.medium[start:end], &p.medium, p.differing)
	}
	for i := range r.short[start:end] {
		if p.short.distance(&r.short[start+i]) <= p.differing {
			return start + i
		}
	}
	return end
}

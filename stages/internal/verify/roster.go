package verify

import "github.com/batchdedup/batchdedup/internal/base/kernel"

// A roster holds the parities of the first entries of a block side by side. Going through those costs a
// fraction of fetching each from among the whole group's.
type roster struct {
	isShort bool
	short   []shortParity
	medium  []mediumParity
}

// rosterLimit bounds its entries.
const rosterLimit = 2048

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
	case at != r.len() || at == rosterLimit || p.isShort() != r.isShort:
	case r.isShort:
		r.short = append(r.short, p.short)
	default:
		r.medium = append(r.medium, p.medium)
	}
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

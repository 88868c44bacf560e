package verify

import "github.com/batchdedup/batchdedup/internal/base/kernel"

// A memo remembers the latest verifications, since two members meet once in each bucket that
// they share, and again when keepers are chosen.
type memo struct {
	slots []verification
	limit int
	group uint64 // counts groups, so that the slots need not be cleared between them

	held     uint32 // the member whose set the verifier holds
	compared uint32 // and the last that was compared with it
}

type verification struct {
	group, pair uint64
	similarity  float64
	found       bool
}

func newMemo(memory int) memo {
	const slotSize = 32
	return memo{slots: make([]verification, 64), limit: min(memory/slotSize, 1<<16), group: 1, held: none}
}

func (m *memo) reset() {
	m.group++
	m.held = none
}

// slot returns where a pair is remembered. There are from 4 to 16 slots for each member, up to the limit.
func (m *memo) slot(pair uint64, members int) *verification {
	if len(m.slots) < min(4*members, m.limit/2) {
		m.slots = make([]verification, powerOfTwo(min(16*members, m.limit)))
	}
	return &m.slots[kernel.Mix(pair)&uint64(len(m.slots)-1)]
}

// What the steps of a verification cost, in credits.
const (
	bucketsCost       = 4
	elementsPerCredit = 8
)

// verifyPair reports whether two members share enough buckets and are similar, which the manual calls a found
// pair, and if so their similarity. This is where two sets are compared exactly. It is called for the pairs that
// mayMatch lets through, and is quickest when one of the two stays the same.
func (g *Group) verifyPair(a, b uint32) (similarity float64, found bool) {
	pair := uint64(min(a, b))<<32 | uint64(max(a, b))
	v := g.memo.slot(pair, g.members.Len())
	if v.group == g.memo.group && v.pair == pair {
		return v.similarity, v.found
	}
	*v = verification{group: g.memo.group, pair: pair}
	if g.shared(a, b, g.minShared) < g.minShared {
		g.credit -= bucketsCost
		return 0, false
	}
	if g.longParitiesDiffer(a, b) {
		return 0, false
	}
	set := g.setOf(g.holdOne(a, b))
	v.similarity, v.found = g.verifier.Against(set)
	if !v.found {
		g.credit -= len(set) / elementsPerCredit
	}
	return v.similarity, v.found
}

// holdOne has the verifier hold one of two members, and returns the other. Holding takes longer than comparing,
// so it is a member of the last pair if there is one: that is likely to be in the next pair too.
func (g *Group) holdOne(a, b uint32) (other uint32) {
	if b == g.memo.held || b == g.memo.compared && a != g.memo.held {
		a, b = b, a
	}
	if g.memo.held != a {
		g.verifier.Hold(g.setOf(a))
	}
	g.memo.held = a
	g.memo.compared = b
	return b
}

// shared counts the buckets that two members share, up to enough.
func (g *Group) shared(a, b uint32, enough int) (n int) {
	x, y := g.bucketsOf(a, 0), g.bucketsOf(b, 1)
	for len(x) > 0 && len(y) > 0 && n < enough {
		switch {
		case x[0] < y[0]:
			x = x[1:]
		case x[0] > y[0]:
			y = y[1:]
		default:
			x, y = x[1:], y[1:]
			n++
		}
	}
	return n
}

package verify

// Most pairs in a block are ruled out before their sets are read, by parities: bitmaps in which each element of a
// set flips one bit, so that two differ in no more bits than their sets do in elements.
// A parity must have about as many bits as the set has elements to tell anything, and a
// large group has room in memory only for short ones. So a member has several, and a probe reads the shortest that can tell.
// Only the longest, which grows with the set, is stored beside it. The others are folded from that.

import (
	"math/bits"

	"github.com/batchdedup/batchdedup/internal/pool"
)

// The parities of a weighted set are zero, and it has no long one.
type (
	shortParity  [2]uint64
	mediumParity [8]uint64
)

// outlineSuffices is the largest set that needs no long parity, as its [sketch.Outline] has enough bits.
const outlineSuffices = 256

// addParities gives the last member the parities of its elements.
func (g *Group) addParities(m uint32, hashes []uint64, weights []float64) {
	if weights != nil || g.floor == 0 {
		return
	}
	size := max(powerOfTwo(len(hashes)/16), len(mediumParity{})) // 2 to 4 bits for each element
	g.parity = pool.Grow(g.parity[:0], size)[:size]
	long := g.parity
	clear(long)
	for _, h := range hashes {
		long[h>>6&uint64(len(long)-1)] ^= 1 << (h & 63)
	}
	if len(hashes) > outlineSuffices {
		g.words.Append(long...)
		g.members.Edit(int(m)).parity = uint32(len(long))
	}
	*g.mediumParities.Edit(int(m)) = mediumParity(fold(long, long, len(mediumParity{})))
	*g.shortParities.Edit(int(m)) = shortParity(fold(long, long[:len(mediumParity{})], len(shortParity{})))
}

// fold returns in dst the parity of so many words that a longer one implies. The two may be the same.
func fold(dst, parity []uint64, words int) []uint64 {
	dst = append(dst[:0], parity[:words]...)
	for i := words; i < len(parity); i++ {
		dst[i&(words-1)] ^= parity[i]
	}
	return dst
}

// mostDiffering returns the most elements in which similar sets can differ, given the sum of their sizes.
func (g *Group) mostDiffering(sizes float64) int {
	return int(min(sizes*slack*(1-g.floor)/(1+g.floor), 1<<40))
}

// A probe is a member that is being compared with many others.
type probe struct {
	entry
	differing int // the most elements in which a similar set can differ from it
	short     shortParity
	medium    mediumParity // read only if the short one cannot tell
}

// shortSuffices is how many bits two short parities of unlike sets nearly always differ in.
const shortSuffices = 48

func (g *Group) newProbe(e entry) probe {
	p := probe{entry: e, differing: g.mostDiffering(unscale(e.size) + unscale(min(e.reach, g.largest)))}
	if p.differing <= shortSuffices {
		p.short = *g.shortParities.At(int(e.member))
	} else {
		p.medium = *g.mediumParities.At(int(e.member))
	}
	return p
}

// isUnlike reports whether the parities of fixed size rule a member out.
func (g *Group) isUnlike(p *probe, m uint32) bool {
	if p.differing <= shortSuffices {
		a, b := &p.short, g.shortParities.At(int(m))
		return differ(a[0], b[0])+differ(a[1], b[1]) > p.differing
	}
	a, b := &p.medium, g.mediumParities.At(int(m))
	return differ(a[0], b[0])+differ(a[1], b[1])+differ(a[2], b[2])+differ(a[3], b[3])+
		differ(a[4], b[4])+differ(a[5], b[5])+differ(a[6], b[6])+differ(a[7], b[7]) > p.differing
}

func differ(a, b uint64) int { return bits.OnesCount64(a ^ b) }

// mayMatch is false only for members that cannot be similar, or whose entries show that they meet in another block.
func (g *Group) mayMatch(p *probe, other entry) bool {
	if !p.meets(other) || g.isUnlike(p, other.member) {
		return false
	}
	if g.outlined != p.member {
		g.outline = *g.outlines.At(int(p.member))
		g.outlined = p.member
	}
	return g.verifier.MayMatch(&g.outline, g.outlines.At(int(other.member)))
}

// longParitiesDiffer reports whether the long parities of two members, if both have one, rule them out.
func (g *Group) longParitiesDiffer(a, b uint32) bool {
	x, y := *g.members.At(int(a)), *g.members.At(int(b))
	words := int(min(x.parity, y.parity))
	if words == 0 {
		return false
	}
	g.credit -= words / elementsPerComparison
	g.parity = pool.Grow(g.parity[:0], words)[:words]
	sum := fold(g.parity, g.longParityOf(x), words)
	for i, word := range g.longParityOf(y) {
		sum[i&(words-1)] ^= word
	}
	differing := 0
	for _, word := range sum {
		differing += bits.OnesCount64(word)
	}
	return differing > g.mostDiffering(g.outlines.At(int(a)).Size+g.outlines.At(int(b)).Size)
}

// longParityOf returns a member's long parity, valid until Group.words or scratch 0 is next used.
func (g *Group) longParityOf(m member) []uint64 {
	return g.words.Slice(m.words+int(m.buckets)+int(m.set), int(m.parity), &g.scratch[0])
}

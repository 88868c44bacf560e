package verify

// Most pairs in a block are ruled out before their sets are read, by parities: bitmaps in which each element of a
// set flips one bit, so that two differ in no more bits than their sets do in elements.
// A parity must have about as many bits as the set has elements to tell anything, and a
// large group has room in memory only for short ones. So a member has several, and a probe reads the shortest that can tell.
// Only the longest, which grows with the set, is stored beside it. The others are folded from that.
// A vector has no elements, and its signature serves as its parity.

import (
	"math"
	"math/bits"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
	"github.com/batchdedup/batchdedup/internal/base/pool"
	"github.com/batchdedup/batchdedup/sketch"
)

type (
	shortParity  [2]uint64
	mediumParity = kernel.Bitmap
	wideParity   = kernel.WideBitmap
)

// An outline is what is read of a member once the shorter parities have let it through.
type outline struct {
	size   float64 // the summed weight of its elements
	parity wideParity
}

// wideSuffices is the largest set that needs no long parity, as its outline has enough bits.
const wideSuffices = 256

// mostCopies bounds the bits that one element flips. Two weights that are cut to it differ no more than they did.
const mostCopies = 64

// addOutline gives the last member its outline and parities.
//
// An element of a whole weight flips a bit for each unit of it, like so many different elements. A fraction may differ
// by less than any bit can stand for, so a group that has one does without parities.
func (g *Group) addOutline(m uint32, hashes []uint64, weights []float64) {
	size, flips := float64(len(hashes)), len(hashes)
	if weights != nil {
		size, flips = 0, 0
		for _, weight := range weights {
			size += weight
			flips += int(min(weight, mostCopies))
			g.fractional = g.fractional || weight != math.Trunc(weight)
		}
	}
	g.members.Edit(int(m)).size = size
	g.outlines.Edit(int(m)).size = size
	g.largest = max(g.largest, scale(size))
	if g.fractional || g.floor == 0 {
		return
	}
	words := max(powerOfTwo(flips/16), len(wideParity{})) // 2 to 4 bits for each flip
	g.parity = pool.Grow(g.parity[:0], words)[:words]
	long := g.parity
	clear(long)
	flipAll(long, hashes, weights)
	if flips > wideSuffices {
		g.words.Append(long...)
		g.members.Edit(int(m)).parity = uint32(words)
	}
	g.foldParities(m, long)
}

// addSignature gives the last member, which is a vector, its parities.
func (g *Group) addSignature(m uint32, signature sketch.Signature) {
	var wide wideParity
	copy(wide[:], signature[:])
	g.foldParities(m, wide[:])
}

// foldParities gives a member its parities of fixed size. It overwrites the long one.
func (g *Group) foldParities(m uint32, long []uint64) {
	wide := fold(long, long, len(wideParity{}))
	g.outlines.Edit(int(m)).parity = wideParity(wide)
	medium := fold(wide, wide, len(mediumParity{}))
	*g.mediumParities.Edit(int(m)) = mediumParity(medium)
	*g.shortParities.Edit(int(m)) = shortParity(fold(medium, medium, len(shortParity{})))
}

func flipAll(parity, hashes []uint64, weights []float64) {
	flip := func(h uint64) { parity[h>>6&uint64(len(parity)-1)] ^= 1 << (h & 63) }
	for _, h := range hashes {
		flip(h)
	}
	for i, weight := range weights {
		for unit := uint64(min(weight, mostCopies)); unit > 1; unit-- {
			flip(kernel.Mix(hashes[i] + unit))
		}
	}
}

// fold returns in dst the parity of so many words that a longer one implies. The two may be the same.
func fold(dst, parity []uint64, words int) []uint64 {
	dst = append(dst[:0], parity[:words]...)
	for i := words; i < len(parity); i++ {
		dst[i&(words-1)] ^= parity[i]
	}
	return dst
}

// mostDiffering returns the most bits in which the parities of similar sets can differ, given the sum of their sizes.
func (g *Group) mostDiffering(sizes float64) int {
	switch {
	case g.banding != nil:
		return g.banding.MostDiffering
	case g.fractional:
		return math.MaxInt
	}
	return int(min(sizes*g.differingShare, 1<<40))
}

// A probe is a member that is being compared with many others.
type probe struct {
	entry
	differing int // the most bits in which a similar set's parity can differ from its own
	short     shortParity
	medium    mediumParity // read only if the short one cannot tell
}

// shortSuffices is a quarter of a short parity's bits. Past that, so many flips cancel that sets which are
// far from similar get through.
const shortSuffices = 32

func (p *probe) isShort() bool { return p.differing <= shortSuffices }

// load makes a probe that of an entry.
func (g *Group) load(p *probe, e entry) {
	p.entry = e
	p.differing = g.mostDiffering(unscale(e.size) + unscale(min(e.reach, g.largest)))
	if p.isShort() {
		p.short = *g.shortParities.At(int(e.member))
	} else {
		p.medium = *g.mediumParities.At(int(e.member))
	}
}

// isUnlike reports whether the parities of fixed size rule a member out.
func (g *Group) isUnlike(p *probe, m uint32) bool {
	if p.isShort() {
		return p.short.distance(g.shortParities.At(int(m))) > p.differing
	}
	return kernel.Distance(&p.medium, g.mediumParities.At(int(m))) > p.differing
}

func (a *shortParity) distance(b *shortParity) int {
	return bits.OnesCount64(a[0]^b[0]) + bits.OnesCount64(a[1]^b[1])
}

// mayMatch is false only for members that cannot be similar, or whose entries show that they meet in another block.
func (g *Group) mayMatch(p *probe, other entry) bool {
	return p.meets(other) && !g.isUnlike(p, other.member) && g.outlinesAgree(p.member, other.member)
}

// outlinesAgree is false only for members that cannot be similar. It is quickest when the first stays the same.
func (g *Group) outlinesAgree(a, b uint32) bool {
	if g.outlined != a {
		g.outline = *g.outlines.At(int(a))
		g.outlined = a
	}
	x, y := &g.outline, g.outlines.At(int(b))
	if min(x.size, y.size)*slack < g.floor*max(x.size, y.size) {
		return false
	}
	return kernel.WideDistance(&x.parity, &y.parity) <= g.mostDiffering(x.size+y.size)
}

// longParitiesDiffer reports whether the long parities of two members, if both have one, rule them out.
func (g *Group) longParitiesDiffer(a, b uint32) bool {
	x, y := *g.members.At(int(a)), *g.members.At(int(b))
	words := int(min(x.parity, y.parity))
	if words == 0 {
		return false
	}
	g.credit -= words / elementsPerCredit
	g.parity = pool.Grow(g.parity[:0], words)[:words]
	sum := fold(g.parity, g.longParityOf(x), words)
	for i, word := range g.longParityOf(y) {
		sum[i&(words-1)] ^= word
	}
	differing := 0
	for _, word := range sum {
		differing += bits.OnesCount64(word)
	}
	return differing > g.mostDiffering(x.size+y.size)
}

// longParityOf returns a member's long parity, valid until Group.words or scratch 0 is next used.
func (g *Group) longParityOf(m member) []uint64 {
	return g.words.Slice(m.words+int(m.set), int(m.parity), &g.scratch[0])
}

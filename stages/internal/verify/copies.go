package verify

// Under --drop copies, a member goes only for a kept one that it is found with and is a copy of. The test needs the
// members' texts, so the group stores those too.
//
// The pages of one template are all found with each other, and all are kept. To test each with all would be quadratic.
// So a member is tested with the first few kept ones that it is found with and, if it is a copy of none, with those
// that share its rarest shingles: see likely.go. A copy that both ways miss stays, which does no harm.

import (
	"errors"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/base/budget"
	"github.com/batchdedup/batchdedup/internal/base/paged"
	"github.com/batchdedup/batchdedup/sketch"
)

// firstTested is how many of the kept members that a member is found with are tested in keep order.
const firstTested = 4

// copies is what a group holds for the test.
type copies struct {
	test    *sketch.CopyTest
	members *paged.Array[copyMember]
	texts   *paged.Array[byte] // the members' features or pointers to them, and the words that have spared any
	scratch []byte

	held         uint32 // the member that was last tested
	heldFeatures []byte

	hasTwins  bool // the group has forgotten digests, so two members may be the same
	hasLikely bool // the members' likely keepers have been looked up
	counts    *shingleCounts
}

type copyMember struct {
	number   uint64 // of its first document
	form     Form
	features span
	digest   xxh3.Uint128
	twin     uint32 // the first member that is the same, if that is another
	likely   [mostLikely]uint32

	// If the member is spared: the first kept one that it is found with, and why it is no copy of that.
	resembles edge
	why       [3]span // the reason, and the words of each
}

// A span is some bytes of copies.texts.
type span struct{ start, size int }

func newCopies(test *sketch.CopyTest, disk paged.Disk, memory int) *copies {
	const page, longPage = 4 << 10, 32 << 10
	b := budget.New(memory)
	return &copies{
		test: test, held: none,
		members: paged.New[copyMember](disk, b.Reserve(25), page),
		texts:   paged.New[byte](disk, b.ReserveRest(), longPage),
	}
}

func (c *copies) reset() {
	c.members.Reset()
	c.texts.Reset()
	c.held = none
	c.hasTwins = false
	c.hasLikely = false
}

func (c *copies) release() {
	c.members.Release()
	c.texts.Release()
}

func (c *copies) addMember(digest xxh3.Uint128, hasForgotten bool) {
	c.members.Append(copyMember{digest: digest, twin: none, likely: noKeepers, resembles: edge{member: none}})
	c.hasTwins = hasForgotten
}

func (c *copies) setFeatures(m uint32, d *Document) {
	features := c.store(d.Features)
	member := c.members.Edit(int(m))
	member.number, member.form, member.features = d.Number, d.Form, features
}

var noKeepers = [mostLikely]uint32(slices.Repeat([]uint32{none}, mostLikely))

func (c *copies) store(text []byte) span { return span{c.texts.Append(text...), len(text)} }

// load returns some bytes, valid until the next call of it or of store.
func (c *copies) load(s span) []byte { return c.texts.Slice(s.start, s.size, &c.scratch) }

// errCrowded ends a pass that needs the likely keepers before they have been looked up.
var errCrowded = errors.New("a member is found with many kept ones")

// electCopies is Elect under a test for copies.
func (g *Group) electCopies() error {
	if err := g.findTwins(); err != nil {
		return err
	}
	if err := g.withCheapestBlocking(g.elect); !errors.Is(err, errCrowded) {
		return err
	}
	if err := g.findLikely(); err != nil {
		return err
	}
	return g.withCheapestBlocking(g.elect)
}

// findTwins tells each member which earlier one is the same. How many a group fails to collapse depends on its
// memory, so they must have no say in which members are tested.
func (g *Group) findTwins() error {
	c := g.copies
	if !c.hasTwins {
		return nil
	}
	for m := range c.members.Len() {
		g.sorters[0].Add(c.members.At(m).digest.Lo, uint64(m))
	}
	byDigest := g.sorters[0].Sorted()
	for range byDigest.Keys() {
		first := uint32(byDigest.Value)
		digest := c.members.At(int(first)).digest
		for m := range byDigest.Values() {
			if uint32(m) != first && c.members.At(int(m)).digest == digest {
				c.members.Edit(int(m)).twin = first
			}
		}
	}
	return byDigest.Err()
}

// twinOf returns the first member that is the same as m, or none.
func (g *Group) twinOf(m uint32) uint32 {
	if g.copies == nil || !g.copies.hasTwins {
		return none
	}
	return g.copies.members.At(int(m)).twin
}

// firstCopied returns the kept member that m is a copy of, if there is one, and notes why not otherwise.
func (g *Group) firstCopied(m uint32) (edge, error) {
	c := g.copies
	untested := uint32(0)
	for tested := range firstTested {
		found := g.firstFound(untested)
		if found.member == none {
			return found, nil
		}
		difference, err := g.testCopy(m, found.member)
		if err != nil || difference.IsCopy() {
			return found, err
		}
		if tested == 0 {
			c.noteSpared(m, found, difference)
		}
		untested = found.member + 1
	}
	if !c.hasLikely {
		return edge{member: none}, errCrowded
	}
	keepers := c.members.At(int(m)).likely
	for i, other := range keepers {
		if other != none && !g.isEligible(other) {
			keepers[i] = g.keepers.At(int(other)).member // a dropped member stands for its keeper
		}
	}
	slices.Sort(keepers[:])
	for _, keeper := range slices.Compact(keepers[:]) {
		if keeper == none || keeper < untested {
			continue
		}
		difference, err := g.testCopy(m, keeper) // which most fail, and sooner than they could be verified
		if err != nil {
			return edge{member: none}, err
		}
		if !difference.IsCopy() {
			continue
		}
		if similarity, found := g.verifyPair(m, keeper); found {
			return edge{keeper, similarity}, nil
		}
	}
	return edge{member: none}, nil
}

// featuresOf returns those of a member, valid until it is next called.
func (g *Group) featuresOf(m uint32) ([]byte, error) {
	member := *g.copies.members.At(int(m))
	features := g.copies.load(member.features)
	if member.form == InBlob {
		return g.source.Fetch(member.number, features)
	}
	return features, nil
}

// testCopy tests a member with a kept one. It is quickest when the first stays the same.
func (g *Group) testCopy(m, keeper uint32) (sketch.Difference, error) {
	c := g.copies
	if c.held != m {
		features, err := g.featuresOf(m)
		if err != nil {
			return sketch.Difference{}, err
		}
		c.held = m
		c.heldFeatures = append(c.heldFeatures[:0], features...)
	}
	kept, err := g.featuresOf(keeper)
	if err != nil {
		return sketch.Difference{}, err
	}
	return c.test.Compare(c.heldFeatures, kept), nil
}

func (c *copies) noteSpared(m uint32, resembles edge, d sketch.Difference) {
	why := [3]string{string(d.Reason), d.Quote(0), d.Quote(1)} // copied first, as the words lie in c.texts
	member := *c.members.At(int(m))
	member.resembles = resembles
	for i, text := range why {
		member.why[i] = c.store([]byte(text))
	}
	*c.members.Edit(int(m)) = member
}

// A Spared is a document that stays because it is no copy of the kept ones that it is found with.
type Spared struct {
	Number     uint64
	Label      []byte
	Resembles  []byte // the label of the first of those
	Similarity float64
	// Why has the reason for that one, the document's own words, and the other's.
	Why [3][]byte
}

// Spared calls each, after Elect, for every such document. It is valid during the call.
func (g *Group) Spared(each func(*Spared)) (err error) {
	defer paged.Catch(&err)
	c := g.copies
	if c == nil || g.members.Len() < 2 {
		return nil
	}
	var s Spared
	for m := range uint32(g.members.Len()) {
		member := *c.members.At(int(m))
		if member.resembles.member == none || g.keepers.At(int(m)).member != none {
			continue
		}
		d := g.firstOf(m)
		s.Number = d.number
		s.Label = append(s.Label[:0], g.labelOf(d, 0)...)
		s.Resembles = g.labelOf(g.firstOf(member.resembles.member), 1)
		s.Similarity = member.resembles.similarity
		for i, text := range member.why {
			s.Why[i] = append(s.Why[i][:0], c.load(text)...)
		}
		each(&s)
	}
	return nil
}

// Package verify verifies the pairs in the buckets of a candidate group, and chooses who is kept. A group
// is documents that are connected through shared buckets, and so can be judged without looking at any others.
//
// The plain way is to verify every two members of every bucket, join the similar ones with
// union-find, and then go through the documents in keep order. That is quadratic in the size of a
// bucket, and holds every edge in memory. This package gives the same answer in two passes that
// store no edges: [Group.Join] finds the clusters, and [Group.Elect] the keepers. Each draws its
// pairs from a blocking, which rules out most of them unseen.
//
// All state lives in paged arrays and external sorters, so a group of any size is judged by the
// same code, in the memory that [NewGroup] is given.
package verify

import (
	"context"
	"errors"
	"math"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/base/budget"
	"github.com/batchdedup/batchdedup/internal/base/kernel"
	"github.com/batchdedup/batchdedup/internal/base/paged"
	"github.com/batchdedup/batchdedup/internal/base/pool"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/sketch"
)

// A Document is one input row, as far as its verdict depends on it.
type Document struct {
	Number   uint64 // names it in the job
	Position int64  // its place in the input order
	Class    Class
	Label    []byte // handed back wherever a verdict or a pair names it
	Buckets  []uint64
	Form     Form
	Features []byte
}

// A Form says what a document holds as its Features.
type Form byte

// The forms of features.
const (
	Inline Form = iota // the features themselves
	InBlob             // a pointer for the group's Source
)

// A Source has the features of the documents that hold only a pointer to theirs.
type Source interface {
	// Digest returns the XXH3-128 of the features.
	Digest(pointer []byte) xxh3.Uint128
	// Fetch returns the features, valid until the next call.
	Fetch(number uint64, pointer []byte) ([]byte, error)
}

// A Class is the first thing that decides the keep order.
type Class byte

// The classes, in keep order.
const (
	Against   Class = iota // a document of an index of --against: see [Group.Matches]
	Protected              // never dropped
	Ordinary
	Barred // never kept, for a reason found elsewhere
)

// none stands for no member.
const none = math.MaxUint32

// A member stands for all documents of the group that have the same buckets and features.
// Members are numbered in keep order.
type member struct {
	words                int // where its set, and then its long parity, start in Group.words
	firstBucket          int // in Group.buckets
	buckets, set, parity uint32
	first                int     // its first document
	size                 float64 // as in its outline, which takes far more room
}

type document struct {
	number    uint64
	position  int64
	label     int // where its label starts in Group.labels
	labelSize uint32
	member    uint32
	protected bool
}

type flags uint8

const (
	protected flags = 1 << iota
	barred
	hot    // in a bucket too large to compare all pairs
	joined // in a cluster with another member
)

// A Group collects the documents of one candidate group at a time.
type Group struct {
	ctx       context.Context
	scheme    *sketch.Scheme
	source    Source
	verifier  *sketch.Verifier
	lenient   *sketch.Verifier // measures any pair, however unlike; made by ElectFirst
	banding   *sketch.Banding  // nil unless the members are vectors
	minShared int
	floor     float64
	// differingShare is the share of their summed sizes in which similar sets can differ.
	differingShare float64
	identical      float64 // the similarity of identical documents

	maxDigests, firstMemory int
	sampleMemory            int // for each of the three tables of a prefixer

	documents      *paged.Array[document]
	labels         *paged.Array[byte]
	members        *paged.Array[member]
	flags          *paged.Array[flags]
	outlines       *paged.Array[outline]
	shortParities  *paged.Array[shortParity]
	mediumParities *paged.Array[mediumParity]
	buckets        *paged.Array[uint64]
	words          *paged.Array[uint64]
	parents        *paged.Array[uint32]
	keepers        *paged.Array[edge] // for each member, the first kept one that it is found with
	clusters       *paged.Array[cluster]
	spanning       *paged.Array[link]
	entries        *paged.Array[entry]
	lists          *paged.Array[list]
	against        uint32 // the first so many members are of the class Against
	fractional     bool   // a member has a weight that is not whole

	copies *copies // nil unless the group tests for copies

	byDigest map[xxh3.Uint128]uint32
	first    Document // the first member, which a group of mere copies never needs to expand
	sorters  [2]*shuffle.PairSorter
	memo     memo
	// credit is how much more the current pass may spend on comparisons before it gives up on its blocking.
	credit   int
	effort   effort
	pace     pace
	largest  uint16 // the scaled size of the largest member
	outline  outline
	outlined uint32 // the member whose outline that is
	parity   []uint64
	probes   [32]probe
	roster   roster
	visiting []entry
	listed   []entry // scratch for a part of a list
	verdict  Verdict
	scratch  [2][]uint64
	label    [2][]byte
}

// Tests are what a pair must pass.
type Tests struct {
	Scheme   *sketch.Scheme
	Verifier *sketch.Verifier // one of the scheme's
	Copies   *sketch.CopyTest // nil if similarity alone decides
}

// NewGroup returns an empty group that holds about memory bytes, and spills the rest to the
// shuffler's temporary files. Its passes end early when ctx does.
func NewGroup(ctx context.Context, tests Tests, source Source, shuffler *shuffle.Shuffler, memory int) *Group {
	var c *copies
	if tests.Copies != nil {
		c = newCopies(tests.Copies, shuffler.TempFile, memory/5)
		memory -= memory / 5
	}
	scheme := tests.Scheme
	// Outlines, parities and buckets are read at random, and the other arrays mostly in order.
	const shortPage, page, longPage = 512, 4 << 10, 32 << 10
	disk, b := shuffler.TempFile, budget.New(memory)
	wordsShare, wordsPage := 10, longPage
	var banding *sketch.Banding
	if config := scheme.Config(); config.Kind().IsVector { // which are short, are read at random, and need no prefixes
		wordsShare, wordsPage = 31, page/2
		banding = scheme.Banding()
	}
	g := &Group{
		ctx: ctx, scheme: scheme, source: source, verifier: tests.Verifier, copies: c, minShared: scheme.MinSharedKeys(),
		banding: banding, identical: 1, outlined: none,

		documents:      paged.New[document](disk, b.Reserve(2), page),
		labels:         paged.New[byte](disk, b.Reserve(2), page),
		members:        paged.New[member](disk, b.Reserve(3), page),
		flags:          paged.New[flags](disk, b.Reserve(2), page),
		outlines:       paged.New[outline](disk, b.Reserve(5), shortPage),
		shortParities:  paged.New[shortParity](disk, b.Reserve(9), shortPage),
		mediumParities: paged.New[mediumParity](disk, b.Reserve(6), shortPage),
		buckets:        paged.New[uint64](disk, b.Reserve(4), shortPage),
		words:          paged.New[uint64](disk, b.Reserve(wordsShare), wordsPage),
		parents:        paged.New[uint32](disk, b.Reserve(6), page),
		keepers:        paged.New[edge](disk, b.Reserve(2), page),
		clusters:       paged.New[cluster](disk, b.Reserve(2), page),
		spanning:       paged.New[link](disk, b.Reserve(1), page),
		entries:        paged.New[entry](disk, b.Reserve(3), page),
		lists:          paged.New[list](disk, b.Reserve(2), page),
		sorters: [2]*shuffle.PairSorter{
			shuffle.NewPairSorter(shuffler.Spill(), b.Reserve(10)),
			shuffle.NewPairSorter(shuffler.Spill(), b.Reserve(10)),
		},
		memo:         newMemo(b.Reserve(2)),
		roster:       newRoster(b.Reserve(3)),
		byDigest:     map[xxh3.Uint128]uint32{},
		maxDigests:   b.Reserve(3) / digestCost,
		firstMemory:  b.Reserve(1),
		sampleMemory: b.ReserveRest() / 3,
	}
	g.floor = g.verifier.Floor()
	g.differingShare = slack - 2*g.floor/(1+g.floor)
	if scheme.Config().Verify == "none" {
		g.identical = math.NaN()
	}
	return g
}

// digestCost is the most memory that an entry of Group.byDigest takes.
const digestCost = 64

// Release gives up the group's memory.
func (g *Group) Release() {
	for _, array := range g.arrays() {
		array.Release()
	}
	if g.copies != nil {
		g.copies.release()
	}
	pool.Put(g.parity)
	g.sorters[0].Release()
	g.sorters[1].Release()
}

type array interface {
	Reset()
	Release()
}

func (g *Group) arrays() [15]array {
	return [...]array{
		g.documents, g.labels, g.members, g.flags, g.outlines, g.shortParities, g.mediumParities, g.buckets, g.words,
		g.parents, g.keepers, g.clusters, g.spanning, g.entries, g.lists,
	}
}

// Len returns the number of documents.
func (g *Group) Len() int { return g.documents.Len() }

// Reset empties the group for the next one.
func (g *Group) Reset() {
	for _, array := range g.arrays() {
		array.Reset()
	}
	if g.copies != nil {
		g.copies.reset()
	}
	g.memo.reset()
	g.against = 0
	g.largest = 0
	g.fractional = false
	g.outlined = none
	g.forgetDigests()
}

func (g *Group) forgetDigests() {
	if len(g.byDigest) > 8 { // clearing a map costs its capacity, however small the next groups are
		g.byDigest = map[xxh3.Uint128]uint32{}
	}
	clear(g.byDigest)
}

// Add adds the next document. Those of the class Against come first, then the others in keep order, each with its
// buckets sorted. Identical documents become one member as long as the table of their 128-bit
// digests has room; any that it forgets are verified like other pairs.
func (g *Group) Add(d *Document) (err error) {
	defer paged.Catch(&err)
	var seed uint64
	for _, bucket := range d.Buckets {
		seed = kernel.Mix(seed ^ bucket)
	}
	if d.Class == Against || d.Class == Barred {
		seed += uint64(d.Class) + 1 // their copies in other classes have other fates
	}
	digest := g.digestOf(d)
	digest.Lo += seed
	m, known := g.byDigest[digest]
	if !known {
		if g.members.Len() == none {
			return errors.New("more than 4 billion distinct documents are linked through shared band keys; raise --threshold or use --boilerplate")
		}
		if len(g.byDigest) > g.maxDigests {
			g.forgetDigests()
		}
		if g.copies != nil {
			g.copies.addMember(digest, len(g.byDigest) < g.members.Len())
		}
		if m, err = g.addMember(d); err != nil {
			return err
		}
		g.byDigest[digest] = m
	}
	g.documents.Append(document{
		number: d.Number, position: d.Position, member: m, protected: d.Class == Protected,
		label: g.labels.Append(d.Label...), labelSize: uint32(len(d.Label)),
	})
	return nil
}

func (g *Group) digestOf(d *Document) xxh3.Uint128 {
	if d.Form == InBlob {
		return g.source.Digest(d.Features)
	}
	return xxh3.Hash128(d.Features)
}

func (g *Group) addMember(d *Document) (m uint32, err error) {
	m = uint32(g.members.Len())
	if m == 1 && len(g.first.Features) > 0 {
		if err := g.expand(0, &g.first); err != nil {
			return 0, err
		}
	}
	g.members.Append(member{firstBucket: g.buckets.Append(d.Buckets...), buckets: uint32(len(d.Buckets)), first: g.documents.Len()})
	g.outlines.Append(outline{})
	g.shortParities.Append(shortParity{})
	g.mediumParities.Append(mediumParity{})
	g.first = Document{Number: d.Number, Form: d.Form, Features: g.first.Features[:0]}
	if m == 0 && len(d.Features) > 0 && len(d.Features) < g.firstMemory {
		g.first.Features = append(g.first.Features, d.Features...)
	} else if err := g.expand(m, d); err != nil {
		return 0, err
	}
	g.parents.Append(m)
	g.keepers.Append(edge{member: none})
	var f flags
	switch d.Class {
	case Against:
		f = protected
		g.against++
	case Protected:
		f = protected
	case Barred:
		f = barred
	}
	g.flags.Append(f)
	return m, nil
}

// expand gives the last member its set, outline and parities. Not every set will be compared, but to put
// them off would spare little: a test of sizes rules out a twentieth of the shingles of web pages, and needs the sets.
func (g *Group) expand(m uint32, d *Document) (err error) {
	features := d.Features
	if d.Form == InBlob {
		if features, err = g.source.Fetch(d.Number, d.Features); err != nil {
			return err
		}
	}
	if g.copies != nil {
		g.copies.setFeatures(m, d)
	}
	set := g.verifier.Expand(features)
	at := g.members.Edit(int(m))
	at.words, at.set = g.words.Append(set...), uint32(len(set))
	if g.banding != nil {
		g.addSignature(m, sketch.SignatureOf(features))
		return nil
	}
	hashes, weights := g.verifier.Elements(set)
	g.addOutline(m, hashes, weights)
	return nil
}

// bucketsOf returns a member's buckets, valid until the scratch buffer of that number is next used.
func (g *Group) bucketsOf(m uint32, scratch int) []uint64 {
	at := g.members.At(int(m))
	return g.buckets.Slice(at.firstBucket, int(at.buckets), &g.scratch[scratch])
}

// setOf returns a member's set, valid until Group.words or scratch 0 is next used.
func (g *Group) setOf(m uint32) []uint64 {
	at := g.members.At(int(m))
	return g.words.Slice(at.words, int(at.set), &g.scratch[0])
}

func (g *Group) firstOf(m uint32) document { return *g.documents.At(g.members.At(int(m)).first) }

func (g *Group) labelOf(d document, scratch int) []byte {
	return g.labels.Slice(d.label, int(d.labelSize), &g.label[scratch])
}

func (g *Group) is(m uint32, f flags) bool { return *g.flags.At(int(m))&f != 0 }

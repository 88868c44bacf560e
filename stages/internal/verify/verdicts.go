package verify

import (
	"math"

	"github.com/batchdedup/batchdedup/internal/base/paged"
)

// A cluster is counted at its root.
type cluster struct {
	position int64 // the least
	size     int64
	keeper   uint32 // for ElectFirst
}

// A Verdict is the fate of one document.
type Verdict struct {
	Number     uint64
	Cluster    int64 // the least position in its cluster
	Size       int64 // documents in its cluster
	Duplicate  bool  // it is dropped in favour of the document labelled Of
	Of         []byte
	Similarity float64
}

// Verdicts calls each, after an election, for every document that is not alone in its cluster.
// A verdict is valid during the call.
func (g *Group) Verdicts(each func(*Verdict)) (err error) {
	defer paged.Catch(&err)
	g.measureClusters()
	v := &g.verdict
	for i := range g.documents.Len() {
		d := *g.documents.At(i)
		c := g.clusters.At(int(g.root(d.member)))
		*v = Verdict{Number: d.number, Cluster: c.position, Size: c.size}
		keeper := *g.keepers.At(int(d.member))
		if keeper.member == none && !g.is(d.member, barred) && g.members.At(int(d.member)).first != i {
			keeper = edge{d.member, g.identical}
		}
		if keeper.member != none && !d.protected {
			v.Duplicate, v.Of, v.Similarity = true, g.labelOf(g.firstOf(keeper.member), 0), keeper.similarity
		}
		if v.Size > 1 {
			each(v)
		}
	}
	return nil
}

// Matches takes the place of all passes in a group with members of the class Against. It calls each for every document
// that is not protected and is found with such a member, and gives the label of the first.
func (g *Group) Matches(each func(number uint64, of []byte, similarity float64)) (err error) {
	defer paged.Catch(&err)
	if g.against == 0 {
		return nil
	}
	if err := g.Elect(); err != nil {
		return err
	}
	for i := range g.documents.Len() {
		d := *g.documents.At(i)
		if keeper := *g.keepers.At(int(d.member)); keeper.member != none && !d.protected {
			each(d.number, g.labelOf(g.firstOf(keeper.member), 0), keeper.similarity)
		}
	}
	return nil
}

func (g *Group) measureClusters() {
	g.clusters.Reset()
	for range g.members.Len() {
		g.clusters.Append(cluster{position: math.MaxInt64})
	}
	for i := range g.documents.Len() {
		d := *g.documents.At(i)
		c := g.clusters.Edit(int(g.root(d.member)))
		c.position, c.size = min(c.position, d.position), c.size+1
	}
}

// AllPairsSize is the size of the largest cluster for which [Group.Pairs] gives every found pair.
const AllPairsSize = 256

// A Pair is two documents that were found similar, the first in keep order first.
type Pair struct {
	A, B       []byte // their labels
	Similarity float64
	Shared     int // buckets
}

// Pairs calls each, after Verdicts, with found pairs, valid during the call. Of a cluster larger
// than AllPairsSize it gives one pair fewer than there are documents: enough to connect them.
func (g *Group) Pairs(each func(*Pair)) (err error) {
	defer paged.Catch(&err)
	var p Pair
	emit := func(a, b document, similarity float64) {
		p = Pair{g.labelOf(a, 0), g.labelOf(b, 1), similarity, g.shared(a.member, b.member, math.MaxInt)}
		each(&p)
	}
	large := func(m uint32) bool { return g.clusters.At(int(g.root(m))).size > AllPairsSize }
	for i := range g.spanning.Len() {
		if l := *g.spanning.At(i); large(l.a) {
			emit(g.firstOf(min(l.a, l.b)), g.firstOf(max(l.a, l.b)), l.similarity)
		}
	}
	for i := range g.documents.Len() {
		if d := *g.documents.At(i); !large(d.member) {
			g.sorters[0].Add(uint64(g.root(d.member)), uint64(i))
		} else if first := g.firstOf(d.member); first.number != d.number {
			emit(first, d, g.identical)
		}
	}
	var earlier []document
	byCluster := g.sorters[0].Sorted()
	for range byCluster.Keys() {
		earlier = earlier[:0]
		for i := range byCluster.Values() {
			d := *g.documents.At(int(i))
			for _, other := range earlier {
				if other.member == d.member {
					emit(other, d, g.identical)
				} else if g.outlinesAgree(d.member, other.member) {
					if similarity, found := g.verifyPair(d.member, other.member); found {
						emit(other, d, similarity)
					}
				}
			}
			earlier = append(earlier, d)
		}
	}
	return byCluster.Err()
}

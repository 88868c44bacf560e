package verify

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/sketch"
)

// pages returns documents on a few templates, with bodies of every length from a small vocabulary.
func pages(t *testing.T, scheme *sketch.Scheme, seed uint64, n int) []Document {
	random := rand.New(rand.NewPCG(seed, 0))
	return sketchAll(t, scheme, n, func(text *strings.Builder) {
		for word, template := 0, random.IntN(2); word < 60; word++ {
			fmt.Fprintf(text, "t%d ", word+4*template)
		}
		for range 4 + random.IntN(25) {
			fmt.Fprintf(text, "b%d ", random.IntN(200))
		}
	})
}

func sketchAll(t *testing.T, scheme *sketch.Scheme, n int, write func(*strings.Builder)) []Document {
	sketcher := scheme.NewSketcher()
	docs := make([]Document, n)
	for i := range docs {
		var text strings.Builder
		write(&text)
		d, err := sketcher.Sketch([]sketch.Field{{Text: []byte(text.String())}}, nil)
		if err != nil {
			t.Fatal(err)
		}
		docs[i] = Document{
			Number: uint64(i), Position: int64(i), Label: fmt.Append(nil, i), Class: Ordinary,
			Buckets: slices.Sorted(slices.Values(d.Keys)), Features: slices.Clone(d.Features),
		}
		if i < 3 {
			docs[i].Class = Protected
		}
	}
	return docs
}

// forms returns documents with a few fields of a few values each, and so without a rare shingle.
func forms(t *testing.T, scheme *sketch.Scheme, seed uint64, n int) []Document {
	random := rand.New(rand.NewPCG(seed, 0))
	return sketchAll(t, scheme, n, func(text *strings.Builder) {
		for field := range 10 + random.IntN(2) {
			value := random.IntN(3)
			fmt.Fprintf(text, "f%d f%[1]dv%d f%[1]dw%[2]d f%[1]dx%d ", field, value, (value+random.IntN(40)/39)%3)
		}
	})
}

func judge(t *testing.T, scheme *sketch.Scheme, docs []Document, pass func(*Group) error) (verdicts []string) {
	shuffler := shuffle.New(context.Background(), nil, 1<<12, t.TempDir())
	defer shuffler.Close()
	g := NewGroup(t.Context(), Tests{Scheme: scheme, Verifier: scheme.NewVerifier()}, nil, shuffler, 1<<20)
	for i := range docs {
		if err := g.Add(&docs[i]); err != nil {
			t.Fatal(err)
		}
	}
	err := pass(g)
	if err == nil {
		err = g.Verdicts(func(v *Verdict) { verdicts = append(verdicts, fmt.Sprint(*v)) })
	}
	if err != nil {
		t.Fatal(err)
	}
	return verdicts
}

// Comparing everything is checked against brute force in package stages. Each other blocking must
// agree with it, for every way to verify.
func TestBlockingsAgree(t *testing.T) {
	for seed, config := range []sketch.Config{
		{Width: 1}, {Width: 1, Threshold: 0.7}, {Width: 2}, {Width: 1, Threshold: 0.75, Recall: 0.5},
		{Features: "weighted"}, {Width: 1, Verify: "estimate"}, {Width: 1, Verify: "estimate", Bits: 2},
	} {
		scheme, err := sketch.New(config)
		if err != nil {
			t.Fatal(err)
		}
		docs := pages(t, scheme, uint64(seed), 700)
		if seed%2 == 0 {
			docs = append(docs, forms(t, scheme, uint64(seed), 2000)...)
			for i := range docs {
				docs[i].Number, docs[i].Position, docs[i].Label = uint64(i), int64(i), fmt.Append(nil, i)
				if i >= 3 {
					docs[i].Class = Ordinary
				}
			}
		}
		with := func(b blocking) []string {
			return judge(t, scheme, docs, func(g *Group) error {
				g.credit = 1 << 60
				if _, err := g.join(b); err != nil {
					return err
				}
				_, err := g.elect(b)
				return err
			})
		}
		want := with(together)
		for _, b := range []blocking{byBucket, byRareShingle} {
			if got := with(b); len(want) < 100 || !slices.Equal(got, want) {
				t.Errorf("%+v: blocking %d gives %d verdicts that differ from the %d of all pairs", config, b, len(got), len(want))
			}
		}
	}
}

// Prefixes do not tell list pages apart, so a group must leave them in their buckets, with the same verdicts.
func TestListPagesStayInTheirBuckets(t *testing.T) {
	scheme, err := sketch.New(sketch.Config{})
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 0))
	docs := sketchAll(t, scheme, 3000, func(text *strings.Builder) {
		for _, block := range slices.Sorted(slices.Values(random.Perm(33)[:26])) {
			for word := range 8 {
				fmt.Fprintf(text, "b%dw%d ", block, word)
			}
		}
	})
	with := func(b blocking) []string {
		return judge(t, scheme, docs, func(g *Group) error {
			g.credit = 1 << 60
			if _, err := g.join(b); err != nil {
				return err
			}
			if most := 2 * len(docs) * len(docs[0].Buckets); g.pace.entries > most {
				t.Errorf("blocking %d makes %d entries, want at most %d", b, g.pace.entries, most)
			}
			_, err := g.elect(b)
			return err
		})
	}
	if got, want := with(byRareShingle), with(together); len(want) < 100 || !slices.Equal(got, want) {
		t.Errorf("%d verdicts differ from the %d of all pairs", len(got), len(want))
	}
}

// Splitting must keep every similar pair together in some block, at whatever depth it stops.
func TestSplitBlocksKeepEverySimilarPair(t *testing.T) {
	for _, config := range []sketch.Config{{Width: 1}, {Width: 2, Threshold: 0.6}, {Features: "weighted", Threshold: 0.7}} {
		scheme, err := sketch.New(config)
		if err != nil {
			t.Fatal(err)
		}
		judge(t, scheme, forms(t, scheme, 1, 600), func(g *Group) error {
			n := uint32(g.members.Len())
			for m := range n {
				*g.flags.Edit(int(m)) |= hot
			}
			p := newPrefixer(g, func(uint32) (uint64, bool) { return 0, true })
			for ; p.maxDepth < 5; p.maxDepth++ {
				blocks := make([]map[uint64]entry, n)
				var splittable []uint64
				for m := range n {
					blocks[m] = map[uint64]entry{}
					p.walk(m, func(name uint64, largest float64, _ bool) {
						blocks[m][name] = entry{size: scale(p.size), reach: scale(largest)}
						splittable = append(splittable, name)
					})
				}
				if similar := checkPairsMeet(t, g, blocks); similar < 20 {
					t.Fatalf("%+v: only %d pairs are similar", config, similar)
				}
				for _, name := range splittable {
					p.split[name] = name%4 > 0
				}
			}
			return nil
		})
	}
}

func checkPairsMeet(t *testing.T, g *Group, blocks []map[uint64]entry) (similar int) {
	for a := range blocks {
		g.verifier.Hold(g.setOf(uint32(a)))
		for b := range a {
			if _, found := g.verifier.Against(g.setOf(uint32(b))); !found {
				continue
			}
			similar++
			met := false
			for name, e := range blocks[a] {
				other, shared := blocks[b][name]
				met = met || shared && e.meets(other)
			}
			if !met {
				t.Fatalf("members %d and %d are similar, but meet in no block", a, b)
			}
		}
	}
	return similar
}

// Sets of every size, at and around the threshold, must pass each filter if they are similar.
func TestFiltersKeepEverySimilarPair(t *testing.T) {
	for _, config := range []sketch.Config{
		{Width: 1, Threshold: 0.5}, {Width: 1, Threshold: 0.8},
		{Features: "weighted", Threshold: 0.8}, {Features: "weighted", Threshold: 0.7, Weights: []float64{50}},
	} {
		scheme, err := sketch.New(config)
		if err != nil {
			t.Fatal(err)
		}
		var ruledOut int
		for _, size := range []int{10, 100, 250, 500, 1000, 4000} {
			random := rand.New(rand.NewPCG(uint64(size), 0))
			docs := sketchAll(t, scheme, 60, func(text *strings.Builder) {
				first := random.IntN(size / 2)
				for word := range size + random.IntN(size/5) {
					fmt.Fprintf(text, "w%d ", first+word)
					if word%9 == 0 {
						fmt.Fprintf(text, "w%d ", first+word/4)
					}
				}
			})
			judge(t, scheme, docs, func(g *Group) error {
				ruledOut += checkFilters(t, g)
				return nil
			})
		}
		if ruledOut == 0 {
			t.Errorf("with %+v, the long parities rule out no pair that the others let through", config)
		}
	}
}

// Light features can differ in great numbers between similar sets, so no parity may count them.
func TestFiltersKeepSimilarPairsOfFractionalWeights(t *testing.T) {
	scheme, err := sketch.New(sketch.Config{Features: "weighted", Weights: []float64{0.01}})
	if err != nil {
		t.Fatal(err)
	}
	var unique int
	docs := sketchAll(t, scheme, 20, func(text *strings.Builder) {
		text.WriteString(strings.Repeat("heavy ", 3000))
		for range 200 {
			unique++
			fmt.Fprintf(text, "w%d ", unique)
		}
	})
	judge(t, scheme, docs, func(g *Group) error {
		checkFilters(t, g)
		if _, found := g.verifyPair(0, 1); !found {
			t.Error("the first two documents are not found similar")
		}
		return nil
	})
}

// checkFilters returns how many pairs only the long parities rule out.
func checkFilters(t *testing.T, g *Group) (ruledOut int) {
	entryOf := func(m uint32) entry {
		size := g.outlines.At(int(m)).size
		return entry{member: m, size: scale(size), reach: scale(reach(size, size, g.floor))}
	}
	for a := range uint32(g.members.Len()) {
		var p probe
		g.load(&p, entryOf(a))
		g.verifier.Hold(g.setOf(a))
		for b := range a {
			_, similar := g.verifier.Against(g.setOf(b))
			may, differ := g.mayMatch(&p, entryOf(b)), g.longParitiesDiffer(a, b)
			if similar && (!may || differ) {
				t.Fatalf("members %d and %d are similar, but ruled out", a, b)
			}
			if may && differ {
				ruledOut++
			}
		}
	}
	return ruledOut
}

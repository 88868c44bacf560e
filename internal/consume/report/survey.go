package report

// A result says nothing of pairs under its threshold, and running the job on a sample would not help:
// a sample of one document in ten holds one pair in a hundred. So the survey samples only one side.
// It sketches the whole window with looser bands, and measures each of a few thousand random probes
// exactly against the documents that share most bands with it.
//
// Put the kept documents first and the dropped ones after, each in input order. The share of probes
// with a similarity of at least t to an earlier document then estimates the share dropped at t. It is
// right at the run's own threshold, and drifts with the distance from it: up, as that earlier document
// may be dropped itself, and down, as the nearest one may not be a candidate.
//
// A window that is not the whole input misses documents and their partners. Its counts are then
// scaled by what makes them right at the run's threshold, where the answer is known.

import (
	"bytes"
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/batchdedup/batchdedup/sketch"
)

const (
	surveyBands = 32
	surveyDepth = 0.3 // how far under the threshold it looks
	bucketSize  = 64  // the earliest documents of a bucket, which stand for all
	candidates  = 3   // for each probe
	// A window that shows fewer duplicates with their partners is too small to tell from.
	leastPartners = 20
)

// A Threshold says how many documents a run at some threshold would drop.
type Threshold struct {
	Threshold float64 `json:"threshold"`
	Dropped   int64   `json:"dropped"`
	Basis     string  `json:"basis"`
}

// The bases of a Threshold.
const (
	basisRun      = "run"
	basisEstimate = "estimate"
	basisKeepers  = "keepers" // a count of the similarities to this run's keepers, which is low
)

type probe struct {
	pair       // with its nearest candidate as keeper
	candidates []int64
}

type survey struct {
	*study
	scheme        *sketch.Scheme
	positions     []int64     // of the window's rows
	keys          []uint32    // surveyBands for each of them; zero is none
	signatures    *signatures // in place of the keys, for vectors
	kept, dropped []*probe
	scopes        groups
}

func newSurvey(ctx context.Context, s *study) (_ *survey, err error) {
	c := s.Settings.Config
	c.Preset, c.Sketch, c.Selector, c.Samples, c.Modulus, c.Verify, c.Bits = "", "", "", 0, 0, "", 0
	c.Threshold, c.Recall, c.Bands, c.Rows, c.MinMatches = max(c.Threshold-surveyDepth, c.Threshold/2)-1e-9, 0.95, surveyBands, 0, 1
	v := &survey{study: s}
	if v.scheme, err = sketch.New(c); err != nil {
		return nil, err
	}
	if c.Boilerplate > 0 { // a result does not list what it ignored
		if err := s.inputs.fetch(ctx, v.scheme, positionsOf(s.uniform), nil); err != nil {
			return nil, err
		}
		v.scheme = v.scheme.Ignoring(v.commonShingles(c.Boilerplate))
	}
	if err := v.sketchWindow(ctx); err != nil {
		return nil, err
	}
	nominate := v.nominate
	if v.signatures != nil {
		nominate = v.nominateNearest
	}
	v.kept, v.dropped = nominate(s.kept, statusKept), nominate(s.dropped, statusKept, statusDuplicate)
	return v, nil
}

func positionsOf(rows []row) (positions []int64) {
	for _, r := range rows {
		positions = append(positions, r.position)
	}
	return positions
}

func (v *survey) keysOf(i int) []uint32 { return v.keys[i*surveyBands:][:surveyBands] }

func (v *survey) sketchWindow(ctx context.Context) error {
	in := v.inputs
	firsts := make([]int, len(in.window))
	for i, s := range in.window {
		firsts[i] = len(v.positions)
		for p := s.start; p < s.end; p++ {
			v.positions = append(v.positions, p)
		}
	}
	if v.Settings.Kind().IsVector {
		v.signatures = newSignatures(len(v.positions))
	} else {
		v.keys = make([]uint32, surveyBands*len(v.positions))
	}
	return in.read(ctx, in.window, func(span int) func(*record) {
		sketcher := v.scheme.NewSketcher()
		return func(r *record) {
			i := firsts[span] + int(r.position-in.window[span].start)
			sketched, _ := sketcher.Sketch(r.fields, r.scope) // a row that fails has no keys, as in the run
			if v.signatures != nil {
				v.signatures.set(i, sketched.Features, r.scope)
			} else {
				for band, key := range sketched.Keys {
					v.keysOf(i)[band] = uint32(key)
				}
			}
			if v.Settings.Scope != "" {
				in.mutex.Lock()
				defer in.mutex.Unlock()
				v.scopes.add(r.scope, v.statuses[i] == statusDuplicate)
			}
		}
	})
}

// nominate makes probes of rows, and gives each its candidates among the earlier documents. Those have
// one of the statuses, of which the last is the probes' own.
func (v *survey) nominate(rows []row, statuses ...status) (probes []*probe) {
	buckets := map[uint32][]int{}
	maybe := make([]bool, 1<<20) // spares most keys a look in the map
	for _, r := range rows {
		i, _ := slices.BinarySearch(v.positions, r.position)
		for _, key := range v.keysOf(i) {
			buckets[key], maybe[key>>12] = nil, true
		}
	}
	delete(buckets, 0)
	for _, status := range statuses {
		for i := range v.positions {
			if v.statuses[i] != status {
				continue
			}
			for _, key := range v.keysOf(i) {
				if !maybe[key>>12] {
					continue
				}
				if bucket, ok := buckets[key]; ok && len(bucket) < bucketSize {
					buckets[key] = append(bucket, i)
				}
			}
		}
	}
	shared := map[int]int{}
	for _, r := range rows {
		i, _ := slices.BinarySearch(v.positions, r.position)
		clear(shared)
		for _, key := range v.keysOf(i) {
			for _, other := range buckets[key] {
				if other < i || v.statuses[other] != v.statuses[i] {
					shared[other]++
				}
			}
		}
		best := sample[int64]{size: candidates}
		for other, bands := range shared {
			best.offer(rank{-float64(bands), uint64(other)}, func() int64 { return v.positions[other] })
		}
		probes = append(probes, &probe{pair{row: r}, best.items()})
	}
	return probes
}

// wanted returns the positions whose documents measure needs.
func (v *survey) wanted() (positions []int64) {
	for _, p := range slices.Concat(v.kept, v.dropped) {
		positions = append(append(positions, p.position), p.candidates...)
	}
	return positions
}

// measure finds each probe's nearest candidate that it is a copy of, and forgets the probes that could not be read.
func (v *survey) measure() {
	documents, verifier := v.inputs.documents, v.scheme.NewVerifier()
	test := v.scheme.NewCopyTest(v.Settings.Rule())
	for _, probes := range []*[]*probe{&v.kept, &v.dropped} {
		*probes = slices.DeleteFunc(*probes, func(p *probe) bool { return documents[p.position] == nil })
		for _, p := range *probes {
			verifier.Hold(verifier.Expand(documents[p.position].features))
			for _, position := range p.candidates {
				if d := documents[position]; d != nil {
					similarity, _ := verifier.Against(verifier.Expand(d.features))
					if similarity > p.similarity && test.Compare(documents[p.position].features, d.features).IsCopy() {
						p.similarity, p.keeper = similarity, row{position, d.id}
					}
				}
			}
		}
	}
}

// justUnder returns the pairs of kept documents that came nearest to the threshold.
func (v *survey) justUnder() (pairs []*pair) {
	for _, p := range v.kept {
		if p.similarity >= v.scheme.Config().Threshold && p.similarity < v.Settings.Threshold {
			pairs = append(pairs, &p.pair)
		}
	}
	slices.SortStableFunc(pairs, func(a, b *pair) int { return cmp.Compare(b.similarity, a.similarity) })
	return head(pairs, borderlinePairs)
}

// reaching counts the probes with a partner at a threshold.
func reaching(probes []*probe, threshold float64) (n float64) {
	for _, p := range probes {
		if p.similarity >= threshold {
			n++
		}
	}
	return n
}

// standsFor returns how many rows of the window with a status there are for each of its probes.
func (v *survey) standsFor(probes []*probe, s status) float64 {
	return float64(bytes.Count(v.statuses, []status{s})) / float64(max(len(probes), 1))
}

// whole reports whether the survey saw every document that the run could match.
func (v *survey) whole() bool {
	return v.inputs.windowRows == v.Documents && len(v.inputs.faults) == 0 && (v.Index == nil || v.Index.Live <= v.Documents)
}

// thresholds returns what would be dropped at the run's threshold, and at each twentieth near it.
func (v *survey) thresholds() []Threshold {
	own := v.Settings.Threshold
	partners := reaching(v.dropped, own)
	duplicates, droppable := float64(v.Dropped), float64(v.Kept-v.Empty-v.Skipped)
	each, sound := v.standsFor(v.kept, statusKept), v.whole() // the drops that a kept probe with a partner adds
	if !sound && partners >= leastPartners {
		each, sound = each*duplicates/(partners*v.standsFor(v.dropped, statusDuplicate)), true
	}
	all := []Threshold{{own, v.Dropped, basisRun}}
	if v.Settings.Verify == "none" {
		return all // bands decide, and another threshold would choose other bands
	}
	sound = sound && !v.hasAgainst() // whose documents the survey has not seen
	for percent := 5; percent <= 100; percent += 5 {
		switch t := float64(percent) / 100; {
		case math.Abs(t-own) < 0.01 || t < v.scheme.Config().Threshold:
		case sound && t < own:
			more := min(reaching(v.kept, t)*each, droppable)
			all = append(all, Threshold{t, v.Dropped + int64(math.Round(more)), basisEstimate})
		case sound:
			all = append(all, Threshold{t, int64(math.Round(reaching(v.dropped, t) / max(partners, 1) * duplicates)), basisEstimate})
		case t > own:
			all = append(all, Threshold{t, sum(v.similarities[percent:]), basisKeepers})
		}
	}
	slices.SortFunc(all, func(a, b Threshold) int { return cmp.Compare(a.Threshold, b.Threshold) })
	return all
}

func sum(counts []int64) (total int64) {
	for _, n := range counts {
		total += n
	}
	return total
}

// commonShingles returns those in more than a share of the uniform sample.
func (v *survey) commonShingles(share float64) (common []uint64) {
	var all []uint64
	sketcher, documents := v.scheme.NewSketcher(), 0
	for _, r := range v.uniform {
		if d := v.inputs.documents[r.position]; d != nil {
			all, documents = append(all, sketcher.Shingles(d.features)...), documents+1
		}
	}
	slices.Sort(all)
	most := max(int(share*float64(documents)), 1)
	for i := most; i < len(all); i++ {
		if all[i] == all[i-most] {
			common = append(common, all[i])
		}
	}
	return slices.Compact(common)
}

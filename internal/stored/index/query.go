package index

// A query asks two tables for candidates: bands, which finds what is similar as a whole, and samples,
// which finds what shares a passage. The candidates that most keys lead to are then scored exactly.
// Every step has a limit, so that a query takes a bounded time in an index of any size.

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/sketch"
)

const (
	maxSamples    = 256  // that one query looks up
	maxPostings   = 2000 // that it reads for one key
	maxCandidates = 500  // that it scores, or ten for each match that it asks for
)

// A Query asks for the documents most like one.
type Query struct {
	Features    []byte
	Scope       []byte // as the sketcher takes it; nil for any
	Except      []byte // an id to leave out, as corpus.Value.Append gives it
	Containment bool   // rank and cut by how much of the query a document contains
	Threshold   float64
	Limit       int
}

// A Match is a document that a query has found.
type Match struct {
	ID, DuplicateOf         corpus.Value
	Similarity, Containment float64
	Cluster                 int64
	Keep                    bool
	FirstSeen, LastSeen     time.Time
}

// A Searcher answers queries.
type Searcher struct {
	*Reader
	*sketch.Sketcher
	verifier *sketch.Verifier
}

// Searcher returns a Searcher for the reader's goroutine.
func (r *Reader) Searcher() (*Searcher, error) {
	scheme, err := r.Scheme()
	if err != nil {
		return nil, err
	}
	return &Searcher{r, scheme.NewSketcher(), scheme.NewVerifier()}, nil
}

// Search returns matches, best first, and whether it has scored every candidate.
func (s *Searcher) Search(q Query) (matches []Match, complete bool, err error) {
	if len(q.Features) == 0 {
		return nil, true, nil
	}
	positions, complete, err := s.candidates(&q)
	if err != nil {
		return nil, false, err
	}
	weights := map[uint64]float64{}
	size := s.weigh(q.Features, func(hash uint64, weight float64) { weights[hash] = weight })
	score := func(m Match) float64 {
		if q.Containment {
			return m.Containment
		}
		return m.Similarity
	}
	for _, position := range positions {
		d, err := s.Document(int64(position))
		if err != nil {
			return nil, false, err
		}
		if d == nil || d.Status == record.Removed || len(d.Features) == 0 {
			continue
		}
		if bytes.Equal(d.ID, q.Except) || q.Scope != nil && !bytes.Equal(d.Scope, q.Scope) {
			continue
		}
		var shared float64
		other := s.weigh(d.Features, func(hash uint64, weight float64) { shared += min(weight, weights[hash]) })
		m := Match{Similarity: shared / (size + other - shared), Containment: shared / size}
		m.Cluster = d.Cluster
		m.Keep = d.Status.IsKept()
		if score(m) >= q.Threshold {
			m.ID, _ = corpus.DecodeValue(slices.Clone(d.ID))
			if len(d.Of) > 0 {
				m.DuplicateOf, _ = corpus.DecodeValue(slices.Clone(d.Of))
			}
			matches = append(matches, m)
		}
	}
	slices.SortStableFunc(matches, func(a, b Match) int {
		return cmp.Or(cmp.Compare(score(b), score(a)), cmp.Compare(b.Similarity, a.Similarity))
	})
	matches = matches[:min(len(matches), q.Limit)]
	for i := range matches {
		e, _, err := s.Entry(matches[i].ID.AppendText(nil))
		if err != nil {
			return nil, false, err
		}
		matches[i].FirstSeen, matches[i].LastSeen = time.Unix(e.FirstSeen, 0).UTC(), time.Unix(e.LastSeen, 0).UTC()
	}
	return matches, complete, nil
}

// weigh calls each for the elements of a document, and returns their total weight.
func (s *Searcher) weigh(features []byte, each func(hash uint64, weight float64)) (total float64) {
	hashes, weights := s.verifier.Elements(s.verifier.Expand(features))
	for i, hash := range hashes {
		weight := 1.0
		if weights != nil {
			weight = weights[i]
		}
		each(hash, weight)
		total += weight
	}
	return total
}

// candidates returns the positions to score, in order.
func (s *Searcher) candidates(q *Query) (positions []uint64, complete bool, err error) {
	// A document may have sampled any shingle of a short query. Of a long one, it has sampled those
	// that the query would, wherever they share a passage.
	samples := slices.Clone(s.Shingles(q.Features))
	if len(samples) > maxSamples {
		samples = Winnow(nil, samples, Window(s.Matching.Features))
	}
	for i, shingle := range samples {
		samples[i] = SampleKey(shingle)
	}
	slices.Sort(samples)
	keys := map[task.PairFile][]uint64{
		Samples: samples[:min(len(samples), maxSamples)],
		Bands:   slices.Sorted(slices.Values(s.Keys(q.Features, q.Scope))),
	}

	votes, complete := map[uint64]int{}, true
	for table, keys := range keys {
		finder := s.finder(string(table))
		for _, key := range keys {
			read := 0
			finder.Values(key, func(position uint64) bool {
				votes[position]++
				read++
				return read < maxPostings
			})
			complete = complete && read < maxPostings
		}
		err = cmp.Or(err, finder.Err())
	}
	positions = slices.SortedFunc(maps.Keys(votes), func(a, b uint64) int { return cmp.Or(votes[b]-votes[a], cmp.Compare(a, b)) })
	if most := max(maxCandidates, 10*q.Limit); len(positions) > most {
		positions, complete = positions[:most], false
	}
	slices.Sort(positions)
	return positions, complete, err
}

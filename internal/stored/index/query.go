package index

// A query asks two tables for candidates: bands, which finds what is similar as a whole, and samples,
// which finds what shares a passage. The candidates that most keys lead to are then scored exactly.
// Every step has a limit, so that a query takes a bounded time in an index of any size.

import (
	"bytes"
	"cmp"
	"encoding/json"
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
	ID          any       `json:"id"`
	Similarity  float64   `json:"similarity"`
	Containment float64   `json:"containment"`
	Cluster     int64     `json:"cluster_id"`
	Keep        bool      `json:"keep"`
	DuplicateOf any       `json:"duplicate_of"`
	FirstSeen   time.Time `json:"first_seen"`
	LastSeen    time.Time `json:"last_seen"`

	position int64
	key      []byte // in the table of ids
}

// JSONID returns an id as JSON shows it: null, a whole number or a string.
func JSONID(id corpus.Value) any {
	switch id.Kind {
	case corpus.KindNull:
		return nil
	case corpus.KindInt, corpus.KindUint:
		return json.Number(id.AppendText(nil))
	}
	return string(id.AppendText(nil))
}

// A Searcher answers queries.
type Searcher struct {
	*Reader
	*sketch.Sketcher
	scheme *sketch.Scheme
}

// Searcher returns a Searcher for the reader's goroutine.
func (r *Reader) Searcher() (*Searcher, error) {
	scheme, err := r.Scheme()
	if err != nil {
		return nil, err
	}
	return &Searcher{r, scheme.NewSketcher(), scheme}, nil
}

// AskByField makes a query about a document whose first compared column is given.
func (s *Searcher) AskByField(q *Query, field sketch.Field) error {
	fields := make([]sketch.Field, max(len(s.Matching.Weights), 1))
	fields[0] = field
	document, err := s.Sketch(fields, q.Scope)
	q.Features = slices.Clone(document.Features)
	return err
}

// AskByID makes a query about an indexed document, in its own scope unless the query has one.
func (s *Searcher) AskByID(q *Query, id string) error {
	d, _, err := s.Find(id)
	if d == nil {
		return cmp.Or(err, corpus.BadInputf("the index has no document with the id %q", id))
	}
	q.Features = slices.Clone(d.Features)
	q.Except = slices.Clone(d.ID)
	if q.Scope == nil {
		q.Scope = append([]byte{}, d.Scope...)
	}
	return nil
}

// TestCopy says whether the document of a query is a copy of one that it has found.
func (s *Searcher) TestCopy(q *Query, m *Match, rule sketch.Rule) (sketch.Difference, error) {
	found, err := s.Document(m.position)
	if found == nil {
		return sketch.Difference{}, err
	}
	return s.scheme.NewCopyTest(rule).Compare(q.Features, found.Features), nil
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
	measure := s.measureFrom(q.Features)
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
		m := Match{Cluster: d.Cluster, Keep: d.Status.IsKept()}
		m.Similarity, m.Containment = measure(d.Features)
		if score(m) >= q.Threshold {
			m.ID = JSONID(d.IDValue())
			m.position = d.Position
			m.key = bytes.Clone(d.key())
			m.DuplicateOf = JSONID(d.KeeperID())
			matches = append(matches, m)
		}
	}
	slices.SortStableFunc(matches, func(a, b Match) int {
		return cmp.Or(cmp.Compare(score(b), score(a)), cmp.Compare(b.Similarity, a.Similarity))
	})
	matches = matches[:min(len(matches), q.Limit)]
	for i := range matches {
		e, _, err := s.Entry(matches[i].key)
		if err != nil {
			return nil, false, err
		}
		matches[i].FirstSeen, matches[i].LastSeen = time.Unix(e.FirstSeen, 0).UTC(), time.Unix(e.LastSeen, 0).UTC()
	}
	return matches, complete, nil
}

// measureFrom returns a function that scores documents against a query. A vector contains nothing of another.
func (s *Searcher) measureFrom(query []byte) func(features []byte) (similarity, containment float64) {
	if s.Matching.Kind().IsVector {
		return func(features []byte) (float64, float64) { return sketch.Cosine(query, features), 0 }
	}
	comparer := s.scheme.NewComparer(query)
	return func(features []byte) (float64, float64) {
		overlap := comparer.Overlap(features)
		return overlap.Jaccard, overlap.Containment[0]
	}
}

// candidates returns the positions to score, in order.
func (s *Searcher) candidates(q *Query) (positions []uint64, complete bool, err error) {
	// A document may have sampled any shingle of a short query. Of a long one, it has sampled those
	// that the query would, wherever they share a passage.
	samples := slices.Clone(s.Shingles(q.Features))
	if len(samples) > maxSamples {
		samples = Winnow(nil, samples, Window(s.Matching))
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

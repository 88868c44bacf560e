// Package explain says why a document is kept or dropped, in a result or in an index.
package explain

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"strings"
	"time"

	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/sketch"
)

// excerptSize is how many bytes of a document's words are shown.
const excerptSize = 300

// A Verdict has the columns of a result of the same names.
type Verdict struct {
	Keep        bool     `json:"keep"`
	Status      string   `json:"status"`
	DuplicateOf any      `json:"duplicate_of"`
	Similarity  *float64 `json:"similarity"`
}

// A Document is one document, with its verdict.
type Document struct {
	ID   any    `json:"id"`
	File string `json:"file"`
	Row  int64  `json:"row"`
	Verdict
	Cluster     int64  `json:"cluster_id"`
	ClusterSize int64  `json:"cluster_size"`
	Words       string `json:"words,omitempty"` // the first that an index has, or the start of a vector's text
}

// An Event is a night on which a document's keep or keeper changed.
type Event struct {
	Date  time.Time       `json:"date"`
	Night int             `json:"night"`
	Event index.EventKind `json:"event"`
	Verdict
}

// A Spared says why a document stays, although it is similar to a kept one.
type Spared struct {
	Resembles  any           `json:"resembles"`
	Similarity *float64      `json:"similarity"`
	Reason     sketch.Reason `json:"reason"`
	Words      string        `json:"words"` // that decided it
	OtherWords string        `json:"other_words"`

	why string
}

func newSpared(resembles any, similarity float64, d sketch.Difference) *Spared {
	s := &Spared{Resembles: resembles, Reason: d.Reason, Words: d.Quote(0), OtherWords: d.Quote(1), why: d.String()}
	if !math.IsNaN(similarity) {
		s.Similarity = &similarity
	}
	return s
}

// An Explanation is all that is known of one id.
type Explanation struct {
	Document
	Reason    string     `json:"reason"`
	Keeper    *Document  `json:"keeper"`
	Spared    *Spared    `json:"spared,omitempty"`
	OtherRows []Document `json:"other_rows,omitempty"` // of a result, with the same id

	Protected bool      `json:"protected,omitempty"`
	FirstSeen time.Time `json:"first_seen,omitzero"`
	LastSeen  time.Time `json:"last_seen,omitzero"`
	History   []Event   `json:"history,omitempty"`
}

// Explain looks an id up in a result or an index.
func Explain(ctx context.Context, location, id string) (*Explanation, error) {
	s, err := store.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	switch manifest, err := index.Load(ctx, s); {
	case err != nil:
		return nil, err
	case manifest == nil:
		return inResult(ctx, s, id)
	}
	return inIndex(ctx, location, id)
}

func inIndex(ctx context.Context, location, id string) (_ *Explanation, err error) {
	r, err := index.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, r.Close()) }()
	var settings result.Settings
	if err := json.Unmarshal(r.Settings, &settings); err != nil {
		return nil, err
	}
	d, entry, err := lookUp(r, id)
	if err != nil {
		return nil, err
	}
	if d == nil {
		return nil, corpus.BadInputf("the index in %s has no id %q: it never saw it, or has forgotten its removal", location, id)
	}
	x := &Explanation{Document: *d, Protected: entry.Protected}
	x.FirstSeen = time.Unix(entry.FirstSeen, 0).UTC()
	x.LastSeen = time.Unix(entry.LastSeen, 0).UTC()
	if x.Status == record.Kept.String() && settings.Rule().TestsCopies() {
		if x.Spared, err = sparedInIndex(r, id, settings.Rule()); err != nil {
			return nil, err
		}
	}
	x.Reason = x.reason(&settings)
	if x.Status == record.Removed.String() {
		x.Reason = whyRemoved(r.Manifest, entry.Cause)
	}
	events, err := r.History(entry.Position)
	if err != nil {
		return nil, err
	}
	for _, e := range events {
		x.History = append(x.History, Event{e.Date, e.Night, e.Kind, verdictOf(&e.Verdict)})
	}
	if x.Status == record.Duplicate.String() {
		x.Keeper, _, err = lookUp(r, textOf(x.DuplicateOf))
	}
	return x, err
}

// sparedInIndex tests a document with the kept ones that are most like it, as an index does not store why it stays.
func sparedInIndex(r *index.Reader, id string, rule sketch.Rule) (*Spared, error) {
	const nearest = 100
	searcher, err := r.Searcher()
	if err != nil {
		return nil, err
	}
	query := index.Query{Threshold: r.Matching.Threshold, Limit: nearest}
	if err := searcher.AskByID(&query, id); err != nil {
		return nil, err
	}
	matches, _, err := searcher.Search(query)
	for _, m := range matches {
		if !m.Keep {
			continue
		}
		difference, err := searcher.TestCopy(&query, &m, rule)
		if err != nil || !difference.IsCopy() {
			return newSpared(m.ID, m.Similarity, difference), err
		}
	}
	return nil, err
}

// lookUp returns nil for an id that the index lacks.
func lookUp(r *index.Reader, id string) (*Document, index.Entry, error) {
	stored, entry, err := r.Find(id)
	if stored == nil {
		return nil, entry, err
	}
	d := &Document{ID: index.JSONID(stored.IDValue()), Cluster: stored.Cluster, ClusterSize: stored.Size}
	d.Verdict = verdictOf(&stored.Verdict)
	d.File, d.Row, _ = stored.Origin(nil)
	d.Words = excerptOf(r.Matching.Kind().TextOf(stored.Features))
	return d, entry, nil
}

func excerptOf(text []byte) string {
	return strings.ToValidUTF8(string(text[:min(len(text), excerptSize)]), "")
}

func verdictOf(stored *record.Verdict) Verdict {
	v := Verdict{Keep: stored.Status.IsKept(), Status: stored.Status.String()}
	if len(stored.Of) > 0 {
		of, _ := corpus.DecodeValue(stored.Of)
		v.DuplicateOf = index.JSONID(of)
		if !math.IsNaN(stored.Similarity) {
			v.Similarity = new(stored.Similarity)
		}
	}
	return v
}

// Package lookup finds the documents of an index that share a band key with others, and fetches them.
//
// Each task sorts what it wants to know, and then walks a table of the index once, skipping the blocks
// that have nothing for it. Nights and --against are both built on it.
package lookup

import (
	"context"
	"math"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/sketch"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

const (
	keysFile      task.PairFile   = "keys"      // (band key, document)
	positionsFile task.PairFile   = "positions" // (position, mark)
	fetchedFile   task.RecordFile = "fetched"   // document: body
)

var probeStage = task.NewStage("probe", probeTask)

// Stages are all of this package's.
var Stages = []task.Handler[*plan.Env]{probeStage}

// A Query says what [Probe] returns.
type Query struct {
	Mark     uint64 `json:"mark"`      // the value to pair each position with
	WantKeys bool   `json:"want_keys"` // also return the keys that hit
	// WantDocuments pairs each position with the documents that have hit it, in place of the mark.
	WantDocuments bool `json:"want_documents"`
}

const (
	// Crowd stands for the documents of a key that has too many to pair each with each position.
	Crowd     = math.MaxUint64
	crowdSize = 16
)

// Hits are what an index has in common with some band keys.
type Hits struct {
	Positions task.Pairs // (position, mark) of its documents that have one of the keys
	Keys      task.Pairs // those of the given pairs whose key it has
}

// Probe looks pairs (band key, document) up in an index. The suffix tells its stage from the job's others.
func Probe(ctx context.Context, env *plan.Env, x *plan.Index, suffix string, keys task.Pairs, q Query) (Hits, error) {
	probed, err := probeStage.Suffixed(suffix).RunPartitioned(ctx, env, task.Hashes, q,
		keysFile.From(keys), index.Bands.From(x.Pairs(index.Bands)).LookedUp())
	return Hits{Positions: probed.Pairs(positionsFile), Keys: probed.Pairs(keysFile)}, err
}

func probeTask(_ *plan.Env, t *task.Task, q Query) (task.None, error) {
	in := t.ReadPairs(keysFile, t.Reserve(25))
	known := t.FindPairs(index.Bands)
	positions := t.SortPairs(positionsFile, t.Reserve(25))
	keys := t.SortPairs(keysFile, t.Reserve(25))
	var hit bool
	marks := []uint64{q.Mark}
	addPosition := func(position uint64) bool {
		for _, mark := range marks {
			positions.Add(position, mark)
		}
		hit = true
		return true
	}
	for key := range in.Keys() {
		hit = false
		if q.WantDocuments {
			marks = appendDocuments(marks[:0], in)
		}
		known.Values(key, addPosition)
		if hit && q.WantKeys {
			for document := range in.Values() {
				keys.Add(key, document)
			}
		}
	}
	return task.None{}, nil
}

// appendDocuments appends those of the cursor's key, or Crowd.
func appendDocuments(documents []uint64, in *shuffle.PairCursor) []uint64 {
	for document := range in.Values() {
		if len(documents) == crowdSize {
			return append(documents[:0], Crowd)
		}
		documents = append(documents, document)
	}
	return documents
}

// States returns the input in which a task finds the index's verdicts, under index.States.
func States(x *plan.Index) task.Input { return index.States.From(x.Records(index.States)).LookedUp() }

// Bodies returns the input in which a task finds the index's bodies, under index.Bodies.
func Bodies(x *plan.Index) task.Input { return index.Bodies.From(x.Records(index.Bodies)).LookedUp() }

// A Fetcher copies documents out of an index, with their band keys, so that they can be clustered again.
// Its task needs the inputs [States], [Bodies] and plan.Ignoring, and must ask for positions in order.
type Fetcher struct {
	states, stored *shuffle.Finder
	sketcher       *sketch.Sketcher
	keys           *shuffle.PairSorter
	bodies         *shuffle.RecordWriter
}

// NewFetcher returns a Fetcher that holds so much memory.
func NewFetcher(env *plan.Env, t *task.Task, memory int) (*Fetcher, error) {
	scheme, err := env.SchemeFor(t)
	if err != nil {
		return nil, err
	}
	f := &Fetcher{states: t.FindRecords(index.States), stored: t.FindRecords(index.Bodies), bodies: t.WriteRecords(fetchedFile)}
	if !env.Columns.Settings.Kind().IsVector { // whose buckets are found from their bodies
		f.sketcher, f.keys = scheme.NewSketcher(), t.SortPairs(keysFile, memory)
	}
	return f, nil
}

// Comparable returns the verdict at a position, and reports whether there is a live document with features.
func (f *Fetcher) Comparable(position uint64) (record.Verdict, bool) {
	v, found := index.StateOf(f.states, position)
	return v, found && v.Status.HasFeatures()
}

// Fetch copies the document at a position, under the given number.
func (f *Fetcher) Fetch(position, number uint64) error {
	value := f.stored.First(position, nil)
	if value == nil {
		return index.ErrNoBody(position)
	}
	f.bodies.Add(number, value)
	if f.keys == nil {
		return nil
	}
	body := record.DecodeBody(value)
	for _, key := range f.sketcher.Keys(body.Features, body.Scope) {
		f.keys.Add(key, number)
	}
	return nil
}

// Fetched returns what the Fetchers of a stage have written.
func Fetched[Note any](stage task.Result[Note]) (keys task.Pairs, bodies task.Records) {
	return stage.Pairs(keysFile), stage.Records(fetchedFile)
}

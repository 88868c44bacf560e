package vectors

// A new vector shares a band with hundreds in each million of an index, so even a small night would touch most clusters.
// The stage near therefore keeps only the hits whose signatures are near the new vector's. The tasks of a process share one
// table of the new signatures. A night that is too large for that table takes every hit, which gives the same verdicts.

import (
	"cmp"
	"context"
	"slices"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/sketch"
	"github.com/batchdedup/batchdedup/stages/internal/lookup"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

var nearStage = task.NewStage("near", nearTask)

// mostNew keeps that table within the least memory that a job may have.
const mostNew = 100_000

// Probe returns pairs (position, mark) for the vectors of an index that may be similar to some new ones, whose band keys
// and bodies are given. The index's positions lie in the space.
func Probe(
	ctx context.Context, env *plan.Env, x *plan.Index, keys task.Pairs, bodies task.Records, space task.Space, mark uint64,
) (task.Pairs, error) {
	query := lookup.Query{Mark: mark, WantDocuments: task.Count(bodies) <= min(mostNew, x.Live/4)}
	hits, err := lookup.Probe(ctx, env, x, "", keys, query)
	if err != nil || !query.WantDocuments {
		return hits.Positions, err
	}
	near, err := nearStage.RunPartitioned(ctx, env, space, mark,
		hitsFile.From(hits.Positions), lookup.Bodies(x), newBodiesFile.From(bodies).Whole())
	return near.Pairs(hitsFile), err
}

func nearTask(env *plan.Env, t *task.Task, mark uint64) (task.None, error) {
	runs, window := task.Runs(t, newBodiesFile), t.Reserve(20)
	arrivals, err := plan.Shared(env, "near "+task.Digest(runs), func() ([]entry, error) { return readEntries(t, runs, window) })
	if err != nil {
		return task.None{}, err
	}
	hits := t.ReadPairs(hitsFile, t.Reserve(25))
	out := t.SortPairs(hitsFile, t.Reserve(25))
	stored := t.FindRecords(index.Bodies)
	mostDiffering := env.Scheme.Banding().MostDiffering
	for position := range hits.Keys() {
		signature, ok := signatureIn(stored.First(position, nil))
		if !ok {
			continue // the key is stale
		}
		for document := range hits.Values() {
			at, found := slices.BinarySearchFunc(arrivals, document, func(e entry, d uint64) int { return cmp.Compare(e.document, d) })
			if document == lookup.Crowd || found && kernel.Distance(&signature, &arrivals[at].signature) <= mostDiffering {
				out.Add(position, mark)
				break
			}
		}
	}
	return task.None{}, nil
}

// readEntries returns the vectors of some bodies, in the order of their documents.
func readEntries(t *task.Task, bodies []shuffle.Run, memory int) ([]entry, error) {
	entries := make([]entry, 0, task.Count(bodies))
	in := t.Shuffler().Records(bodies, shuffle.All(), memory)
	for document := range in.Keys() {
		if signature, ok := signatureIn(in.Value); ok {
			entries = append(entries, entry{signature, document})
		}
	}
	return entries, in.Err()
}

// signatureIn reports whether there is a body, and it has a vector.
func signatureIn(body []byte) (_ sketch.Signature, ok bool) {
	if body == nil {
		return sketch.Signature{}, false
	}
	features := record.DecodeBody(body).Features
	if len(features) == 0 {
		return sketch.Signature{}, false
	}
	return sketch.SignatureOf(features), true
}

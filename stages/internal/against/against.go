// Package against finds the documents of the input that an index of --against already has.
//
// This comes before clustering, and leaves matches. A matched document still belongs to its cluster,
// but is never kept, so nothing is dropped in its favour.
//
// By Jaccard similarity it is the core of the job once more, on just the band keys that the index
// has too, and the index's documents behind them.
package against

import (
	"context"
	"slices"
	"strconv"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/stages/internal/cluster"
	"github.com/batchdedup/batchdedup/stages/internal/lookup"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

const hitsFile task.PairFile = "hits" // (position, 0)

var fetchStage = task.NewStage("fetch-against", fetchTask)

// Stages are all of this package's.
var Stages = []task.Handler[*plan.Env]{fetchStage, containStage}

// A target is one index of --against.
type target struct {
	*plan.Index
	suffix string // ends the names of its stages
	rank   uint64 // the least of its matches: those of an earlier index come first
}

// positionBits leaves room for a position below the rank of an index.
const positionBits = 48

// Match returns records document: match, for the documents that any of the indexes already has.
func Match(ctx context.Context, env *plan.Env, indexes []*plan.Index, documents cluster.Documents) (all task.Records, _ error) {
	find := byJaccard
	if env.Measure == plan.MeasureContainment {
		find = byContainment
	}
	for i, x := range indexes {
		if x.IsEmpty() || len(documents.Keys) == 0 {
			continue
		}
		in := target{Index: x, suffix: "against", rank: uint64(i) << positionBits}
		if i > 0 {
			in.suffix += strconv.Itoa(i + 1)
		}
		matches, err := find(ctx, env, in, documents)
		if err != nil {
			return nil, err
		}
		all = append(all, matches...)
	}
	return all, nil
}

func byJaccard(ctx context.Context, env *plan.Env, in target, documents cluster.Documents) (task.Records, error) {
	hits, err := lookup.Probe(ctx, env, in.Index, in.suffix, documents.Keys, lookup.Query{WantKeys: true})
	if err != nil {
		return nil, err
	}
	fetched, err := fetchStage.Suffixed(in.suffix).RunPartitioned(ctx, env, plan.ByPosition(0, in.Next), task.None{},
		hitsFile.From(hits.Positions), lookup.States(in.Index), lookup.Bodies(in.Index), plan.Ignoring(documents.Boilerplate))
	if err != nil {
		return nil, err
	}
	keys, bodies := lookup.Fetched(fetched)

	both := documents
	both.Keys = slices.Concat(hits.Keys, keys)
	both.Bodies = slices.Concat(documents.Bodies, bodies)
	both.Ranges = slices.Concat(documents.Ranges, cluster.PositionRanges(in.numbers(env.Sizes.Tasks(task.Size(bodies)))))
	both.Space = func(n int) []shuffle.Range {
		if n == 1 {
			return []shuffle.Range{shuffle.All()}
		}
		return append(documents.Space(n/2), in.numbers(n-n/2)...)
	}
	return cluster.Match(ctx, env, both, in.suffix, in.rank)
}

// numbers is the space of the numbers that the index's documents have once they are fetched.
func (in target) numbers(n int) []shuffle.Range {
	ranges := plan.ByPosition(0, in.Next)(n)
	for i := range ranges {
		ranges[i].First |= cluster.AgainstBit
		ranges[i].Last |= cluster.AgainstBit
	}
	return ranges
}

func fetchTask(env *plan.Env, t *task.Task, _ task.None) (task.None, error) {
	hits := t.ReadPairs(hitsFile, t.Reserve(15))
	fetcher, err := lookup.NewFetcher(env, t, t.Reserve(25))
	if err != nil {
		return task.None{}, err
	}
	for position := range hits.Keys() {
		if _, ok := fetcher.Comparable(position); ok {
			if err := fetcher.Fetch(position, position|cluster.AgainstBit); err != nil {
				return task.None{}, err
			}
		}
	}
	return task.None{}, nil
}

// Package screen finds the documents that resemble one of a reference, which is the index of --against.
//
// Screening comes before clustering, and leaves matches. A matched document still belongs to its cluster,
// but is never kept, so nothing is dropped in its favour.
//
// By Jaccard similarity it is the core of the job once more, on just the band keys that the reference
// has too, and the reference's documents behind them.
package screen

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

var fetchStage = task.NewStage("fetch-reference", fetchTask)

// Stages are all of this package's.
var Stages = []task.Handler[*plan.Env]{fetchStage, containStage}

// A reference is one index of --against.
type reference struct {
	*plan.Index
	suffix string // ends the names of its stages
	rank   uint64 // the least of its matches: those of an earlier reference come first
}

// positionBits leaves room for a position below the rank of a reference.
const positionBits = 48

// Screen returns records document: match, for the documents that resemble one of any reference.
func Screen(ctx context.Context, env *plan.Env, references []*plan.Index, documents cluster.Documents) (all task.Records, _ error) {
	screen := byJaccard
	if env.Measure == plan.MeasureContainment {
		screen = byContainment
	}
	for i, x := range references {
		if x.IsEmpty() || len(documents.Keys) == 0 {
			continue
		}
		ref := reference{Index: x, suffix: "against", rank: uint64(i) << positionBits}
		if i > 0 {
			ref.suffix += strconv.Itoa(i + 1)
		}
		matches, err := screen(ctx, env, ref, documents)
		if err != nil {
			return nil, err
		}
		all = append(all, matches...)
	}
	return all, nil
}

func byJaccard(ctx context.Context, env *plan.Env, ref reference, documents cluster.Documents) (task.Records, error) {
	hits, err := lookup.Probe(ctx, env, ref.Index, ref.suffix, documents.Keys, lookup.Query{WantKeys: true})
	if err != nil {
		return nil, err
	}
	fetched, err := fetchStage.Suffixed(ref.suffix).RunPartitioned(ctx, env, plan.ByPosition(0, ref.Next), task.None{},
		hitsFile.From(hits.Positions), lookup.States(ref.Index), lookup.Bodies(ref.Index), plan.Ignoring(documents.Boilerplate))
	if err != nil {
		return nil, err
	}
	keys, bodies := lookup.Fetched(fetched)

	both := documents
	both.Keys = slices.Concat(hits.Keys, keys)
	both.Bodies = slices.Concat(documents.Bodies, bodies)
	both.Ranges = slices.Concat(documents.Ranges, cluster.PositionRanges(ref.numbers(env.Sizes.Tasks(task.Size(bodies)))))
	both.Space = func(n int) []shuffle.Range {
		if n == 1 {
			return []shuffle.Range{shuffle.All()}
		}
		return append(documents.Space(n/2), ref.numbers(n-n/2)...)
	}
	return cluster.Match(ctx, env, both, ref.suffix, ref.rank)
}

// numbers is the space of the numbers that the reference's documents have once they are fetched.
func (ref reference) numbers(n int) []shuffle.Range {
	ranges := plan.ByPosition(0, ref.Next)(n)
	for i := range ranges {
		ranges[i].First |= cluster.ReferenceBit
		ranges[i].Last |= cluster.ReferenceBit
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
			if err := fetcher.Fetch(position, position|cluster.ReferenceBit); err != nil {
				return task.None{}, err
			}
		}
	}
	return task.None{}, nil
}

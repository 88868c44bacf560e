package mapper

// Boilerplate is found before anything is sketched, by an exact count: census sends counts of shingles
// through a shuffle, and tally adds them up and keeps the shingles that too many documents have. Only these
// few are ever all held in memory, at most the mean number of shingles in a document divided by the share.

import (
	"context"

	"github.com/batchdedup/batchdedup/internal/record"
	"github.com/batchdedup/batchdedup/internal/task"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

const shinglesFile task.PairFile = "shingles" // (shingle, count): see combiner

var (
	censusStage = task.NewStage("census", censusTask)
	tallyStage  = task.NewStage("tally", tallyTask)
)

// FindBoilerplate returns the shingles to ignore. An index has its own, fixed when it was made.
func FindBoilerplate(ctx context.Context, env *plan.Env, in *plan.Inputs) (task.Pairs, error) {
	share := env.Columns.Settings.Boilerplate
	switch {
	case share == 0:
		return nil, nil
	case len(in.References) > 0:
		return plan.Locate(in.References[0], in.References[0].Boilerplate), nil
	case in.Index != nil && !in.Index.IsEmpty():
		return plan.Locate(in.Index, in.Index.Boilerplate), nil
	}
	census, err := censusStage.Run(ctx, env, splitSpecs(in, catalogueOnly))
	if err != nil {
		return nil, err
	}
	most := share * float64(census.Sum(func(documents int64) int64 { return documents }))
	tally, err := tallyStage.RunPartitioned(ctx, env, task.Hashes, most, shinglesFile.From(census.Pairs(shinglesFile)))
	return tally.Pairs(plan.BoilerplateFile), err
}

func censusTask(env *plan.Env, t *task.Task, args mapArgs) (documents int64, _ error) {
	reader := NewReader(env, t, args.Split)
	reader.sample = args.Sample
	sketcher := env.Scheme.NewSketcher()
	out := newCombiner(t.Reserve(15), t.SortPairs(shinglesFile, t.Reserve(33)))
	err := reader.Each(func(r *Row) error {
		documents++
		document, err := reader.sketch(sketcher)
		if r.Status == record.Unique {
			for _, shingle := range sketcher.Shingles(document.Features) {
				out.add(shingle, r.Number)
			}
		}
		return err
	})
	out.flush()
	return documents, err
}

// tallyTask keeps the shingles that more than so many documents have.
func tallyTask(_ *plan.Env, t *task.Task, most float64) (task.None, error) {
	in := t.ReadPairs(shinglesFile, t.Reserve(50))
	in.SkipRare(int(most/maxCount) + 1)
	out := t.SortPairs(plan.BoilerplateFile, t.Reserve(50))
	for shingle := range in.Keys() {
		var documents uint64
		for value := range in.Values() {
			documents += countIn(value)
		}
		if float64(documents) > most {
			out.Add(shingle, 0)
		}
	}
	return task.None{}, nil
}

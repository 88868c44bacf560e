package mapper

// Boilerplate is found before anything is sketched, by an exact count of the documents that have each shingle.
// Nearly all shingles are rare, and a rough count spares sorting those.
//
//	census  lists each document's shingles, and counts them in counters that many shingles share
//	sum     adds up those counters: a shingle can be boilerplate only if its own is high
//	sift    sends the counts of such shingles through a shuffle
//	tally   adds them up, and keeps the shingles that too many documents have
//
// Only these few are ever all held in memory, at most the mean number of shingles in a document divided by the share.

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

const (
	shinglesFile task.RecordFile = "shingles" // a number of the split's: some distinct shingles of one document
	countersFile task.RecordFile = "counters" // see counters.write
	highFile     task.PairFile   = "high"     // (counter, 0)
	countsFile   task.PairFile   = "counts"   // (shingle, count): see combiner
)

var (
	censusStage = task.NewStage("census", censusTask)
	sumStage    = task.NewStage("sum", sumTask)
	siftStage   = task.NewStage("sift", siftTask)
	tallyStage  = task.NewStage("tally", tallyTask)
)

// FindBoilerplate returns the shingles to ignore. An index has its own, fixed when it was made.
func FindBoilerplate(ctx context.Context, env *plan.Env, in *plan.Inputs) (task.Pairs, error) {
	share := env.Columns.Settings.Boilerplate
	switch {
	case share == 0:
		return nil, nil
	case len(in.Against) > 0:
		return plan.Locate(in.Against[0], in.Against[0].Boilerplate), nil
	case in.Index != nil && !in.Index.IsEmpty():
		return plan.Locate(in.Index, in.Index.Boilerplate), nil
	}
	census, err := censusStage.Run(ctx, env, splitSpecs(in, catalogueOnly))
	if err != nil {
		return nil, err
	}
	most := share * float64(census.Sum(func(documents int64) int64 { return documents }))
	sum, err := sumStage.RunPartitioned(ctx, env, task.Hashes, most, countersFile.From(census.Records(countersFile)))
	if err != nil || len(sum.Pairs(highFile)) == 0 {
		return nil, err
	}
	sifted, err := siftStage.RunPartitioned(ctx, env, plan.BySplit(len(in.Splits)), task.None{},
		shinglesFile.From(census.Records(shinglesFile)), highFile.From(sum.Pairs(highFile)).Whole())
	if err != nil {
		return nil, err
	}
	tally, err := tallyStage.RunPartitioned(ctx, env, task.Hashes, most, countsFile.From(sifted.Pairs(countsFile)))
	return tally.Pairs(plan.BoilerplateFile), err
}

// shinglesInRecord bounds a record, however long its document.
const shinglesInRecord = 4096

func censusTask(env *plan.Env, t *task.Task, args mapArgs) (documents int64, _ error) {
	reader := NewReader(env, t, args.Split)
	reader.sample = args.Sample
	sketcher := task.Tool(t, env.Scheme.NewSketcher)
	counters := new(counters)
	out, number := t.WriteRecords(shinglesFile), t.Keys.First
	buffer := make([]byte, 8*shinglesInRecord)
	err := reader.Each(func(r *Row) error {
		documents++
		document, err := reader.sketch(sketcher, false)
		if r.Status != record.Unique {
			return err
		}
		for shingles := range slices.Chunk(sketcher.Shingles(document.Features), shinglesInRecord) {
			for i, shingle := range shingles {
				counters.add(shingle)
				binary.LittleEndian.PutUint64(buffer[8*i:], shingle)
			}
			out.Add(number, buffer[:8*len(shingles)])
			number++
		}
		return err
	})
	counters.write(t.WriteRecords(countersFile))
	return documents, err
}

// sumTask names the counters that are over some count in all.
func sumTask(_ *plan.Env, t *task.Task, most float64) (task.None, error) {
	in := t.ReadRecords(countersFile, t.Reserve(50))
	out := t.SortPairs(highFile, t.Reserve(50))
	for key := range in.Keys() {
		for counter, count := range sumCounters(key, in.Values()) {
			if float64(count) > most {
				out.Add(counter, 0)
			}
		}
	}
	return task.None{}, nil
}

// siftTask counts the shingles whose counters are high.
func siftTask(_ *plan.Env, t *task.Task, _ task.None) (task.None, error) {
	var isHigh [counterCount / 64]uint64
	high := t.Shuffler().Pairs(task.Runs(t, highFile), shuffle.All(), t.Reserve(10))
	for high.Next() {
		isHigh[high.Key/64] |= 1 << (high.Key % 64)
	}
	out := newCombiner(t.Reserve(15), t.SortPairs(countsFile, t.Reserve(50)))
	for in := t.ReadRecords(shinglesFile, t.ReserveRest()); in.Next(); {
		for rest := in.Value; len(rest) >= 8; rest = rest[8:] {
			shingle := binary.LittleEndian.Uint64(rest)
			if counter := counterOf(shingle); isHigh[counter/64]&(1<<(counter%64)) != 0 {
				out.add(shingle, in.Key)
			}
		}
	}
	out.flush()
	return task.None{}, high.Err()
}

// tallyTask keeps the shingles that more than so many documents have.
func tallyTask(_ *plan.Env, t *task.Task, most float64) (task.None, error) {
	in := t.ReadPairs(countsFile, t.Reserve(50))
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

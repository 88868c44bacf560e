package task

// Every reader of a shuffle reads from every run, so a job with M writers and R readers makes M×R
// requests. Past a certain size that is more than the data is worth, and a stage of merges comes in
// between. Each of its tasks takes one batch of the runs and one range of the keys, so that a reader
// is left with about one run for each batch.

import (
	"context"
	"fmt"
	"slices"

	"github.com/batchdedup/batchdedup/shuffle"
)

const (
	kindMergePairs   = "mergepairs"
	kindMergeRecords = "mergerecords"
	merged           = "merged"
)

// Sizes says how a job is cut into tasks. It is fixed when the job is planned.
type Sizes struct {
	Workers int   `json:"workers"`
	Least   int64 `json:"least"`  // bytes below which a task is not worth splitting
	Most    int64 `json:"most"`   // bytes above which it is split, even if every worker is busy
	FanIn   int   `json:"fan_in"` // runs that a task of a large job reads side by side
}

// Tasks returns how many tasks should share some bytes: a few for each worker, to even out skew.
func (s Sizes) Tasks(bytes int64) int {
	if bytes == 0 {
		return 0
	}
	return int(max(min(bytes/s.Least, 4*int64(s.Workers)), bytes/s.Most, 1))
}

// A Shuffle is the runs of one output of a stage, on their way to the tasks of another.
type Shuffle struct {
	Name    string // unique in the job
	Runs    []shuffle.Run
	Records bool // rather than pairs
	Space   Space
	Readers int
}

// Narrow returns runs with the same contents, few enough for the readers.
func (r *Runner) Narrow(ctx context.Context, sizes Sizes, s Shuffle) ([]shuffle.Run, error) {
	kind := kindMergePairs
	if s.Records {
		kind = kindMergeRecords
	}
	var batches [][]shuffle.Run // in each, runs do not overlap
	for i := range s.Runs {
		batches = append(batches, s.Runs[i:i+1])
	}
	for level := 1; len(batches) > sizes.FanIn && s.Readers > sizes.FanIn; level++ {
		var specs []Spec
		var ends []int
		for some := range slices.Chunk(batches, sizes.FanIn) {
			runs := slices.Concat(some...)
			specs = append(specs, Divide(s.Space(int(Size(runs)/sizes.Most)+1), Files{merged: runs})...)
			ends = append(ends, len(specs))
		}
		result, err := r.Run(ctx, fmt.Sprintf("%s-%s-%d", kind, s.Name, level), specs)
		if err != nil {
			return nil, err
		}
		batches = batches[:0]
		start := 0
		for _, end := range ends {
			batches, start = append(batches, result[start:end].Runs(merged)), end
		}
	}
	return slices.Concat(batches...), nil
}

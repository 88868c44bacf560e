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

// Sizes says how a job is cut into tasks. It is fixed when the job is planned.
type Sizes struct {
	Workers int   `json:"workers"`
	Least   int64 `json:"least"`  // bytes below which a task is not worth splitting
	Most    int64 `json:"most"`   // bytes above which it is split, even if every worker is busy
	FanIn   int   `json:"fan_in"` // runs that a task of a large job reads side by side
	// Cached is how much scratch the operating system is likely to cache, so that reading it at random is cheap.
	// It is zero in a bucket and on a cluster.
	Cached int64 `json:"cached"`
	// Relayed is how much of a compressed file a task can decode ahead of its work. It is zero on a cluster,
	// where tasks cannot pass a decoder on.
	Relayed int64 `json:"relayed,omitempty"`
}

// SizesFor returns the usual way to cut a job for so many workers.
func SizesFor(workers int) Sizes {
	return Sizes{Workers: workers, Least: 4 << 20, Most: 1 << 30, FanIn: 256}
}

// Tasks returns how many tasks should share some bytes: a few for each worker, to even out skew.
func (s Sizes) Tasks(bytes int64) int {
	return int(max(min(bytes/s.Least, 4*int64(s.Workers)), bytes/s.Most, 1))
}

// A Space cuts all keys of some kind into n ascending ranges, or fewer, with about equally many in each.
type Space func(n int) []shuffle.Range

// Hashes is the Space of evenly spread keys.
func Hashes(n int) []shuffle.Range {
	ranges := make([]shuffle.Range, n)
	for i := range ranges {
		ranges[i] = shuffle.Partition(i, n)
	}
	return ranges
}

// lookupSaving is roughly how much cheaper it is to look things up in a table than to merge it.
const lookupSaving = 16

// work returns how many bytes it would take as long to merge as the inputs take to read.
func work(inputs []Input) (bytes int64) {
	for _, in := range inputs {
		switch in.access {
		case merged:
			bytes += Size(in.runs) + in.extra
		case lookedUp:
			bytes += Size(in.runs) / lookupSaving
		}
	}
	return bytes
}

// Partition returns a part of the inputs for each of some ranges of a space, for the stage of that name.
// It first merges an input that has too many runs for so many readers.
func (r *Runner) Partition(ctx context.Context, stage string, space Space, ranges []shuffle.Range, inputs ...Input) ([]Part, error) {
	inputs = slices.Clone(inputs)
	for i, in := range inputs {
		if in.access != merged || len(ranges) <= r.Sizes.FanIn {
			continue
		}
		runs, err := r.narrow(ctx, stage, space, in)
		if err != nil {
			return nil, err
		}
		inputs[i].runs = runs
	}
	return divide(ranges, inputs...), nil
}

// narrow returns runs with the contents of an input, of which few overlap at any key.
func (r *Runner) narrow(ctx context.Context, stage string, space Space, in Input) ([]shuffle.Run, error) {
	var batches [][]shuffle.Run // in each, runs do not overlap
	for i := range in.runs {
		batches = append(batches, in.runs[i:i+1])
	}
	for level := 1; len(batches) > r.Sizes.FanIn; level++ {
		var parts []Part
		var ends []int
		for some := range slices.Chunk(batches, r.Sizes.FanIn) {
			runs := slices.Concat(some...)
			ranges := space(int(Size(runs)/r.Sizes.Most) + 1)
			parts = append(parts, divide(ranges, Input{name: mergeKind, runs: runs})...)
			ends = append(ends, len(parts))
		}
		merge := mergeStage.Suffixed(fmt.Sprintf("%s-%s-%d", stage, in.name, level))
		result, err := merge.Run(ctx, r, Specs(parts, mergeArgs{Records: in.records}))
		if err != nil {
			return nil, err
		}
		batches = batches[:0]
		start := 0
		for _, end := range ends {
			batches = append(batches, result.Of(start, end).Records(mergeKind))
			start = end
		}
	}
	return slices.Concat(batches...), nil
}

// mergeKind also names the input and the output of its tasks.
const mergeKind = "merge"

type mergeArgs struct {
	Records bool `json:"records"` // rather than pairs
}

var mergeStage = NewStage(mergeKind, func(_ *Runner, t *Task, args mergeArgs) (None, error) {
	if args.Records {
		t.Save(mergeKind, t.ReadRecords(mergeKind, t.ReserveRest()))
	} else {
		t.Save(mergeKind, t.ReadPairs(mergeKind, t.ReserveRest()))
	}
	return None{}, nil
})

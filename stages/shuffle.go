package stages

// The shuffle brings equal band keys together. Those that occur once, nearly all, end here. Each of
// the others is a bucket, of which only the first member is ever held.

import (
	"context"
	"slices"

	"github.com/batchdedup/batchdedup/internal/task"
	"github.com/batchdedup/batchdedup/shuffle"
)

// spread returns the specs of a stage whose tasks take one range each of some shuffles.
func (j *Job) spread(ctx context.Context, stage string, space task.Space, ranges []shuffle.Range, shuffles ...task.Shuffle) (_ []task.Spec, err error) {
	inputs := task.Files{}
	for _, s := range shuffles {
		input := s.Name
		s.Name, s.Space, s.Readers = stage+"-"+input, space, len(ranges)
		if inputs[input], err = j.runner.Narrow(ctx, j.plan.Sizes, s); err != nil {
			return nil, err
		}
	}
	return task.Divide(ranges, inputs), nil
}

// overSpace runs a stage with as many tasks as its shuffles are worth, each given the same arguments
// and its range of the tables, which it will only look things up in.
func (j *Job) overSpace(ctx context.Context, stage string, space task.Space, args any, tables task.Files, shuffles ...task.Shuffle) (task.Result, error) {
	var size int64
	for _, s := range shuffles {
		size += task.Size(s.Runs)
	}
	if size == 0 {
		return nil, nil
	}
	for name, runs := range tables {
		if name != boilerplate {
			size += task.Size(runs) / lookupSaving
		}
	}
	specs, err := j.spread(ctx, stage, space, space(j.plan.Sizes.Tasks(size)), shuffles...)
	if err != nil {
		return nil, err
	}
	specs = slices.DeleteFunc(specs, func(s task.Spec) bool { return s.Weight == 0 })
	for i := range specs {
		specs[i].Args = task.Encode(args)
		for name, runs := range tables {
			if name == boilerplate {
				specs[i].Inputs[name] = runs // every task needs all of it
			} else {
				specs[i].Add(name, runs)
			}
		}
	}
	return j.runner.Run(ctx, stage, specs)
}

// lookupSaving is roughly how much cheaper it is to look things up in a table than to merge it.
const lookupSaving = 16

func pairs(name string, runs ...[]shuffle.Run) task.Shuffle {
	return task.Shuffle{Name: name, Runs: slices.Concat(runs...)}
}

func records(name string, runs ...[]shuffle.Run) task.Shuffle {
	return task.Shuffle{Name: name, Runs: slices.Concat(runs...), Records: true}
}

// cellBits is how much of a bucket's name comes from its first member. The buckets of a family of
// near-duplicates mostly have the same one, and so stay together when a group is divided.
const cellBits = 16

func bucketName(key, first uint64) uint64 {
	const low = 1<<(64-cellBits) - 1
	return scatter(first)&^low | key&low
}

func shuffleTask(t *task.Task) error {
	in := t.ReadPairs(bandKeys, t.Memory/2)
	members := shuffle.NewPairSorter(t.Output(memberships), t.Memory/4)
	links := shuffle.NewPairSorter(t.Output(edges), t.Memory/4)
	var first shuffle.Pair
	var name uint64
	for size := 0; in.Next(); size++ {
		if size == 0 || in.Key != first.Key {
			first, size = in.Pair, 0
			continue
		}
		if size == 1 {
			name = bucketName(first.Key, first.Value)
			members.Add(first.Value, name)
		}
		members.Add(in.Value, name)
		links.Add(in.Value, first.Value)
	}
	t.Emit(members, links)
	return nil
}

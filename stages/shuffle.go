package stages

// The shuffle brings equal band keys together. Those that occur once, nearly all, end here. Each of
// the others is a bucket, of which only the first member is ever held.

import (
	"context"

	"github.com/batchdedup/batchdedup/internal/task"
	"github.com/batchdedup/batchdedup/shuffle"
)

// overHashes runs a stage whose tasks divide runs with evenly spread keys among them.
func (j *Job) overHashes(ctx context.Context, stage string, s task.Shuffle) (task.Result, error) {
	specs, err := j.divideHashes(ctx, stage, s)
	if err != nil {
		return nil, err
	}
	return j.runner.Run(ctx, stage, specs)
}

func (j *Job) divideHashes(ctx context.Context, stage string, s task.Shuffle) ([]task.Spec, error) {
	input := s.Name
	s.Name, s.Space, s.Readers = stage, task.Hashes, j.plan.Sizes.Tasks(task.Size(s.Runs))
	runs, err := j.runner.Narrow(ctx, j.plan.Sizes, s)
	return task.Divide(task.Hashes(s.Readers), task.Files{input: runs}), err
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
	links := shuffle.NewPairSorter(t.Output(edges), t.Memory/10)
	forest := newForest(t.Memory/8, links.Add)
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
		forest.union(in.Value, first.Value)
	}
	forest.flush()
	t.Emit(members, links)
	return nil
}

package cluster

// The shuffle brings equal band keys together. Those that occur once, nearly all, end here. Each of
// the others is a bucket, of which only the first member is ever held.

import (
	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

var shuffleStage = task.NewStage("shuffle", shuffleTask)

// ReadsEveryKey reports whether a stage is the one whose time, unlike its output, depends on the input alone.
func ReadsEveryKey(stage string) bool { return stage == shuffleStage.Name() }

// cellBits is how much of a bucket's name comes from its first member. The buckets of a family of
// near-duplicates mostly have the same one, and so stay together when a group is divided.
const cellBits = 16

// bucketName keeps the order of the keys that have one first member, so a document's buckets are found nearly sorted.
func bucketName(key, first uint64) uint64 {
	const low = 1<<(64-cellBits) - 1
	return scatter(first)&^low | key>>cellBits
}

// shuffleTask writes each document's buckets, and an edge from it to the first member of each.
func shuffleTask(_ *plan.Env, t *task.Task, _ task.None) (task.None, error) {
	in := t.ReadPairs(bandsFile, t.Reserve(70))
	in.SkipRare(2)
	members := t.SortPairs(membershipsFile, t.Reserve(15))
	edges := t.SortPairs(edgesFile, t.Reserve(15))
	for key := range in.Keys() {
		first := in.Value
		name := bucketName(key, first)
		size := 0
		for document := range in.Values() {
			size++
			if size == 2 {
				members.Add(first, name)
			}
			if size >= 2 {
				members.Add(document, name)
				edges.Add(document, first)
			}
		}
	}
	return task.None{}, nil
}

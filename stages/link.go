package stages

// Link finds the connected components of a graph of any size, by the alternating rounds of Kiveris
// and others ("Connected Components in MapReduce and Beyond", 2014). An even round ties each node's
// lesser neighbours to the least of them; an odd round ties its greater neighbours to it. When all
// components are stars around their least nodes, it is done. Each task passes its edges through a
// forest, so a graph that fits in memory takes one round, and one more to see that it is done.

import (
	"context"
	"fmt"
	"slices"

	"github.com/batchdedup/batchdedup/internal/task"
	"github.com/batchdedup/batchdedup/shuffle"
)

type linkArgs struct {
	Round int   `json:"round"`
	Giant int64 `json:"giant"` // the size above which a component is reported
}

const countUnsettled = "unsettled"

// link takes edges from greater to lesser nodes. It returns stars, with each edge in both
// directions, and the centres of those with more than giant nodes.
func (j *Job) link(ctx context.Context, name string, runs []shuffle.Run, space task.Space, giant int64) (stars []shuffle.Run, giants []uint64, err error) {
	sizes := j.plan.Sizes
	for round := 0; len(runs) > 0; round++ {
		stage, tasks := fmt.Sprintf("link%s-%d", name, round+1), 1
		if size := task.Size(runs); size > 8*sizes.Least {
			tasks = sizes.Tasks(size)
		}
		if runs, err = j.runner.Narrow(ctx, sizes, task.Shuffle{Name: stage, Runs: runs, Space: space, Readers: tasks}); err != nil {
			return nil, nil, err
		}
		specs := task.Divide(space(tasks), task.Files{edges: runs})
		for i := range specs {
			specs[i].Args = task.Encode(linkArgs{round, giant})
		}
		linked, err := j.runner.Run(ctx, stage, specs)
		if err != nil {
			return nil, nil, err
		}
		if round > 0 && linked.Count(countUnsettled) == 0 {
			notes, err := task.Notes[[]uint64](linked)
			return runs, slices.Concat(notes...), err
		}
		runs = linked.Runs(edges)
	}
	return nil, nil, nil
}

func linkTask(t *task.Task) error {
	var args linkArgs
	if err := t.DecodeArgs(&args); err != nil {
		return err
	}
	in := t.ReadPairs(edges, t.Memory/4)
	out := shuffle.NewPairSorter(t.Output(edges), t.Memory/4)
	forest := newForest(t.Memory/2, func(node, least uint64) {
		out.Add(node, least)
		out.Add(least, node)
	})
	var giants []uint64
	var unsettled int64
	for in.Next() {
		node, least := in.Key, min(in.Key, in.Value)
		var degree int64
		for more := true; more; more = in.NextWith(node) {
			switch degree++; {
			case args.Round%2 == 1 && in.Value > node, args.Round%2 == 0 && in.Value < node && in.Value != least:
				forest.union(in.Value, least)
			case args.Round%2 == 0 && in.Value == least:
				forest.union(node, least)
			}
		}
		if least < node && degree > 1 {
			unsettled++
		} else if degree >= args.Giant {
			giants = append(giants, node)
		}
	}
	forest.flush()
	t.Count(countUnsettled, unsettled)
	t.SetNote(giants)
	t.Emit(out)
	return nil
}

// centre returns the centre of a node's star, if it is in one. Nodes must be asked for in order.
func centre(stars *shuffle.PairCursor, node uint64) (uint64, bool) {
	if !stars.NextWith(node) {
		return 0, false
	}
	return min(node, stars.Value), true
}

package cluster

// Link finds the connected components of a graph of any size, by the alternating rounds of Kiveris
// and others ("Connected Components in MapReduce and Beyond", 2014). An even round ties each node's
// lesser neighbours to the least of them; an odd round ties its greater neighbours to it. When all
// components are stars around their least nodes, it is done. Each task passes its edges through a
// forest, so a graph that fits in memory takes one round, and one more to see that it is done.

import (
	"context"
	"strconv"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

var linkStage = task.NewStage("link", linkTask)

type linkArgs struct {
	Round int   `json:"round"`
	Giant int64 `json:"giant"` // the size above which a component is reported
}

type linkNote struct {
	Unsettled int64    `json:"unsettled,omitempty"` // nodes that are neither the centre nor a leaf of a star
	Giants    []uint64 `json:"giants,omitempty"`
}

// components are those of a graph.
type components struct {
	stars  task.Pairs // an edge in both directions between each node and the least of its component
	giants []uint64   // the centres of the large components, sorted
}

// link takes edges from greater to lesser nodes. A component of more than giant nodes is large.
func link(ctx context.Context, env *plan.Env, suffix string, edges task.Pairs, space task.Space, giant int64) (components, error) {
	for round := 0; len(edges) > 0; round++ {
		stage := linkStage.Suffixed(suffix).Suffixed(strconv.Itoa(round + 1))
		// One task finishes a small graph in one round. The next only checks that, which many can share.
		tasks := 1
		if size := task.Size(edges); size > 8*env.Sizes.Least || round%2 == 1 {
			tasks = env.Sizes.Tasks(size)
		}
		parts, err := env.Runner().Partition(ctx, stage.Name(), space, space(tasks), edgesFile.From(edges))
		if err != nil {
			return components{}, err
		}
		linked, err := stage.Run(ctx, env, task.Specs(parts, linkArgs{round, giant}))
		if err != nil {
			return components{}, err
		}
		if round > 0 && linked.Sum(func(n linkNote) int64 { return n.Unsettled }) == 0 {
			found := components{stars: edges}
			for _, note := range linked.Notes {
				found.giants = append(found.giants, note.Giants...)
			}
			return found, nil
		}
		edges = linked.Pairs(edgesFile)
	}
	return components{}, nil
}

func linkTask(_ *plan.Env, t *task.Task, args linkArgs) (note linkNote, _ error) {
	in := t.ReadPairs(edgesFile, t.Reserve(25))
	out := t.SortPairs(edgesFile, t.Reserve(25))
	forest := newForest(t.Reserve(50), func(node, least uint64) {
		out.Add(node, least)
		out.Add(least, node)
	})
	even := args.Round%2 == 0
	for node := range in.Keys() {
		least := min(node, in.Value)
		var degree int64
		for neighbour := range in.Values() {
			degree++
			switch {
			case even && neighbour == least:
				forest.union(node, least)
			case even && neighbour < node, !even && neighbour > node:
				forest.union(neighbour, least)
			}
		}
		if least < node && degree > 1 {
			note.Unsettled++
		} else if degree >= args.Giant {
			note.Giants = append(note.Giants, node)
		}
	}
	forest.flush()
	return note, nil
}

// centre returns the centre of a node's star, if it is in one. Nodes must be asked for in order.
func centre(stars *shuffle.PairCursor, node uint64) (_ uint64, linked bool) {
	if !stars.Seek(node) {
		return 0, false
	}
	return min(node, stars.Value), true
}

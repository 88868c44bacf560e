package passage

import (
	"context"
	"sort"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/stages/internal/mapper"
	"github.com/batchdedup/batchdedup/stages/internal/output"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// DroppedFile holds pairs (row's number, 0).
const DroppedFile task.PairFile = "dropped"

var droppedStage = task.NewStage("dropped", droppedTask)

// Stages are all of this package's.
var Stages = []task.Handler[*plan.Env]{droppedStage}

type droppedArgs struct {
	Part     result.Part `json:"part"`
	Position int64       `json:"position"` // of its first row
	Split    int         `json:"split"`    // the first that holds any of its rows,
	Starts   []int64     `json:"starts"`   // and the positions at which that and the following ones start
}

// FindDropped returns the rows that are not kept in the result of run that is the job's input, if it is one.
func FindDropped(ctx context.Context, env *plan.Env, in *plan.Inputs, rows *mapper.Rows) (task.Pairs, error) {
	var specs []task.Spec[droppedArgs]
	var position int64
	for _, part := range in.Verdicts {
		args := droppedArgs{Part: part, Position: position}
		args.Split = sort.Search(len(rows.Splits), func(i int) bool { return rows.Splits[i].Position > position }) - 1
		position += part.Rows
		for _, split := range rows.Splits[args.Split:] {
			if split.Position >= position {
				break
			}
			args.Starts = append(args.Starts, split.Position)
		}
		specs = append(specs, task.Spec[droppedArgs]{Part: task.Part{Weight: part.Size}, Args: args})
	}
	if env.After != nil && position != rows.Documents {
		return nil, corpus.BadInputf("%s has verdicts for %d rows, but its input has %d; run that job again", env.After.Location, position, rows.Documents)
	}
	found, err := droppedStage.Run(ctx, env, specs)
	return found.Pairs(DroppedFile), err
}

func droppedTask(env *plan.Env, t *task.Task, args droppedArgs) (task.None, error) {
	out := t.SortPairs(DroppedFile, t.Reserve(25))
	limits := corpus.Limits{Memory: int64(max(t.Reserve(50), 8<<20)), Document: 1 << 20}
	position, split := args.Position, 0
	for keep, err := range output.Keeps(t.Context(), env.After.Location, args.Part, limits) {
		if err != nil {
			return task.None{}, err
		}
		for split+1 < len(args.Starts) && args.Starts[split+1] <= position {
			split++
		}
		if !keep {
			first := plan.SplitRange(args.Split+split, args.Split+split).First
			out.Add(first+uint64(position-args.Starts[split]), 0)
		}
		position++
	}
	return task.None{}, nil
}

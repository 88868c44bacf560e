package passage

import (
	"context"
	"sort"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/stages/internal/mapper"
	"github.com/batchdedup/batchdedup/stages/internal/output"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

var droppedStage = task.NewStage("dropped", droppedTask)

// Stages are all of this package's.
var Stages = []task.Handler[*plan.Env]{droppedStage}

type droppedArgs struct {
	Part     result.Part `json:"part"`
	Position int64       `json:"position"` // of its first row
	Split    int         `json:"split"`    // the first that holds any of its rows,
	Starts   []int64     `json:"starts"`   // and the positions at which that and the following ones start
}

// FindDropped returns the rows that are not kept in the result that is the job's input, if it is one.
func FindDropped(ctx context.Context, env *plan.Env, in *plan.Inputs, rows *mapper.Rows) (output.Drops, error) {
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
		return output.Drops{}, corpus.BadInputf("%s has verdicts for %d rows, but its input has %d; run that job again", env.After.Location, position, rows.Documents)
	}
	found, err := droppedStage.Run(ctx, env, specs)
	return output.DropsOf(found), err
}

func droppedTask(env *plan.Env, t *task.Task, args droppedArgs) (task.None, error) {
	out := output.NewDropWriter(t)
	sources := result.Sources{Command: env.After.Command}
	names := sources.KeepColumns()
	if sources.Command == "" {
		names = append(names, "status", "duplicate_of")
	}
	limits := corpus.Limits{Memory: int64(max(t.Reserve(50), 8<<20)), Document: 1 << 20}
	position, split := args.Position, 0
	for values, err := range output.PublishedRows(t.Context(), env.After.Location, args.Part, names, limits) {
		if err != nil {
			return task.None{}, err
		}
		for split+1 < len(args.Starts) && args.Starts[split+1] <= position {
			split++
		}
		if !sources.Keeps(values) {
			first := plan.SplitRange(args.Split+split, args.Split+split).First
			reason, keeper := reasonOf(sources.Command, values)
			out.Add(first+uint64(position-args.Starts[split]), reason, keeper)
		}
		position++
	}
	return task.None{}, nil
}

// reasonOf says why a result does not keep a row, from the columns that droppedTask reads.
func reasonOf(command string, values []corpus.Value) (_ output.Reason, keeper []byte) {
	switch {
	case command == "" && string(values[1].Bytes) != record.Removed.String():
		return output.Duplicate, values[2].Append(nil)
	case command != "" && values[0].Int != 0:
		return output.Leak, nil
	}
	return output.Earlier, nil
}

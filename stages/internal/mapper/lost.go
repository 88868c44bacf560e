package mapper

import (
	"context"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

var lostStage = task.NewStage("lost", lostTask)

// readLost lists as deleted the ids in the files that a table has lost. A row of tonight's overrules that.
func readLost(ctx context.Context, env *plan.Env, splits []corpus.Split) (task.Records, error) {
	if len(splits) == 0 {
		return nil, nil
	}
	specs := make([]task.Spec[corpus.Split], len(splits))
	for i, split := range splits {
		specs[i] = task.Spec[corpus.Split]{Part: task.Part{Weight: split.Bytes}, Args: split}
	}
	read, err := lostStage.Run(ctx, env, specs)
	return read.Records(idsFile), err
}

func lostTask(env *plan.Env, t *task.Task, split corpus.Split) (task.None, error) {
	limits := corpus.Limits{Memory: int64(max(t.Reserve(50), 8<<20)), Document: 1 << 30}
	out := t.SortRecords(idsFile, t.ReserveRest())
	var id, fact []byte
	return task.None{}, input.Read(t.Context(), split, []corpus.Column{env.Columns.ID}, limits, func(row *corpus.Row) error {
		if !row.Values[0].IsNull() {
			id = row.Values[0].AppendText(id[:0])
			fact = append(record.AppendField(fact[:0], id), byte(ListedDeleted))
			out.Add(xxh3.Hash(id), fact)
		}
		return nil
	})
}

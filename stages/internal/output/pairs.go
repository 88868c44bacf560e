package output

// These tables have a row for a pair of documents.

import (
	"context"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/stages/internal/cluster"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

func writePairs(ctx context.Context, env *plan.Env, pairs task.Records) ([]result.File, error) {
	ranges := task.Hashes(env.Sizes.Tasks(task.Size(pairs)))
	// Each run holds one range of the hashes already, so there is nothing to merge beforehand.
	parts, err := env.Runner().Partition(ctx, pairsStage.Name(), task.Hashes, ranges, pairsFile.From(pairs).LookedUp())
	if err != nil {
		return nil, err
	}
	written, err := pairsStage.Run(ctx, env, task.Specs(parts, task.None{}))
	return written.Notes, err
}

func pairsTask(env *plan.Env, t *task.Task, _ task.None) (result.File, error) {
	in := t.ReadRecords(pairsFile, t.Reserve(50))
	columns := []corpus.Column{
		{Name: "id_a", Type: env.Columns.ID.Type}, {Name: "id_b", Type: env.Columns.ID.Type},
		{Name: "similarity", Type: corpus.Float64}, {Name: "bands", Type: corpus.Int64},
	}
	return StageTable(env, t, pairsFolder, columns, func(add AddRow) error {
		var values []corpus.Value
		for in.Next() {
			p := cluster.DecodePair(in.Value)
			values = append(values[:0], p.A, p.B, similarityValue(p.Similarity), corpus.Int(p.Bands))
			if err := add(values); err != nil {
				return err
			}
		}
		return nil
	})
}

// writeSpared stages the spared documents, in input order.
func writeSpared(ctx context.Context, env *plan.Env, spared task.Records) ([]result.File, error) {
	all := func(int) []shuffle.Range { return []shuffle.Range{shuffle.All()} }
	written, err := sparedStage.RunPartitioned(ctx, env, all, task.None{}, sparedFile.From(spared))
	return written.Notes, err
}

func sparedTask(env *plan.Env, t *task.Task, _ task.None) (result.File, error) {
	in := t.ReadRecords(sparedFile, t.Reserve(50))
	columns := result.SparedColumns(env.Columns.ID.Type)
	return StageTable(env, t, result.SparedFolder, columns, func(add AddRow) error {
		var values []corpus.Value
		for in.Next() {
			s := cluster.DecodeSpared(in.Value)
			values = append(values[:0], s.ID, s.Resembles, similarityValue(s.Similarity), s.Reason, s.Words, s.OtherWords)
			if err := add(values); err != nil {
				return err
			}
		}
		return nil
	})
}

package output

import (
	"context"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

const (
	changesFile  task.RecordFile = "changes"  // position: change
	clustersFile task.PairFile   = "clusters" // (cluster, 0)
)

var changesStage = task.NewStage("changes", changesTask)

// Changes is the staged part of a night's result that is about earlier documents.
type Changes struct {
	Files    []result.File `json:"files"`
	Clusters int64         `json:"clusters"` // how many different ones it was given
}

// WriteChanges stages a work list as the folder changes and, for export, folders with its restores and with
// the removed documents that must be deleted.
// On the way it counts the clusters of tonight's input, which it takes as pairs (cluster, 0).
func WriteChanges(ctx context.Context, env *plan.Env, positions task.Space, changes task.Records, clusters task.Pairs) (*Changes, error) {
	ranges := []shuffle.Range{shuffle.All()}
	if n := env.Sizes.Tasks(task.Size(changes) + task.Size(clusters)); n > 1 {
		ranges = positions(n)
	}
	parts, err := env.Runner().Partition(ctx, changesStage.Name(), positions, ranges, changesFile.From(changes), clustersFile.From(clusters))
	if err != nil {
		return nil, err
	}
	written, err := changesStage.Run(ctx, env, task.Specs(parts, task.None{}))
	all := new(Changes)
	for _, note := range written.Notes {
		all.Files = append(all.Files, note.Files...)
		all.Clusters += note.Clusters
	}
	return all, err
}

func changesTask(env *plan.Env, t *task.Task, _ task.None) (note Changes, _ error) {
	for range t.ReadPairs(clustersFile, t.Reserve(20)).Keys() {
		note.Clusters++
	}
	changed, err := stageChanges(env, t, changesFolder, func(c *index.Change) bool { return !c.RestoreOnly })
	if err != nil {
		return note, err
	}
	restored, err := stageChanges(env, t, restoredFolder, (*index.Change).IsRestore)
	if err != nil {
		return note, err
	}
	deleted, err := stageChanges(env, t, deletedFolder, func(c *index.Change) bool {
		return !c.RestoreOnly && c.After.Status == record.Removed && !c.After.NeedsNoDelete
	})
	note.Files = []result.File{changed, restored, deleted}
	return note, err
}

func stageChanges(env *plan.Env, t *task.Task, folder string, wanted func(*index.Change) bool) (result.File, error) {
	in := t.ReadRecords(changesFile, t.Reserve(18))
	return StageTable(env, t, folder, env.Columns.Result(), func(add AddRow) error {
		var values []corpus.Value
		for in.Next() {
			change := index.DecodeChange(in.Value)
			if !wanted(&change) {
				continue
			}
			id, _ := corpus.DecodeValue(change.ID)
			source := record.Fields(change.Source)
			file := source.Value().Bytes
			row := source.Value().Int
			values = verdictValues(values, &id, file, row, &change.After)
			for len(source) > 0 {
				values = append(values, source.Value())
			}
			if err := add(values); err != nil {
				return err
			}
		}
		return nil
	})
}

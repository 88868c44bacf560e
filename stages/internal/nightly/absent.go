package nightly

import (
	"context"
	"slices"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// Without a snapshot flag, an id that the input lacks stays in the index, and may be a keeper. That is right for a part
// of a site. But if the input is in fact the whole site, such a keeper is a page that has gone.

// nearlyAll is the share of the known ids with which an input looks like the whole site.
const nearlyAll = 0.9

const keepersFile task.RecordFile = "keepers" // hash of a keeper's id: that id, for each row that is dropped for it

var keepersStage = task.NewStage("keepers", keepersTask)

// IsPulled reports whether the documents were read from a search engine, which lacks those that have been deleted.
func IsPulled(env *plan.Env) bool {
	carried := env.Columns.Settings.Carry
	return env.Follows == nil && (slices.Contains(carried, "_seq_no") || slices.Contains(carried, "_version_"))
}

// mayLackKeepers reports whether the input looks like the whole site, though no flag says what it is.
func (n *Night) mayLackKeepers(env *plan.Env, ids *JoinedIDs) bool {
	expected := n.Index.Live
	if IsPulled(env) {
		expected -= n.Index.Dropped
	}
	isDeclared := env.Snapshot != plan.NoSnapshot || env.Partial || env.Follows != nil
	seen := ids.Edited + ids.Unchanged + ids.Skipped
	return !isDeclared && n.Index.Live >= FewestGuarded && seen > 0 && float64(seen) >= nearlyAll*float64(expected)
}

// findAbsentKeepers counts those of the keepers that have no row tonight.
func (n *Night) findAbsentKeepers(ctx context.Context, env *plan.Env, keepers task.Records) (absent Sample, _ error) {
	if len(keepers) == 0 {
		return absent, nil
	}
	found, err := keepersStage.RunPartitioned(ctx, env, task.Hashes, task.None{}, keepersFile.From(keepers), factsFile.From(n.rows.IDs))
	for _, note := range found.Notes {
		absent.merge(note)
	}
	return absent, err
}

func keepersTask(_ *plan.Env, t *task.Task, _ task.None) (absent Sample, _ error) {
	keepers := t.ReadRecords(keepersFile, t.Reserve(40))
	rows := t.ReadRecords(factsFile, t.Reserve(40))
	for key := range keepers.Keys() {
		if !rows.Seek(key) {
			absent.add(keepers.Value)
		}
	}
	return absent, nil
}

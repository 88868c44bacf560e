package search

// An apply that finds a deleted document in the engine again releases its saved copy. If applies are missed, the document
// can come and go unseen by them, and the copy would bring back what its owner has deleted. But a night may have seen it.
// The index then has a later version than the saved one, and no apply has deleted that version.

import (
	"context"
	"net/http"
	"slices"

	"github.com/batchdedup/batchdedup/internal/consume/worklist"
	"github.com/batchdedup/batchdedup/internal/stored/saved"
	"github.com/batchdedup/batchdedup/io/input"
)

// withdrawOutdated gives up the copies of the documents that were fed again, and then deleted by someone else.
func (a *applier) withdrawOutdated(ctx context.Context) error {
	if a.list.Index == nil || a.archive.IsEmpty() || !slices.ContainsFunc(a.list.Settings.Carry, input.IsEngineColumn) {
		return nil
	}
	fedAgain := func(yield func(*job, error) bool) {
		for j, err := range a.jobs(ctx, worklist.Seen) {
			if (err != nil || j.wasFedAgain()) && !yield(j, err) {
				return
			}
		}
	}
	return a.archive.Withdraw(func(withdraw func(*saved.Copy)) error {
		return a.inBatches(ctx, fedAgain, a.lookingUp(false, func(j *job, found answer) {
			if found.status == http.StatusNotFound && !found.isMoved {
				withdraw(j.copy)
			}
		}))
	})
}

// wasFedAgain reports whether a night has read the document since it was saved, and in a later version or index.
// The version alone would mislead after a rollback, if the engine's index has been made anew and counts from 0 again.
func (j *job) wasFedAgain() bool {
	if j.copy == nil || j.copy.Version == (worklist.Version{}) {
		return false
	}
	hasMoved := j.Index != j.copy.Index
	return j.Night > j.copy.Nights && (hasMoved || j.Version.Number > j.copy.Version.Number)
}

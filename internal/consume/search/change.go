package search

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"github.com/batchdedup/batchdedup/internal/consume/worklist"
	"github.com/batchdedup/batchdedup/internal/stored/saved"
)

// A document is deleted only if the engine has its keeper, and the two are as the job read them or are still copies.
// It is saved first, and the delete holds only for the version that was saved.

// change is an attempt at deletes or updates.
func (a *applier) change(ctx context.Context, jobs []*job) error {
	held := map[worklist.Address]answer{}
	if err := a.lookUp(ctx, jobs, false, held); err != nil {
		return err
	}
	if !a.IsUpdate() { // most of an index's deletes are long done, and need no texts
		open := slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool {
			return held[j.Address].status != http.StatusOK && !a.mayBeLastCopy(j, held)
		})
		if err := a.lookUp(ctx, open, true, held); err != nil {
			return err
		}
		if err := a.findFragments(ctx, open, held); err != nil {
			return err
		}
	}
	var due, lost []*job
	for _, j := range jobs {
		isLost, err := a.isLastCopy(ctx, j, held)
		switch {
		case err != nil:
			return err
		case isLost:
			lost = append(lost, j)
		case a.isDue(j, held):
			due = append(due, j)
		}
	}
	if err := a.putBack(ctx, lost, held); err != nil {
		return err
	}
	return a.send(ctx, a.withoutKeepers(due, held), held)
}

// mayBeLastCopy reports whether a document was deleted for a keeper that has gone or changed since.
func (a *applier) mayBeLastCopy(j *job, held map[worklist.Address]answer) bool {
	if j.copy == nil || j.Keeper == nil || j.Keeper.ID == "" || a.list.IsOutdated || !held[j.Address].lacksDocument() {
		return false
	}
	keeper := held[j.Keeper.Address]
	isAsItWas := j.copy.Keeper == keeper.held.ID && j.copy.KeeperAt == versionText(keeper)
	return keeper.status == http.StatusNotFound || keeper.status == http.StatusOK && !isAsItWas
}

// isLastCopy reports whether the engine has nothing left of a document that was deleted for a keeper.
func (a *applier) isLastCopy(ctx context.Context, j *job, held map[worklist.Address]answer) (bool, error) {
	if !a.mayBeLastCopy(j, held) {
		return false, nil
	}
	source, err := a.archive.Source(ctx, j.copy)
	keeper := held[j.Keeper.Address]
	return keeper.status == http.StatusNotFound || !a.test.passes(source, keeper.source) || a.mayBeHidden(keeper, source), err
}

// mayBeHidden reports whether an alias that shows a document may not show its keeper.
func (a *applier) mayBeHidden(keeper answer, source json.RawMessage) bool {
	return a.dialect.filtersOf(keeper.held.Index).tellApart(keeper.source, source)
}

func versionText(found answer) string {
	return fmt.Sprintf("%d/%d", found.held.Version.Term, found.held.Version.Number)
}

// isDue reports whether a change is to be sent, and otherwise records why not.
func (a *applier) isDue(j *job, held map[worklist.Address]answer) bool {
	own := held[j.Address]
	keeper := answer{status: http.StatusOK}
	if j.Keeper != nil {
		keeper = held[j.Keeper.Address]
		a.noteStaying(keeper)
	}
	a.releaseIfWhole(j, own)
	switch {
	case own.status == http.StatusNotFound && j.sent && !a.IsUpdate():
		return true // an earlier attempt has deleted it, and only the answer was lost
	case own.status == http.StatusNotFound, own.isFragment && j.Keeper != nil:
		a.applied.Absent++
	case own.status != http.StatusOK:
		j.reason = own.reason
	case j.Keeper != nil && (j.Keeper.ID == "" || keeper.status == http.StatusNotFound):
		a.applied.NoKeeper.add(j.ID)
	case keeper.status != http.StatusOK:
		j.reason = keeper.reason
	case !a.IsUpdate() && a.hasChanged(j, own, keeper):
		a.applied.Changed.add(j.ID)
	case !a.IsUpdate() && j.Keeper != nil && a.mayBeHidden(keeper, own.source):
		a.applied.Filtered.add(j.ID)
	default:
		return true
	}
	return false
}

// hasChanged reports whether the reason for a delete may no longer hold.
func (a *applier) hasChanged(j *job, own, keeper answer) bool {
	ownChanged, ownIsKnown := compareVersions(&j.Document, own)
	if j.Keeper == nil { // only its version could show that a document is still the one that was removed
		return ownChanged || own.isMoved && j.Version != worklist.Version{}
	}
	keeperChanged, keeperIsKnown := compareVersions(j.Keeper, keeper)
	if ownChanged || keeperChanged {
		return true
	}
	return (!ownIsKnown || !keeperIsKnown) && !a.test.passes(own.source, keeper.source)
}

// compareVersions reports whether a document has changed since the job read it, and whether its version can tell.
func compareVersions(read *worklist.Document, now answer) (hasChanged, isKnown bool) {
	isKnown = read.Version != worklist.Version{} && !now.isMoved
	return isKnown && read.Version != now.held.Version, isKnown
}

// withoutKeepers leaves the documents that are keepers themselves, as can happen where two indexes have become one.
func (a *applier) withoutKeepers(due []*job, held map[worklist.Address]answer) []*job {
	isKeeper := map[worklist.Address]bool{}
	for _, j := range due {
		if j.Keeper != nil && held[j.Keeper.Address].status == http.StatusOK {
			isKeeper[held[j.Keeper.Address].held.Address] = true
		}
	}
	return slices.DeleteFunc(due, func(j *job) bool {
		stays := isKeeper[held[j.Address].held.Address]
		if stays {
			a.applied.Changed.add(j.ID)
		}
		return stays
	})
}

// send saves, changes and logs the documents of some jobs.
func (a *applier) send(ctx context.Context, due []*job, held map[worklist.Address]answer) error {
	var present, done []*job
	var changes []*worklist.Change
	for _, j := range due {
		if own := held[j.Address]; own.status == http.StatusOK && !a.DryRun {
			present = append(present, j)
			changes = append(changes, &worklist.Change{Document: own.held, Value: j.Value})
		} else {
			done = append(done, j)
		}
	}
	var answers []answer
	err := a.save(ctx, present, held)
	if err == nil && len(changes) > 0 {
		answers, err = a.dialect.change(ctx, changes)
	}
	for i, outcome := range answers {
		if a.succeeded(present[i], outcome) {
			done = append(done, present[i])
		} else if present[i].reason == "" { // refused for good, so the engine still has it
			a.releaseIfWhole(present[i], held[present[i].Address])
		}
	}
	a.applied.Done += int64(len(done))
	if a.IsUpdate() {
		return err
	}
	var deleted []saved.Header
	for _, j := range done {
		a.applied.Deleted.add(j.ID)
		if !a.DryRun {
			deleted = append(deleted, a.headerOf(j, held))
		}
	}
	return cmp.Or(err, a.log(ctx, "deleted", deleted))
}

func (a *applier) headerOf(j *job, held map[worklist.Address]answer) saved.Header {
	header := saved.Header{Address: j.Address, Held: cmp.Or(held[j.Address].held.Address, j.Address), Version: j.Version}
	if a.list.Index != nil {
		header.Nights = a.list.Index.Nights
	}
	if j.Keeper != nil {
		header.Keeper = j.Keeper.ID
		header.KeeperAt = versionText(held[j.Keeper.Address])
	}
	return header
}

// save makes a durable copy of each document that is about to be deleted.
func (a *applier) save(ctx context.Context, jobs []*job, held map[worklist.Address]answer) error {
	if len(jobs) == 0 || a.IsUpdate() || a.NoSave {
		return nil
	}
	var headers []saved.Header
	var sources []json.RawMessage
	for _, j := range jobs {
		headers = append(headers, a.headerOf(j, held))
		sources = append(sources, held[j.Address].source)
	}
	copies, err := a.archive.Save(ctx, headers, sources)
	for i, made := range copies {
		jobs[i].copy = made
	}
	return err
}

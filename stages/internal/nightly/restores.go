package nightly

// A night's work list tells a search engine what to delete, and what to feed again: the restores.
// Beside what has changed tonight, it holds what may not have reached the engine yet:
//
//   - A restore stays listed until its page is seen in a later night's input, unless tonight's pull shows it freshly fed.
//   - The last night's whole list is taken over if its result was never published, or is being replaced.

import (
	"bytes"
	"context"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

var carryStage = task.NewStage("carry", carryTask)

// carry returns the events that tonight's work list gets from the last one.
func (n *Night) carry(ctx context.Context, env *plan.Env) (task.Pairs, error) {
	if n.Repeated || env.Follows != nil { // a table is cleaned by its whole index, and is never fed
		return nil, nil
	}
	x := n.Index
	inputs := []task.Input{changesFile.From(plan.Locate(x, x.Last.Changes))}
	if env.TakeOver {
		inputs = append(inputs, index.States.From(x.Records(index.States)))
	}
	carried, err := carryStage.RunPartitioned(ctx, env,
		plan.ByPosition(0, max(x.Next, x.Last.Base)), uint64(x.Last.Base), inputs...)
	return carried.Pairs(eventsFile), err
}

// carryTask is given the first position that the last night added.
func carryTask(env *plan.Env, t *task.Task, base uint64) (task.None, error) {
	changes := t.ReadRecords(changesFile, t.Reserve(30))
	states := t.ReadRecords(index.States, t.Reserve(30))
	out := t.SortPairs(eventsFile, t.Reserve(30))
	for position := range changes.Keys() {
		change := index.DecodeChange(changes.Value)
		if change.IsRestore() && !change.InEngine {
			out.Add(position, unfed.with(0))
		}
		if env.TakeOver && !change.RestoreOnly {
			out.Add(position, inherited.with(uint64(change.Before)))
		}
	}
	// Documents that were dropped as they arrived are not among the changes, but were to be deleted too.
	for position := range states.Keys() {
		status := record.DecodeVerdict(states.Value[record.RunNumberSize:]).Status
		if position >= base && !status.IsKept() {
			out.Add(position, inherited.with(uint64(record.Kept)))
		}
	}
	return task.None{}, nil
}

// workListEntry decides whether a document is in tonight's work list, and whether as a restore.
// It is given the document's verdict before tonight, which is nil for a new one, and after.
//
// Change.Before is what the search engine is taken to hold. A document is a restore if it is kept now, and
// the engine lacks it. Of the reasons why it may lack it, the first that applies counts.
func workListEntry(e *events, was, now *record.Verdict, takeOver bool) (_ index.Change, listed bool) {
	change := index.Change{After: *now, Before: record.Kept}
	changed := e.isDeletedLate(was) || was != nil && hasChanged(was, now)
	switch {
	case e.has[superseded]:
		return change, false // to delete its id now would delete the page that has returned
	case e.has[returned]: // its id was deleted when it was removed
		change.Before = record.Removed
	case e.has[unfed] && (takeOver || !e.has[requested]): // an earlier restore that has not been fed yet
		change.Before = record.Duplicate
	case changed && !was.Status.IsKept(): // it was dropped until tonight
		change.Before = was.Status
	case e.has[inherited]: // the last work list was not applied, so the engine is as it was before that
		change.Before = record.Status(e.number[inherited])
	case was != nil:
		change.Before = was.Status
	}
	change.RestoreOnly = !changed && !e.has[inherited]
	change.NotInEngine = e.has[missing] && change.IsRestore()
	return change, !change.RestoreOnly || change.IsRestore()
}

// hasChanged reports whether a document has been removed, or has another keep, keeper or cluster.
func hasChanged(was, now *record.Verdict) bool {
	return hasOtherFate(was, now) || was.Cluster != now.Cluster
}

// hasOtherFate reports whether a document has been removed, or has another keep or keeper.
func hasOtherFate(was, now *record.Verdict) bool {
	justRemoved := now.Status == record.Removed && was.Status != record.Removed
	return justRemoved || was.Status.IsKept() != now.Status.IsKept() || !bytes.Equal(was.Of, now.Of)
}

// describeChange gives an entry of the work list the id and the source of its document. They point into the finder.
func describeChange(change *index.Change, bodies *shuffle.Finder, position uint64) error {
	value := bodies.First(position, nil)
	if value == nil {
		return index.ErrNoBody(position)
	}
	body := record.DecodeBody(value)
	change.ID = body.ID
	change.Source = body.Source
	return nil
}

// countListed counts an entry of the work list.
func (c *UpdateCounts) countListed(change *index.Change) {
	if !change.RestoreOnly {
		c.Changed++
	}
	if change.IsRestore() {
		c.Restored++
	}
}

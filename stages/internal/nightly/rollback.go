package nightly

// A rollback commits again the manifest from before the last night, whose files the index has kept. It writes only
// its work list, and a mark in the history of each document on that list, so it reads no more than the night wrote.
//
// Pages that arrived that night are forgotten. Those that were dropped are restores, and the kept ones are left alone.
// A kept page whose words that night changed is a restore too, as the engine has been fed the new ones.

import (
	"bytes"
	"context"
	"slices"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/stages/internal/lookup"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

var (
	undoneStage = task.NewStage("undone", undoneTask)
	undoStage   = task.NewStage("undo", undoTask)
)

// The tables of the earlier state, beside those of the present one.
const (
	earlierStatesFile task.RecordFile = "earlier-states"
	earlierBodiesFile task.RecordFile = "earlier-bodies"
)

// A Rollback is the undoing of a night, ready to be committed.
type Rollback struct {
	After    *index.Manifest
	Changes  task.Records // position: change
	Space    task.Space   // of those positions
	Repeated bool         // the index has it already, but its result was never published
}

// RollBack compares the index with its state before the last night.
func RollBack(ctx context.Context, env *plan.Env, x *plan.Index) (*Rollback, error) {
	end := max(x.Next, x.Last.Base)
	r := &Rollback{After: x.Manifest, Changes: plan.Locate(x, x.Last.Changes), Space: plan.ByPosition(0, end)}
	published, err := index.IsPublished(ctx, env.IndexStore, x.Manifest)
	r.Repeated = x.Last.Undoes > 0 && !published
	if err != nil || r.Repeated {
		return r, err
	}
	manifest, err := index.BeforeLastNight(ctx, env.IndexStore, x.Manifest)
	if err != nil {
		return nil, err
	}
	earlier := &plan.Index{Manifest: manifest, Prefix: x.Prefix}
	run := record.RunNumber(earlier.Nights + 1)
	carried, err := (&Night{Index: x}).carry(ctx, env)
	if err != nil {
		return nil, err
	}
	undone, err := undoneStage.RunPartitioned(ctx, env, r.Space, run,
		index.States.From(newerRuns(x, earlier, index.States)), index.History.From(newerRuns(x, earlier, index.History)),
		index.Bodies.From(newerRuns(x, earlier, index.Bodies)))
	if err != nil {
		return nil, err
	}
	undo, err := undoStage.RunPartitioned(ctx, env, r.Space, run,
		eventsFile.From(carried, undone.Pairs(eventsFile)),
		changesFile.From(r.Changes).LookedUp(), lookup.States(x), lookup.Bodies(x),
		earlierStatesFile.From(earlier.Records(index.States)).LookedUp(),
		earlierBodiesFile.From(earlier.Records(index.Bodies)).LookedUp())
	if err != nil {
		return nil, err
	}
	r.Changes = undo.Records(changesFile)
	var counts UpdateCounts
	for _, note := range undo.Notes {
		counts.add(note)
	}
	r.After = describeRollback(env, x.Manifest, *manifest, counts)
	if env.DryRun {
		return r, nil
	}
	m := merge{tonight: task.Files{string(index.History): undo.Records(index.History)}, changes: r.Changes, positions: r.Space}
	return r, m.run(ctx, env, earlier, r.After)
}

// newerRuns returns the runs of a table that an earlier state lacks.
func newerRuns(x, earlier *plan.Index, table task.RecordFile) task.Records {
	shared := map[string]bool{}
	for _, run := range earlier.Records(table) {
		shared[run.File] = true
	}
	return slices.DeleteFunc(x.Records(table), func(run shuffle.Run) bool { return shared[run.File] })
}

// describeRollback returns the manifest after a rollback, but for the runs that it writes.
func describeRollback(env *plan.Env, now *index.Manifest, m index.Manifest, counts UpdateCounts) *index.Manifest {
	m.Name = env.ID
	if m.IsEmpty() {
		m.Settings = now.Settings
	} else {
		m.Next = now.Next // a position is never given twice
	}
	m.ID, m.Of, m.Carry = now.ID, now.Of, now.Carry // the work list may have values that only these types hold
	night := index.Night{
		Number: m.Nights, Job: env.ID, Out: env.Out, Base: max(now.Next, now.Last.Base),
		Date: m.Last.Date, Undated: m.Last.Undated,
		Counts: index.Counts{Changes: counts.Changed, Restored: counts.Restored}, Live: m.Live, Dropped: m.Dropped,
	}
	m.Last = index.LastNight{Night: night, Undoes: now.Nights}
	return &m
}

// undoneTask names the positions that have a record from the given night, or a later one.
func undoneTask(_ *plan.Env, t *task.Task, run record.RunNumber) (task.None, error) {
	states := t.ReadRecords(index.States, t.Reserve(20))
	bodies := t.ReadRecords(index.Bodies, t.Reserve(20))
	history := t.ReadRecords(index.History, t.Reserve(20))
	out := t.SortPairs(eventsFile, t.Reserve(30))
	for position := range bodies.Keys() {
		if record.RunNumberOf(bodies.Value) >= run {
			out.Add(position, edited.with(0))
		}
	}
	for position := range states.Keys() {
		if record.RunNumberOf(states.Value) >= run {
			out.Add(position, touched.with(0))
		}
	}
	for history.Next() {
		switch transition := index.DecodeTransition(history.Value); {
		case transition.RunNumber < run:
		case transition.Returned:
			out.Add(history.Key, returned.with(0))
		case transition.IsMark():
			out.Add(history.Key, marked.with(0))
		}
	}
	return task.None{}, nil
}

func undoTask(env *plan.Env, t *task.Task, run record.RunNumber) (counts UpdateCounts, _ error) {
	states, earlierStates := t.FindRecords(index.States), t.FindRecords(earlierStatesFile)
	bodies, earlierBodies := t.FindRecords(index.Bodies), t.FindRecords(earlierBodiesFile)
	lastList := t.FindRecords(changesFile)
	changes, history := t.WriteRecords(changesFile), t.WriteRecords(index.History)
	for e := range byPosition(t.ReadPairs(eventsFile, t.ReserveRest())) {
		was, isKnown := index.StateOf(states, e.position)
		now, staysKnown := index.StateOf(earlierStates, e.position)
		var change index.Change
		var listed bool
		var err error
		switch {
		case staysKnown && isKnown:
			if e.has[edited] && !bytes.Equal(bodyAt(bodies, e.position).Features, bodyAt(earlierBodies, e.position).Features) {
				e.has[unfed] = true
			}
			change, listed = workListEntry(e, &was, &now, env.TakeOver)
			if e.has[marked] || was.Status.IsKept() != now.Status.IsKept() {
				history.Add(e.position, index.Mark(run).Append(nil))
			}
			if listed {
				err = describeChange(&change, earlierBodies, e.position)
			}
		case isKnown && !was.Status.IsKept() && !e.has[returned]: // it arrived, and was dropped
			unjudged := record.Verdict{Status: record.Unique, Cluster: int64(e.position), Size: 1}
			change = index.Change{Before: was.Status, RestoreOnly: true, After: unjudged}
			listed = true
			err = describeChange(&change, bodies, e.position)
		case !isKnown && e.has[unfed]: // the same, in a night that has been undone already
			value := lastList.First(e.position, nil)
			if value == nil {
				return counts, lastList.Err()
			}
			change = index.DecodeChange(value)
			listed = true
		}
		if err != nil {
			return counts, err
		}
		if listed {
			changes.Add(e.position, change.Append(nil))
			counts.countListed(&change)
		}
	}
	return counts, nil
}

package nightly

import (
	"bytes"
	"context"
	"slices"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/stages/internal/lookup"
	"github.com/batchdedup/batchdedup/stages/internal/mapper"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

var updateStage = task.NewStage("update", updateTask)

// An Update is all that a night has to say, to its result and to the index.
type Update struct {
	Answers  task.Records // row's number: verdict
	Clusters task.Pairs   // (cluster, 0), for those of tonight's rows that are not alone
	Changes  task.Records // position: change
	Losses   Losses
	UpdateCounts

	counts index.Counts
	tables task.Files // for the index
}

// UpdateCounts count what a night does to documents.
type UpdateCounts struct {
	Removed   int64 `json:"removed,omitempty"`
	Vanished  int64 `json:"vanished,omitempty"` // those of them that a snapshot lacks
	Changed   int64 `json:"changed,omitempty"`
	Restored  int64 `json:"restored,omitempty"`
	Dropped   int64 `json:"dropped,omitempty"`    // the growth in live documents that are not kept
	Lost      int64 `json:"lost,omitempty"`       // earlier documents that are removed, or dropped without being in the input
	KeptLost  int64 `json:"kept_lost,omitempty"`  // those of them that were kept
	NewlyGone int64 `json:"newly_gone,omitempty"` // documents that were kept and no longer are, in the input or not
}

func (c *UpdateCounts) add(more UpdateCounts) {
	c.Removed += more.Removed
	c.Vanished += more.Vanished
	c.Changed += more.Changed
	c.Restored += more.Restored
	c.Dropped += more.Dropped
	c.Lost += more.Lost
	c.KeptLost += more.KeptLost
	c.NewlyGone += more.NewlyGone
}

// Findings are what the stages of a night have found.
type Findings struct {
	JoinedIDs *JoinedIDs
	Sketches  *mapper.Sketches
	Affected  *Affected
	Verdicts  task.Records // position: verdict
	Matches   task.Records // position: match
}

// Update compares tonight's verdicts with the stored ones.
func (n *Night) Update(ctx context.Context, env *plan.Env, f Findings) (*Update, error) {
	e, s := f.JoinedIDs, f.Sketches
	uncounted, err := n.uncountedScopes(ctx, env)
	if err != nil {
		return nil, err
	}
	updated, err := updateStage.RunPartitioned(ctx, env, n.Positions(), task.None{},
		eventsFile.From(e.requests, f.Affected.events), unsketchedFile.From(s.Unsketched),
		verdictsFile.From(f.Verdicts), matchesFile.From(f.Matches),
		lookup.States(n.Index), index.Bodies.From(s.Bodies, n.Index.Records(index.Bodies)).LookedUp(),
		earlierBodiesFile.From(n.Index.Records(index.Bodies)).LookedUp())
	if err != nil {
		return nil, err
	}
	u := &Update{
		Answers:  slices.Concat(e.answers, updated.Records(answersFile)),
		Clusters: updated.Pairs(clustersFile),
		Changes:  updated.Records(changesFile),
		tables: task.Files{
			string(index.IDs):     slices.Concat(e.entries, f.Affected.entries),
			string(index.Bodies):  s.Bodies,
			string(index.Bands):   s.Keys,
			string(index.Samples): s.Samples,
			string(index.States):  updated.Records(index.States),
			string(index.History): updated.Records(index.History),
			string(index.Scopes):  slices.Concat(uncounted, updated.Records(index.Scopes)),
			string(index.Members): updated.Pairs(index.Members),
		},
	}
	for _, note := range updated.Notes {
		u.add(note)
	}
	u.counts = index.Counts{
		Added: e.Added, Edited: e.Edited, Unchanged: e.Unchanged, Removed: u.Removed, Changes: u.Changed, Restored: u.Restored,
	}
	if n.Repeated {
		u.Changes = plan.Locate(n.Index, n.Index.Last.Changes)
	}
	u.Losses, err = findLosses(ctx, env, updated, slices.Concat(uncounted, n.Index.Records(index.Scopes)))
	return u, err
}

// An updater gives each position that has events its verdict, and passes that on to the row that asked for
// it, to the index, and to the work list.
type updater struct {
	env    *plan.Env
	counts UpdateCounts

	storedStates, bodies *shuffle.Finder
	verdicts, matches    *shuffle.RecordCursor
	unsketched           *shuffle.PairCursor

	states, history, changes *shuffle.RecordWriter
	members, clusters        *shuffle.PairSorter
	answers                  *shuffle.RecordSorter
	was, now, buffer         []byte
}

func updateTask(env *plan.Env, t *task.Task, _ task.None) (UpdateCounts, error) {
	u := &updater{
		env:          env,
		storedStates: t.FindRecords(index.States),
		bodies:       t.FindRecords(index.Bodies),
		verdicts:     t.ReadRecords(verdictsFile, t.Reserve(10)),
		matches:      t.ReadRecords(matchesFile, t.Reserve(10)),
		unsketched:   t.ReadPairs(unsketchedFile, t.Reserve(10)),
		states:       t.WriteRecords(index.States),
		history:      t.WriteRecords(index.History),
		changes:      t.WriteRecords(changesFile),
		members:      t.SortPairs(index.Members, t.Reserve(10)),
		clusters:     t.SortPairs(clustersFile, t.Reserve(10)),
		answers:      t.SortRecords(answersFile, t.Reserve(10)),
	}
	losses := newLossWriter(env, t, u.bodies)
	for e := range byPosition(t.ReadPairs(eventsFile, t.Reserve(20))) {
		var was *record.Verdict
		if stored, found := index.StateOf(u.storedStates, e.position); found {
			was = &stored
		} else if !e.has[edited] {
			continue // the index has forgotten it
		}
		now := u.verdictOf(e, was)
		u.now = now.Append(u.now[:0])
		u.answer(e, &now)
		u.store(e, was, &now)
		losses.add(e, was, &now)
		if err := u.list(e, was, &now); err != nil {
			return u.counts, err
		}
	}
	return u.counts, nil
}

// verdictOf returns a document's verdict after tonight.
func (u *updater) verdictOf(e *events, was *record.Verdict) record.Verdict {
	switch {
	case e.has[removed]:
		return record.Verdict{Status: record.Removed, Cluster: was.Cluster, RemovedAt: max(u.env.Date.Unix(), 0)}
	case !e.has[edited] && !e.has[fetched]:
		return *was
	}
	now := record.Verdict{Status: record.Unique, Cluster: int64(e.position), Size: 1}
	if u.unsketched.Seek(e.position) {
		now.Status = record.Status(u.unsketched.Value)
	}
	if u.verdicts.Seek(e.position) {
		now = record.DecodeVerdict(u.verdicts.Value)
	}
	if u.matches.Seek(e.position) {
		now.Overrule(u.matches.Value)
	}
	return now
}

// answer gives the verdict to the row that has asked for it, if any.
func (u *updater) answer(e *events, now *record.Verdict) {
	switch {
	case e.has[requested]:
		u.answers.Add(e.number[requested], u.now)
		if now.Size > 1 {
			u.clusters.Add(uint64(now.Cluster), 0)
		}
	case e.has[requestedGone] && now.Status == record.Removed:
		u.answers.Add(e.number[requestedGone], u.now)
	}
}

// store writes the records that the index needs if the verdict is new.
func (u *updater) store(e *events, was, now *record.Verdict) {
	if was != nil {
		u.was = was.Append(u.was[:0])
		if bytes.Equal(u.was, u.now) {
			return
		}
	}
	u.buffer = u.env.RunNumber().Append(u.buffer[:0])
	u.states.Add(e.position, u.buffer, u.now)
	if now.Size > 1 && (was == nil || was.Size <= 1 || was.Cluster != now.Cluster) {
		u.members.Add(uint64(now.Cluster), e.position)
	}
	if e.has[returned] || was != nil && hasOtherFate(was, now) {
		transition := index.Transition{
			RunNumber: u.env.RunNumber(), Returned: e.has[returned], Former: int64(e.number[returned]), After: *now,
		}
		if was != nil {
			transition.Before = *was
		}
		u.buffer = transition.Append(u.buffer[:0])
		u.history.Add(e.position, u.buffer)
	}
	u.count(e, was, now)
}

// count counts a new verdict.
func (u *updater) count(e *events, was, now *record.Verdict) {
	c := &u.counts
	if e.has[removed] {
		c.Removed++
		if e.has[missing] && !e.has[requestedGone] {
			c.Vanished++
		}
	} else if !now.Status.IsKept() {
		c.Dropped++
	}
	if was == nil {
		return
	}
	if !was.Status.IsKept() {
		c.Dropped--
	}
	newlyGone := was.Status.IsKept() && !now.Status.IsKept()
	if newlyGone {
		c.NewlyGone++
	}
	keptLost := newlyGone && !e.has[requested]
	if keptLost {
		c.KeptLost++
	}
	if keptLost || e.has[removed] {
		c.Lost++
	}
}

// list enters the document in the work list, if it belongs there.
func (u *updater) list(e *events, was, now *record.Verdict) error {
	change, listed := workListEntry(e, was, now, u.env.TakeOver)
	if !listed {
		return nil
	}
	if err := describeChange(&change, u.bodies, e.position); err != nil {
		return err
	}
	u.buffer = change.Append(u.buffer[:0])
	u.changes.Add(e.position, u.buffer)
	u.counts.countListed(&change)
	return nil
}

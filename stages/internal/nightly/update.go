package nightly

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/zeebo/xxh3"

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
	Losses
	AbsentKeepers Sample // the keepers of tonight's rows that the input lacks, if that matters
	UpdateCounts

	wallPages task.Records // see wallWriter
	counts    index.Counts
	tables    task.Files // for the index
}

// UpdateCounts count what a night does to documents.
type UpdateCounts struct {
	Removed  int64 `json:"removed,omitempty"`
	Vanished int64 `json:"vanished,omitempty"` // those of them that a snapshot lacks
	Changed  int64 `json:"changed,omitempty"`
	Restored int64 `json:"restored,omitempty"`
	Waiting  int64 `json:"waiting,omitempty"`   // those of them that an earlier night has brought back
	Dropped  int64 `json:"dropped,omitempty"`   // the growth in live documents that are not kept
	Lost     int64 `json:"lost,omitempty"`      // earlier documents that are removed, or dropped without being in the input
	KeptLost int64 `json:"kept_lost,omitempty"` // those of them that were kept

	// These count the documents of those indexes of a search engine that have no row tonight.
	Departed int64 `json:"departed,omitempty"` // a --snapshot has removed them
	Moved    int64 `json:"moved,omitempty"`    // they are in another index now

	Displaced Clash  `json:"displaced,omitzero"` // between a pruned document and one of tonight's rows
	Pruned    Sample `json:"pruned,omitzero"`    // dropped documents that a snapshot lacks, and removes
	LeftOut   Sample `json:"left_out,omitzero"`  // documents that a snapshot removes, whose kind of file it has left out
}

func (c *UpdateCounts) add(more UpdateCounts) {
	c.Removed += more.Removed
	c.Vanished += more.Vanished
	c.Changed += more.Changed
	c.Restored += more.Restored
	c.Dropped += more.Dropped
	c.Lost += more.Lost
	c.KeptLost += more.KeptLost
	c.Waiting += more.Waiting
	c.Departed += more.Departed
	c.Moved += more.Moved
	c.Displaced = cmp.Or(c.Displaced, more.Displaced)
	c.Pruned.merge(more.Pruned)
	c.LeftOut.merge(more.LeftOut)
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
	args := updateArgs{IsFirst: n.Index.IsEmpty(), Walls: n.Index.Walls, FindsWalls: n.mayHaveWalls(env, f)}
	args.ListsKeepers = n.mayLackKeepers(env, e)
	args.Indexes = e.Indexes
	updated, err := updateStage.RunPartitioned(ctx, env, n.Positions(), args,
		eventsFile.From(e.requests, f.Affected.events), unsketchedFile.From(s.Unsketched),
		verdictsFile.From(f.Verdicts), matchesFile.From(f.Matches),
		lookup.States(n.Index), index.Bodies.From(s.Bodies, n.Index.Records(index.Bodies)).LookedUp(),
		earlierBodiesFile.From(n.Index.Records(index.Bodies)).LookedUp())
	if err != nil {
		return nil, err
	}
	u := &Update{
		Answers:   slices.Concat(e.answers, updated.Records(answersFile)),
		Clusters:  updated.Pairs(clustersFile),
		Changes:   updated.Records(changesFile),
		wallPages: updated.Records(wallPagesFile),
		tables: task.Files{
			string(index.IDs):     slices.Concat(e.entries, f.Affected.entries),
			string(index.Bodies):  slices.Concat(s.Bodies, f.Affected.rewritten),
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
		Waiting: u.Waiting,
	}
	if n.Repeated {
		u.Changes = plan.Locate(n.Index, n.Index.Last.Changes)
	}
	if u.AbsentKeepers, err = n.findAbsentKeepers(ctx, env, updated.Records(keepersFile)); err != nil {
		return nil, err
	}
	return u, n.findLosses(ctx, env, u, updated.Records(lossesFile), slices.Concat(uncounted, n.Index.Records(index.Scopes)))
}

type updateArgs struct {
	IsFirst      bool     `json:"is_first"` // the index has no documents yet
	Walls        []uint64 `json:"walls"`    // that it remembers
	FindsWalls   bool     `json:"finds_walls"`
	ListsKeepers bool     `json:"lists_keepers"`

	Indexes engineIndexes `json:"indexes"`
}

// An updater gives each position that has events its verdict, and passes that on to the row that asked for
// it, to the index, and to the work list.
type updater struct {
	env     *plan.Env
	counts  UpdateCounts
	indexes engineIndexes

	storedStates, bodies *shuffle.Finder
	verdicts, matches    *shuffle.RecordCursor
	unsketched           *shuffle.PairCursor

	states, history, changes *shuffle.RecordWriter
	members, clusters        *shuffle.PairSorter
	answers                  *shuffle.RecordSorter
	was, now, buffer         []byte
}

func updateTask(env *plan.Env, t *task.Task, args updateArgs) (UpdateCounts, error) {
	u := &updater{
		env:          env,
		indexes:      args.Indexes,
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
	bodies := bodyFinders{u.bodies, t.FindRecords(earlierBodiesFile)}
	losses, walls := newLossWriter(env, t, bodies, args), newWallWriter(env, t, bodies, args)
	keepers := t.SortRecords(keepersFile, t.Reserve(3))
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
		u.followAddress(e, was, bodies)
		losses.add(e, was, &now)
		walls.add(e, was, &now)
		if args.ListsKeepers && e.has[requested] && now.Status == record.Duplicate {
			keepers.Add(xxh3.Hash(idText(now.Of)), now.Of)
		}
		if err := u.list(e, was, &now); err != nil {
			return u.counts, err
		}
	}
	u.counts.Departed = losses.departed
	return u.counts, nil
}

// verdictOf returns a document's verdict after tonight.
func (u *updater) verdictOf(e *events, was *record.Verdict) record.Verdict {
	switch {
	case e.has[removed]:
		now := record.Verdict{Status: record.Removed, Cluster: was.Cluster, RemovedAt: max(u.env.Date.Unix(), 0)}
		now.NeedsNoDelete = u.env.Snapshot == plan.SnapshotKept && e.hasVanished()
		return now
	case e.has[superseded], e.isDeletedLate(was):
		now := *was
		now.NeedsNoDelete = e.has[superseded]
		return now
	case e.has[setAside]:
		return record.Verdict{Status: record.Skipped, Cluster: int64(e.position), Size: 1}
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
	if e.has[returned] || e.isDeletedLate(was) || was != nil && hasOtherFate(was, now) {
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
		if e.hasVanished() {
			u.countVanished(e, was)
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
	if e.has[removed] && u.env.Follows != nil { // it has left the table already, or only moved there, so no guard counts it
		return
	}
	keptLost := was.Status.IsKept() && !now.Status.IsKept() && !e.has[requested]
	if keptLost {
		c.KeptLost++
	}
	if keptLost || e.has[removed] {
		c.Lost++
	}
}

// countVanished counts a document that is removed only because a snapshot lacks it.
func (u *updater) countVanished(e *events, was *record.Verdict) {
	u.counts.Vanished++
	d := index.Document{Body: bodyAt(u.bodies, e.position)}
	if d.ID == nil {
		return // reading has failed, and with it the task
	}
	if !was.Status.IsKept() {
		u.counts.Pruned.add(d.ID)
	}
	file, _, _ := d.Origin(nil)
	if slices.ContainsFunc(u.env.LeftOut, func(kind plan.FileKind) bool { return kind.Has(file) }) {
		u.counts.LeftOut.add(d.ID)
	}
}

// list enters the document in the work list, if it belongs there.
func (u *updater) list(e *events, was, now *record.Verdict) error {
	change, listed := workListEntry(e, was, now, u.env.TakeOver)
	if !listed {
		return nil
	}
	change.InEngine = change.IsRestore() && IsPulled(u.env) && e.has[edited] && now.Status.HasFeatures()
	if err := describeChange(&change, u.bodies, e.position); err != nil {
		return err
	}
	u.buffer = change.Append(u.buffer[:0])
	u.changes.Add(e.position, u.buffer)
	u.counts.countListed(&change)
	if change.IsRestore() && !e.has[returned] && was != nil && was.Status.IsKept() {
		u.counts.Waiting++
	}
	return nil
}

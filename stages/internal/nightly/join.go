package nightly

import (
	"bytes"
	"cmp"
	"context"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/stages/internal/mapper"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// longestSkip is for how long, in seconds, a document that is only skipped may stand in for its duplicates.
const longestSkip = 30 * 24 * 60 * 60

var joinStage = task.NewStage("join-ids", joinTask)

// JoinedIDs say what has become of each id tonight.
type JoinedIDs struct {
	Selected task.Pairs // (row's number, position), for the rows that are new or edited
	JoinCounts

	events, requests task.Pairs
	protected        task.Pairs
	tombstones       task.Records
	entries          task.Records // for the index's table of ids
	answers          task.Records // for rows that a later row of their id replaces
}

// JoinCounts count tonight's ids.
type JoinCounts struct {
	mapper.IDCounts
	Added     int64 `json:"added,omitempty"`
	Edited    int64 `json:"edited,omitempty"`
	Unchanged int64 `json:"unchanged,omitempty"`
	Skipped   int64 `json:"skipped,omitempty"` // live ids whose rows say nothing of their text

	// These are only for an input that shows a search engine.
	Indexes engineIndexes `json:"indexes,omitempty"`
	Clash   Clash         `json:"clash,omitzero"` // between two of tonight's rows
}

type joinArgs struct {
	Starts   []int64 `json:"starts"`   // the position that each split's first row would get
	Repeated bool    `json:"repeated"` // the index has seen this night, so nothing is to be removed
}

// JoinIDs joins the ids of tonight's rows and lists with those of the index.
func (n *Night) JoinIDs(ctx context.Context, env *plan.Env) (*JoinedIDs, error) {
	args := joinArgs{Repeated: n.Repeated}
	for _, split := range n.rows.Splits {
		args.Starts = append(args.Starts, n.base+split.Position)
	}
	protectedPlaces, protectedIDs, err := mapper.ProtectPlaces(ctx, env, n.Index, n.rows, n.lists)
	if err != nil {
		return nil, err
	}
	joined, err := joinStage.RunPartitioned(ctx, env, task.Hashes, args,
		factsFile.From(n.rows.IDs, n.lists.IDs, protectedPlaces, n.walled, n.Index.Records(index.IDs)))
	e := &JoinedIDs{
		Selected: joined.Pairs(selectedFile), events: joined.Pairs(eventsFile), requests: joined.Pairs(requestsFile),
		protected: joined.Pairs(protectedFile), tombstones: joined.Records(tombstonesFile),
		entries: joined.Records(index.IDs), answers: joined.Records(answersFile),
	}
	e.IDCounts = n.lists.IDCounts
	e.Indexes = engineIndexes{}
	for _, note := range joined.Notes {
		e.Add(note.IDCounts)
		e.Added += note.Added
		e.Edited += note.Edited
		e.Unchanged += note.Unchanged
		e.Skipped += note.Skipped
		e.Indexes.merge(note.Indexes)
		e.Clash = cmp.Or(e.Clash, note.Clash)
	}
	if env.Follows != nil { // the lists' ids were never expected among the places
		e.IDCounts = mapper.IDCounts{Protected: protectedIDs}
	}
	return e, err
}

// A joiner merges what is said of each id tonight with its entry in the index.
type joiner struct {
	joinArgs
	run      record.RunNumber
	snapshot plan.Snapshot
	counts   JoinCounts

	now           int64 // the night's date
	hasConditions bool  // the night has --protect-where, or a table's rows keep their protection until they are read again
	followsTable  bool  // so a document that the input lacks or skips is certainly not there
	showsEngine   bool

	selected, events, requests, protected *shuffle.PairSorter
	answers, tombstones                   *shuffle.RecordSorter
	entries                               *shuffle.RecordWriter
	buffer                                []byte

	key     uint64 // of the current id
	id      []byte
	entry   []byte  // its latest record in the index, if it has one
	address address // of its last row
	facts
}

// facts are what is said of one id.
type facts struct {
	isMentioned                bool // by anything but the index
	protect, unprotect, delete bool // which lists have it
	meetsCondition             bool
	unread                     bool // it has a row that says nothing of its text
	gone                       bool // it has a row that says that it no longer exists
	rows                       int
	number                     uint64      // of the last row
	tonight                    index.Entry // as the rows give it
	stored                     index.Entry
}

func joinTask(env *plan.Env, t *task.Task, args joinArgs) (JoinCounts, error) {
	e := &joiner{
		joinArgs: args, run: env.RunNumber(), snapshot: env.Snapshot, now: env.Date.Unix(),
		hasConditions: env.Columns.HasConditions() || env.Follows != nil, followsTable: env.Follows != nil,
		showsEngine: showsEngine(env), counts: JoinCounts{Indexes: engineIndexes{}},
		selected:   t.SortPairs(selectedFile, t.Reserve(10)),
		events:     t.SortPairs(eventsFile, t.Reserve(10)),
		requests:   t.SortPairs(requestsFile, t.Reserve(10)),
		protected:  t.SortPairs(protectedFile, t.Reserve(10)),
		answers:    t.SortRecords(answersFile, t.Reserve(10)),
		tombstones: t.SortRecords(tombstonesFile, t.Reserve(10)),
		entries:    t.WriteRecords(index.IDs),
	}
	if args.Repeated {
		e.snapshot = plan.NoSnapshot
	}
	in := t.ReadRecords(factsFile, t.Reserve(30))
	for in.Next() {
		f := record.Fields(in.Value)
		if id := f.Field(); in.Key != e.key || !bytes.Equal(id, e.id) {
			e.endID()
			e.key = in.Key
			e.id = append(e.id[:0], id...)
			e.entry = e.entry[:0]
		}
		fact := mapper.IDFact(f.Byte())
		e.isMentioned = e.isMentioned || fact != mapper.HasEntry
		switch fact {
		case mapper.ListedProtected:
			e.protect = true
		case mapper.ListedUnprotected:
			e.unprotect = true
		case mapper.MeetsCondition:
			e.meetsCondition = true
		case mapper.ShowsWall:
			e.unread = true
			e.rows = 0
		case mapper.ListedDeleted:
			e.delete = !e.Repeated
		case mapper.HasRow:
			e.addRow(f)
		case mapper.HasEntry:
			if len(e.entry) == 0 { // the latest comes first
				e.entry = append(e.entry, in.Value...)
			}
		case mapper.HasSkippedRow:
			if e.rows == 0 {
				f.Uint64()
				e.unread = true
				e.tonight.LastSeen = max(e.tonight.LastSeen, f.Varint())
			}
		case mapper.HasGoneRow:
			if e.rows == 0 {
				e.gone = true
				e.number = f.Uint64()
			}
		}
	}
	e.endID()
	return e.counts, nil
}

// isKnown reports whether the id has, or has had, a document.
func (f *facts) isKnown() bool { return f.stored.Position != index.NoPosition }

// addRow takes a row. A later one replaces an earlier one, and keeps its place in the order.
func (e *joiner) addRow(f record.Fields) {
	number := f.Uint64()
	digest := [16]byte(f.Take(16))
	seen := f.Varint()
	split, place := plan.SplitOf(number)
	position := e.Starts[split] + place
	e.rows++
	if e.showsEngine {
		e.addAddress(address(f))
	}
	if e.rows == 1 {
		e.tonight = index.Entry{Live: true, Position: position, FirstSeen: seen, LastSeen: seen}
	} else {
		skipped := record.Verdict{Status: record.Skipped, Cluster: position, Size: 1} // a position that no document takes
		e.buffer = skipped.Append(e.buffer[:0])
		e.answers.Add(e.number, e.buffer)
		e.counts.Repeated++
	}
	e.number = number
	e.tonight.Digest = digest
	e.tonight.FirstSeen = min(e.tonight.FirstSeen, seen)
	e.tonight.LastSeen = max(e.tonight.LastSeen, seen)
}

func (e *joiner) addAddress(a address) {
	e.counts.Indexes.add(a)
	if e.rows > 1 {
		e.counts.Clash.note(e.id, e.address, a)
	}
	e.address = append(e.address[:0], a...)
}

// endID acts on all that has been said of one id, and forgets it. Most ids of a large index are neither
// mentioned nor protected, so only a snapshot concerns them, and their entries are not even decoded.
func (e *joiner) endID() {
	hasEntry := len(e.entry) > 0
	if !e.isMentioned && (!hasEntry || e.snapshot == plan.NoSnapshot && !index.IsProtected(e.entry)) {
		return
	}
	e.stored.Position = index.NoPosition
	if hasEntry {
		_, e.stored = index.DecodeEntry(e.entry)
	}
	e.act()
	e.facts = facts{}
}

// act writes what follows from the facts.
func (e *joiner) act() {
	was := e.stored
	if e.gone && e.isKnown() {
		e.requests.Add(uint64(was.Position), requestedGone.with(e.number))
	}
	now := was
	isProtected, byCondition := e.protection()
	switch {
	case e.rows > 0:
		now = e.entryOfRow()
	case was.Live:
		now = e.entryOfAbsent(isProtected)
	case e.delete && !e.isKnown():
		e.counts.UnknownDeleted++
	case e.delete:
		e.requests.Add(uint64(was.Position), deleted.with(0))
	}
	// A list may protect an id before it arrives, but a removal lifts all protection. In a table, the id may be back in another place.
	if isRemoved := was.Live && !now.Live; isRemoved && (byCondition || !e.followsTable) {
		isProtected, byCondition = false, false
	}
	now.Protected, now.ByCondition = isProtected, byCondition
	if e.protect && (now.Live || e.isKnown() || e.unread || e.gone) {
		e.counts.Protected++
	} else if e.protect {
		e.counts.UnknownProtected++
	}
	if now.Live && now.Protected {
		e.protected.Add(uint64(now.Position), 0)
	}
	if was.Live && now.Protected != was.Protected {
		e.events.Add(uint64(now.Position), touched.with(0))
	}
	if now != was {
		e.buffer = index.AppendEntry(e.buffer[:0], e.id, e.run, &now)
		e.entries.Add(e.key, e.buffer)
	}
}

// protection reports whether the id is protected after tonight, and whether only by --protect-where.
// A list protects it until another lifts that. Only a row can show whether it still meets a condition.
func (e *joiner) protection() (isProtected, byCondition bool) {
	wasListed := e.stored.Protected && !e.stored.ByCondition
	if (wasListed || e.protect) && !e.unprotect {
		return true, false
	}
	if e.rows > 0 {
		byCondition = e.meetsCondition
	} else {
		byCondition = e.stored.ByCondition && e.hasConditions && !e.unprotect
	}
	return byCondition, byCondition
}

// entryOfRow returns the entry of an id that has a row tonight.
func (e *joiner) entryOfRow() index.Entry {
	was, now := &e.stored, e.tonight
	if e.isKnown() {
		now.FirstSeen = min(now.FirstSeen, was.FirstSeen)
		now.LastSeen = max(now.LastSeen, was.LastSeen)
	}
	if was.Live {
		now.Position = was.Position
	}
	position := uint64(now.Position)
	e.requests.Add(position, requested.with(e.number))
	switch {
	case was.Live && now.Digest == was.Digest:
		e.counts.Unchanged++
		return now
	case was.Live:
		e.counts.Edited++
		e.events.Add(position, touched.with(0))
		e.events.Add(position, edited.with(0))
	case e.isKnown():
		e.counts.Added++
		e.requests.Add(position, returned.with(uint64(was.Position)))
		e.requests.Add(uint64(was.Position), superseded.with(0))
	default:
		e.counts.Added++
	}
	e.requests.Add(position, edited.with(0))
	e.selected.Add(e.number, position)
	return now
}

// entryOfAbsent returns the entry of a live id that has no readable row tonight.
func (e *joiner) entryOfAbsent(isProtected bool) index.Entry {
	now := e.stored
	position := uint64(now.Position)
	staysAnyway := isProtected && !e.followsTable
	switch {
	case e.delete:
		now = e.removed(now)
		e.events.Add(position, deleted.with(0))
	case e.unread:
		e.counts.Skipped++
		now.LastSeen = max(now.LastSeen, e.tonight.LastSeen)
		e.skip(&now, e.followsTable)
	case e.snapshot == plan.SnapshotKept && staysAnyway: // the search engine lacks it
		e.requests.Add(position, missing.with(0))
		e.skip(&now, true)
	case e.snapshot == plan.SnapshotAll && staysAnyway, e.snapshot == plan.NoSnapshot && e.gone:
		e.skip(&now, e.gone)
	case e.snapshot == plan.SnapshotAll:
		now = e.removed(now)
		e.events.Add(position, deleted.with(0))
		e.requests.Add(position, missing.with(0))
	case e.snapshot == plan.SnapshotKept:
		// Whether it goes depends on its verdict, which only trace will see.
		e.buffer = index.AppendEntry(e.buffer[:0], e.id, e.run, new(e.removed(now)))
		e.tombstones.Add(position, e.buffer)
		e.events.Add(position, missing.with(0))
		e.requests.Add(position, missing.with(0))
	}
	return now
}

func (e *joiner) removed(entry index.Entry) index.Entry {
	entry.Live, entry.Protected, entry.ByCondition = false, false, false
	entry.Since = e.now
	switch {
	case e.delete:
		entry.Cause = index.WasListed
	case e.gone:
		entry.Cause = index.WasGone
	default:
		entry.Cause = index.WasNotInInput
	}
	return entry
}

// skip notes that a document stays without having been read. If its text is gone, or has not been seen for long,
// it is set aside: it is not deleted, but nothing is dropped for it until its row is read again.
func (e *joiner) skip(entry *index.Entry, isGone bool) {
	if e.Repeated {
		return
	}
	entry.Since = cmp.Or(entry.Since, e.now)
	if isGone || e.now-entry.Since >= longestSkip {
		entry.Digest = [16]byte{} // so that its next row counts as an edit
		e.events.Add(uint64(entry.Position), setAside.with(0))
	}
}

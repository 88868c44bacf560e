package nightly

import (
	"bytes"
	"context"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/stages/internal/mapper"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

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
	Added       int64 `json:"added,omitempty"`
	Edited      int64 `json:"edited,omitempty"`
	Unchanged   int64 `json:"unchanged,omitempty"`
	Unprotected int64 `json:"unprotected,omitempty"` // live documents that only the last night protected
}

type joinArgs struct {
	Starts   []int64 `json:"starts"`   // the position that each split's first row would get
	Repeated bool    `json:"repeated"` // the index has seen this night, so nothing is to be removed
}

// JoinIDs starts a night: it joins the ids of tonight's rows and lists with those of the index.
func JoinIDs(ctx context.Context, env *plan.Env, x *plan.Index, rows *mapper.Rows) (*Night, *JoinedIDs, error) {
	lists, err := mapper.ReadLists(ctx, env)
	if err != nil {
		return nil, nil, err
	}
	n := newNight(env, x, rows, lists)
	args := joinArgs{Repeated: n.Repeated}
	for _, split := range rows.Splits {
		args.Starts = append(args.Starts, n.base+split.Position)
	}
	joined, err := joinStage.RunPartitioned(ctx, env, task.Hashes, args,
		factsFile.From(rows.IDs, lists.IDs, x.Records(index.IDs)))
	e := &JoinedIDs{
		Selected: joined.Pairs(selectedFile), events: joined.Pairs(eventsFile), requests: joined.Pairs(requestsFile),
		protected: joined.Pairs(protectedFile), tombstones: joined.Records(tombstonesFile),
		entries: joined.Records(index.IDs), answers: joined.Records(answersFile),
	}
	e.IDCounts = lists.IDCounts
	for _, note := range joined.Notes {
		e.Add(note.IDCounts)
		e.Added += note.Added
		e.Edited += note.Edited
		e.Unchanged += note.Unchanged
		e.Unprotected += note.Unprotected
	}
	return n, e, err
}

// A joiner merges what is said of each id tonight with its entry in the index.
type joiner struct {
	joinArgs
	run      record.RunNumber
	snapshot plan.Snapshot
	counts   JoinCounts

	protectsRows bool // the night has --protect-where

	selected, events, requests, protected *shuffle.PairSorter
	answers, tombstones                   *shuffle.RecordSorter
	entries                               *shuffle.RecordWriter
	buffer                                []byte

	facts
}

// facts are what is said of one id.
type facts struct {
	key             uint64
	id              []byte
	protect, delete bool
	unread          bool // it has a row that says nothing of its text
	gone            bool // it has a row that says that it no longer exists
	rows            int
	number          uint64      // of the last row
	tonight         index.Entry // as the rows give it
	stored          index.Entry
	known           bool
}

func joinTask(env *plan.Env, t *task.Task, args joinArgs) (JoinCounts, error) {
	e := &joiner{
		joinArgs: args, run: env.RunNumber(), snapshot: env.Snapshot, protectsRows: len(env.Columns.Protect) > 0,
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
			e.facts = facts{key: in.Key, id: append(e.id[:0], id...)}
		}
		switch mapper.IDFact(f.Byte()) {
		case mapper.ListedProtected:
			e.protect = true
		case mapper.ListedDeleted:
			e.delete = !e.Repeated
		case mapper.HasRow:
			e.addRow(f)
		case mapper.HasEntry:
			if !e.known { // the latest comes first
				_, e.stored = index.DecodeEntry(in.Value)
				e.known = true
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

// addRow takes a row. A later one replaces an earlier one, and keeps its place in the order.
func (e *joiner) addRow(f record.Fields) {
	number := f.Uint64()
	digest := [16]byte(f.Take(16))
	seen := f.Varint()
	split, place := plan.SplitOf(number)
	position := e.Starts[split] + place
	e.rows++
	if e.rows == 1 {
		e.tonight = index.Entry{Live: true, Protected: e.protect, Position: position, FirstSeen: seen, LastSeen: seen}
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

// endID acts on all that has been said of one id.
func (e *joiner) endID() {
	was := e.stored
	if e.gone && e.known {
		e.requests.Add(uint64(was.Position), requestedGone.with(e.number))
	}
	var now index.Entry
	switch {
	case e.rows > 0:
		now = e.entryOfRow()
	case was.Live:
		now = e.entryOfAbsent()
	default:
		if e.protect {
			e.counts.UnknownProtected++
		}
		if e.delete && !e.known {
			e.counts.UnknownDeleted++
		}
		return
	}
	// Only a row can show whether it meets --protect-where, so an id without one stays as it was.
	now.Protected = now.Live && (e.protect || e.protectsRows && e.rows == 0 && was.Protected)
	if now.Protected {
		e.protected.Add(uint64(now.Position), 0)
	}
	if now.Live && was.Protected && !now.Protected {
		e.counts.Unprotected++
	}
	if was.Live && now.Protected != was.Protected {
		e.events.Add(uint64(now.Position), touched.with(0))
	}
	if now != was {
		e.buffer = index.AppendEntry(e.buffer[:0], e.id, e.run, &now)
		e.entries.Add(e.key, e.buffer)
	}
}

// entryOfRow returns the entry of an id that has a row tonight.
func (e *joiner) entryOfRow() index.Entry {
	was, now := &e.stored, e.tonight
	if e.known {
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
	case e.known:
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
func (e *joiner) entryOfAbsent() index.Entry {
	now := e.stored
	position := uint64(now.Position)
	switch {
	case e.delete:
		now.Live = false
		e.events.Add(position, deleted.with(0))
	case e.unread:
		now.LastSeen = max(now.LastSeen, e.tonight.LastSeen)
	case e.snapshot == plan.SnapshotAll:
		now.Live = false
		e.events.Add(position, deleted.with(0))
		e.requests.Add(position, missing.with(0))
	case e.snapshot == plan.SnapshotKept:
		// Whether it goes depends on its verdict, which only trace will see.
		tombstone := now
		tombstone.Live = false
		tombstone.Protected = false
		e.buffer = index.AppendEntry(e.buffer[:0], e.id, e.run, &tombstone)
		e.tombstones.Add(position, e.buffer)
		e.events.Add(position, missing.with(0))
		e.requests.Add(position, missing.with(0))
	}
	return now
}

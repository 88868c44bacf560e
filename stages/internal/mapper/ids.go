package mapper

// Ids go through a sort of their own, so that neither repeats nor a long --protect list have to be
// found in memory. A record's key is the hash of an id, and its value is the id's text and a fact.
//
// A job that has neither lists nor an index need only count the repeats. There an id is one pair, its 128-bit
// digest. Pairs form a set, so as many ids are repeats as there are fewer pairs after the sort than before it.

import (
	"bytes"
	"context"
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// An IDFact is one thing that a job has learnt about an id. Those of one id are read in this order.
type IDFact byte

// The facts. That of a row is followed by the row's number, as eight bytes.
const (
	ListedProtected IDFact = iota // --protect lists it
	ListedDeleted                 // --deleted lists it
	HasRow                        // a row has it; in a night, the row's digest, date and address follow

	HasEntry      IDFact = index.EntryMark     // an index has an entry for it
	HasSkippedRow IDFact = index.EntryMark + 1 // a row has it, but says nothing of the text; its date follows
	HasGoneRow    IDFact = index.EntryMark + 2 // a row says that the document no longer exists

	MeetsCondition    IDFact = index.EntryMark + 3 // a night's row meets --protect-where
	ListedUnprotected IDFact = index.EntryMark + 4 // --unprotect lists it
	ShowsWall         IDFact = index.EntryMark + 5 // its row shows a wall, so it counts as skipped
	namesPlace        IDFact = index.EntryMark + 6 // a table's row has it; the row's place follows
)

func onlyCountsIDs(env *plan.Env) bool {
	return env.Index == nil && env.Protect == nil && env.Deleted == nil
}

type idWriter struct {
	out        *shuffle.RecordSorter
	text, head []byte
}

func newIDWriter(t *task.Task) *idWriter {
	return &idWriter{out: t.SortRecords(idsFile, t.ReserveRest())}
}

// start returns the key of an id, and the start of its record's value, valid until the next call.
func (w *idWriter) start(id []byte, fact IDFact) (key uint64, head []byte) {
	w.head = append(record.AppendField(w.head[:0], id), byte(fact))
	return xxh3.Hash(id), w.head
}

func (w *idWriter) add(r *Row, fact IDFact, details []byte) {
	w.text = r.appendKey(w.text[:0])
	key, head := w.start(w.text, fact)
	w.head = binary.BigEndian.AppendUint64(head, r.Number)
	w.out.Add(key, w.head, details)
}

// Identities is what the ids of a job's rows and lists have shown.
type Identities struct {
	Protected task.Pairs // (document, 0)
	IDCounts
}

// IDCounts count the ids that may deserve a look.
type IDCounts struct {
	Repeated         int64 `json:"repeated,omitempty"`  // rows whose id an earlier row has
	Protected        int64 `json:"protected,omitempty"` // ids of --protect that name a document, or did so on an earlier night
	UnknownProtected int64 `json:"unknown_protected,omitempty"`
	UnknownDeleted   int64 `json:"unknown_deleted,omitempty"`
}

// Add adds other counts to these.
func (c *IDCounts) Add(more IDCounts) {
	c.Repeated += more.Repeated
	c.Protected += more.Protected
	c.UnknownProtected += more.UnknownProtected
	c.UnknownDeleted += more.UnknownDeleted
}

const protectedFile task.PairFile = "protected"

var identifyStage = task.NewStage("identify", identifyTask)

// Identify counts repeated ids, and finds the rows that are protected.
func Identify(ctx context.Context, env *plan.Env, rows *Rows) (*Identities, error) {
	lists, err := ReadLists(ctx, env)
	if err != nil {
		return nil, err
	}
	identified, err := identifyStage.RunPartitioned(ctx, env, task.Hashes, task.None{},
		idsFile.From(rows.IDs, lists.IDs), digestsFile.From(rows.digests))
	if err != nil {
		return nil, err
	}
	ids := &Identities{Protected: append(identified.Pairs(protectedFile), rows.Protected...), IDCounts: lists.IDCounts}
	for _, note := range identified.Notes {
		ids.Add(note.IDCounts)
	}
	ids.Repeated += rows.Digested - identified.Sum(func(n identifyNote) int64 { return n.Digests })
	return ids, nil
}

type identifyNote struct {
	IDCounts
	Digests int64 `json:"digests,omitempty"` // distinct ones
}

func identifyTask(env *plan.Env, t *task.Task, _ task.None) (note identifyNote, _ error) {
	if !onlyCountsIDs(env) {
		note.IDCounts = findProtected(t.ReadRecords(idsFile, t.Reserve(50)), t.SortPairs(protectedFile, t.Reserve(50)))
		return note, nil
	}
	for in := t.ReadPairs(digestsFile, t.ReserveRest()); in.Next(); {
		note.Digests++
	}
	return note, nil
}

// findProtected writes the rows whose ids are protected.
func findProtected(in *shuffle.RecordCursor, out *shuffle.PairSorter) (counts IDCounts) {
	var key uint64
	var id []byte
	var protected bool
	var rows int64
	endID := func() {
		if protected && rows == 0 {
			counts.UnknownProtected++
		} else if protected {
			counts.Protected++
		}
		counts.Repeated += max(rows-1, 0)
		protected = false
		rows = 0
	}
	for in.Next() {
		f := record.Fields(in.Value)
		if text := f.Field(); in.Key != key || !bytes.Equal(text, id) {
			endID()
			key = in.Key
			id = append(id[:0], text...)
		}
		if IDFact(f.Byte()) == ListedProtected {
			protected = true
			continue
		}
		rows++
		if protected {
			out.Add(f.Uint64(), 0)
		}
	}
	endID()
	return counts
}

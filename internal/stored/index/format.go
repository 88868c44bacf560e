// Package index reads the index that run --index keeps, and commits its nights.
//
// # Format, version 3
//
// An index is a folder of immutable files, and one manifest that says which of them count:
//
//	manifest            "batchdedup 1 ", the XXH3-64 of the rest in 16 hex digits, a newline, a [Manifest] as JSON
//	manifest.published  a copy of the latest manifest whose night's result has been published
//	segments/*          sorted runs, in the block format of package shuffle, and earlier manifests
//
// A night writes new files, and then swaps the manifest. Each segment has eight tables, each a list of
// runs with disjoint keys. A document is known by its position, which it keeps until it is removed.
//
//	ids       records  XXH3-64 of the id's text: field(id's text) 0x03 night entry
//	bodies    records  position: night field(order) field(id) field(scope) field(source) features
//	states    records  position: night verdict
//	history   records  position: night formerPosition+1:uvarint field(earlier verdict) verdict
//	bands     pairs    (band key, position)
//	samples   pairs    ([SampleKey] of a shingle, position), for the shingles that [Winnow] picks
//	members   pairs    (cluster, position), for clusters of two or more
//	scopes    records  XXH3-64 of a scope: varint [0x01]; those of one key add up to its kept documents
//
//	night    = the night's number, complemented, as a big-endian u32
//	entry    = flags:u8 position:uvarint digest:16 firstSeen:varint lastSeen:varint [since:varint [cause:u8]]
//	verdict  = status:u8 cluster:uvarint size:uvarint [similarity:f64 big-endian, keeper's id:value]
//	source   = file:value row:value carried:value...
//	field(x) = length:uvarint x
//
// Flag 1 is "live", flag 2 "protected" and flag 4 "by a condition": see [Entry]. Times are Unix seconds. A value is as corpus.Value.Append
// writes it, and an order as corpus.Value.AppendOrdered does; statuses are numbered in package record;
// features, shingles and band keys are those of package sketch. A removed document has the status
// removed, and the time of its removal in place of its size. If it needs no delete, 0x80 is added to that status.
//
// If a night has written two entries for an id, the one with the lower flags counts, so a removal comes before a change of protection.
// Of the records for one id or position, the latest counts, except that history keeps all: see
// [Transition]. Only an index with --scope has scopes. There, 0x01 marks one that has kept enough to be guarded.
// Pairs are never withdrawn: a stale one only leads to a document that is then found
// unrelated or removed, and a full compaction drops it.
//
// The manifest has two more lists of runs: boilerplate, pairs (shingle, 0), and the last night's
// changes, records position: earlier status:u8 field(verdict) field(id) source. See [Change].
//
// An index may lack flag 4, the cause, since, the marks, and the manifest's status, conditions and walls.
// Package saved describes the folder _saved, which apply adds.
//
// An index that follows a table has places where this says ids: see places.go.
//
// # Format, version 2
//
// Its features never hold the evidence for the test for copies, and its keep order takes text letter by letter. Its
// settings and columns say so, and so it reads as it stands. Its next night or compaction writes version 3.
//
// # Format, version 1
//
// It lacks the published copy, the history, the scopes, and the manifest's generation, log and retired files.
// So it reads as version 2 with no past.
//
// An index of each format, which every later release must open, is in cmd/batchdedup/testdata.
package index

import (
	"encoding/binary"
	"fmt"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/shuffle"
)

// Format is the version that this release writes.
const Format = 3

// The tables of a segment.
const (
	IDs     task.RecordFile = "ids"
	Bodies  task.RecordFile = "bodies"
	States  task.RecordFile = "states"
	History task.RecordFile = "history"
	Scopes  task.RecordFile = "scopes"
	Bands   task.PairFile   = "bands"
	Samples task.PairFile   = "samples"
	Members task.PairFile   = "members"
)

// An Entry is what the table of ids says of one.
type Entry struct {
	Live, Protected     bool
	ByCondition         bool     // only --protect-where protects it, so its next row may lift that
	Position            int64    // NoPosition for an id that is protected before it has had a document
	Digest              [16]byte // of all that the document's row says
	FirstSeen, LastSeen int64    // Unix seconds
	// Since is when the document was removed or, if it is live, since when it has only been skipped. It may be 0.
	Since int64
	Cause Cause // of its removal
}

// A Cause says why a document was removed.
type Cause byte

// The causes.
const (
	NoCause       Cause = iota // it is live, or was removed by a release that stored no cause
	WasListed                  // by --deleted
	WasGone                    // its row said so, by its status
	WasNotInInput              // a snapshot lacked it
)

// NoPosition is the Position of an entry without a document.
const NoPosition = -1

// EntryMark follows the id in an entry's record. Work files use lower values for other news of an id.
const EntryMark = 3

// AppendEntry appends the record for an id's entry.
func AppendEntry(dst, id []byte, run record.RunNumber, e *Entry) []byte {
	var flags byte
	if e.Live {
		flags |= 1
	}
	if e.Protected {
		flags |= 2
	}
	if e.ByCondition {
		flags |= 4
	}
	dst = run.Append(append(record.AppendField(dst, id), EntryMark))
	dst = append(binary.AppendUvarint(append(dst, flags), uint64(e.Position)), e.Digest[:]...)
	dst = binary.AppendVarint(binary.AppendVarint(dst, e.FirstSeen), e.LastSeen)
	if e.Since != 0 || e.Cause != NoCause {
		dst = binary.AppendVarint(dst, e.Since)
	}
	if e.Cause != NoCause {
		dst = append(dst, byte(e.Cause))
	}
	return dst
}

// DecodeEntry reads what AppendEntry wrote. The id points into b.
func DecodeEntry(b []byte) (id []byte, e Entry) {
	f := record.Fields(b)
	id = f.Field()
	f.Take(1 + record.RunNumberSize)
	flags := f.Byte()
	e = Entry{Live: flags&1 != 0, Protected: flags&2 != 0, ByCondition: flags&4 != 0}
	e.Position = int64(f.Uvarint())
	e.Digest = [16]byte(f.Take(16))
	e.FirstSeen = f.Varint()
	e.LastSeen = f.Varint()
	if len(f) > 0 {
		e.Since = f.Varint()
	}
	if len(f) > 0 {
		e.Cause = Cause(f.Byte())
	}
	return id, e
}

// IsProtected reads nothing but that of what AppendEntry wrote.
func IsProtected(entry []byte) bool {
	f := record.Fields(entry)
	f.Field()
	return f[1+record.RunNumberSize]&2 != 0
}

// A Transition is a record of the history: a night has removed a document, or changed whether it is
// kept or for whom it is dropped. A document's arrival has none, since its position tells the night,
// unless its id had been removed before.
type Transition struct {
	RunNumber record.RunNumber
	Returned  bool           // the document has just arrived, and so has no Before
	Former    int64          // the position that the id had until it was removed, if it has returned
	Before    record.Verdict // the verdict until that night
	After     record.Verdict
}

// Mark returns what a rollback leaves in the history of a document that it has brought back or dropped again.
// It changes nothing, and has the number of the next night.
func Mark(run record.RunNumber) *Transition { return &Transition{RunNumber: run} }

// IsMark reports whether the transition is from Mark.
func (t *Transition) IsMark() bool { return !t.Returned && t.Before.Size == 0 }

// Append appends the transition's bytes.
func (t *Transition) Append(dst []byte) []byte {
	dst = t.RunNumber.Append(dst)
	if t.Returned {
		dst = binary.AppendUvarint(dst, uint64(t.Former)+1)
		dst = record.AppendField(dst, nil)
	} else {
		dst = binary.AppendUvarint(dst, 0)
		dst = record.AppendField(dst, t.Before.Append(nil))
	}
	return t.After.Append(dst)
}

// DecodeTransition reads what Append wrote. The transition points into b.
func DecodeTransition(b []byte) Transition {
	t := Transition{RunNumber: record.RunNumberOf(b)}
	f := record.Fields(b[record.RunNumberSize:])
	former := int64(f.Uvarint())
	before := f.Field()
	if former > 0 {
		t.Returned = true
		t.Former = former - 1
	} else {
		t.Before = record.DecodeVerdict(before)
	}
	t.After = record.DecodeVerdict(f)
	return t
}

// A Change is an entry in a night's work list, for a document that the index had before.
type Change struct {
	Before record.Status // what the search engine was last told
	// RestoreOnly marks a document that is listed only because it must be fed: its verdict is not new.
	RestoreOnly bool
	// NotInEngine marks a restore that the night's --snapshot lacked, so the search engine is known to lack it.
	NotInEngine bool
	// InEngine marks a restore that the night read from the search engine in a new version, so it has been fed already.
	InEngine   bool
	After      record.Verdict
	ID, Source []byte // as in its body
}

// These bits are added to the earlier status.
const (
	restoreOnlyBit = 0x80
	notInEngineBit = 0x40
	inEngineBit    = 0x20
)

// IsRestore reports whether the document must be fed to the search engine again.
func (c *Change) IsRestore() bool { return !c.Before.IsKept() && c.After.Status.IsKept() }

// Append appends the change's bytes.
func (c *Change) Append(dst []byte) []byte {
	before := byte(c.Before)
	if c.RestoreOnly {
		before |= restoreOnlyBit
	}
	if c.NotInEngine {
		before |= notInEngineBit
	}
	if c.InEngine {
		before |= inEngineBit
	}
	dst = append(dst, before)
	dst = record.AppendField(dst, c.After.Append(nil))
	dst = record.AppendField(dst, c.ID)
	return append(dst, c.Source...)
}

// DecodeChange reads what Append wrote. The change points into b.
func DecodeChange(b []byte) Change {
	f := record.Fields(b[1:])
	c := Change{RestoreOnly: b[0]&restoreOnlyBit != 0, NotInEngine: b[0]&notInEngineBit != 0, InEngine: b[0]&inEngineBit != 0}
	c.Before = record.Status(b[0] &^ (restoreOnlyBit | notInEngineBit | inEngineBit))
	c.After = record.DecodeVerdict(f.Field())
	c.ID = f.Field()
	c.Source = f
	return c
}

// StateOf looks a position up in the table of states, and reports whether it has a verdict there.
// The verdict is valid until the finder is next used.
func StateOf(states *shuffle.Finder, position uint64) (v record.Verdict, found bool) {
	state := states.First(position, nil)
	if state == nil {
		return v, false
	}
	return record.DecodeVerdict(state[record.RunNumberSize:]), true
}

// ErrNoBody returns the error for a position that has a verdict but no document.
func ErrNoBody(position uint64) error {
	return fmt.Errorf("the index has a verdict for position %d but no document; try batchdedup index check", position)
}

package index

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/base/budget"
	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/sketch"
)

const (
	// lookupSize is the request of a lookup: about one block.
	lookupSize = 32 << 10
)

// A Reader reads an index as it was when opened, and loads nothing but the manifest until asked.
// It is for one goroutine.
type Reader struct {
	*Manifest
	Matching sketch.Config

	scans, lookups *shuffle.Shuffler
	finders        map[string]*shuffle.Finder
}

// Open opens the index in a folder or bucket.
func Open(ctx context.Context, location string) (*Reader, error) {
	s, err := store.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	m, err := Require(ctx, s)
	if err != nil {
		return nil, err
	}
	r := &Reader{
		Manifest: m, finders: map[string]*shuffle.Finder{},
		scans: task.Reader(ctx, s), lookups: shuffle.New(ctx, s, lookupSize, os.TempDir()),
	}
	return r, json.Unmarshal(m.Settings, &r.Matching)
}

// Close removes any temporary files.
func (r *Reader) Close() error { return r.scans.Close() }

// Scheme returns the index's scheme, ignoring its boilerplate, but verifying exactly.
func (r *Reader) Scheme() (*sketch.Scheme, error) {
	config := r.Matching
	config.Verify, config.Bits = "exact", 0
	scheme, err := sketch.New(config)
	if err != nil || len(r.Boilerplate) == 0 {
		return scheme, err
	}
	var common []uint64
	in := r.scans.Pairs(r.Boilerplate, shuffle.All(), scanMemory())
	for in.Next() {
		common = append(common, in.Key)
	}
	return scheme.Ignoring(common), in.Err()
}

func (r *Reader) finder(table string) *shuffle.Finder {
	if r.finders[table] == nil {
		r.finders[table] = r.lookups.Finder(runsOf(r.Segments, table))
	}
	return r.finders[table]
}

// A Document is one that the index has, or remembers having had.
type Document struct {
	Position int64
	Edited   record.RunNumber // the night on which it arrived, or was last edited
	record.Body
	record.Verdict
}

// IDValue returns the document's id.
func (d *Document) IDValue() corpus.Value {
	id, _ := corpus.DecodeValue(d.ID)
	return id
}

// KeeperID returns the id of the document that it is dropped for, or null.
func (d *Document) KeeperID() (id corpus.Value) {
	if len(d.Of) > 0 {
		id, _ = corpus.DecodeValue(d.Of)
	}
	return id
}

// Origin returns where the document was read when it last changed, and appends what it carries.
func (d *Document) Origin(carried []corpus.Value) (file string, row int64, _ []corpus.Value) {
	f := record.Fields(d.Source)
	file, row = string(f.Value().Bytes), f.Value().Int
	for len(f) > 0 {
		carried = append(carried, f.Value())
	}
	return file, row, carried
}

// Document returns the document at a position, valid until the next call, or nil if there is none.
func (r *Reader) Document(position int64) (*Document, error) {
	states, bodies := r.finder(string(States)), r.finder(string(Bodies))
	state, body := states.First(uint64(position), nil), bodies.First(uint64(position), nil)
	if state == nil || body == nil {
		return nil, cmp.Or(states.Err(), bodies.Err())
	}
	return &Document{position, record.RunNumberOf(body), record.DecodeBody(body), record.DecodeVerdict(state[record.RunNumberSize:])}, nil
}

// Entry returns the entry of an id, given as text, and reports whether there is one.
func (r *Reader) Entry(id []byte) (e Entry, found bool, err error) {
	ids := r.finder(string(IDs))
	found = ids.First(xxh3.Hash(id), func(value []byte) bool {
		var other []byte
		other, e = DecodeEntry(value)
		return bytes.Equal(other, id)
	}) != nil
	return e, found && e.Position != NoPosition, ids.Err()
}

// Find returns the document of an id, valid until the next call, with its entry. It is nil if there is none.
func (r *Reader) Find(id string) (*Document, Entry, error) {
	key, err := r.keyOf(id)
	if err != nil {
		return nil, Entry{}, err
	}
	entry, found, err := r.Entry(key)
	if !found {
		return nil, entry, err
	}
	d, err := r.Document(entry.Position)
	return d, entry, err
}

// Documents calls each for every document, removed ones too, by position. It is valid during the call.
func (r *Reader) Documents(each func(*Document) error) error {
	states := r.scans.Records(r.Records(States), shuffle.All(), scanMemory())
	bodies := r.scans.Records(r.Records(Bodies), shuffle.All(), scanMemory())
	var d Document
	for position := range states.Keys() {
		if !bodies.Seek(position) {
			return cmp.Or(bodies.Err(), ErrNoBody(position))
		}
		d = Document{Position: int64(position), Edited: record.RunNumberOf(bodies.Value), Body: record.DecodeBody(bodies.Value)}
		d.Verdict = record.DecodeVerdict(states.Value[record.RunNumberSize:])
		if err := each(&d); err != nil {
			return err
		}
	}
	return states.Err()
}

// LastChanges returns a cursor over the last night's work list: see [DecodeChange].
func (r *Reader) LastChanges() *shuffle.RecordCursor {
	return r.scans.Records(r.Last.Changes, shuffle.All(), scanMemory()/4)
}

// Entries calls each for every id that has or had a document, in no useful order. The id is valid during the call.
func (r *Reader) Entries(each func(id []byte, e *Entry) error) error {
	in := r.scans.Records(r.Records(IDs), shuffle.All(), scanMemory())
	var previous []byte
	for first := true; in.Next(); first = false {
		if id, e := DecodeEntry(in.Value); first || !bytes.Equal(id, previous) {
			previous = append(previous[:0], id...)
			if e.Position == NoPosition {
				continue
			}
			if err := each(id, &e); err != nil {
				return err
			}
		}
	}
	return in.Err()
}

// Check reads every block of the index, and compares its tables with each other and the manifest.
func (r *Reader) Check() error {
	for _, run := range r.all() {
		if err := r.scans.Check(run); err != nil {
			return err
		}
	}
	type census struct{ live, dropped, positions int64 }
	var ofStates, ofIDs census
	err := r.Documents(func(d *Document) error {
		if d.Status != record.Removed {
			ofStates.live++
			ofStates.positions += d.Position
			if !d.Status.IsKept() {
				ofStates.dropped++
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	err = r.Entries(func(_ []byte, e *Entry) error {
		if e.Live {
			ofIDs.live++
			ofIDs.positions += e.Position
		}
		return nil
	})
	if err == nil && (ofStates != census{r.Live, r.Dropped, ofIDs.positions} || ofIDs.live != ofStates.live) {
		err = fmt.Errorf("the index's tables disagree: %d documents with %d dropped, for %d ids; "+
			"the manifest says %d with %d dropped",
			ofStates.live, ofStates.dropped, ofIDs.live, r.Live, r.Dropped)
	}
	return err
}

// scanMemory returns what the merge of a table's segments may hold.
func scanMemory() int { return budget.HeapShare(8, 32<<20) }

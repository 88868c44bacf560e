package saved

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/shuffle"
)

// sortCopies reads the header of every line. Where a killed apply has left several copies of a document,
// it releases all but the latest.
func (a *Archive) sortCopies(ctx context.Context) error {
	sorter := shuffle.NewRecordSorter(a.shuffler.Spill(), sortMemory)
	var err error
	for i := 0; i < len(a.files) && err == nil; i++ {
		err = a.addCopies(ctx, i, sorter)
	}
	var sortErr error
	a.copies, sortErr = sorter.Finish()
	if err := cmp.Or(err, sortErr); err != nil {
		return err
	}
	in := a.Cursor()
	for in.next != nil {
		in.advance(a.Release)
	}
	return in.Err()
}

func (a *Archive) addCopies(ctx context.Context, file int, sorter *shuffle.RecordSorter) error {
	name := a.files[file].Name
	lines, err := store.ReadFile(ctx, a.store, name)
	if err != nil {
		return err
	}
	offset := 0
	for line := range bytes.Lines(lines) {
		head, _, _ := bytes.Cut(line, []byte(sourceMember))
		head = append(slices.Clip(head), '}')
		var h Header
		if err := json.Unmarshal(head, &h); err != nil {
			return fmt.Errorf("%s is damaged at byte %d; take that line out, or restore the file: %w", a.store.URL(name), offset, err)
		}
		a.indexes[h.Held.Index] = true
		sorter.Add(0, keyOf(&Copy{h, int64(len(line)), file, int64(offset)}), head)
		offset += len(line)
	}
	return nil
}

// keyOf returns bytes that sort by address, and then put the latest copy first.
func keyOf(c *Copy) []byte {
	key := record.AppendField(nil, []byte(c.ID))
	key = record.AppendField(key, task.Encode(c.Address))
	key = binary.BigEndian.AppendUint64(key, ^uint64(c.file))
	key = binary.AppendUvarint(key, uint64(c.offset))
	return binary.AppendUvarint(key, uint64(c.Size))
}

// withdrawn is the file of a tombstone: a record that is later than any copy of its document, and hides them.
const withdrawn = math.MaxInt32

// Withdraw releases the copies that find gives it, and also hides them from later cursors.
func (a *Archive) Withdraw(find func(withdraw func(*Copy)) error) error {
	tombstones := shuffle.NewRecordSorter(a.shuffler.Spill(), sortMemory)
	err := find(func(c *Copy) {
		a.Release(c)
		tombstones.Add(0, keyOf(&Copy{Header: c.Header, file: withdrawn}), task.Encode(c.Header))
	})
	runs, sortErr := tombstones.Finish()
	a.copies = append(a.copies, runs...)
	return cmp.Or(err, sortErr)
}

// IsEmpty reports whether there are no copies.
func (a *Archive) IsEmpty() bool { return len(a.files) == 0 }

// A Cursor reads the latest copy of each document, in the order of their ids as [record.AppendField] writes them.
type Cursor struct {
	in   *shuffle.RecordCursor
	next *Copy
	ofID []*Copy // those with the id that Find was last asked for
}

// Cursor returns a cursor over the copies that the archive had when it was opened.
func (a *Archive) Cursor() *Cursor {
	c := &Cursor{in: a.shuffler.Records(a.copies, shuffle.All(), sortMemory)}
	c.read()
	return c
}

func (c *Cursor) read() {
	c.next = nil
	if c.in.Next() {
		f := record.Fields(c.in.Value)
		f.Field()
		f.Field()
		c.next = &Copy{file: int(^f.Uint64()), offset: int64(f.Uvarint()), Size: int64(f.Uvarint())}
		_ = json.Unmarshal(f, &c.next.Header) // it has been decoded before
	}
}

// advance returns the next document's latest copy, and gives any earlier ones to older.
func (c *Cursor) advance(older func(*Copy)) *Copy {
	latest := c.next
	for c.read(); c.next != nil && c.next.Address == latest.Address; c.read() {
		older(c.next)
	}
	return latest
}

func ignore(*Copy) {}

// Find returns the copies of the documents with an id. It must be asked for ids in the cursor's order.
func (c *Cursor) Find(id string) []*Copy {
	if len(c.ofID) > 0 && c.ofID[0].ID != id {
		c.ofID = nil
	}
	wanted := record.AppendField(nil, []byte(id))
	for c.next != nil && bytes.Compare(record.AppendField(nil, []byte(c.next.ID)), wanted) <= 0 {
		if latest := c.advance(ignore); latest.ID == id && latest.file != withdrawn {
			c.ofID = append(c.ofID, latest)
		}
	}
	return c.ofID
}

// Err returns the failure, if any, that has ended the cursor early.
func (c *Cursor) Err() error { return c.in.Err() }

// Applies returns the numbers of the applies that still have copies, the latest first.
func (a *Archive) Applies() (numbers []int) {
	for _, file := range slices.Backward(a.files) {
		numbers = append(numbers, file.number)
	}
	return slices.Compact(numbers)
}

// OfApply yields the copies of one apply.
func (a *Archive) OfApply(number int) iter.Seq2[*Copy, error] {
	return func(yield func(*Copy, error) bool) {
		in := a.Cursor()
		for in.next != nil {
			latest := in.advance(ignore)
			if latest.file != withdrawn && a.files[latest.file].number == number && !yield(latest, nil) {
				return
			}
		}
		if in.Err() != nil {
			yield(nil, in.Err())
		}
	}
}

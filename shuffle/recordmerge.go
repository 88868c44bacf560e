package shuffle

import (
	"bytes"
	"cmp"
	"encoding/binary"
)

// A RecordCursor reads the merge of some runs of records, through a heap with an entry for each run.
type RecordCursor struct {
	// Key and Value are the current record. Value is valid until the cursor next moves.
	Key   uint64
	Value []byte

	started bool
	heap    []*recordInput
	keys    Range
	taken   bool // the top of the heap has been handed out
	err     error
}

type recordInput struct {
	key    uint64
	value  []byte
	rest   []byte
	blocks *blockReader
}

// Records returns a cursor over the records of runs whose keys lie in the range. It holds about
// memory bytes, or two blocks if those are larger.
func (s *Shuffler) Records(runs []Run, keys Range, memory int) *RecordCursor {
	blocks := func(run Run) int { return 2 * run.Largest }
	merge := func(runs []Run, request int, to *File) ([]Run, error) {
		return s.mergeRecords(runs, keys, request).Save(to)
	}
	runs, request, err := s.narrow(overlapping(runs, keys), memory, blocks, merge)
	if err != nil {
		return &RecordCursor{err: err}
	}
	return s.mergeRecords(runs, keys, request)
}

func (s *Shuffler) mergeRecords(runs []Run, keys Range, request int) *RecordCursor {
	c := &RecordCursor{keys: keys}
	var readers []*blockReader
	readers, c.err = s.openRuns(runs, keys, request)
	for _, blocks := range readers {
		in := &recordInput{blocks: blocks}
		if c.err == nil && c.advance(in) {
			c.heap = append(c.heap, in)
		}
	}
	for i := len(c.heap)/2 - 1; i >= 0; i-- {
		c.sink(i)
	}
	return c
}

// Next moves to the next record, and reports whether there is one.
func (c *RecordCursor) Next() bool {
	if !c.ready() {
		return false
	}
	c.Key, c.Value = c.heap[0].key, c.heap[0].value
	c.started = true
	c.taken = true
	return true
}

// Err returns the failure, if any, that ended the cursor early.
func (c *RecordCursor) Err() error { return c.err }

// Save writes the remaining records to a file as one run.
func (c *RecordCursor) Save(file *File) ([]Run, error) {
	w := NewRecordWriter(file)
	for c.Next() {
		w.Add(c.Key, c.Value)
	}
	runs, err := w.Finish()
	return runs, cmp.Or(c.err, err)
}

// ready brings the next record to the top of the heap, and reports whether there is one.
func (c *RecordCursor) ready() bool {
	if c.taken {
		c.taken = false
		if !c.advance(c.heap[0]) {
			c.heap[0].blocks.release()
			last := len(c.heap) - 1
			c.heap[0], c.heap[last] = c.heap[last], nil
			c.heap = c.heap[:last]
		}
		c.sink(0)
	}
	return c.err == nil && len(c.heap) > 0
}

// advance moves an input to its next record in the range, and reports whether there is one.
func (c *RecordCursor) advance(in *recordInput) bool {
	for {
		if len(in.rest) == 0 {
			in.rest, c.err = in.blocks.next()
			if in.rest == nil {
				return false
			}
		}
		in.key = binary.LittleEndian.Uint64(in.rest)
		in.value, in.rest = cutValue(in.rest[8:])
		if in.key >= c.keys.First {
			return in.key <= c.keys.Last
		}
	}
}

func (c *RecordCursor) sink(i int) {
	for heap := c.heap; 2*i+1 < len(heap); {
		child := 2*i + 1
		if child+1 < len(heap) && heap[child+1].less(heap[child]) {
			child++
		}
		if !heap[child].less(heap[i]) {
			return
		}
		heap[i], heap[child] = heap[child], heap[i]
		i = child
	}
}

func (in *recordInput) less(other *recordInput) bool {
	return in.key < other.key || in.key == other.key && bytes.Compare(in.value, other.value) < 0
}

package output

import (
	"slices"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/shuffle"
)

// The files of Drops, by the rows' numbers.
const (
	DroppedFile task.PairFile   = "dropped" // (row's number, 0)
	ReasonsFile task.RecordFile = "reasons" // row's number: reason, and the id of its keeper if it has one
)

// A Reason says why a row is dropped.
type Reason byte

// The reasons. Earlier is that of a row which went before the result that is the input, so that no more is known.
const (
	Earlier Reason = iota
	Leak
	Duplicate
	Stub
)

func (r Reason) String() string { return [...]string{"earlier", "leak", "duplicate", "stub"}[r] }

// Drops are the rows that a job's input or its earlier steps have dropped, and which its later steps pass over.
type Drops struct {
	Rows    task.Pairs
	Reasons task.Records
}

// DropsOf returns what the tasks of a stage have given their DropWriters.
func DropsOf[Note any](done task.Result[Note]) Drops {
	return Drops{done.Pairs(DroppedFile), done.Records(ReasonsFile)}
}

// And returns the drops of two steps.
func (d Drops) And(more Drops) Drops {
	return Drops{slices.Concat(d.Rows, more.Rows), slices.Concat(d.Reasons, more.Reasons)}
}

// A DropWriter writes a task's drops, which must come in the order of the rows.
type DropWriter struct {
	rows    *shuffle.PairSorter
	reasons *shuffle.RecordWriter
}

// NewDropWriter returns a writer, which reserves a twentieth of the task's memory.
func NewDropWriter(t *task.Task) *DropWriter {
	return &DropWriter{t.SortPairs(DroppedFile, t.Reserve(5)), t.WriteRecords(ReasonsFile)}
}

// Add drops a row. The keeper's id is as corpus.Value.Append gives it, or empty.
func (w *DropWriter) Add(number uint64, reason Reason, keeper []byte) {
	w.rows.Add(number, 0)
	w.reasons.Add(number, []byte{byte(reason)}, keeper)
}

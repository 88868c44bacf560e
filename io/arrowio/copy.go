package arrowio

import (
	"fmt"
	"io"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/bitutil"
	"github.com/apache/arrow/go/v15/arrow/ipc"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/pandas"
)

// Copy writes the file again, in its own form and compression, with each row edited.
func Copy(src corpus.Source, w io.Writer, limit corpus.Limits, edits corpus.Editor) (err error) {
	defer catch(&err)
	f, err := open(src, limit)
	if err != nil {
		return err
	}
	frame, _ := f.schema.Metadata().GetValue(pandas.Key)
	if edits.KeepsIndex {
		frame, edits = pandas.KeepIndex(frame, edits)
	}
	added, err := newAdder(withFrame(f.schema, frame), edits.Add)
	if err != nil {
		return err
	}
	cutter, err := newCutter(f.schema, edits.Text)
	if err != nil {
		return err
	}
	options := append(compression(src, f.random != nil), ipc.WithSchema(added.schema))
	var out interface {
		Write(arrow.Record) error
		Close() error
	}
	w = &countMender{w: w}
	if f.random == nil {
		out = ipc.NewWriter(w, options...)
	} else if out, err = ipc.NewFileWriter(&teller{w: w}, options...); err != nil {
		return err
	}
	write := func(record arrow.Record) error { return out.Write(added.extend(cutter.cut(record))) }
	if err := f.copyBatches(write, added.collect(cutter.collect(edits), limit)); err != nil {
		return err
	}
	return out.Close()
}

// copyBatches writes the rows that stay. The file form has one dictionary for all batches, so where there is
// one, a first pass finds the entries that stay. That pass keeps a bit for each row.
func (f *file) copyBatches(write func(arrow.Record) error, edits corpus.Editor) error {
	rowsOf := func(record arrow.Record) ([]int, error) { return keptRows(record, edits) }
	t := newTaker()
	needsMarks := hasDictionary(f.schema.Fields())
	if needsMarks && f.random != nil {
		var seen, replayed int
		var kept []byte
		err := f.eachBatch(rowsOf, func(record arrow.Record, rows []int) error {
			kept = append(kept, make([]byte, (seen+int(record.NumRows()))/8+1-len(kept))...)
			for _, row := range rows {
				bitutil.SetBit(kept, seen+row)
			}
			seen += int(record.NumRows())
			_, err := t.record(record, rows)
			return err
		})
		if err != nil {
			return err
		}
		edits = corpus.Editor{Next: func() (corpus.Edit, error) {
			replayed++
			return corpus.Edit{Drop: bitutil.BitIsNotSet(kept, replayed-1)}, nil
		}}
	}
	return f.eachBatch(rowsOf, func(record arrow.Record, rows []int) error {
		if len(rows) == 0 {
			return nil
		}
		if needsMarks && f.random == nil { // in a stream, each batch may have its own dictionaries
			t = newTaker()
			if _, err := t.record(record, rows); err != nil {
				return err
			}
		}
		t.marking = false
		taken, err := t.record(record, rows)
		if err != nil {
			return err
		}
		return write(taken)
	})
}

func (f *file) eachBatch(rowsOf func(arrow.Record) ([]int, error), visit func(arrow.Record, []int) error) error {
	for b := 0; ; b++ {
		record, err := f.batch(b)
		if record == nil && err == nil {
			return nil
		}
		if err == nil {
			err = f.memory.limit.CheckMemory("the record batch and its copy", 2*f.memory.held)
		}
		var rows []int
		if err == nil {
			rows, err = rowsOf(record)
		}
		if err == nil {
			err = visit(record, rows)
		}
		if err != nil {
			return fmt.Errorf("batch %d: %w", b, err)
		}
	}
}

func keptRows(record arrow.Record, edits corpus.Editor) (rows []int, err error) {
	for row := range int(record.NumRows()) {
		edit, err := edits.Next()
		if err != nil {
			return nil, err
		}
		if !edit.Drop {
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// A teller answers the file writer's only use of Seek, which is to ask where it is.
type teller struct {
	w      io.Writer
	offset int64
}

func (t *teller) Write(p []byte) (int, error) {
	n, err := t.w.Write(p)
	t.offset += int64(n)
	return n, err
}

func (t *teller) Seek(int64, int) (int64, error) { return t.offset, nil }

// Package arrowio reads and filters users' Arrow IPC files, and keeps the job's own typed tables.
package arrowio

import (
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"

	"github.com/batchdedup/batchdedup/io/corpus"
)

const (
	batchRows  = 4096
	batchBytes = 256 << 10
)

// A TableWriter writes scalar columns as an Arrow IPC stream of small batches.
// Each kind of value has one Arrow type: float64, binary for text, UUIDs and the digits of
// decimals, and int64 for the rest. The columns, which the reader is given too, say what they mean.
type TableWriter struct {
	stream      *ipc.Writer
	batch       *array.RecordBuilder
	columns     []corpus.Column
	kinds       []corpus.Kind
	rows, bytes int
}

func tableSchema(columns []corpus.Column) *arrow.Schema {
	fields := make([]arrow.Field, len(columns))
	for i, c := range columns {
		fields[i] = arrow.Field{Name: c.Name, Type: arrow.PrimitiveTypes.Int64, Nullable: true}
		switch c.Type.Kind() {
		case corpus.KindFloat:
			fields[i].Type = arrow.PrimitiveTypes.Float64
		case corpus.KindText, corpus.KindUUID, corpus.KindDecimal:
			fields[i].Type = arrow.BinaryTypes.Binary
		}
	}
	return arrow.NewSchema(fields, nil)
}

// NewTableWriter starts a table.
func NewTableWriter(w io.Writer, columns []corpus.Column) *TableWriter {
	schema := tableSchema(columns)
	t := &TableWriter{
		stream:  ipc.NewWriter(w, ipc.WithSchema(schema)),
		batch:   array.NewRecordBuilder(pooled{}, schema),
		columns: columns,
	}
	for _, c := range columns {
		t.kinds = append(t.kinds, c.Type.Kind())
	}
	return t
}

// Append copies in a row.
func (t *TableWriter) Append(values []corpus.Value) error {
	for i, builder := range t.batch.Fields() {
		v := &values[i]
		if v.Kind == corpus.KindNull {
			builder.AppendNull()
			continue
		}
		if v.Kind != t.kinds[i] || !t.columns[i].Type.Scalar() {
			return fmt.Errorf("column %q of type %s cannot hold a value of kind %d", t.columns[i].Name, t.columns[i].Type, v.Kind)
		}
		switch builder := builder.(type) {
		case *array.Int64Builder:
			builder.Append(v.Int)
		case *array.Float64Builder:
			builder.Append(v.Float)
		case *array.BinaryBuilder:
			builder.Append(v.Bytes)
			t.bytes += len(v.Bytes)
		}
	}
	t.rows++
	if t.rows == batchRows || t.bytes >= batchBytes {
		return t.flush()
	}
	return nil
}

func (t *TableWriter) flush() error {
	if t.rows == 0 {
		return nil
	}
	arrays := make([]arrow.Array, len(t.columns))
	for i, builder := range t.batch.Fields() {
		arrays[i] = builder.NewArray()
		defer arrays[i].Release()
	}
	record := array.NewRecord(t.batch.Schema(), arrays, int64(t.rows))
	defer record.Release()
	t.batch.Reserve(t.rows)
	t.rows = 0
	t.bytes = 0
	return t.stream.Write(record)
}

// Close ends the table. It leaves the underlying writer open.
func (t *TableWriter) Close() error {
	defer t.batch.Release()
	if err := t.flush(); err != nil {
		return err
	}
	return t.stream.Close()
}

// ReadTable calls each for every row that a TableWriter wrote. The values are valid during the call.
func ReadTable(r io.Reader, columns []corpus.Column, each func(values []corpus.Value) error) error {
	source := &watchedReader{Reader: r}
	stream, err := ipc.NewReader(source, ipc.WithSchema(tableSchema(columns)), ipc.WithAllocator(pooled{}))
	if err != nil {
		return source.blame(err)
	}
	defer stream.Release()
	blanks := make([]corpus.Value, len(columns))
	values := make([]corpus.Value, len(columns))
	for i, c := range columns {
		_, scale := c.Type.Decimal()
		blanks[i] = corpus.Value{Kind: c.Type.Kind(), Int: int64(scale)}
	}
	for stream.Next() {
		arrays := stream.Record().Columns()
		for row := range int(stream.Record().NumRows()) {
			for i, a := range arrays {
				v := &values[i]
				if a.IsNull(row) {
					*v = corpus.Value{}
					continue
				}
				*v = blanks[i]
				switch a := a.(type) {
				case *array.Int64:
					v.Int = a.Value(row)
				case *array.Float64:
					v.Float = a.Value(row)
				case *array.Binary:
					v.Bytes = a.Value(row)
				}
			}
			if err := each(values); err != nil {
				return err
			}
		}
	}
	return source.blame(stream.Err())
}

// A watchedReader remembers its failure, which Arrow may reword or take for the end of the stream.
type watchedReader struct {
	io.Reader
	failed error
}

func (r *watchedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		r.failed = err
	}
	return n, err
}

func (r *watchedReader) blame(err error) error {
	if r.failed != nil {
		return r.failed
	}
	return err
}

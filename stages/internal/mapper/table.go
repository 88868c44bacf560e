package mapper

// A split's table holds what the result shows of each row beside its verdict. It is an Arrow stream,
// so that ids and carried columns keep their types. The first column has the rest, in few bytes:
//
//	status:u8 size:uvarint rowInPart:uvarint [file, if it is not that of the row before]

import (
	"bufio"
	"bytes"
	"encoding/binary"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/io/arrowio"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// The columns of a table.
const (
	tableSource = iota
	tableID
	tableCarry // and those after it
)

func tableColumns(c *plan.Columns) []corpus.Column {
	return plan.Writable(append([]corpus.Column{{Name: "source", Type: corpus.String}, {Name: "id", Type: c.ID.Type}}, c.Carry...))
}

type tableWriter struct {
	buffer *bufio.Writer
	table  *arrowio.TableWriter
	values []corpus.Value

	source, file []byte
}

func newTableWriter(t *task.Task, c *plan.Columns) *tableWriter {
	buffer := bufio.NewWriterSize(t.WriteStream(tableFile), 64<<10)
	values := make([]corpus.Value, tableCarry+len(c.Carry))
	values[tableSource].Kind = corpus.KindText
	return &tableWriter{buffer: buffer, table: arrowio.NewTableWriter(buffer, tableColumns(c)), values: values}
}

func (w *tableWriter) add(r *Row, status record.Status) error {
	w.source = append(w.source[:0], byte(status))
	w.source = binary.AppendUvarint(w.source, uint64(r.Size))
	w.source = binary.AppendUvarint(w.source, uint64(r.RowInPart))
	if !bytes.Equal(r.File, w.file) {
		w.file = append(w.file[:0], r.File...)
		w.source = record.AppendField(w.source, r.File)
	}
	w.values[tableSource].Bytes = w.source
	w.values[tableID] = *r.ID
	copy(w.values[tableCarry:], r.Carry)
	return w.table.Append(w.values)
}

func (w *tableWriter) close() error {
	if err := w.table.Close(); err != nil {
		return err
	}
	return w.buffer.Flush()
}

// A TableRow is one row of a split's table. It is valid until the next one is read.
type TableRow struct {
	Number   uint64
	Position int64
	ID       corpus.Value // file#row if the input has no id column
	File     []byte
	Row      int64
	Status   record.Status // unless a later stage has a verdict for it
	Size     int64         // of the compared columns
	Carry    []corpus.Value
}

// AttachTable gives a task the split's table, for ReadTable. The task's keys must be the split's.
func (s *Split) AttachTable(part *task.Part) {
	part.Add(tableFile.From(s.Table))
	part.Weight += task.Size(s.Table)
}

// ReadTable calls each for every row of the table that the task has been given.
func ReadTable(env *plan.Env, t *task.Task, origin plan.Origin, each func(*TableRow) error) error {
	var row TableRow
	var name, file []byte
	var place int64
	return arrowio.ReadTable(t.ReadStream(tableFile), tableColumns(env.Columns), func(values []corpus.Value) error {
		row.Number = t.Keys.First + uint64(place)
		row.Position = origin.Position + place
		row.ID = values[tableID]
		row.Carry = values[tableCarry:]
		source := record.Fields(values[tableSource].Bytes)
		row.Status = record.Status(source.Byte())
		row.Size = int64(source.Uvarint())
		rowInPart := int64(source.Uvarint())
		if len(source) > 0 {
			file = append(file[:0], source.Field()...)
		}
		row.File = file
		row.Row = origin.RowInFile(file, rowInPart, place)
		if !env.Columns.HasID() {
			name = plan.AppendRowName(name[:0], row.File, row.Row)
			row.ID = corpus.Text(name)
		}
		place++
		return each(&row)
	})
}

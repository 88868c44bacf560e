// Package table has what Delta and Iceberg tables share: a schema that outlives its files' column names,
// values that the log holds in the files' place, and rows that are deleted by position.
//
// A row's position counts all the rows of its file. Readers see only the live ones, so a result's row
// numbers count those, and Positions turns them back.
package table

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/parquetio"
)

// A Field is a column of a table. If it has a FieldID, a file that numbers its columns is matched by that alone.
type Field struct {
	corpus.Column
	Stored []string // the names that it may have in a file
	// IsOpaque marks a part of a variant, or of a map that holds more than scalars. A job cannot name it, but a copy renames it.
	IsOpaque bool
}

// A Definition is one version of a table, as far as reading its files needs it. It is safe for concurrent use.
type Definition interface {
	Fields() []Field
	// Constants gives the columns that have one value throughout a file, by name.
	Constants(file corpus.File) (map[string]corpus.Value, error)
	// Deleted gives the positions of a file's deleted rows: at least those from start to end.
	Deleted(ctx context.Context, file corpus.File, start, end int64, limit corpus.Limits) (*roaring64.Bitmap, error)
	// LeftOut gives the positions in the file's Origin of the rows that the file was written without.
	LeftOut(ctx context.Context, file corpus.File, limit corpus.Limits) (*roaring64.Bitmap, error)
}

// A Selection says which version of a table to read. The zero Selection is the latest.
type Selection struct {
	Version *int64
}

// find gives the index of a field among a file's columns, or -1.
func (f Field) find(stored []corpus.Column) int {
	isNumbered := slices.ContainsFunc(stored, func(c corpus.Column) bool { return c.FieldID != 0 })
	if f.FieldID != 0 && isNumbered {
		return slices.IndexFunc(stored, func(c corpus.Column) bool { return c.FieldID == f.FieldID })
	}
	for _, name := range f.Stored {
		if at := corpus.Find(stored, name); at >= 0 {
			return at
		}
		if at := slices.IndexFunc(stored, func(c corpus.Column) bool { return strings.EqualFold(c.Name, name) }); at >= 0 {
			return at
		}
	}
	return -1
}

// storedColumns gives each field's column in a file. One that the file lacks gets a name that no column has.
func storedColumns(src corpus.Source, fields []Field) ([]corpus.Column, error) {
	layout, err := parquetio.Inspect(src, corpus.Probe{})
	if err != nil {
		return nil, err
	}
	columns := make([]corpus.Column, len(fields))
	for i, field := range fields {
		columns[i] = field.Column
		columns[i].Name = "\x00"
		if at := field.find(layout.Columns); at >= 0 {
			columns[i].Name = layout.Columns[at].Name
		}
	}
	return columns, nil
}

// fieldsOf gives the fields that have the columns' names. A column that the table lacks is in no file.
func fieldsOf(definition Definition, columns []corpus.Column) []Field {
	all := definition.Fields()
	fields := make([]Field, len(columns))
	for i, column := range columns {
		fields[i].Name = column.Name
		if at := slices.IndexFunc(all, func(f Field) bool { return f.Name == column.Name }); at >= 0 {
			fields[i] = all[at]
			fields[i].Places = column.Places
			fields[i].Use = column.Use
		}
	}
	return fields
}

// Inspect gives the table's columns, and cuts the file by position if the probe wants that.
func Inspect(definition Definition, src corpus.Source, probe corpus.Probe) (layout corpus.Layout, err error) {
	layout.Uncut = probe.Want == nil
	if probe.Want != nil {
		stored, err := parquetio.Inspect(src, corpus.Probe{})
		if err != nil {
			return layout, err
		}
		var want []string
		for _, field := range definition.Fields() {
			if at := field.find(stored.Columns); at >= 0 && slices.Contains(probe.Want, field.Name) {
				want = append(want, stored.Columns[at].Name)
			}
		}
		layout.Pieces = parquetio.Cut(stored, want)
	}
	for _, field := range definition.Fields() {
		if !field.IsOpaque {
			layout.Columns = append(layout.Columns, corpus.Column{Name: field.Name, Type: field.Type})
		}
	}
	return layout, nil
}

// Read calls each for the live rows at the positions from start to end.
func Read(
	ctx context.Context, definition Definition, src corpus.Source, start, end int64,
	columns []corpus.Column, limit corpus.Limits, each corpus.RowFunc,
) error {
	deleted, err := definition.Deleted(ctx, src.File, start, end, limit)
	if err != nil {
		return err
	}
	constants, err := definition.Constants(src.File)
	if err != nil {
		return err
	}
	position := uint64(start)
	return ReadFields(src, start, end, fieldsOf(definition, columns), constants, limit, func(row *corpus.Row) error {
		row.Position = position
		position++
		if deleted.Contains(row.Position) {
			return nil
		}
		return each(row)
	})
}

// ReadFields calls each for every row from start to end, deleted or not, with values of the fields' types.
func ReadFields(
	src corpus.Source, start, end int64, fields []Field, constants map[string]corpus.Value,
	limit corpus.Limits, each corpus.RowFunc,
) error {
	columns, err := storedColumns(src, fields)
	if err != nil {
		return err
	}
	fixed := make([]*corpus.Value, len(fields))
	blanks := make([]corpus.Value, len(fields))
	for i, field := range fields {
		if value, isConstant := constants[field.Name]; isConstant {
			fixed[i] = &value
			columns[i].Name = "\x00"
		}
		_, scale := field.Type.Decimal()
		blanks[i] = corpus.Value{Kind: field.Type.Kind(), Int: int64(scale)}
	}
	return parquetio.Read(src, start, end, columns, limit, func(row *corpus.Row) error {
		for i := range row.Values {
			v := &row.Values[i]
			fits := v.IsNull() || v.Kind == blanks[i].Kind && (v.Kind != corpus.KindDecimal || v.Int == blanks[i].Int)
			if fixed[i] != nil {
				*v = *fixed[i]
			} else if !fits {
				if *v, err = widen(*v, fields[i].Type); err != nil {
					return fmt.Errorf("column %q: %w", fields[i].Name, err)
				}
			}
		}
		return each(row)
	})
}

// Copy writes a file's live rows as plain Parquet, each as edited, with the table's names for its columns.
func Copy(
	ctx context.Context, definition Definition, src corpus.Source, w io.Writer, limit corpus.Limits, edits corpus.Editor,
) error {
	layout, err := parquetio.Inspect(src, corpus.Probe{})
	if err != nil {
		return err
	}
	names := map[string]string{}
	isCurrent := map[string]bool{}
	for _, field := range definition.Fields() {
		if at := field.find(layout.Columns); at >= 0 {
			stored := layout.Columns[at].Name
			isCurrent[stored] = true
			if stored != field.Name {
				names[stored] = field.Name
			}
		}
	}
	for _, field := range definition.Fields() {
		if corpus.Find(layout.Columns, field.Name) >= 0 && !isCurrent[field.Name] {
			return fmt.Errorf("its column %q is one that the table has dropped, and another has that name by now, "+
				"so a plain copy would mislead: clean the table itself, with batchdedup apply", field.Name)
		}
	}
	deleted, err := definition.Deleted(ctx, src.File, 0, math.MaxInt64, limit)
	if err != nil {
		return err
	}
	var position uint64
	return parquetio.Copy(src, w, limit, corpus.Editor{Add: edits.Add, Rename: names, Text: edits.Text, Next: func() (corpus.Edit, error) {
		position++
		if deleted.Contains(position - 1) {
			return corpus.Edit{Drop: true}, nil
		}
		return edits.Next()
	}})
}

// CountRows gives the number of a file's rows, deleted or not.
func CountRows(src corpus.Source) (int64, error) {
	layout, err := parquetio.Inspect(src, corpus.Probe{})
	if err != nil || len(layout.Pieces) == 0 {
		return 0, err
	}
	return layout.Pieces[len(layout.Pieces)-1].End, nil
}

// ErrChanged reports that rows which a result saw may no longer be in the table.
var ErrChanged = errors.New("the table has lost, changed or moved rows since it was read, " +
	"so a dropped row may be the only copy by now: run the job again, and then apply")

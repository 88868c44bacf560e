package parquetio

import (
	"errors"
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/batchdedup/batchdedup/io/corpus"
)

const (
	// A row group is cut only into pieces this large, as each decodes the dictionary and a page anew.
	minPieceBytes  = 32 << 20
	maxGroupPieces = 256
)

var errLongChunk = errors.New("the pages hold more rows than the footer says")

// Inspect reads the footer. Pieces are counted in rows.
func Inspect(src corpus.Source, probe corpus.Probe) (corpus.Layout, error) {
	var layout corpus.Layout
	f, err := open(src, probe.Limits())
	if err != nil {
		return layout, err
	}
	for _, field := range f.fields {
		layout.Columns = append(layout.Columns, field.Column)
	}
	for _, group := range f.meta.RowGroups {
		sizes := make([]int64, len(f.fields))
		for i, field := range f.fields {
			meta := &group.Columns[field.leaf].MetaData // the second size, where known, sees through dictionaries
			sizes[i] = max(0, meta.TotalUncompressedSize, meta.SizeStatistics.UnencodedByteArrayDataBytes)
		}
		layout.Groups = append(layout.Groups, corpus.RowGroup{Rows: group.NumRows, Bytes: sizes})
	}
	layout.Pieces = Cut(layout, probe.Want)
	return layout, nil
}

// Cut gives the pieces of an inspected file, weighed by the wanted columns.
func Cut(layout corpus.Layout, want []string) (pieces []corpus.Piece) {
	var first int64
	for _, group := range layout.Groups {
		var size int64
		for i, bytes := range group.Bytes {
			if slices.Contains(want, layout.Columns[i].Name) {
				size += bytes
			}
		}
		size = max(size, group.Rows)
		n := min(max(1, size/minPieceBytes), maxGroupPieces, group.Rows)
		for i := range n {
			pieces = append(pieces, corpus.Piece{Start: first + group.Rows*i/n, End: first + group.Rows*(i+1)/n, Bytes: size / n})
		}
		first += group.Rows
	}
	return pieces
}

// Read calls each for the rows from start to end. A column that the file lacks is null.
func Read(src corpus.Source, start, end int64, columns []corpus.Column, limit corpus.Limits, each corpus.RowFunc) error {
	f, err := open(src, limit)
	if err != nil {
		return err
	}
	var readers []*fieldReader
	for i, wanted := range columns {
		at := slices.IndexFunc(f.fields, func(f field) bool { return f.Name == wanted.Name })
		if at < 0 {
			continue
		}
		r := f.newFieldReader(f.fields[at])
		r.slot = i
		r.items = corpus.ItemsFor(wanted)
		readers = append(readers, r)
	}
	defer closeAll(readers)

	row := corpus.Row{Values: make([]corpus.Value, len(columns))}
	var first int64
	for g := range f.meta.RowGroups {
		group := &f.meta.RowGroups[g]
		from, to := max(start, first), min(end, first+group.NumRows)
		for n := from; n < to; n++ {
			var size int64
			for _, r := range readers {
				if n == from {
					err = r.open(group, from-first)
				}
				if err == nil {
					err = r.read(&row.Values[r.slot], n == first+group.NumRows-1)
				}
				size += int64(len(row.Values[r.slot].Bytes))
				if err == nil {
					err = limit.CheckDocument(size)
				}
				if err != nil {
					return fmt.Errorf("row %d, column %q: %w", n, r.Name, err)
				}
			}
			if err := each(&row); err != nil {
				return err
			}
		}
		first += group.NumRows
	}
	return nil
}

// A fieldReader makes one value a row from the entries of a field's leaves.
type fieldReader struct {
	field
	slot    int // in the row
	columns []*column
	items   corpus.Items
}

func (f *file) newFieldReader(of field) *fieldReader {
	r := &fieldReader{field: of, columns: []*column{f.newColumn(of.leaf)}}
	if r.Type == corpus.Map {
		r.columns = append(r.columns, f.newColumn(r.leaf+1))
	}
	return r
}

func closeAll(readers []*fieldReader) {
	for _, r := range readers {
		for _, c := range r.columns {
			c.close()
		}
	}
}

func (r *fieldReader) open(group *format.RowGroup, row int64) error {
	for i, c := range r.columns {
		if err := c.open(&group.Columns[r.leaf+i], row); err != nil {
			return err
		}
	}
	return nil
}

func (r *fieldReader) read(v *corpus.Value, lastOfGroup bool) error {
	c := r.columns[0]
	var err error
	if c.maxRepetition > 0 {
		err = r.readItems(v)
	} else if err = c.next(); err == nil {
		c.get(v)
	}
	if err == nil && lastOfGroup && !c.atEnd() {
		return errLongChunk
	}
	return err
}

func (c *column) get(v *corpus.Value) {
	if c.defined() {
		c.set(v, c.raw)
	} else {
		*v = corpus.Value{}
	}
}

func (r *fieldReader) readItems(v *corpus.Value) error {
	keys := r.columns[0]
	null := false
	r.items.Reset()
	r.items.Place = append(r.items.Place[:0], make([]int32, keys.maxRepetition)...)
	err := keys.eachOfRow(func() error {
		if keys.repetition > 0 && r.items.Places != nil { // the depth of the list that has a new member
			r.items.Place[keys.repetition-1]++
			clear(r.items.Place[keys.repetition:])
		}
		null = keys.definition < keys.listDefinition
		var key, value corpus.Value
		keys.get(&key)
		value = key
		if len(r.columns) > 1 { // a map's two leaves have their entries in step
			if err := r.columns[1].next(); err != nil {
				return err
			}
			r.columns[1].get(&value)
		}
		if err := keys.file.budget.CheckDocument(r.items.Size() + int64(len(key.Bytes))); err != nil {
			return err
		}
		r.items.Add(key, value)
		if r.items.IsVector && len(r.columns) == 1 {
			return keys.addNumbers(&r.items)
		}
		return nil
	})
	*v = corpus.Value{}
	if !null {
		*v = r.items.Value(r.Type.Kind())
	}
	return err
}

package parquetio

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/batchdedup/batchdedup/internal/base/ordered"
	"github.com/batchdedup/batchdedup/io/corpus"
)

const (
	copyPageBytes   = 1 << 20
	copyPageEntries = 1 << 16
	maxBoundBytes   = 256 // a longer string is not quoted as a chunk's least or greatest
)

// Copy writes the file again with each row edited.
//
// It moves one leaf's levels and raw values at a time and never interprets them, so every type
// survives, and memory is a page and a bit for each row of a row group. The schema, key-value
// metadata, codecs and row groups stay. A chunk that had a dictionary gets a new one,
// since the old would keep the dropped texts in the file.
func Copy(src corpus.Source, w io.Writer, limit corpus.Limits, edits corpus.Editor) error {
	f, err := open(src, limit)
	if err != nil {
		return err
	}
	c := copier{file: f, out: countingWriter{w: w}}
	if err := c.out.write([]byte(magic)); err != nil {
		return err
	}
	meta := f.meta
	edits = keepIndex(&meta, edits)
	if err := c.rename(&meta, edits.Rename); err != nil {
		return err
	}
	if err := c.addColumns(&meta, edits); err != nil {
		return err
	}
	if err := c.findText(edits); err != nil {
		return err
	}
	meta.NumRows = 0
	meta.CreatedBy = "batchdedup"
	meta.ColumnOrders = nil
	for range c.leaves {
		meta.ColumnOrders = append(meta.ColumnOrders, format.ColumnOrder{Value: &format.TypeDefinedOrder{}})
	}
	if meta.RowGroups, err = c.copyGroups(edits); err != nil {
		return err
	}
	for _, group := range meta.RowGroups {
		meta.NumRows += group.NumRows
	}
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &meta)
	if err != nil {
		return err
	}
	old, now := schemaEnd(f.footer), schemaEnd(footer)
	if old > 0 && now > 0 && len(edits.Add)+len(edits.Rename) == 0 { // keeps annotations newer than our library
		footer = append(bytes.Clone(f.footer[:old]), footer[now:]...)
	}
	return c.out.writeFooter(footer)
}

// schemaEnd gives the length of a footer's first two fields, the version and the schema, or 0.
func schemaEnd(footer []byte) int {
	const versionField, schemaField = "\x15", "\x19"
	if len(footer) < 3 || string(footer[:1]) != versionField || string(footer[2:3]) != schemaField {
		return 0
	}
	size, err := decodeThrift(footer[3:], new(thrift.Slice[format.SchemaElement]))
	if err != nil {
		return 0
	}
	return 3 + size
}

type copier struct {
	file   *file
	out    countingWriter
	kept   []byte // a bit for each row of the group
	added  []*addedColumn
	leaves int        // of the copy
	paths  [][]string // of its leaves, if some are renamed
	text   textCuts

	copied bytes.Buffer   // the row group, if it cannot be written yet
	pages  *ordered.Queue // of those being compressed; nil with one processor

	// The chunk and page in the making.
	column                   *column
	meta                     format.ColumnMetaData
	bounded                  bool
	repetitions, definitions []byte
	values, plain, stored    []byte
	booleans                 int
	dictionary               *newDictionary  // nil if values are not written through one
	spare                    newDictionary   // what dictionary points to, from chunk to chunk
	encoding                 format.Encoding // of values that are not
}

// takeEdits notes what becomes of the rows of a group, and gives how many are kept.
func (c *copier) takeEdits(rows int64, edits corpus.Editor, added []*addedColumn) (kept int64, err error) {
	c.kept = c.kept[:0]
	c.text.reset()
	c.added = nil
	for row := range rows {
		edit, err := edits.Next()
		if err != nil {
			return 0, err
		}
		if row%8 == 0 {
			c.kept = append(c.kept, 0)
		}
		if !edit.Drop {
			c.kept[row/8] |= 1 << (row % 8)
			kept++
			c.text.hold(row, edit.Cut)
			if err := c.holdAdded(added, edit.Added); err != nil {
				return 0, err
			}
		}
	}
	c.added, err = takeAdded(added)
	return kept, err
}

// copyGroup writes the kept rows, and describes their chunks in group.
func (c *copier) copyGroup(from, group *format.RowGroup) error {
	if c.pages != nil {
		defer c.pages.Abandon()
	}
	for leaf := 0; leaf < c.leaves && group.NumRows > 0; leaf++ {
		var err error
		if at := slices.IndexFunc(c.added, func(a *addedColumn) bool { return a.leaf == leaf }); at >= 0 {
			err = c.writeAdded(c.added[at])
		} else if err = c.copyChunk(leaf, &from.Columns[leaf], from.NumRows); err != nil {
			err = fmt.Errorf("column %q: %w", from.Columns[leaf].MetaData.PathInSchema, err)
		}
		if err != nil {
			return err
		}
		group.Columns = append(group.Columns, format.ColumnChunk{MetaData: c.meta})
		group.TotalByteSize += c.meta.TotalUncompressedSize
		group.TotalCompressedSize += c.meta.TotalCompressedSize
	}
	return nil
}

func (c *copier) copyChunk(leaf int, from *format.ColumnChunk, rows int64) error {
	c.column = c.file.newColumn(leaf)
	defer c.column.close()
	if err := c.column.open(from, 0); err != nil {
		return err
	}
	old := &from.MetaData
	c.meta = format.ColumnMetaData{
		Type: old.Type, PathInSchema: old.PathInSchema, Codec: old.Codec, KeyValueMetadata: old.KeyValueMetadata,
		Encoding: []format.Encoding{format.RLE}, DataPageOffset: c.out.offset,
	}
	if c.paths != nil {
		c.meta.PathInSchema = c.paths[leaf]
	}
	if c.meta.Codec == format.Lz4 { // whose framing readers disagree on
		c.meta.Codec = format.Lz4Raw
	}
	c.bounded = old.Type == format.Int32 || old.Type == format.Int64 || c.column.logical == corpus.String
	c.chooseEncoding(old)
	add := c.add
	skip := func() error { return nil }
	for row := range rows {
		visit := skip
		if c.kept[row/8]>>(row%8)&1 != 0 {
			visit = add
			c.text.moveTo(leaf, row)
		}
		if err := c.column.eachOfRow(visit); err != nil {
			return err
		}
		if err := c.endRow(); err != nil {
			return err
		}
	}
	if !c.column.atEnd() {
		return errLongChunk
	}
	if err := c.endDictionary(); err != nil {
		return err
	}
	return c.awaitPages()
}

func (c *copier) add() error {
	from := c.column
	c.repetitions = append(c.repetitions, byte(from.repetition))
	c.definitions = append(c.definitions, byte(from.definition))
	const copies = 3 // the values, the page, and the page compressed
	size := int64(len(c.values) + len(from.raw) + 2*len(c.definitions))
	if size > 2*copyPageBytes {
		if err := c.file.budget.CheckMemory("a row", c.file.budget.held+copies*size); err != nil {
			return err
		}
	}
	raw := c.text.apply(from.raw)
	switch {
	case !from.defined():
		c.meta.Statistics.NullCount++
		return nil
	case from.physical == format.Boolean:
		if c.booleans%8 == 0 {
			c.values = append(c.values, 0)
		}
		c.values[c.booleans/8] |= from.raw[0] << (c.booleans % 8)
		c.booleans++
	case c.dictionary != nil:
		c.dictionary.add(from.leaf, raw)
	default:
		c.values = from.appendPlain(c.values, raw)
	}
	if c.bounded {
		c.widenBounds(raw)
	}
	return nil
}

// appendPlain appends a raw value, other than a boolean, in the plain encoding.
func (l *leaf) appendPlain(dst, raw []byte) []byte {
	if l.width == 0 {
		return appendCounted(dst, raw)
	}
	return append(dst, raw...)
}

// widenBounds keeps the chunk's least and greatest values. The old ones will not do:
// engines answer min and max from them.
func (c *copier) widenBounds(raw []byte) {
	stats := &c.meta.Statistics
	if len(raw) > maxBoundBytes || len(raw) == 0 { // the footer's encoder would omit an empty bound
		c.bounded = false
		stats.MinValue = nil
		stats.MaxValue = nil
		return
	}
	if stats.MinValue == nil || c.column.compare(raw, stats.MinValue) < 0 {
		stats.MinValue = append(stats.MinValue[:0], raw...)
	}
	if stats.MaxValue == nil || c.column.compare(raw, stats.MaxValue) > 0 {
		stats.MaxValue = append(stats.MaxValue[:0], raw...)
	}
}

// compare orders the raw values of a string or integer leaf.
func (l *leaf) compare(a, b []byte) int {
	switch {
	case l.logical == corpus.String:
		return bytes.Compare(a, b)
	case l.logical == corpus.Uint32 || l.logical == corpus.Uint64:
		return cmp.Compare(littleEndian(a), littleEndian(b))
	case l.physical == format.Int32:
		return cmp.Compare(int32(littleEndian(a)), int32(littleEndian(b)))
	}
	return cmp.Compare(int64(littleEndian(a)), int64(littleEndian(b)))
}

package parquetio

// This file writes the columns that a copy gains. Their values come row by row, before the row group's own
// columns are written, so they wait in memory as compressed pages.

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/batchdedup/batchdedup/io/arrowio"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/pandas"
)

// arrowSchemaKey holds Arrow's account of a file's columns, which readers ignore or refuse once it lacks one.
const arrowSchemaKey = "ARROW:schema"

// An addedColumn is one column of the row group in the making.
type addedColumn struct {
	resultColumn
	table *Writer // encodes the pages, and never writes them
	count int64
	leaf  int // its place among the copy's leaves
}

func pandasEntry(metadata []format.KeyValue) int {
	return slices.IndexFunc(metadata, func(entry format.KeyValue) bool { return entry.Key == pandas.Key })
}

// keepIndex adds the column that pandas needs to know the rows of a copy, if it needs any.
func keepIndex(meta *format.FileMetaData, edits corpus.Editor) corpus.Editor {
	if at := pandasEntry(meta.KeyValueMetadata); at >= 0 && edits.KeepsIndex {
		meta.KeyValueMetadata = slices.Clone(meta.KeyValueMetadata)
		meta.KeyValueMetadata[at].Value, edits = pandas.KeepIndex(meta.KeyValueMetadata[at].Value, edits)
	}
	return edits
}

// addColumns extends the schema of a copy.
func (c *copier) addColumns(meta *format.FileMetaData, edits corpus.Editor) error {
	columns := edits.Add
	c.leaves = len(c.file.leaves)
	if len(columns) == 0 {
		return nil
	}
	table, err := NewWriter(new(bytes.Buffer), columns)
	if err != nil {
		return err
	}
	meta.Schema = slices.Clone(meta.Schema)
	for i, column := range columns {
		encoded, err := table.serializer.Write(context.Background(), table.columns[i].schema)
		if err != nil {
			return err
		}
		var element format.SchemaElement
		if _, err := decodeThrift(encoded, &element); err != nil {
			return err
		}
		added := &addedColumn{resultColumn: table.columns[i], table: table, leaf: c.leaves}
		c.added = append(c.added, added)
		at := slices.IndexFunc(c.file.fields, func(f field) bool {
			return corpus.Clashes(cmp.Or(edits.Rename[f.Name], f.Name), column.Name)
		})
		switch {
		case at < 0:
			meta.Schema = append(meta.Schema, element)
			meta.Schema[0].NumChildren.V++
			c.leaves++
		case edits.Replace && c.file.fields[at].Name == column.Name && c.file.fields[at].Type.Scalar():
			added.leaf = c.file.fields[at].leaf
			meta.Schema[c.file.fields[at].nodes[0]] = element
		default:
			return corpus.Taken(column.Name)
		}
	}
	meta.KeyValueMetadata = withAdded(meta.KeyValueMetadata, columns)
	return nil
}

// withAdded brings up to date the metadata in which writers repeat the schema.
func withAdded(metadata []format.KeyValue, columns []corpus.Column) []format.KeyValue {
	metadata = slices.DeleteFunc(slices.Clone(metadata), func(entry format.KeyValue) bool {
		return entry.Key == "org.apache.spark.sql.parquet.row.metadata" || strings.HasSuffix(entry.Key, "avro.schema")
	})
	var frame string
	if at := pandasEntry(metadata); at >= 0 {
		frame = metadata[at].Value
	}
	for i, entry := range metadata {
		if entry.Key == arrowSchemaKey {
			extended, err := arrowio.ExtendSchema(entry.Value, columns, frame)
			if err != nil { // the Parquet schema stands without it
				return slices.Delete(metadata, i, i+1)
			}
			metadata[i].Value = extended
		}
	}
	return metadata
}

func (c *copier) holdAdded(added []*addedColumn, values []corpus.Value) error {
	for i, column := range added {
		if err := column.table.appendValue(&column.resultColumn, &values[i]); err != nil {
			return err
		}
		column.count++
	}
	if len(added) == 0 {
		return nil
	}
	return c.file.budget.CheckMemory("the added columns of a row group", c.file.budget.held+int64(added[0].table.groupBytes))
}

// takeAdded gives the finished columns of a row group, and leaves those in the making empty for the next.
func takeAdded(added []*addedColumn) (finished []*addedColumn, _ error) {
	for _, column := range added {
		if err := column.table.endPage(&column.resultColumn); err != nil {
			return nil, err
		}
		taken := *column
		finished = append(finished, &taken)
		column.pages = nil
		column.count = 0
		column.table.groupBytes = 0
	}
	return finished, nil
}

func (c *copier) writeAdded(column *addedColumn) error {
	c.meta = format.ColumnMetaData{
		Type: format.Type(*column.schema.Type), PathInSchema: []string{column.schema.Name}, Codec: format.Snappy,
		Encoding: []format.Encoding{format.RLE, format.Plain}, DataPageOffset: c.out.offset, NumValues: column.count,
	}
	for _, page := range column.pages {
		if err := c.out.write(page.RawData); err != nil {
			return err
		}
		saved := page.Header.UncompressedPageSize - page.Header.CompressedPageSize
		c.meta.TotalCompressedSize += int64(len(page.RawData))
		c.meta.TotalUncompressedSize += int64(len(page.RawData)) + int64(saved)
	}
	return nil
}

package arrowio

import (
	"bytes"
	"encoding/base64"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/pandas"
)

// An adder gives the batches of a copy their added columns.
type adder struct {
	schema  *arrow.Schema
	columns []corpus.Column
	waiting []byte // the encoded values of the kept rows that are not yet written
}

func newAdder(schema *arrow.Schema, columns []corpus.Column) (*adder, error) {
	if len(columns) == 0 {
		return &adder{schema: schema}, nil
	}
	fields := slices.Clone(schema.Fields())
	for _, column := range columns {
		if slices.ContainsFunc(fields, func(f arrow.Field) bool { return corpus.Clashes(f.Name, column.Name) }) {
			return nil, corpus.Taken(column.Name)
		}
		fields = append(fields, arrow.Field{Name: column.Name, Type: addedType(column.Type), Nullable: true})
	}
	return &adder{schema: arrow.NewSchema(fields, new(schema.Metadata())), columns: columns}, nil
}

// withFrame returns a schema with other metadata of pandas, if it has any.
func withFrame(schema *arrow.Schema, frame string) *arrow.Schema {
	metadata := schema.Metadata()
	at := metadata.FindKey(pandas.Key)
	if at < 0 || frame == "" || frame == metadata.Values()[at] {
		return schema
	}
	values := slices.Clone(metadata.Values())
	values[at] = frame
	return arrow.NewSchema(schema.Fields(), new(arrow.NewMetadata(metadata.Keys(), values)))
}

// addedType gives the Arrow type of an added column. Whatever is no number, truth value or binary is written as text.
func addedType(t corpus.Type) arrow.DataType {
	switch t.Kind() {
	case corpus.KindBool:
		return arrow.FixedWidthTypes.Boolean
	case corpus.KindInt:
		return arrow.PrimitiveTypes.Int64
	case corpus.KindUint:
		return arrow.PrimitiveTypes.Uint64
	case corpus.KindFloat:
		return arrow.PrimitiveTypes.Float64
	}
	if t == corpus.Binary {
		return arrow.BinaryTypes.Binary
	}
	return arrow.BinaryTypes.String
}

// collect gives an Editor that also holds on to the added values of each kept row.
func (a *adder) collect(edits corpus.Editor, limit corpus.Limits) corpus.Editor {
	return corpus.Editor{Next: func() (corpus.Edit, error) {
		edit, err := edits.Next()
		if err != nil || edit.Drop {
			return edit, err
		}
		for i := range a.columns {
			a.waiting = edit.Added[i].Append(a.waiting)
		}
		return edit, limit.CheckMemory("the added columns", int64(len(a.waiting)))
	}}
}

// extend adds the columns to the next batch of kept rows.
func (a *adder) extend(record arrow.Record) arrow.Record {
	if len(a.columns) == 0 {
		return record
	}
	builders := make([]array.Builder, len(a.columns))
	for i, column := range a.columns {
		builders[i] = array.NewBuilder(memory.DefaultAllocator, addedType(column.Type))
	}
	for range record.NumRows() {
		for _, builder := range builders {
			var v corpus.Value
			v, a.waiting = corpus.DecodeValue(a.waiting)
			appendValue(builder, v)
		}
	}
	arrays := slices.Clone(record.Columns())
	for _, builder := range builders {
		arrays = append(arrays, builder.NewArray())
	}
	return array.NewRecord(a.schema, arrays, record.NumRows())
}

func appendValue(builder array.Builder, v corpus.Value) {
	if v.IsNull() {
		builder.AppendNull()
		return
	}
	switch builder := builder.(type) {
	case *array.BooleanBuilder:
		builder.Append(v.Int != 0)
	case *array.Int64Builder:
		builder.Append(v.Int)
	case *array.Uint64Builder:
		builder.Append(uint64(v.Int))
	case *array.Float64Builder:
		builder.Append(v.Float)
	case *array.BinaryBuilder:
		builder.Append(v.Bytes)
	case *array.StringBuilder:
		builder.BinaryBuilder.Append(v.AppendText(nil))
	}
}

// ExtendSchema adds columns to a schema in the form that Arrow's writers leave in a Parquet file: a message in Base64.
// It also takes the metadata of pandas, which the schema may repeat.
func ExtendSchema(encoded string, columns []corpus.Column, frame string) (_ string, err error) {
	defer catch(&err)
	message, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return "", err
	}
	source := corpus.Source{ReaderAt: bytes.NewReader(message), File: corpus.File{Size: int64(len(message))}, Block: len(message)}
	f, err := open(source, corpus.Limits{Memory: maxMetadata})
	if err != nil {
		return "", err
	}
	added, err := newAdder(withFrame(f.schema, frame), columns)
	if err != nil {
		return "", err
	}
	var stream bytes.Buffer
	if err := ipc.NewWriter(&stream, ipc.WithSchema(added.schema)).Close(); err != nil {
		return "", err
	}
	return base64.StdEncoding.EncodeToString(stream.Bytes()[:stream.Len()-prefixSize]), nil // less the stream's end marker
}

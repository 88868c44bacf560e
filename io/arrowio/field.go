package arrowio

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// A field is a column as users name it.
type field struct {
	corpus.Column
	path []int // the top-level column, then the child of each struct on the way
}

// flatten offers each leaf under its dotted name. Whatever lies below a list is a list.
// Types with no meaning here, such as unions, are not offered.
func flatten(schema *arrow.Schema) (fields []field) {
	var walk func(node arrow.Field, name string, path []int, inList bool)
	walk = func(node arrow.Field, name string, path []int, inList bool) {
		t := node.Type
		column := corpus.Column{Name: name, Type: scalarType(t)}
		if extension, _ := node.Metadata.GetValue(ipc.ExtensionTypeKeyName); extension == "arrow.uuid" &&
			arrow.TypeEqual(t, &arrow.FixedSizeBinaryType{ByteWidth: 16}) {
			column.Type = corpus.UUID
		}
		if m, ok := t.(*arrow.MapType); ok && !inList && scalarType(m.KeyType()) != "" && scalarType(m.ItemType()) != "" {
			column.Type = corpus.Map
		}
		if column.Type != "" {
			if inList {
				column.Type = corpus.List
			}
			fields = append(fields, field{column, path})
			return
		}
		switch t := t.(type) {
		case *arrow.StructType:
			for i, child := range t.Fields() {
				walk(child, name+"."+child.Name, append(slices.Clip(path), i), inList)
			}
		case arrow.ListLikeType:
			walk(t.ElemField(), name, path, true)
		}
	}
	for i, top := range schema.Fields() {
		walk(top, top.Name, []int{i}, false)
	}
	return fields
}

var scalarTypes = map[arrow.Type]corpus.Type{
	arrow.NULL: corpus.Null, arrow.BOOL: corpus.Bool,
	arrow.INT8: corpus.Int8, arrow.INT16: corpus.Int16, arrow.INT32: corpus.Int32, arrow.INT64: corpus.Int64,
	arrow.UINT8: corpus.Uint8, arrow.UINT16: corpus.Uint16, arrow.UINT32: corpus.Uint32, arrow.UINT64: corpus.Uint64,
	arrow.FLOAT16: corpus.Float32, arrow.FLOAT32: corpus.Float32, arrow.FLOAT64: corpus.Float64,
	arrow.STRING: corpus.String, arrow.LARGE_STRING: corpus.String, arrow.STRING_VIEW: corpus.String,
	arrow.BINARY: corpus.Binary, arrow.LARGE_BINARY: corpus.Binary, arrow.BINARY_VIEW: corpus.Binary,
	arrow.FIXED_SIZE_BINARY: corpus.Binary, arrow.DATE32: corpus.Date, arrow.DATE64: corpus.Date,
}

func scalarType(t arrow.DataType) corpus.Type {
	switch t := t.(type) {
	case *arrow.DictionaryType:
		return scalarType(t.ValueType)
	case arrow.DecimalType:
		precision, scale := int(t.GetPrecision()), int(t.GetScale())
		if 0 <= scale && scale <= precision && 0 < precision && precision <= 76 {
			return corpus.DecimalType(precision, scale)
		}
	case *arrow.TimestampType:
		if t.TimeZone == "" {
			return [...]corpus.Type{corpus.MillisLocal, corpus.MillisLocal, corpus.MicrosLocal, corpus.NanosLocal}[t.Unit]
		}
		return [...]corpus.Type{corpus.MillisUTC, corpus.MillisUTC, corpus.MicrosUTC, corpus.NanosUTC}[t.Unit]
	}
	return scalarTypes[t.ID()]
}

// value gives the field's value in one row. A list or map is built in items.
func (f *field) value(record arrow.Record, row int, items *corpus.Items) corpus.Value {
	a := record.Column(f.path[0])
	path := f.path[1:]
	for a.DataType().ID() == arrow.STRUCT && a.IsValid(row) {
		a = a.(*array.Struct).Field(path[0])
		path = path[1:]
	}
	if f.Type.Scalar() || a.IsNull(row) {
		v := scalar(a, row)
		if f.Type == corpus.UUID && !v.IsNull() {
			v.Kind = corpus.KindUUID
		}
		return v
	}
	items.Reset()
	if m, ok := a.(*array.Map); ok && f.Type == corpus.Map {
		for i, end := m.ValueOffsets(row); i < end; i++ {
			items.Add(scalar(m.Keys(), int(i)), scalar(m.Items(), int(i)))
		}
	} else {
		collect(a, row, path, items)
	}
	return items.Value(f.Type.Kind())
}

func collect(a arrow.Array, i int, path []int, items *corpus.Items) {
	if a.IsNull(i) {
		if items.IsVector {
			items.AddNull()
		}
		return
	}
	switch a := a.(type) {
	case *array.Struct:
		collect(a.Field(path[0]), i, path[1:], items)
	case array.ListLike:
		for j, end := a.ValueOffsets(i); j < end; j++ {
			items.Place = append(items.Place, int32(j))
			collect(a.ListValues(), int(j), path, items)
			items.Place = items.Place[:len(items.Place)-1]
		}
	default:
		v := scalar(a, i)
		items.Add(v, v)
	}
}

type valuer[T any] interface{ Value(int) T }

func scalar(a arrow.Array, i int) corpus.Value {
	if a.IsNull(i) {
		return corpus.Value{}
	}
	switch a := a.(type) {
	case valuer[string]:
		return corpus.Text(unsafe.Slice(unsafe.StringData(a.Value(i)), len(a.Value(i))))
	case valuer[[]byte]:
		return corpus.Text(a.Value(i))
	case *array.Dictionary:
		return scalar(a.Dictionary(), a.GetValueIndex(i))
	case *array.Boolean:
		return corpus.Boolean(a.Value(i))
	case *array.Int8:
		return corpus.Int(int64(a.Value(i)))
	case *array.Int16:
		return corpus.Int(int64(a.Value(i)))
	case *array.Int32:
		return corpus.Int(int64(a.Value(i)))
	case *array.Int64:
		return corpus.Int(a.Value(i))
	case *array.Uint8:
		return corpus.Int(int64(a.Value(i)))
	case *array.Uint16:
		return corpus.Int(int64(a.Value(i)))
	case *array.Uint32:
		return corpus.Int(int64(a.Value(i)))
	case *array.Uint64:
		return corpus.Value{Kind: corpus.KindUint, Int: int64(a.Value(i))}
	case *array.Float16:
		return corpus.Float16(a.Value(i).Uint16())
	case *array.Float32:
		return corpus.Float(float64(a.Value(i)))
	case *array.Float64:
		return corpus.Float(a.Value(i))
	case *array.Date32:
		return corpus.Value{Kind: corpus.KindDate, Int: int64(a.Value(i))}
	case *array.Date64:
		return corpus.Value{Kind: corpus.KindDate, Int: int64(a.Value(i)) / (24 * 60 * 60 * 1000)}
	case *array.Timestamp:
		v := corpus.Value{Kind: scalarType(a.DataType()).Kind(), Int: int64(a.Value(i))}
		if a.DataType().(*arrow.TimestampType).Unit == arrow.Second {
			v.Int *= 1000
		}
		return v
	case *array.Decimal128:
		return decimal(a.DataType(), a.Value(i).LowBits(), uint64(a.Value(i).HighBits()))
	case *array.Decimal256:
		words := a.Value(i).Array()
		return decimal(a.DataType(), words[:]...)
	}
	return corpus.Value{}
}

// decimal takes the least significant word first.
func decimal(t arrow.DataType, words ...uint64) corpus.Value {
	v := corpus.Value{Kind: corpus.KindDecimal, Int: int64(t.(arrow.DecimalType).GetScale())}
	for _, word := range slices.Backward(words) {
		v.Bytes = binary.BigEndian.AppendUint64(v.Bytes, word)
	}
	return v
}

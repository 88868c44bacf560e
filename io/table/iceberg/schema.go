package iceberg

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/table"
)

var primitives = map[string]corpus.Type{
	"string": corpus.String, "binary": corpus.Binary, "boolean": corpus.Bool, "uuid": corpus.UUID,
	"int": corpus.Int32, "long": corpus.Int64, "float": corpus.Float32, "double": corpus.Float64,
	"date": corpus.Date, "time": corpus.Int64, "timestamp": corpus.MicrosLocal, "timestamptz": corpus.MicrosUTC,
}

// scalar gives the type of a primitive, or "".
func scalar(t iceberg.Type) corpus.Type {
	switch t := t.(type) {
	case iceberg.DecimalType:
		return corpus.DecimalType(t.Precision(), t.Scale())
	case iceberg.FixedType:
		return corpus.Binary
	}
	return primitives[t.Type()]
}

// fields gives a schema's leaves under their dotted names.
// A file that does not number its columns is read by the table's name mapping, or without one by today's names.
func (m *metadata) fields(schema *iceberg.Schema) ([]table.Field, error) {
	mapping := schema.NameMapping()
	if encoded := m.Properties["schema.name-mapping.default"]; encoded != "" {
		mapping = nil
		if err := json.Unmarshal([]byte(encoded), &mapping); err != nil {
			return nil, fmt.Errorf("cannot read the table's name mapping: %w", err)
		}
	}
	names := map[int][]string{}
	noteNames(mapping, names)
	return flatten(&iceberg.StructType{FieldList: schema.Fields()}, table.Field{Stored: []string{""}}, names), nil
}

func noteNames(mapping []iceberg.MappedField, names map[int][]string) {
	for _, field := range mapping {
		names[field.ID()] = field.Names
		noteNames(field.Fields, names)
	}
}

// flatten gives the leaves of a type that stands at the given field, whose Type is List if it lies in a list.
func flatten(t iceberg.Type, at table.Field, names map[int][]string) (fields []table.Field) {
	switch t := t.(type) {
	case *iceberg.ListType:
		at.Type = corpus.List
		return flatten(t.Element, at, names)
	case *iceberg.MapType:
		if at.Type != "" || scalar(t.KeyType) == "" || scalar(t.ValueType) == "" {
			at.Type = corpus.List
			at.IsOpaque = true
			return flatten(&iceberg.StructType{FieldList: t.Fields()}, at, names)
		}
		at.Type = corpus.Map
		return []table.Field{at}
	case *iceberg.StructType:
		for _, member := range t.FieldList {
			inner := table.Field{Column: corpus.Column{Name: table.Nested(at.Name, member.Name), Type: at.Type, FieldID: int32(member.ID)}}
			inner.IsOpaque = at.IsOpaque
			for _, outer := range at.Stored {
				for _, name := range names[member.ID] {
					inner.Stored = append(inner.Stored, table.Nested(outer, name))
				}
			}
			fields = append(fields, flatten(member.Type, inner, names)...)
		}
		return fields
	}
	if scalar(t) == "" {
		return nil
	}
	at.Type = cmp.Or(at.Type, scalar(t))
	return []table.Field{at}
}

// partitionText gives a value from a manifest in the form that table.Parse reads, or nil for null.
func partitionText(value any) *string {
	switch value := value.(type) {
	case nil:
		return nil
	case []byte:
		return new(string(value))
	case iceberg.Date:
		return new(value.ToTime().Format(time.DateOnly))
	case iceberg.Timestamp:
		return new(value.ToTime().UTC().Format(time.RFC3339Nano))
	}
	return new(fmt.Sprint(value))
}

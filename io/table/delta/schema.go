package delta

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/table"
)

// A dataType is the name of a primitive type, or else a struct, an array or a map.
type dataType struct {
	Type        string        `json:"type"`
	Fields      []structField `json:"fields"`
	ElementType *dataType     `json:"elementType"`
	KeyType     *dataType     `json:"keyType"`
	ValueType   *dataType     `json:"valueType"`
}

func (t *dataType) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &t.Type) == nil {
		return nil
	}
	type plain dataType
	return json.Unmarshal(data, (*plain)(t))
}

type structField struct {
	Name     string   `json:"name"`
	Type     dataType `json:"type"`
	Metadata struct {
		ID           int32  `json:"delta.columnMapping.id"`
		PhysicalName string `json:"delta.columnMapping.physicalName"`
	} `json:"metadata"`
}

var primitives = map[string]corpus.Type{
	"string": corpus.String, "binary": corpus.Binary, "boolean": corpus.Bool, "void": corpus.Null,
	"byte": corpus.Int8, "short": corpus.Int16, "integer": corpus.Int32, "long": corpus.Int64,
	"float": corpus.Float32, "double": corpus.Float64,
	"date": corpus.Date, "timestamp": corpus.MicrosUTC, "timestamp_ntz": corpus.MicrosLocal,
}

// scalar gives the type of a primitive, or "".
func (t *dataType) scalar() corpus.Type {
	if t == nil {
		return ""
	}
	if precision, scale := corpus.Type(strings.ReplaceAll(t.Type, " ", "")).Decimal(); precision > 0 {
		return corpus.DecimalType(precision, scale)
	}
	return primitives[t.Type]
}

// A mappingMode says how a table's columns are found in its files.
type mappingMode string

const (
	byName         mappingMode = "none"
	byPhysicalName mappingMode = "name"
	byID           mappingMode = "id"
)

// A leaf is a field, with the path of physical names under which statistics are kept for it or for the list around it.
type leaf struct {
	table.Field
	path []string
}

// part gives a column that Parquet has inside a map or a variant. It has no id, and like a list's elements no statistics.
func (l leaf) part(name string) leaf {
	column := corpus.Column{Name: table.Nested(l.Name, name), Type: corpus.List}
	return leaf{table.Field{Column: column, Stored: []string{table.Nested(l.Stored[0], name)}, IsOpaque: true}, l.path}
}

// leaves gives the table's leaves under their dotted names.
func (m *metadata) leaves() ([]leaf, error) {
	mode := mappingMode(strings.ToLower(cmp.Or(m.Configuration["delta.columnMapping.mode"], string(byName))))
	if mode != byName && mode != byPhysicalName && mode != byID {
		return nil, fmt.Errorf("the column mapping mode %q is unknown", mode)
	}
	var schema dataType
	if err := json.Unmarshal([]byte(m.SchemaString), &schema); err != nil {
		return nil, fmt.Errorf("cannot read the table's schema: %w", err)
	}
	return mode.flatten(&schema, leaf{Field: table.Field{Stored: []string{""}}}), nil
}

// flatten gives the leaves of a type that stands at the given field, whose Type is List if it lies in an array.
func (mode mappingMode) flatten(t *dataType, at leaf) (fields []leaf) {
	switch {
	case t.scalar() != "":
		at.Type = cmp.Or(at.Type, t.scalar())
		return []leaf{at}
	case t.ElementType != nil:
		at.Type = corpus.List
		return mode.flatten(t.ElementType, at)
	case t.KeyType.scalar() != "" && t.ValueType.scalar() != "" && at.Type == "":
		at.Type = corpus.Map
		return []leaf{at}
	case t.KeyType != nil && t.ValueType != nil:
		return append(mode.flatten(t.KeyType, at.part("key")), mode.flatten(t.ValueType, at.part("value"))...)
	case t.Type == "variant":
		return []leaf{at.part("metadata")} // which every variant has, shredded or not
	}
	for _, member := range t.Fields {
		stored := member.Name
		if mode != byName {
			stored = cmp.Or(member.Metadata.PhysicalName, stored)
		}
		inner := at
		inner.Name = table.Nested(at.Name, member.Name)
		inner.Stored = []string{table.Nested(at.Stored[0], stored)}
		if at.Type == "" {
			inner.path = append(slices.Clone(at.path), stored)
		}
		if mode == byID {
			inner.FieldID = member.Metadata.ID
		}
		fields = append(fields, mode.flatten(&member.Type, inner)...)
	}
	return fields
}

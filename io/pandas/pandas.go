// Package pandas keeps the index of a data frame in a copy that lacks some rows.
//
// pandas writes an index of evenly spaced integers as a range in a file's metadata, and not as a column. It ignores a range
// that has more numbers than the file has rows. So a copy gets a column in place of a range that has a name, such as "id".
package pandas

import (
	"encoding/json"
	"slices"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// Key is that of the metadata, in Parquet and in Arrow.
const Key = "pandas"

type layout struct {
	IndexColumns []struct {
		Kind, Name  string
		Start, Step int64
	} `json:"index_columns"`
	Columns []struct {
		Name string `json:"field_name"`
	} `json:"columns"`
}

// KeepIndex returns the metadata and the editor for a copy. They are those that it is given, unless the index is a named range.
func KeepIndex(metadata string, edits corpus.Editor) (string, corpus.Editor) {
	var l layout
	var whole map[string]any
	if json.Unmarshal([]byte(metadata), &l) != nil || json.Unmarshal([]byte(metadata), &whole) != nil || len(l.IndexColumns) != 1 {
		return metadata, edits // as when the index is a column already
	}
	index := l.IndexColumns[0]
	isTaken := slices.ContainsFunc(edits.Add, func(c corpus.Column) bool { return corpus.Clashes(c.Name, index.Name) })
	for _, column := range l.Columns {
		isTaken = isTaken || corpus.Clashes(column.Name, index.Name)
	}
	if index.Kind != "range" || index.Name == "" || isTaken {
		return metadata, edits
	}
	columns, _ := whole["columns"].([]any)
	whole["columns"] = append(columns, map[string]any{
		"name": index.Name, "field_name": index.Name, "pandas_type": "int64", "numpy_type": "int64", "metadata": nil,
	})
	whole["index_columns"] = []string{index.Name}
	encoded, _ := json.Marshal(whole) // it has been JSON before

	next, number := edits.Next, index.Start
	var added []corpus.Value
	edits.Add = append(slices.Clone(edits.Add), corpus.Column{Name: index.Name, Type: corpus.Int64})
	edits.Next = func() (corpus.Edit, error) {
		edit, err := next()
		added = append(append(added[:0], edit.Added...), corpus.Int(number))
		number += index.Step
		edit.Added = added
		return edit, err
	}
	return string(encoded), edits
}

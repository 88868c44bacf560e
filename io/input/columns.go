package input

import (
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// engineColumns tell a search engine where one of its documents is, and which version of it was read.
var engineColumns = []string{"_index", "_routing", "_route_", "_id", "_seq_no", "_primary_term", "_version_"}

// IsEngineColumn reports whether a column is one that results carry without being asked.
func IsEngineColumn(name string) bool { return slices.Contains(engineColumns, name) }

// WithEngineColumns adds to the carried columns those by which a search engine knows a document,
// where the input has them and they are not the id.
func WithEngineColumns(carried []string, id string, offered []corpus.Column) []string {
	all := slices.Clone(carried)
	for _, name := range engineColumns {
		at := corpus.Find(offered, name)
		isNamed := slices.ContainsFunc(carried, func(other string) bool { return strings.EqualFold(other, name) })
		if at >= 0 && offered[at].Type.Scalar() && name != id && !isNamed {
			all = append(all, name)
		}
	}
	return all
}

// SameCarried reports whether --carry with the given names led to the stored list of carried columns.
func SameCarried(given, stored []string) bool {
	return len(given) <= len(stored) && slices.EqualFunc(given, stored[:len(given)], strings.EqualFold) &&
		!slices.ContainsFunc(stored[len(given):], func(name string) bool { return !IsEngineColumn(name) })
}

// DistinctNames puts "input_" before each name that repeats an earlier one in any letter case,
// as Spark and DuckDB cannot tell such columns apart.
func DistinctNames(columns []corpus.Column) []corpus.Column {
	columns = slices.Clone(columns)
	taken := map[string]bool{}
	for i := range columns {
		for taken[strings.ToLower(columns[i].Name)] {
			columns[i].Name = "input_" + columns[i].Name
		}
		taken[strings.ToLower(columns[i].Name)] = true
	}
	return columns
}

// Unwrap gives the place of the column that holds the value of an object with one field, or -1.
// Databases wrap values so: MongoDB writes {"$oid": "…"} and {"$date": "…"}, and DynamoDB {"S": "…"}.
func Unwrap(offered []corpus.Column, name string) int {
	found := -1
	for i, column := range offered {
		isInside := strings.HasPrefix(strings.ToLower(column.Name), strings.ToLower(name)+".")
		if !isInside || column.Type == corpus.Map {
			continue
		}
		if found >= 0 || !column.Type.Scalar() {
			return -1
		}
		found = i
	}
	return found
}

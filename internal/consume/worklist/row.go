package worklist

import (
	"context"
	"slices"
	"strconv"

	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
)

// A row is one verdict.
type row struct {
	id, duplicateOf corpus.Value
	file            string
	number, cluster int64
	status          record.Status
	flags           byte
	standing        bool // the engine has been told of it already, or need not be
	mayHaveReturned bool // if it is removed, another row may have its id

	index, routing corpus.Value
	engineID       *corpus.Value // the carried _id, if there is that column
	version        Version
	night          int // on which an index read that version
}

// place sets what an engine knows the row by, from what it carries.
func (r *row) place(names []string, carried []corpus.Value) {
	r.routing = corpus.Value{}
	for i, name := range names {
		switch name {
		case "_index":
			r.index = carried[i]
		case "_id":
			r.engineID = &carried[i]
		case "_routing", "_route_":
			if !carried[i].IsNull() {
				r.routing = carried[i]
			}
		case "_seq_no", "_version_":
			r.version.Number = wholeNumber(carried[i])
		case "_primary_term":
			r.version.Term = wholeNumber(carried[i])
		}
	}
}

// wholeNumber gives 0 for any other value.
func wholeNumber(v corpus.Value) int64 {
	if v.Kind == corpus.KindInt {
		return v.Int
	}
	n, _ := strconv.ParseInt(string(v.AppendText(nil)), 10, 64)
	return n
}

// appendGroup appends the id of the kept document that stands for the row.
func (r *row) appendGroup(dst []byte) []byte {
	if r.duplicateOf.IsNull() {
		return r.id.AppendText(dst)
	}
	return r.duplicateOf.AppendText(dst)
}

func tableRows(ctx context.Context, location string, carry []string, flags byte, each func(*row) error) error {
	columns := []string{"id", "file", "row", "cluster_id", "status", "duplicate_of"}
	limits := corpus.ProcessLimits()
	r := row{flags: flags}
	return result.ReadTable(ctx, location, slices.Concat(columns, carry), limits, func(values []corpus.Value) error {
		if r.file != string(values[1].Bytes) {
			r.file = string(values[1].Bytes)
		}
		r.id = values[0]
		r.number = values[2].Int
		r.cluster = values[3].Int
		for r.status = 0; r.status.String() != string(values[4].Bytes); {
			r.status++
			if r.status == record.Statuses {
				return corpus.BadInputf("%s has the unknown status %q", location, values[4].Bytes)
			}
		}
		r.duplicateOf = values[5]
		r.place(carry, values[len(columns):])
		return each(&r)
	})
}

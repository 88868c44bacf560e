package output

// A result of spans or leaks has the table documents in place of clusters.

import (
	"context"
	"iter"
	"slices"

	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// The folders of a result of spans or leaks, beside the one that is named as the job is.
const (
	DocumentsFolder = "documents"
	ItemsFolder     = "items"
)

// cutsColumn holds a document's passages, as corpus.AppendSpans writes them. They are in order, and may overlap.
const cutsColumn = "_cuts"

// DocumentColumns returns those of the table documents, given the ones that name a row.
func DocumentColumns(env *plan.Env, place []corpus.Column) []corpus.Column {
	own := []corpus.Column{{Name: "keep", Type: corpus.Bool}, {Name: env.Kind.Passages(), Type: corpus.Int64}, {Name: cutsColumn, Type: corpus.Binary}}
	return input.DistinctNames(slices.Concat(place, own, env.Columns.Carry))
}

// Keeps yields the column keep of one part of a published result.
func Keeps(ctx context.Context, location string, part result.Part, limits corpus.Limits) iter.Seq2[bool, error] {
	return func(yield func(bool, error) bool) {
		for values, err := range (verdictSource{location, Published, []result.Part{part}}).rows(ctx, []string{"keep"}, limits) {
			if !yield(err == nil && values[0].Int != 0, err) {
				return
			}
		}
	}
}

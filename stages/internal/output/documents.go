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

// CardFile is the data card in a result of clean.
const CardFile = "card.md"

// DocumentColumns returns those of the table documents, given the ones that name a row.
func DocumentColumns(env *plan.Env, place []corpus.Column) []corpus.Column {
	own := []corpus.Column{{Name: "keep", Type: corpus.Bool}, {Name: env.Kind.Command(), Type: corpus.Int64}, {Name: result.CutsColumn, Type: corpus.Binary}}
	return input.DistinctNames(slices.Concat(place, own, env.Columns.Carry))
}

// PublishedRows yields some columns of one part of a published result, each row valid until the next.
func PublishedRows(ctx context.Context, location string, part result.Part, names []string, limits corpus.Limits) iter.Seq2[[]corpus.Value, error] {
	return verdictSource{location, Published, []result.Part{part}}.rows(ctx, names, limits)
}

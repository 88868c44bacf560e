package result

import (
	"context"
	"math"
	"strings"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/sketch"
)

// SparedFolder has a row for each document that resembles an earlier kept one, and stays since it is no copy.
// A result without such documents lacks it.
const SparedFolder = "spared"

// SparedColumns returns those of that table, given the type of the ids.
func SparedColumns(id corpus.Type) []corpus.Column {
	return []corpus.Column{
		{Name: "id", Type: id}, {Name: "resembles", Type: id}, {Name: "similarity", Type: corpus.Float64},
		{Name: "reason", Type: corpus.String}, {Name: "words", Type: corpus.String}, {Name: "other_words", Type: corpus.String},
	}
}

// A Spared is a row of that table.
type Spared struct {
	ID, Resembles corpus.Value
	Similarity    float64 // NaN if it was not measured
	Difference    sketch.Difference
}

// ReadSpared calls each for every spared document. The row is valid during the call.
func (f Folder) ReadSpared(ctx context.Context, limits corpus.Limits, each func(*Spared)) error {
	var columns []string
	for _, column := range SparedColumns(corpus.String) {
		columns = append(columns, column.Name)
	}
	var s Spared
	decode := func(values []corpus.Value) error {
		s = Spared{ID: values[0], Resembles: values[1], Similarity: math.NaN()}
		if !values[2].IsNull() {
			s.Similarity = values[2].Float
		}
		s.Difference = sketch.Difference{Reason: sketch.Reason(values[3].Bytes), Words: [2][]byte{values[4].Bytes, values[5].Bytes}}
		each(&s)
		return ctx.Err()
	}
	names, err := f.Files(ctx)
	for _, name := range names {
		if err == nil && strings.HasPrefix(name, SparedFolder+"/") {
			err = ReadTable(ctx, f.URL(name), columns, limits, decode)
		}
	}
	return err
}

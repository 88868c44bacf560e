package output

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/io/store"
)

// A Place is where the verdicts of a result are.
type Place int

// The places of verdicts.
const (
	Published Place = iota
	Staged
)

// A verdictSource is some of the files of a result's folder clusters.
type verdictSource struct {
	Result string        `json:"result"`
	Place  Place         `json:"place"`
	Parts  []result.Part `json:"parts"`
}

var errStopped = errors.New("stopped")

func (s verdictSource) locate(ctx context.Context, part result.Part) (string, error) {
	folder, err := store.Open(ctx, s.Result)
	if err != nil {
		return "", err
	}
	location, err := result.Folder{Store: folder}.Locate(ctx, part.File, s.Place == Staged)
	if s.Place == Published && errors.Is(err, result.ErrDamaged) {
		err = corpus.BadInputf("%s is not as the job wrote it; run the job again", folder.URL(part.Name))
	}
	return location, err
}

// rows yields the named columns of each row, valid until the next.
func (s verdictSource) rows(ctx context.Context, names []string, limits corpus.Limits) iter.Seq2[[]corpus.Value, error] {
	return func(yield func([]corpus.Value, error) bool) {
		each := func(values []corpus.Value) error {
			if !yield(values, nil) {
				return errStopped
			}
			return nil
		}
		for _, part := range s.Parts {
			location, err := s.locate(ctx, part)
			if err == nil {
				err = result.ReadTable(ctx, location, names, limits, each)
			}
			if err != nil {
				if !errors.Is(err, errStopped) {
					yield(nil, fmt.Errorf("reading the verdicts: %w", err))
				}
				return
			}
		}
	}
}

// columns gives those of the result.
func (s verdictSource) columns(ctx context.Context) ([]corpus.Column, error) {
	location, err := s.locate(ctx, s.Parts[0])
	if err != nil {
		return nil, err
	}
	files, err := input.List(ctx, []string{location}, nil, input.OwnOutput())
	if err != nil {
		return nil, err
	}
	return input.Columns(ctx, files)
}

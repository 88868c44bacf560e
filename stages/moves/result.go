package moves

import (
	"context"
	"errors"
	"io/fs"

	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/store"
)

// What a result's summary says that it is.
const (
	command = "moves"
	format  = 1
)

// The files of a result.
const (
	movesFolder = "moves"
	pagesFolder = "_pages" // titles and excerpts for a report, row for row as in moves
	liveFolder  = "_live"  // the URLs that answer in the new crawl, which no redirect may shadow
	part        = "/part-00000.parquet"
	reviewFile  = "review.csv"
	freshReview = "review.new.csv"
)

var resultLimits = corpus.Limits{Memory: 1 << 28, Document: 1 << 24}

// A Move is the verdict on one URL.
type Move struct{ Old, Verdict, New string }

// Read returns the moves of a finished result, with the corrections in its review.csv.
func Read(ctx context.Context, dir string, warn func(string)) ([]Move, error) {
	s, err := store.Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	var summary struct {
		Command string
		Format  int
	}
	if _, err := (result.Folder{Store: s}).ReadSummary(ctx, &summary); err != nil {
		return nil, err
	}
	if summary.Command != command {
		return nil, corpus.BadInputf("%s holds no finished result of batchdedup moves", dir)
	}
	if summary.Format != format {
		return nil, corpus.BadInputf("the result in %s has format %d, which needs a later release of batchdedup", dir,
			summary.Format)
	}
	var moves []Move
	err = result.ReadTable(ctx, store.Join(dir, movesFolder), movesColumns[:3], resultLimits, func(values []corpus.Value) error {
		moves = append(moves, Move{string(values[0].Bytes), string(values[1].Bytes), string(values[2].Bytes)})
		return nil
	})
	if err != nil {
		return nil, err
	}
	if _, err := s.Stat(ctx, reviewFile); errors.Is(err, fs.ErrNotExist) {
		return moves, nil
	}
	moves, corrections, err := correct(ctx, moves, store.Join(dir, reviewFile), warn)
	if err != nil {
		return nil, err
	}
	return moves, checkTargets(ctx, dir, moves, corrections, warn)
}

// Live calls each for the URLs that answer in a result's new crawl.
func Live(ctx context.Context, dir string, each func(url string)) error {
	return result.ReadTable(ctx, store.Join(dir, liveFolder), liveColumns, resultLimits, func(values []corpus.Value) error {
		each(string(values[0].Bytes))
		return nil
	})
}

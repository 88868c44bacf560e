package moves

import (
	"cmp"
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
	movesFolder  = "moves"
	pagesFolder  = "_pages"  // titles and excerpts for a report, row for row as in moves
	liveFolder   = "_live"   // the URLs that answer in the new crawl, which no redirect may shadow
	stayedFolder = "_stayed" // the old URLs that have kept their paths
	part         = "/part-00000.parquet"
	reviewFile   = "review.csv"
	freshReview  = "review.new.csv"
)

// A Move is the verdict on one URL.
type Move struct {
	Old, Verdict, New string
	Corrected         bool // review.csv says so, and not the job
}

// A Result is a finished result of moves.
type Result struct {
	folder store.Store
	dir    string
}

// Open checks that a folder holds a result that this release can read.
func Open(ctx context.Context, dir string) (*Result, error) {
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
	return &Result{s, dir}, nil
}

func (r *Result) lacks(ctx context.Context, name string) bool {
	_, err := r.folder.Stat(ctx, name)
	return errors.Is(err, fs.ErrNotExist)
}

func (r *Result) readTable(ctx context.Context, folder string, columns []string, each func([]corpus.Value)) error {
	return result.ReadTable(ctx, store.Join(r.dir, folder), columns, corpus.ProcessLimits(), func(values []corpus.Value) error {
		each(values)
		return ctx.Err()
	})
}

// Moves calls each for the rows of the table of moves, with the corrections in review.csv, and then for the URLs
// that only that file has. It holds only the corrections in memory.
func (r *Result) Moves(ctx context.Context, warn func(string), each func(Move)) error {
	edits := review{location: store.Join(r.dir, reviewFile), warn: warn}
	if !r.lacks(ctx, reviewFile) {
		if err := edits.read(ctx); err != nil {
			return err
		}
	}
	var fault error
	err := r.readTable(ctx, movesFolder, movesColumns[:3], func(values []corpus.Value) {
		m, err := edits.correct(Move{Old: string(values[0].Bytes), Verdict: string(values[1].Bytes), New: string(values[2].Bytes)})
		fault = cmp.Or(fault, err)
		each(m)
	})
	if err := cmp.Or(err, fault); err != nil {
		return err
	}
	return edits.eachAdded(each)
}

// Live calls each for the URLs that answer in the new crawl.
func (r *Result) Live(ctx context.Context, each func(url string)) error {
	return r.readTable(ctx, liveFolder, liveColumns, func(values []corpus.Value) { each(string(values[0].Bytes)) })
}

// Stayed calls each with the two URLs of each page that has kept its path. They differ if --map-url has changed the host.
func (r *Result) Stayed(ctx context.Context, each func(old, now string)) error {
	if r.lacks(ctx, stayedFolder+part) { // the first releases did not write it
		return nil
	}
	return r.readTable(ctx, stayedFolder, stayedColumns, func(values []corpus.Value) {
		each(string(values[0].Bytes), string(values[1].Bytes))
	})
}

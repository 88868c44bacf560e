package prune

import (
	"context"
	"errors"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/batchdedup/batchdedup/internal/consume/worklist"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/io/table"
)

// verdicts are a finished result, an index, or a night's result with its index.
type verdicts struct {
	folder  result.Folder
	summary result.Summary
	sources *result.Sources // nil if an index was named
	index   *index.Reader   // nil for a result without one
}

func open(ctx context.Context, from string) (*verdicts, error) {
	s, err := store.Open(ctx, from)
	if err != nil {
		return nil, err
	}
	v := &verdicts{folder: result.Folder{Store: s}}
	if manifest, err := index.Load(ctx, s); err != nil {
		return nil, err
	} else if manifest != nil {
		v.index, err = index.Open(ctx, from)
		return v, err
	}
	v.sources, err = v.folder.ReadAnySources(ctx, &v.summary)
	switch clean := v.summary.Clean; {
	case err != nil:
		return nil, err
	case v.sources.Command == "spans" || clean != nil && clean.Spans != nil:
		return nil, corpus.BadInputf("%s cuts text out of rows, but only whole rows can be removed from a table; "+
			"use the copy, or run clean with --steps leaks,duplicates", from)
	case v.summary.Index == nil:
		return v, nil
	}
	if v.index, err = worklist.IndexOfNight(ctx, from, &v.summary, false); v.index == nil && err == nil {
		err = corpus.BadInputf("%s is a night of the index in %s, which is no longer there; give the index itself", from, v.summary.Index.Location)
	}
	return v, err
}

func (v *verdicts) close() {
	if v.index != nil {
		_ = v.index.Close() // it has only read
	}
}

// table gives the version of the one table that the verdicts are about. It has no format if there is none.
func (v *verdicts) table() corpus.Table {
	if v.index != nil && v.index.Follows != nil {
		return v.index.Follows.Seen.Table
	}
	if v.sources != nil {
		if of, isTable := input.SoleTable(v.sources.List()); isTable {
			return of
		}
	}
	return corpus.Table{}
}

// removal lists the dropped rows by their files. A night stands for its index, so it makes up for any that were not applied.
func (v *verdicts) removal(ctx context.Context) (r table.Removal, err error) {
	switch {
	case v.index != nil && v.index.KnowsPlaces():
		return v.removalOfIndex(ctx)
	case v.index != nil && v.index.IsEmpty(), v.index == nil && len(v.sources.Files) == 0:
		return r, nil
	case v.sources != nil && v.sources.Followed.HasLog(): // a night of format 2, whose index knew its rows by id
		r.Table = v.sources.Followed
		if r.Files, err = input.ListVersion(ctx, r.Table); err != nil {
			return r, err
		}
	case v.index != nil && v.index.Follows != nil:
		return r, corpus.BadInputf("an earlier release wrote the index of %s, without the places of its rows; run a night first", v.table().Name)
	case v.index != nil:
		return r, corpus.BadInputf("%s is of an index that follows no Delta or Iceberg table; to clean a search engine, give --to URL",
			v.folder.URL(""))
	case !v.table().HasLog():
		return r, corpus.BadInputf("%s is not the result of one Delta or Iceberg table: "+
			"clean files with batchdedup filter, or a search engine with --to URL", v.folder.URL(""))
	default:
		r.Table = v.table()
		r.Files = v.sources.List()
	}
	dropped, err := v.droppedInResult(ctx)
	r.Rows = map[int]*roaring64.Bitmap{}
	for i, file := range r.Files {
		if rows := dropped[file.Path]; rows != nil {
			r.Rows[i] = rows
		}
	}
	if err == nil && len(r.Rows) != len(dropped) {
		err = corpus.BadInputf("%s: %w", r.Table.Name, table.ErrChanged)
	}
	return r, err
}

// listSeen gives the files of the version that the index's last night saw.
func (v *verdicts) listSeen(ctx context.Context) ([]corpus.File, error) {
	files, err := v.index.Follows.Seen.List(ctx)
	if corpus.IsInputError(err) {
		err = fmt.Errorf("%w; run a night first", err)
	}
	return files, err
}

// removalOfIndex rests only on the files that hold a dropped row or its keeper, so the table's others may change freely.
func (v *verdicts) removalOfIndex(ctx context.Context) (table.Removal, error) {
	r := table.Removal{Table: v.table(), Rows: map[int]*roaring64.Bitmap{}, KeepsPlaces: true}
	dropped, err := v.index.DroppedRows()
	if err != nil || len(dropped) == 0 {
		return r, err
	}
	files, err := v.listSeen(ctx)
	if err != nil {
		return r, err
	}
	for _, file := range files {
		positions := dropped[index.OriginOf(&file)]
		if positions == nil {
			continue
		}
		r.Files = append(r.Files, file)
		if positions.IsEmpty() {
			continue
		}
		gone, err := input.GoneRows(ctx, file)
		if err != nil {
			return r, err
		}
		if gone.Intersects(positions) {
			return r, v.errDisagrees()
		}
		r.Rows[len(r.Files)-1] = table.Squeeze(positions, gone)
	}
	if len(r.Files) != len(dropped) {
		return r, v.errDisagrees()
	}
	return r, nil
}

func (v *verdicts) errDisagrees() error {
	return fmt.Errorf("the index has rows that version %d of %s lacks, though it saw that version; start a new index", v.table().Version, v.table().Name)
}

// each calls visit with the named columns of every row of the result, in input order.
func (v *verdicts) each(ctx context.Context, names []string, visit func([]corpus.Value) error) error {
	for _, part := range v.sources.Parts {
		location, err := v.folder.Locate(ctx, part.File, false)
		if errors.Is(err, result.ErrDamaged) {
			return corpus.BadInputf("%w; run the job again", err)
		} else if err != nil {
			return err
		}
		if err := result.ReadTable(ctx, location, names, corpus.ProcessLimits(), visit); err != nil {
			return err
		}
	}
	return nil
}

// droppedInResult gives the result's dropped rows, by the paths of their files. It takes a bit or two for each row.
func (v *verdicts) droppedInResult(ctx context.Context) (map[string]*roaring64.Bitmap, error) {
	dropped := map[string]*roaring64.Bitmap{}
	files := v.sources.Files
	var row int64
	return dropped, v.each(ctx, v.sources.KeepColumns(), func(values []corpus.Value) error {
		for len(files) > 0 && row == files[0].Rows {
			files = files[1:]
			row = 0
		}
		if len(files) == 0 {
			return fmt.Errorf("%s has more verdicts than its input had rows", v.folder.URL(""))
		}
		if !v.sources.Keeps(values) {
			if dropped[files[0].Path] == nil {
				dropped[files[0].Path] = roaring64.New()
			}
			dropped[files[0].Path].Add(uint64(row))
		}
		row++
		return nil
	})
}

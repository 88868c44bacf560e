// Package prune takes the rows that a result drops out of the table that it was read from.
package prune

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/io/table"
	"github.com/batchdedup/batchdedup/io/table/delta"
	"github.com/batchdedup/batchdedup/io/table/iceberg"
)

// A Summary says what Apply did.
type Summary struct {
	Outcome     table.Outcome `json:"outcome"`
	Table       string        `json:"table"`
	ReadVersion int64         `json:"read_version"`
	Version     int64         `json:"version"` // the table's now
	Rows        int64         `json:"rows"`
	Files       int           `json:"files"` // that hold those rows
	// Left counts the rows that a night drops but has not read, and whose positions are therefore unknown.
	Left int64 `json:"left,omitempty"`
}

// A Mode says whether Apply commits.
type Mode int

// The modes.
const (
	Commit Mode = iota
	DryRun
)

// Apply removes the dropped rows of the result in a folder from its table, in one commit.
func Apply(ctx context.Context, from string, mode Mode) (*Summary, error) {
	v, err := open(ctx, from)
	if err != nil {
		return nil, err
	}
	if len(v.Files) == 0 && !v.Followed.HasLog() { // only an empty table has no files
		return &Summary{Outcome: table.NothingToDo}, nil
	}
	removal, err := v.removal(ctx)
	if err != nil {
		return nil, err
	}
	left, err := v.countDisplaced(ctx)
	if err != nil {
		return nil, err
	}
	removal.DryRun = mode == DryRun
	remove := delta.Remove
	if removal.Table.Format == corpus.Iceberg {
		remove = iceberg.Remove
	}
	commit, err := remove(ctx, removal)
	s := &Summary{
		Outcome: commit.Outcome, Table: removal.Table.Name, ReadVersion: removal.Table.Version, Version: commit.Version,
		Files: len(removal.Rows), Left: left,
	}
	for _, rows := range removal.Rows {
		s.Rows += int64(rows.GetCardinality())
	}
	return s, err
}

// verdicts are a finished result.
type verdicts struct {
	folder  result.Folder
	summary result.Summary
	*result.Sources
}

func open(ctx context.Context, from string) (*verdicts, error) {
	s, err := store.Open(ctx, from)
	if err != nil {
		return nil, err
	}
	v := &verdicts{folder: result.Folder{Store: s}}
	v.Sources, err = v.folder.ReadSources(ctx, &v.summary)
	return v, err
}

func (v *verdicts) isOfOneTable() bool {
	for _, file := range v.Files {
		if !file.Table.HasLog() || file.Table != v.Files[0].Table {
			return false
		}
	}
	return len(v.Files) > 0
}

// each calls visit with the named columns of every row, in input order.
func (v *verdicts) each(ctx context.Context, names []string, visit func([]corpus.Value) error) error {
	for _, part := range v.Parts {
		location, err := v.folder.Locate(ctx, part.File, false)
		if errors.Is(err, result.ErrDamaged) {
			return corpus.BadInputf("%w; run the job again", err)
		} else if err != nil {
			return err
		}
		if err := result.ReadTable(ctx, location, names, table.LogLimits(), visit); err != nil {
			return err
		}
	}
	return nil
}

// removal lists the dropped rows by their files. It takes a bit or two for each row.
func (v *verdicts) removal(ctx context.Context) (r table.Removal, err error) {
	r = table.Removal{Table: v.Followed, Rows: map[int]*roaring64.Bitmap{}, Limits: table.LogLimits()}
	switch {
	case v.Followed.HasLog(): // the keepers may be in files that the night did not read
		if r.Files, err = input.ListVersion(ctx, v.Followed); err != nil {
			return r, err
		}
	case !v.isOfOneTable():
		return r, corpus.BadInputf("%s is not the result of one Delta or Iceberg table: "+
			"clean files with batchdedup filter, or a search engine with --to URL", v.folder.URL(""))
	case v.summary.Index != nil:
		return r, corpus.BadInputf("%s is a night of an index that does not follow the table, so the table may lack the keepers",
			v.folder.URL(""))
	default:
		r.Table = v.Files[0].Table
		r.Files = slices.AppendSeq(make([]corpus.File, 0, len(v.Files)), v.All())
	}
	dropped, err := v.dropped(ctx)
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

// countDisplaced counts the rows of earlier nights that a night has found to be duplicates.
func (v *verdicts) countDisplaced(ctx context.Context) (count int64, _ error) {
	names, err := v.folder.Files(ctx)
	for _, name := range names {
		if err == nil && strings.HasPrefix(name, "changes/") {
			err = result.ReadTable(ctx, v.folder.URL(name), []string{"status"}, table.LogLimits(), func(values []corpus.Value) error {
				if string(values[0].Bytes) == record.Duplicate.String() {
					count++
				}
				return nil
			})
		}
	}
	return count, err
}

// dropped gives the dropped rows, by the paths of their files.
func (v *verdicts) dropped(ctx context.Context) (map[string]*roaring64.Bitmap, error) {
	dropped := map[string]*roaring64.Bitmap{}
	files := v.Files
	var row int64
	return dropped, v.each(ctx, []string{"keep"}, func(values []corpus.Value) error {
		for len(files) > 0 && row == files[0].Rows {
			files = files[1:]
			row = 0
		}
		if len(files) == 0 {
			return fmt.Errorf("%s has more verdicts than its input had rows", v.folder.URL(""))
		}
		if values[0].Int == 0 {
			if dropped[files[0].Path] == nil {
				dropped[files[0].Path] = roaring64.New()
			}
			dropped[files[0].Path].Add(uint64(row))
		}
		row++
		return nil
	})
}

package worklist

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/io/store"
)

// A rowReader calls each with some rows, valid during the call.
type rowReader func(each func(*row) error) error

// A source is a result or an index.
type source struct {
	rows             rowReader
	keepers          rowReader // gives at least the rows that others are dropped for
	idsRepeat        bool
	hasEngineColumns bool
	index            *index.Reader // if one is open
}

func (s *source) close() error {
	if s.index == nil {
		return nil
	}
	return s.index.Close()
}

func (l *List) openSource(ctx context.Context, s store.Store) (*source, error) {
	switch manifest, err := index.Load(ctx, s); {
	case err != nil:
		return nil, err
	case manifest == nil:
		return l.openResult(ctx, result.Folder{Store: s})
	}
	r, err := index.Open(ctx, l.From)
	if err != nil {
		return nil, err
	}
	var settings result.Settings
	if err := json.Unmarshal(r.Settings, &settings); err != nil {
		return nil, err
	}
	// An id that was removed and has returned has a row for each time.
	from := &source{index: r, idsRepeat: true, hasEngineColumns: slices.ContainsFunc(settings.Carry, input.IsEngineColumn)}
	from.keepers = indexRows(settings.Carry, allWithWork(r))
	from.rows = from.keepers
	if !l.Since.IsZero() {
		from.rows = indexRows(settings.Carry, func(each documentFunc) error { return r.DocumentsSince(l.Since, each) })
	}
	return from, nil
}

type documentFunc = func(d *index.Document, hasWork bool) error

func allWithWork(r *index.Reader) func(documentFunc) error {
	return func(each documentFunc) error {
		return r.Documents(func(d *index.Document) error { return each(d, true) })
	}
}

func indexRows(carry []string, documents func(documentFunc) error) rowReader {
	return func(each func(*row) error) error {
		var carried []corpus.Value
		return documents(func(d *index.Document, hasWork bool) error {
			next := row{id: d.IDValue(), cluster: d.Cluster, status: d.Status, standing: !hasWork, mayHaveReturned: true}
			next.duplicateOf = d.KeeperID()
			next.file, next.number, carried = d.Origin(carried[:0])
			next.place(carry, carried)
			return each(&next)
		})
	}
}

func (l *List) openResult(ctx context.Context, folder result.Folder) (*source, error) {
	var summary result.Summary
	sources, err := folder.ReadSources(ctx, &summary)
	switch {
	case err != nil:
		return nil, err
	case !l.Since.IsZero():
		return nil, corpus.BadInputf("--since needs an index, and %s is a result", l.From)
	case l.Action == Restore && summary.Index == nil:
		return nil, corpus.BadInputf("%s is not a night of an index, so it brings nothing back", l.From)
	case l.To != IDs && summary.Settings.ID == "":
		return nil, corpus.BadInputf("%s has no ids that a search engine knows; run the job again with --id", l.From)
	}
	tables, err := tablesOf(ctx, folder, sources, l.Action)
	if err != nil {
		return nil, err
	}
	carry := summary.Settings.Carry
	from := &source{idsRepeat: summary.RepeatedIDs > 0, hasEngineColumns: slices.ContainsFunc(carry, input.IsEngineColumn)}
	from.rows = func(each func(*row) error) (err error) {
		for i := 0; i < len(tables) && err == nil; i++ {
			err = tableRows(ctx, tables[i], carry, each)
		}
		return err
	}
	from.keepers = from.rows
	if summary.Index == nil {
		return from, nil
	}
	l.Restored = summary.Index.Restored
	l.OfDryRun = summary.Index.DryRun
	if summary.Index.DryRun && l.Applied && !l.DryRun {
		return nil, corpus.BadInputf("%s is from a --dry-run, which the index knows nothing of; run that night for real first",
			l.From)
	}
	if l.Applied && l.Action == Delete && !summary.Index.DryRun {
		return from, from.consultIndex(ctx, &summary)
	}
	return from, nil
}

// consultIndex has a night's keepers come from its index, as they need not be in its result. If the index has
// moved on since the night, nothing that it now keeps is deleted.
func (s *source) consultIndex(ctx context.Context, night *result.Summary) (err error) {
	s.index, err = index.Open(ctx, night.Index.Location)
	if err != nil {
		return corpus.BadInputf("a night is applied with the help of its index; if that has moved, apply the index itself: %w", err)
	}
	s.keepers = indexRows(night.Settings.Carry, allWithWork(s.index))
	if s.index.Last.Job == night.Job {
		return nil
	}
	ownRows := s.rows
	s.idsRepeat = true
	s.rows = func(each func(*row) error) error {
		if err := ownRows(each); err != nil {
			return err
		}
		return s.keepers(func(r *row) error {
			r.standing = true
			return each(r)
		})
	}
	return nil
}

// tablesOf returns the locations of the files that an action reads.
func tablesOf(ctx context.Context, folder result.Folder, sources *result.Sources, action string) (tables []string, err error) {
	parts := sources.Parts
	others := "changes/"
	if action == Restore {
		parts = nil
		others = "_restored/"
	}
	for _, part := range parts {
		location, err := folder.Locate(ctx, part.File, false)
		if errors.Is(err, result.ErrDamaged) {
			return nil, corpus.BadInputf("%w; run the job again", err)
		} else if err != nil {
			return nil, err
		}
		tables = append(tables, location)
	}
	names, err := folder.Files(ctx)
	for _, name := range names {
		if strings.HasPrefix(name, others) {
			tables = append(tables, folder.URL(name))
		}
	}
	return tables, err
}

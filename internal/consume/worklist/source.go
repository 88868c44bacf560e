package worklist

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/store"
)

// A source is a result or an index.
type source struct {
	Settings result.Settings
	// Index is the index that was named, or a night's own. It is nil for other results, and where that has gone.
	Index *index.Reader
	// Home is the location of that index, and else of the result.
	Home string
	// IsOutdated is set for a night that later ones have followed.
	IsOutdated bool

	store       store.Store
	rows        func(action string, each func(*row) error) error // each row is valid during the call
	keepers     func(each func(*row) error) error                // gives at least the rows that others are dropped for
	idsRepeat   bool
	keepersWait bool // some have the flag notInEngine
}

// Close releases the index, if one is open.
func (s *source) Close() error {
	if s.Index == nil {
		return nil
	}
	return s.Index.Close()
}

func (l *List) open(ctx context.Context) (err error) {
	l.Home = l.From
	if l.store, err = store.Open(ctx, l.From); err != nil {
		return err
	}
	switch manifest, err := index.Load(ctx, l.store); {
	case err != nil:
		return err
	case manifest == nil:
		return l.openResult(ctx)
	}
	if l.Index, err = index.Open(ctx, l.From); err != nil {
		return err
	}
	if follows := l.Index.Follows; follows != nil && follows.Seen.Table.Guessed {
		return errGuessed(follows.Seen.Table)
	}
	l.idsRepeat = true // an id that was removed and has returned has a row for each time
	l.rows = func(_ string, each func(*row) error) error { return l.indexRows(l.Since, each) }
	return cmp.Or(json.Unmarshal(l.Index.Settings, &l.Settings), l.takeKeepersFromIndex())
}

func (l *List) takeKeepersFromIndex() error {
	l.keepers = func(each func(*row) error) error { return l.indexRows(time.Time{}, each) }
	changes := l.Index.LastChanges()
	for !l.keepersWait && changes.Next() {
		l.keepersWait = index.DecodeChange(changes.Value).NotInEngine
	}
	return changes.Err()
}

// indexRows gives all documents of the index. If since is set, those without work after that time are standing.
func (l *List) indexRows(since time.Time, each func(*row) error) error {
	var carried []corpus.Value
	changes := l.Index.LastChanges()
	give := func(d *index.Document, hasWork bool) error {
		r := row{id: d.IDValue(), duplicateOf: d.KeeperID(), cluster: d.Cluster, status: d.Status, flags: notInInput}
		r.standing = !hasWork || d.NeedsNoDelete
		r.mayHaveReturned = true
		r.night = int(d.Edited)
		if l.keepersWait && changes.Seek(uint64(d.Position)) && index.DecodeChange(changes.Value).NotInEngine {
			r.flags |= notInEngine
		}
		r.file, r.number, carried = d.Origin(carried[:0])
		r.place(l.Settings.Carry, carried)
		return each(&r)
	}
	if since.IsZero() {
		return cmp.Or(l.Index.Documents(func(d *index.Document) error { return give(d, true) }), changes.Err())
	}
	return cmp.Or(l.Index.DocumentsSince(since, give), changes.Err())
}

func (l *List) openResult(ctx context.Context) error {
	folder := result.Folder{Store: l.store}
	var summary result.Summary
	sources, err := folder.ReadSources(ctx, &summary)
	switch {
	case err != nil:
		return err
	case !l.Since.IsZero():
		return corpus.BadInputf("--since needs an index, and %s is a result", l.From)
	case l.Action == Restore && summary.Index == nil:
		return corpus.BadInputf("%s is not a night of an index, so it brings nothing back", l.From)
	case l.To != IDs && summary.Settings.ID == "":
		return corpus.BadInputf("%s has no ids that a search engine knows; run the job again with --id", l.From)
	}
	if sources.Followed.Guessed {
		return errGuessed(sources.Followed)
	}
	for file := range sources.All() {
		if file.Table.Guessed {
			return errGuessed(file.Table)
		}
	}
	l.Settings = summary.Settings
	l.idsRepeat = summary.RepeatedIDs > 0
	l.rows = func(action string, each func(*row) error) error {
		return resultRows(ctx, folder, sources, l.Settings.Carry, action, each)
	}
	l.keepers = func(each func(*row) error) error { return l.rows(Delete, each) }
	if summary.Index == nil {
		return nil
	}
	l.Restored = summary.Index.Restored
	return l.consultIndex(ctx, &summary)
}

func errGuessed(table corpus.Table) error {
	return corpus.BadInputf("the current version of %s was only guessed from its root, so a keeper may have been deleted; "+
		"run the job again with --catalog or the metadata file that the catalog names, or export --to sql, which checks each keeper", table.Name)
}

// consultIndex has a night's keepers come from its index, as they need not be in its result. If the index has
// moved on since the night, or is a table's, whose ids may repeat, nothing that it now keeps is deleted.
func (l *List) consultIndex(ctx context.Context, night *result.Summary) (err error) {
	l.Home = night.Index.Location
	isHarmless := l.DryRun || l.Action == Restore
	l.Index, err = IndexOfNight(ctx, l.From, night, isHarmless)
	switch {
	case err != nil:
		return err
	case l.Index == nil && l.Applied && !isHarmless:
		return corpus.BadInputf("a night is applied with the help of its index, which is no longer in %s; apply the index itself",
			night.Index.Location)
	case l.Index == nil:
		return nil
	}
	isRepeat := night.Index.Repeated && night.Index.Night == l.Index.Nights
	if l.IsOutdated = l.Index.Last.Job != night.Job && !isRepeat; !l.IsOutdated && !l.Index.KnowsPlaces() {
		return l.takeKeepersFromIndex()
	}
	ownRows := l.rows
	l.idsRepeat = true
	l.rows = func(action string, each func(*row) error) error {
		if action == Restore && l.Applied { // its own restores may have been removed since
			return l.keepers(each)
		}
		if err := ownRows(action, each); err != nil || action != Delete {
			return err
		}
		return l.keepers(func(r *row) error {
			r.standing = true
			return each(r)
		})
	}
	return l.takeKeepersFromIndex()
}

// IndexOfNight opens the index that a night's result belongs to, and returns nil if that has gone or never had the night.
// Unless the caller will delete nothing, it refuses a night that the index does not stand behind: nothing would
// bring back what such a night deletes.
func IndexOfNight(ctx context.Context, from string, night *result.Summary, deletesNothing bool) (*index.Reader, error) {
	if night.Index.DryRun {
		if deletesNothing {
			return nil, nil
		}
		return nil, corpus.BadInputf("%s is from a --dry-run, which the index knows nothing of; "+
			"look at it with report, or run that night for real first", from)
	}
	r, err := index.Open(ctx, night.Index.Location)
	if corpus.IsInputError(err) {
		return nil, nil
	} else if err != nil || !isUndone(r.Manifest, night) {
		return r, err
	}
	if deletesNothing {
		return nil, r.Close()
	}
	return nil, cmp.Or(r.Close(), corpus.BadInputf("%s is night %d of the index in %s, which has been undone since; use the index itself",
		from, night.Index.Night, night.Index.Location))
}

func isUndone(m *index.Manifest, night *result.Summary) bool {
	if night.Index.Night > m.Nights {
		return true
	}
	isAnother := func(logged index.Night) bool { return logged.Number == night.Index.Night && logged.Job != night.Job }
	hasOwnEntry := !night.Index.Repeated && night.Index.Undone == 0
	return hasOwnEntry && slices.ContainsFunc(m.Log, isAnother)
}

// resultRows gives the rows of a result that an action needs.
func resultRows(
	ctx context.Context, folder result.Folder, sources *result.Sources, carry []string, action string, each func(*row) error,
) error {
	names, err := folder.Files(ctx)
	if err != nil {
		return err
	}
	readFolder := func(prefix string, each func(*row) error) error {
		for _, name := range names {
			if !strings.HasPrefix(name, prefix) {
				continue
			}
			if err := tableRows(ctx, folder.URL(name), carry, notInInput, each); err != nil {
				return err
			}
		}
		return nil
	}
	if action == Restore {
		return readFolder("_restored/", each)
	}
	for _, part := range sources.Parts {
		location, err := folder.Locate(ctx, part.File, false)
		if errors.Is(err, result.ErrDamaged) {
			return corpus.BadInputf("%w; run the job again", err)
		} else if err != nil {
			return err
		}
		if err := tableRows(ctx, location, carry, 0, each); err != nil {
			return err
		}
	}
	if err := readFolder("_deleted/", each); err != nil {
		return err
	}
	// That folder has the removed documents that need a delete. In a night of format 1 or 2, which lacks it, all do.
	listsDeletes := slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, "_deleted/") })
	return readFolder("changes/", func(r *row) error {
		r.standing = listsDeletes && r.status == record.Removed
		return each(r)
	})
}

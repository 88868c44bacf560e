package input

// This file reads the tables whose logs are understood: Delta's and Iceberg's.

import (
	"context"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/io/table"
	"github.com/batchdedup/batchdedup/io/table/delta"
	"github.com/batchdedup/batchdedup/io/table/iceberg"
)

// TableVersion picks a Delta table's version, or an Iceberg table's snapshot by its id. Nil is the latest.
func TableVersion(version *int64) Option { return func(l *lister) { l.selection.Version = version } }

// Catalog makes each input the name of a table in the Iceberg REST catalog at a URL, unless that is empty.
func Catalog(url string) Option { return func(l *lister) { l.catalog = url } }

// listTable gives the live files of the table that a pattern names, and reports whether it names one.
func (l *lister) listTable(ctx context.Context, pattern string) (files []corpus.File, isTable bool, err error) {
	of, err := l.findTable(ctx, pattern)
	switch {
	case err != nil || of.Format == "":
		return nil, false, err
	case l.format != "" && l.format != formatParquet:
		return nil, true, corpus.BadInputf("%s is a table of Parquet files, so --format %s cannot apply", pattern, l.format)
	case of.Format == corpus.Delta:
		files, err = delta.List(ctx, of.Name, l.selection)
	default:
		files, err = iceberg.List(ctx, of, l.selection)
	}
	l.tables++
	taken := make(map[string]bool, len(files))
	for i := range files {
		f := &files[i]
		f.Format = formatParquet
		f.Name = f.Path
		if below, isBelow := strings.CutPrefix(filepath.ToSlash(f.Path), filepath.ToSlash(of.Name)+"/"); isBelow && of.Name != "" {
			f.Name = store.Join(pattern, below)
		}
		if taken[f.Relative] { // partitions by a transform, such as a bucket, lend no folder
			f.Relative = path.Join(path.Dir(f.Relative), fmt.Sprintf("%d-%s", i, path.Base(f.Relative)))
		}
		taken[f.Relative] = true
	}
	return files, true, err
}

// findTable gives what is known of a table before its log is read. It has no format if the pattern names none.
func (l *lister) findTable(ctx context.Context, pattern string) (corpus.Table, error) {
	if l.catalog != "" {
		return corpus.Table{Format: corpus.Iceberg, Name: pattern, Catalog: l.catalog}, nil
	}
	if l.ownOutput {
		return corpus.Table{}, nil
	}
	root := canonical(pattern)
	s, name, err := Locate(ctx, root)
	if err != nil {
		return corpus.Table{}, err
	}
	if entry, err := s.Stat(ctx, name); err == nil && entry.Size > 0 {
		if iceberg.MetadataFile.MatchString(root) {
			return corpus.Table{Format: corpus.Iceberg, Definition: root}, nil
		}
		return corpus.Table{}, nil
	}
	if _, glob := splitGlob(pattern); glob != "" && !exists(root) {
		return corpus.Table{}, nil
	}
	if found, err := l.hasLog(ctx, root, deltaLog); found || err != nil {
		return corpus.Table{Format: corpus.Delta, Name: root}, err
	}
	if found, err := l.hasLog(ctx, root, icebergLog); !found || err != nil {
		return corpus.Table{}, err
	}
	return iceberg.AtRoot(ctx, root)
}

// definitions holds each version of a table that this process has read from.
var definitions struct {
	sync.Mutex
	byTable map[definitionKey]table.Definition
}

// A definitionKey has the fingerprint of the table's Definition, as another table may be made in the same place.
type definitionKey struct {
	corpus.Table
	fingerprint string
}

const mostDefinitions = 16

func definitionOf(ctx context.Context, of corpus.Table) (table.Definition, error) {
	key := definitionKey{Table: of}
	if !store.IsURL(of.Definition) {
		key.fingerprint = localFingerprint(of.Definition)
	}
	definitions.Lock()
	defer definitions.Unlock()
	if known := definitions.byTable[key]; known != nil {
		return known, nil
	}
	open := delta.Open
	if of.Format == corpus.Iceberg {
		open = iceberg.Open
	}
	definition, err := open(ctx, of)
	if err != nil {
		return nil, err
	}
	if definitions.byTable == nil || len(definitions.byTable) == mostDefinitions {
		definitions.byTable = map[definitionKey]table.Definition{}
	}
	definitions.byTable[key] = definition
	return definition, nil
}

// tableFormat gives the entry points for the session's file, as its table shows it.
func (s *session) tableFormat() (codec, error) {
	plain, err := definitionOf(s.ctx, s.file.Table)
	d := watchedDefinition{plain, s}
	return codec{
		inspect: func(src corpus.Source, probe corpus.Probe) (corpus.Layout, error) {
			return table.Inspect(d, src, probe)
		},
		read: func(src corpus.Source, start, end int64, want []corpus.Column, limit corpus.Limits, each corpus.RowFunc) error {
			return table.Read(s.ctx, d, src, start, end, want, limit, each)
		},
		copy: func(src corpus.Source, w io.Writer, limit corpus.Limits, edits corpus.Editor) error {
			return table.Copy(s.ctx, d, src, w, limit, edits)
		},
	}, err
}

// A watchedDefinition keeps a failure to read a table's deletes from being blamed on the session's file.
type watchedDefinition struct {
	table.Definition
	session *session
}

func (d watchedDefinition) Deleted(ctx context.Context, file corpus.File, start, end int64, limit corpus.Limits,
) (*roaring64.Bitmap, error) {
	deleted, err := d.Definition.Deleted(ctx, file, start, end, limit)
	return deleted, d.session.pass(err)
}

// SoleTable gives the version of a Delta or Iceberg table that all the files belong to, if there is one.
func SoleTable(files []corpus.File) (corpus.Table, bool) {
	if len(files) == 0 || slices.ContainsFunc(files, func(f corpus.File) bool { return f.Table != files[0].Table }) {
		return corpus.Table{}, false
	}
	return files[0].Table, files[0].Table.HasLog()
}

// ListVersion gives the files of a version of a table that was listed before.
func ListVersion(ctx context.Context, version corpus.Table) (files []corpus.File, err error) {
	selection := table.Selection{Version: &version.Version}
	if version.Format == corpus.Delta {
		files, err = delta.List(ctx, version.Name, selection)
	} else {
		version.Catalog = "" // its metadata file has the schema of that time
		files, err = iceberg.List(ctx, version, selection)
	}
	for i := range files {
		files[i].Format = formatParquet
		files[i].Name = files[i].Path
	}
	return files, err
}

// CheckSameSchema refuses two versions of a table that differ in their columns.
func CheckSameSchema(ctx context.Context, earlier, later corpus.Table) error {
	before, err := definitionOf(ctx, earlier)
	if err != nil {
		return err
	}
	after, err := definitionOf(ctx, later)
	if err == nil && !reflect.DeepEqual(before.Fields(), after.Fields()) {
		return corpus.BadInputf("its columns have changed since version %d", earlier.Version)
	}
	return err
}

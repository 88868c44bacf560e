package iceberg

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/iceberg-go"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/table"
)

// List gives the data files of one snapshot, oldest first, with their names left empty.
// The table is known by its metadata file, which is its Definition, or else by its catalog and its name there.
func List(ctx context.Context, of corpus.Table, selection table.Selection) ([]corpus.File, error) {
	var m *metadata
	var err error
	if of.Catalog == "" {
		m, err = readMetadata(ctx, of.Definition)
	} else {
		m, of.Definition, err = loadFromCatalog(ctx, of)
	}
	if err != nil {
		return nil, err
	}
	s := m.current()
	if selection.Version != nil {
		if s = m.snapshot(*selection.Version); s == nil {
			return nil, corpus.BadInputf("%s has no snapshot with the id %d", of.Definition, *selection.Version)
		}
	}
	if s == nil {
		return nil, nil
	}
	if of.Name == "" {
		if of.Name, err = table.Resolve("", m.Location); err != nil {
			return nil, err
		}
	}
	of.Format = corpus.Iceberg
	of.Version = s.ID
	d, err := newDefinition(ctx, m, s)
	if err != nil {
		return nil, err
	}
	type dated struct {
		corpus.File
		sequence, added int64
	}
	var found []dated
	var size corpus.ListSize
	times := map[int64]int64{}
	for _, s := range m.Snapshots {
		times[s.ID] = s.Timestamp
	}
	listed := map[string]bool{}
	err = d.eachDataFile(ctx, func(file corpus.File, entry iceberg.ManifestEntry) error {
		if !size.Add(1, true) {
			return nil
		}
		if listed[file.Path] {
			return corpus.BadInputf("%s lists the file %s twice, so a delete from one listing would hit both; "+
				"have the table's own engine write its files again", of.Name, file.Path)
		}
		listed[file.Path] = true
		file.Table = of
		f := dated{File: file, sequence: max(0, entry.SequenceNum())}
		// Version 1 has no sequence numbers, so the time of a file's snapshot counts. If that snapshot
		// has expired, the file is older than those, and manifests list the newest first.
		if f.sequence == 0 {
			f.added = cmp.Or(times[entry.SnapshotID()], -int64(len(found)))
		}
		found = append(found, f)
		return nil
	})
	if err := cmp.Or(err, size.Check(of.Name)); err != nil {
		return nil, err
	}
	slices.SortFunc(found, func(a, b dated) int {
		return cmp.Or(cmp.Compare(a.sequence, b.sequence), cmp.Compare(a.added, b.added), strings.Compare(a.Path, b.Path))
	})
	files := make([]corpus.File, len(found))
	for i := range found {
		files[i] = found[i].File
	}
	return files, err
}

type definition struct {
	*metadata
	version *snapshot
	leaves  []table.Field
	deletes *deleteIndex
}

// Open reads the definition of a snapshot that List gave.
func Open(ctx context.Context, version corpus.Table) (table.Definition, error) {
	m, err := readMetadata(ctx, version.Definition)
	if err != nil {
		return nil, err
	}
	s := m.snapshot(version.Version)
	if s == nil {
		return nil, corpus.BadInputf("%s no longer has the snapshot %d", version.Definition, version.Version)
	}
	return newDefinition(ctx, m, s)
}

// newDefinition takes today's schema for the current snapshot, and for an earlier one the schema of its time.
func newDefinition(ctx context.Context, m *metadata, s *snapshot) (d *definition, err error) {
	schema := m.schema(m.CurrentSchemaID)
	if s != m.current() && s.SchemaID != nil {
		schema = cmp.Or(m.schema(*s.SchemaID), schema)
	}
	d = &definition{metadata: m, version: s}
	if d.leaves, err = m.fields(schema); err != nil {
		return nil, corpus.BadInputf("%s: %w", m.Location, err)
	}
	d.deletes, err = indexDeletes(ctx, m, s)
	return d, err
}

func (d *definition) Fields() []table.Field { return d.leaves }

// LeftOut is empty, as we never write an Iceberg table's files again.
func (*definition) LeftOut(context.Context, corpus.File, corpus.Limits) (*roaring64.Bitmap, error) {
	return roaring64.New(), nil
}

func (d *definition) eachDataFile(ctx context.Context, visit func(corpus.File, iceberg.ManifestEntry) error) error {
	return d.eachFile(ctx, d.version, iceberg.ManifestContentData, func(listed iceberg.ManifestEntry) error {
		e := d.entryOf(listed)
		location, err := table.Resolve(d.Location, e.Path)
		if err != nil {
			return err
		}
		file := corpus.File{Path: location, Size: listed.DataFile().FileSizeBytes(), Fingerprint: d.deletes.fingerprint(e)}
		var folders []string
		for field, value := range d.identities(e) {
			// pyarrow refuses a column that both a file and its folder give.
			if _, isInFile := listed.DataFile().ValueCounts()[int(field.FieldID)]; !isInFile {
				folders = append(folders, table.PartitionFolder(field.Name, value))
			}
		}
		file.Relative = path.Join(append(folders, filepath.Base(location))...)
		if prefix, isSuffix := strings.CutSuffix(e.Path, location); isSuffix {
			e.Prefix = prefix
			e.Path = ""
		}
		encoded, err := json.Marshal(e)
		if err != nil {
			return err
		}
		file.Entry = string(encoded)
		return visit(file, listed)
	})
}

func plannedEntry(file corpus.File) (e entry, err error) {
	err = json.Unmarshal([]byte(file.Entry), &e)
	e.Path = cmp.Or(e.Path, e.Prefix+file.Path)
	return e, err
}

// ListedPath gives a data file's path as its manifest spells it.
func ListedPath(file corpus.File) (string, error) {
	e, err := plannedEntry(file)
	return e.Path, err
}

// identities yields the columns by whose own values a file is partitioned, with those values.
// Binary ones are left to the file, as a plan holds only text.
func (d *definition) identities(e entry) func(yield func(table.Field, *string) bool) {
	return func(yield func(table.Field, *string) bool) {
		for i, field := range d.spec(e.Spec).Fields {
			at := slices.IndexFunc(d.leaves, func(f table.Field) bool { return int(f.FieldID) == field.SourceID })
			isIdentity := field.Transform == "identity" && at >= 0 && i < len(e.Partition)
			if isIdentity && d.leaves[at].Type != corpus.Binary && !yield(d.leaves[at], e.Partition[i]) {
				return
			}
		}
	}
}

// Constants matter for files that were taken over from Hive, which lack their partition's columns.
func (d *definition) Constants(file corpus.File) (map[string]corpus.Value, error) {
	e, err := plannedEntry(file)
	if err != nil {
		return nil, err
	}
	values := map[string]corpus.Value{}
	for field, text := range d.identities(e) {
		values[field.Name] = corpus.Value{}
		if text != nil {
			if values[field.Name], err = table.Parse(*text, field.Type); err != nil {
				return nil, fmt.Errorf("partition column %q: %w", field.Name, err)
			}
		}
	}
	return values, nil
}

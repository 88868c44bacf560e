package delta

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/table"
)

// An entry is what a plan keeps of a file's add action.
type entry struct {
	Partition map[string]*string `json:"partition,omitempty"` // by physical name
	Vector    *vector            `json:"vector,omitempty"`
	LeftOut   *vector            `json:"left_out,omitempty"` // of the file's origin
}

func entryOf(file corpus.File) (e entry, err error) {
	err = json.Unmarshal([]byte(cmp.Or(file.Entry, "{}")), &e)
	return e, err
}

// fingerprint changes when a file's live rows do.
func fingerprint(add *fileAction) string { return fmt.Sprint(add.Size, " ", add.DeletionVector.id()) }

// List gives the files of one version of the table at an absolute root, oldest first. Their names are left empty.
func List(ctx context.Context, root string, selection table.Selection) ([]corpus.File, error) {
	type dated struct {
		corpus.File
		modified int64
	}
	var found []dated
	var size corpus.ListSize
	origins := sync.OnceValues(func() (map[string]bool, error) { return storedOrigins(ctx, root) })
	s, err := replay(ctx, root, selection, func(location string, add *fileAction) error {
		if !size.Add(1, true) {
			return nil
		}
		f := dated{corpus.File{Path: location, Size: add.Size, Fingerprint: fingerprint(add)}, add.ModificationTime}
		e := entry{Partition: add.PartitionValues, Vector: add.DeletionVector}
		if o := originOf(add); o != nil {
			f.modified = o.Modified
			stored, err := origins()
			if err != nil {
				return err
			}
			if location, _ := o.LeftOut.location(root); stored[location] {
				f.Origin, _ = resolve(root, o.Path)
				e.LeftOut = o.LeftOut
			}
		}
		encoded, err := json.Marshal(e)
		f.Entry = strings.TrimPrefix(string(encoded), "{}")
		found = append(found, f)
		return err
	})
	if err := cmp.Or(err, size.Check(root)); err != nil {
		return nil, err
	}
	d, err := newDefinition(root, s.metadata)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(found, func(a, b dated) int {
		return cmp.Or(cmp.Compare(a.modified, b.modified), strings.Compare(a.FirstPath(), b.FirstPath()))
	})
	files := make([]corpus.File, len(found))
	for i, f := range found {
		files[i] = f.File
		files[i].Table = corpus.Table{Format: corpus.Delta, Name: root, Version: s.version, Definition: s.definedIn}
		if files[i].Relative, err = d.relative(files[i]); err != nil {
			return nil, err
		}
	}
	return files, nil
}

type definition struct {
	root       string
	leaves     []leaf
	fields     []table.Field
	partitions []table.Field
}

// Open reads the definition of a version that List gave.
func Open(ctx context.Context, version corpus.Table) (table.Definition, error) {
	var found *metadata
	err := readActions(ctx, version.Definition, func(a *action) error {
		if found = a.MetaData; found != nil {
			return errEnough
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if found == nil {
		return nil, corpus.BadInputf("%s no longer has the table's schema", version.Definition)
	}
	return newDefinition(version.Name, found)
}

func newDefinition(root string, m *metadata) (*definition, error) {
	leaves, err := m.leaves()
	if err != nil {
		return nil, corpus.BadInputf("%s: %w", root, err)
	}
	d := &definition{root: root, leaves: leaves}
	for _, l := range leaves {
		d.fields = append(d.fields, l.Field)
	}
	for _, name := range m.PartitionColumns {
		at := slices.IndexFunc(d.fields, func(f table.Field) bool { return strings.EqualFold(f.Name, name) })
		if at < 0 {
			return nil, corpus.BadInputf("%s is partitioned by %q, which its schema lacks", root, name)
		}
		d.partitions = append(d.partitions, d.fields[at])
	}
	return d, nil
}

func (d *definition) Fields() []table.Field { return d.fields }

// storedLeaves gives the leaves that the files hold, which are those of no partition column.
func (d *definition) storedLeaves() []leaf {
	return slices.DeleteFunc(slices.Clone(d.leaves), func(l leaf) bool {
		return slices.ContainsFunc(d.partitions, func(f table.Field) bool { return f.Name == l.Name })
	})
}

// relative gives a file's place in a plain copy of the table.
func (d *definition) relative(file corpus.File) (string, error) {
	e, err := entryOf(file)
	var elements []string
	for _, field := range d.partitions {
		elements = append(elements, table.PartitionFolder(field.Name, e.Partition[field.Stored[0]]))
	}
	return path.Join(append(elements, filepath.Base(file.Path))...), err
}

func (d *definition) Constants(file corpus.File) (map[string]corpus.Value, error) {
	e, err := entryOf(file)
	if err != nil {
		return nil, err
	}
	values := map[string]corpus.Value{}
	for _, field := range d.partitions {
		values[field.Name] = corpus.Value{}
		if text := e.Partition[field.Stored[0]]; text != nil && *text != "" { // the empty string is null, whatever the type
			if values[field.Name], err = table.Parse(*text, field.Type); err != nil {
				return nil, fmt.Errorf("partition column %q: %w", field.Name, err)
			}
		}
	}
	return values, nil
}

func (d *definition) Deleted(ctx context.Context, file corpus.File, _, _ int64, limit corpus.Limits) (*roaring64.Bitmap, error) {
	e, err := entryOf(file)
	if err != nil {
		return nil, err
	}
	return e.Vector.load(ctx, d.root, limit)
}

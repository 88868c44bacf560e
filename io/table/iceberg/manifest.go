package iceberg

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/table"
)

// withFile runs use on a file that the metadata names.
func (m *metadata) withFile(ctx context.Context, name string, use func(corpus.Source) error) error {
	location, err := table.Resolve(m.Location, name)
	if err != nil {
		return err
	}
	return table.With(ctx, location, use)
}

func (m *metadata) manifests(ctx context.Context, s *snapshot) (list []iceberg.ManifestFile, err error) {
	if s.ManifestList == "" {
		for _, name := range s.Manifests {
			list = append(list, iceberg.NewManifestFile(1, name, 0, 0, s.ID).Build())
		}
		return list, nil
	}
	err = m.withFile(ctx, s.ManifestList, func(src corpus.Source) error {
		list, err = iceberg.ReadManifestList(sequential(src))
		return err
	})
	return list, err
}

// eachFile calls visit for the live files of one content, data or deletes, in a snapshot.
func (m *metadata) eachFile(
	ctx context.Context, s *snapshot, content iceberg.ManifestContent, visit func(iceberg.ManifestEntry) error,
) error {
	list, err := m.manifests(ctx, s)
	for _, manifest := range list {
		if err == nil && manifest.ManifestContent() == content {
			err = m.withFile(ctx, manifest.FilePath(), func(src corpus.Source) error { return eachEntry(manifest, src, visit) })
		}
	}
	return err
}

func eachEntry(manifest iceberg.ManifestFile, src corpus.Source, visit func(iceberg.ManifestEntry) error) error {
	if len(manifest.KeyMetadata()) > 0 {
		return errors.New("the table is encrypted, which is not supported")
	}
	reader, err := iceberg.NewManifestReader(manifest, sequential(src))
	if err != nil {
		return err
	}
	defer reader.Close()
	for {
		entry, err := reader.ReadEntry()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if entry.Status() == iceberg.EntryStatusDELETED {
			continue
		}
		if file := entry.DataFile(); !strings.EqualFold(string(file.FileFormat()), string(iceberg.ParquetFile)) {
			return fmt.Errorf("%s is in the format %s, and of a table's files only Parquet is read", file.FilePath(), file.FileFormat())
		}
		if err := visit(entry); err != nil {
			return err
		}
	}
}

// An entry is what a plan keeps of a data file's entry in its manifest.
type entry struct {
	Prefix    string    `json:"prefix,omitempty"` // what stands in the manifest before the path, such as file://
	Path      string    `json:"path,omitempty"`   // as in the manifest, if that differs in more than a prefix
	Sequence  int64     `json:"sequence,omitempty"`
	Spec      int32     `json:"spec,omitempty"`
	Partition []*string `json:"partition,omitempty"` // in the order of the spec's fields
}

func (m *metadata) entryOf(listed iceberg.ManifestEntry) entry {
	file := listed.DataFile()
	e := entry{Path: file.FilePath(), Sequence: max(0, listed.SequenceNum()), Spec: file.SpecID()}
	values := file.Partition()
	for _, field := range m.spec(e.Spec).Fields {
		e.Partition = append(e.Partition, partitionText(values[field.FieldID]))
	}
	return e
}

// partitionKey is the same for two files exactly if they are in the same partition of the same spec.
func (e entry) partitionKey() string {
	key := fmt.Sprint(e.Spec)
	for _, value := range e.Partition {
		if value == nil {
			key += " null"
		} else {
			key += fmt.Sprintf(" %q", *value)
		}
	}
	return key
}

func (s spec) isUnpartitioned() bool {
	return !slices.ContainsFunc(s.Fields, func(f specField) bool { return f.Transform != "void" })
}

// Package iceberg reads Iceberg tables of format versions 1 and 2, and removes rows from them through a REST catalog.
//
// Schemas, partition specs and manifests are apache/iceberg-go's. Its packages for tables and catalogs are not used:
// they would double the binary, and read whole files into memory where this program reads a page at a time.
package iceberg

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/table"
)

// MetadataFile matches the name of a file that holds a table's metadata.
var MetadataFile = regexp.MustCompile(`\.metadata\.json(\.gz)?$`)

const newestFormat = 2

type metadata struct {
	FormatVersion      int                                   `json:"format-version"`
	UUID               string                                `json:"table-uuid"`
	Location           string                                `json:"location"`
	LastSequenceNumber int64                                 `json:"last-sequence-number"`
	Schemas            []*iceberg.Schema                     `json:"schemas"`
	CurrentSchemaID    int                                   `json:"current-schema-id"`
	Specs              []spec                                `json:"partition-specs"`
	Properties         map[string]string                     `json:"properties"`
	CurrentSnapshotID  *int64                                `json:"current-snapshot-id"`
	Snapshots          []snapshot                            `json:"snapshots"`
	Refs               map[string]map[string]json.RawMessage `json:"refs"`

	// Version 1 may have these alone.
	OnlySchema *iceberg.Schema `json:"schema"`
	OnlySpec   []specField     `json:"partition-spec"`
}

type spec struct {
	ID     int32       `json:"spec-id"`
	Fields []specField `json:"fields"`
}

type specField struct {
	SourceID  int    `json:"source-id"`
	FieldID   int    `json:"field-id"`
	Name      string `json:"name"`
	Transform string `json:"transform"`
}

type snapshot struct {
	ID             int64             `json:"snapshot-id"`
	ParentID       *int64            `json:"parent-snapshot-id,omitempty"`
	SequenceNumber int64             `json:"sequence-number"`
	Timestamp      int64             `json:"timestamp-ms"`
	ManifestList   string            `json:"manifest-list"`
	Manifests      []string          `json:"manifests,omitempty"` // in version 1, in place of the list
	Summary        map[string]string `json:"summary"`
	SchemaID       *int              `json:"schema-id,omitempty"`
}

func readMetadata(ctx context.Context, location string) (m *metadata, err error) {
	err = table.With(ctx, location, func(src corpus.Source) error {
		buffered := sequential(src)
		var text io.Reader = buffered
		if head, _ := buffered.Peek(2); string(head) == "\x1f\x8b" {
			if text, err = gzip.NewReader(buffered); err != nil {
				return err
			}
		}
		data, err := io.ReadAll(text)
		if err == nil {
			m, err = parseMetadata(data)
		}
		return err
	})
	return m, err
}

func sequential(src corpus.Source) *bufio.Reader {
	return bufio.NewReaderSize(io.NewSectionReader(src, 0, src.Size), int(min(src.Size, int64(src.Block))))
}

func parseMetadata(data []byte) (*metadata, error) {
	m := new(metadata)
	err := json.Unmarshal(data, m)
	if m.FormatVersion > newestFormat {
		return nil, fmt.Errorf("the table has Iceberg's format version %d, and batchdedup reads 1 and 2", m.FormatVersion)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the Iceberg table's metadata: %w", err)
	}
	if len(m.Schemas) == 0 && m.OnlySchema != nil {
		m.Schemas = []*iceberg.Schema{m.OnlySchema}
		m.CurrentSchemaID = m.OnlySchema.ID
	}
	if len(m.Specs) == 0 {
		m.Specs = []spec{{Fields: m.OnlySpec}}
	}
	const firstPartitionID = 1000
	for _, s := range m.Specs {
		for i := range s.Fields { // version 1 numbers them by their place
			s.Fields[i].FieldID = cmp.Or(s.Fields[i].FieldID, firstPartitionID+i)
		}
	}
	if m.schema(m.CurrentSchemaID) == nil {
		return nil, fmt.Errorf("the table's metadata lacks its schema %d", m.CurrentSchemaID)
	}
	return m, nil
}

func (m *metadata) schema(id int) *iceberg.Schema {
	if at := slices.IndexFunc(m.Schemas, func(s *iceberg.Schema) bool { return s != nil && s.ID == id }); at >= 0 {
		return m.Schemas[at]
	}
	return nil
}

func (m *metadata) spec(id int32) spec {
	if at := slices.IndexFunc(m.Specs, func(s spec) bool { return s.ID == id }); at >= 0 {
		return m.Specs[at]
	}
	return spec{ID: id}
}

func (m *metadata) snapshot(id int64) *snapshot {
	if at := slices.IndexFunc(m.Snapshots, func(s snapshot) bool { return s.ID == id }); at >= 0 {
		return &m.Snapshots[at]
	}
	return nil
}

// current gives the snapshot of the main branch, or nil if nothing was ever written.
func (m *metadata) current() *snapshot {
	if m.CurrentSnapshotID == nil {
		return nil
	}
	return m.snapshot(*m.CurrentSnapshotID)
}

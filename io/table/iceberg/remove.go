package iceberg

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/table"
)

const (
	removalProperty = "batchdedup.removal" // in a snapshot's summary
	otherWay        = "`batchdedup export --to sql` writes a statement for the table's own engine"
)

// Remove takes rows out of a table, with position deletes in one new snapshot, which its catalog commits.
func Remove(ctx context.Context, removal table.Removal) (table.Commit, error) {
	if removal.Table.Catalog == "" {
		return table.Commit{}, corpus.BadInputf("only its catalog can commit to the Iceberg table %s: run the job with --catalog, or %s",
			removal.Table.Name, otherWay)
	}
	c, err := connect(ctx, removal.Table)
	if err != nil {
		return table.Commit{}, err
	}
	return table.Attempt(ctx, func() (table.Commit, error) {
		r := &remover{Removal: removal, catalog: c, snapshotID: 1 + rand.Int64N(math.MaxInt64)}
		defer r.written.Discard(context.WithoutCancel(ctx))
		return r.attempt(ctx)
	})
}

// A remover is one attempt at a commit.
type remover struct {
	table.Removal
	*definition
	catalog     *catalog
	snapshotID  int64
	written     table.NewFiles
	deleteBytes int64
}

func (r *remover) attempt(ctx context.Context) (table.Commit, error) {
	m, _, err := r.catalog.load(ctx)
	if err != nil {
		return table.Commit{}, err
	}
	parent := m.current()
	if parent == nil {
		return table.Commit{}, corpus.BadInputf("%s: %w", r.Table.Name, table.ErrChanged)
	}
	id := r.ID()
	if m.descendsFrom(parent, id) {
		return table.Commit{Outcome: table.AlreadyApplied, Version: parent.ID}, nil
	}
	if r.definition, err = newDefinition(ctx, m, parent); err != nil {
		return table.Commit{}, err
	}
	targets, err := r.targets(ctx)
	switch {
	case err != nil:
		return table.Commit{}, err
	case len(r.Rows) == 0:
		return table.Commit{Outcome: table.NothingToDo, Version: parent.ID}, nil
	case m.FormatVersion < 2:
		return table.Commit{}, corpus.BadInputf("%s has Iceberg's format version 1, which has no deletes by position; %s",
			r.Table.Name, otherWay)
	case r.DryRun:
		return table.Commit{Outcome: table.WouldCommit, Version: parent.ID}, nil
	}
	s := snapshot{
		ID: r.snapshotID, ParentID: &parent.ID, SequenceNumber: m.LastSequenceNumber + 1, SchemaID: &m.CurrentSchemaID,
	}
	if s.ManifestList, err = r.writeManifests(ctx, s, targets); err != nil {
		return table.Commit{}, err
	}
	s.Timestamp = max(time.Now().UnixMilli(), parent.Timestamp+1)
	s.Summary = r.summary(id)
	if err := r.written.Send(func() (bool, error) { return r.send(ctx, s) }); err != nil {
		return table.Commit{}, err
	}
	return table.Commit{Outcome: table.Committed, Version: s.ID}, nil
}

// send commits a snapshot. A refusal may answer only a repeat of the request, so it proves nothing.
// Another snapshot with the same sequence number does, as a table gives each number once.
func (r *remover) send(ctx context.Context, s snapshot) (isLost bool, _ error) {
	err := r.catalog.commit(ctx, r.metadata, s)
	if err == nil {
		return false, nil
	}
	now, _, loadErr := r.catalog.load(ctx)
	switch {
	case loadErr == nil && now.snapshot(s.ID) != nil:
		return false, nil
	case loadErr == nil && slices.ContainsFunc(now.Snapshots, func(other snapshot) bool { return other.SequenceNumber == s.SequenceNumber }):
		return true, table.ErrLost
	case statusOf(err) == http.StatusConflict:
		return false, table.ErrLost
	case corpus.IsInputError(err):
		return false, err
	}
	return false, table.InDoubt(err)
}

// descendsFrom reports whether a snapshot, or one of its ancestors, made the removal.
func (m *metadata) descendsFrom(s *snapshot, removal string) bool {
	for steps := 0; s != nil && steps < len(m.Snapshots); steps++ {
		if s.Summary[removalProperty] == removal {
			return true
		}
		if s.ParentID == nil {
			break
		}
		s = m.snapshot(*s.ParentID)
	}
	return false
}

// A target is a data file that loses rows.
type target struct {
	index     int // in the removal's files
	path      string
	partition map[int]any
}

// targets checks that every row that was read is still there, and gives the files that lose some, by their spec.
func (r *remover) targets(ctx context.Context) (map[int32][]target, error) {
	missing := make(map[string]int, len(r.Files))
	for i, file := range r.Files {
		missing[file.Path] = i
	}
	targets := map[int32][]target{}
	err := r.eachDataFile(ctx, func(file corpus.File, listed iceberg.ManifestEntry) error {
		if i, wasRead := missing[file.Path]; wasRead && r.Files[i].Fingerprint == file.Fingerprint {
			delete(missing, file.Path)
			if data := listed.DataFile(); r.Rows[i] != nil {
				targets[data.SpecID()] = append(targets[data.SpecID()], target{i, data.FilePath(), data.Partition()})
			}
		}
		return nil
	})
	if err == nil && len(missing) > 0 {
		err = corpus.BadInputf("%s was read at snapshot %d and is at %d: %w",
			r.Table.Name, r.Table.Version, r.version.ID, table.ErrChanged)
	}
	return targets, err
}

// write creates a file in the table's folder for data or metadata, and gives its name in the table's own spelling.
func (r *remover) write(ctx context.Context, folder, name string, write func(io.Writer) error) (string, int64, error) {
	folder = cmp.Or(r.Properties["write."+folder+".path"], strings.TrimRight(r.Location, "/")+"/"+folder)
	name = strings.TrimRight(folder, "/") + "/" + name
	location, err := table.Resolve("", name)
	if err != nil {
		return "", 0, err
	}
	size, err := r.written.Write(ctx, location, write)
	return name, size, err
}

// writeManifests writes the deletes, a manifest of them for each spec, and the snapshot's list of manifests.
func (r *remover) writeManifests(ctx context.Context, s snapshot, targets map[int32][]target) (string, error) {
	list, err := r.manifests(ctx, r.version)
	if err != nil {
		return "", err
	}
	for _, id := range slices.Sorted(maps.Keys(targets)) {
		manifest, err := r.writeManifest(ctx, r.spec(id), targets[id])
		if err != nil {
			return "", err
		}
		list = append(list, manifest)
	}
	name, _, err := r.write(ctx, "metadata", fmt.Sprintf("snap-%d-1-%s.avro", s.ID, uuid.New()), func(w io.Writer) error {
		return iceberg.WriteManifestList(r.FormatVersion, w, s.ID, s.ParentID, &s.SequenceNumber, 0, list)
	})
	return name, err
}

func (r *remover) writeManifest(ctx context.Context, of spec, targets []target) (iceberg.ManifestFile, error) {
	of.Fields = append([]specField{}, of.Fields...)
	for i := range of.Fields {
		of.Fields[i].Name = avroName(of.Fields[i].Name)
	}
	encoded, err := json.Marshal(of)
	if err != nil {
		return nil, err
	}
	var partitioning iceberg.PartitionSpec
	if err := json.Unmarshal(encoded, &partitioning); err != nil {
		return nil, corpus.BadInputf("%s: partition spec %d: %w; %s", r.Table.Name, of.ID, err, otherWay)
	}
	var writer *iceberg.ManifestWriter
	name, size, err := r.write(ctx, "metadata", uuid.NewString()+"-m0.avro", func(w io.Writer) error {
		deletes := iceberg.WithManifestWriterContent(iceberg.ManifestContentDeletes)
		writer, err = iceberg.NewManifestWriter(r.FormatVersion, w, partitioning, r.schemaFor(of), r.snapshotID, deletes)
		if err != nil {
			return err
		}
		for _, t := range targets {
			file, err := r.writeDeletes(ctx, partitioning, t)
			if err != nil {
				return err
			}
			if err := writer.Add(iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &r.snapshotID, nil, nil, file)); err != nil {
				return err
			}
		}
		return writer.Close()
	})
	if err != nil {
		return nil, err
	}
	return writer.ToManifestFile(name, size)
}

// avroName spells a partition field's name as Iceberg's other writers do in a manifest, where a.b is a_x2Eb.
// Readers find the field by its id.
func avroName(name string) string {
	var valid strings.Builder
	for i, c := range name {
		switch {
		case i == 0 && c >= '0' && c <= '9':
			valid.WriteString("_" + string(c))
		case c == '_' || c < utf8.RuneSelf && (unicode.IsLetter(c) || unicode.IsDigit(c)):
			valid.WriteRune(c)
		default:
			fmt.Fprintf(&valid, "_x%X", c)
		}
	}
	return valid.String()
}

// schemaFor gives the newest schema that has the columns by which a spec partitions.
func (m *metadata) schemaFor(of spec) *iceberg.Schema {
	for _, schema := range slices.Backward(slices.Concat(m.Schemas, []*iceberg.Schema{m.schema(m.CurrentSchemaID)})) {
		lacks := func(field specField) bool {
			_, found := schema.FindFieldByID(field.SourceID)
			return !found
		}
		if !slices.ContainsFunc(of.Fields, lacks) {
			return schema
		}
	}
	return m.schema(m.CurrentSchemaID)
}

type positionDelete struct {
	Path     string `parquet:"file_path,dict,zstd,id(2147483546)"`
	Position int64  `parquet:"pos,zstd,id(2147483545)"`
}

// writeDeletes writes the position deletes of one data file.
func (r *remover) writeDeletes(ctx context.Context, partitioning iceberg.PartitionSpec, t target) (iceberg.DataFile, error) {
	positions, err := table.Positions(ctx, r.definition, r.Files[t.index], r.Rows[t.index], r.Limits)
	if err != nil {
		return nil, err
	}
	name, size, err := r.write(ctx, "data", uuid.NewString()+"-deletes.parquet", func(w io.Writer) error {
		writer := parquet.NewGenericWriter[positionDelete](w, parquet.DataPageVersion(1))
		for position := positions.Iterator(); position.HasNext(); {
			if _, err := writer.Write([]positionDelete{{t.path, int64(position.Next())}}); err != nil {
				return err
			}
		}
		return writer.Close()
	})
	if err != nil {
		return nil, err
	}
	r.deleteBytes += size
	file, err := iceberg.NewDataFileBuilder(partitioning, iceberg.EntryContentPosDeletes, name, iceberg.ParquetFile,
		t.partition, nil, nil, int64(positions.GetCardinality()), size)
	if err != nil {
		return nil, err
	}
	bounds := map[int][]byte{pathFieldID: []byte(t.path)} // by which engines know the one file that the deletes are for
	return file.LowerBoundValues(bounds).UpperBoundValues(bounds).Build(), nil
}

func (r *remover) summary(id string) map[string]string {
	rows := r.Count()
	files := int64(len(r.Rows))
	summary := map[string]string{
		"operation": "delete", removalProperty: id,
		"added-delete-files": fmt.Sprint(files), "added-position-delete-files": fmt.Sprint(files),
		"added-position-deletes": fmt.Sprint(rows), "added-files-size": fmt.Sprint(r.deleteBytes),
	}
	for total, added := range map[string]int64{
		"total-records": 0, "total-data-files": 0, "total-equality-deletes": 0,
		"total-delete-files": files, "total-position-deletes": rows, "total-files-size": r.deleteBytes,
	} {
		if before, err := strconv.ParseInt(r.version.Summary[total], 10, 64); err == nil {
			summary[total] = fmt.Sprint(before + added)
		}
	}
	return summary
}

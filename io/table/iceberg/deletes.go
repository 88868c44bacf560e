package iceberg

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/iceberg-go"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/table"
)

// The columns of a file of position deletes.
const (
	pathFieldID     = 2147483546
	positionFieldID = 2147483545
)

var positionFields = []table.Field{
	{Column: corpus.Column{Name: "file_path", Type: corpus.String, FieldID: pathFieldID}, Stored: []string{"file_path"}},
	{Column: corpus.Column{Name: "pos", Type: corpus.Int64, FieldID: positionFieldID}, Stored: []string{"pos"}},
}

type deleteFile struct {
	path        string
	sequence    int64
	equalityIDs []int // none for position deletes
}

// A deleteIndex finds the delete files that may hold rows of a data file.
type deleteIndex struct {
	global      []deleteFile
	byPartition map[string][]deleteFile
	byPath      map[string][]deleteFile // position deletes that are known to name one data file

	// One delete file serves many data files, so what was read is kept, up to a share of a reader's memory.
	mutex       sync.Mutex
	cache       map[string]*deleteSet
	cachedBytes int64
}

// A deleteSet is the content of a delete file.
type deleteSet struct {
	positions map[string]*roaring64.Bitmap // by data file
	keys      map[string]struct{}
	bytes     int64
}

func indexDeletes(ctx context.Context, m *metadata, s *snapshot) (*deleteIndex, error) {
	index := &deleteIndex{byPartition: map[string][]deleteFile{}, byPath: map[string][]deleteFile{}, cache: map[string]*deleteSet{}}
	return index, m.eachFile(ctx, s, iceberg.ManifestContentDeletes, func(listed iceberg.ManifestEntry) error {
		e := m.entryOf(listed)
		file := listed.DataFile()
		found := deleteFile{path: e.Path, sequence: e.Sequence}
		if file.ContentType() == iceberg.EntryContentEqDeletes {
			if found.equalityIDs = file.EqualityFieldIDs(); len(found.equalityIDs) == 0 {
				return fmt.Errorf("the equality deletes in %s name no columns", e.Path)
			}
		}
		switch target := soleTarget(file); {
		case found.equalityIDs == nil && target != "":
			index.byPath[target] = append(index.byPath[target], found)
		case found.equalityIDs != nil && m.spec(e.Spec).isUnpartitioned():
			index.global = append(index.global, found)
		default:
			index.byPartition[e.partitionKey()] = append(index.byPartition[e.partitionKey()], found)
		}
		return nil
	})
}

// soleTarget gives the data file that all of a file's position deletes are for, if the manifest shows that.
func soleTarget(file iceberg.DataFile) string {
	if target := file.ReferencedDataFile(); target != nil {
		return *target
	}
	if lower := file.LowerBoundValues()[pathFieldID]; bytes.Equal(lower, file.UpperBoundValues()[pathFieldID]) {
		return string(lower)
	}
	return ""
}

// of gives the deletes that apply to a data file. Those by equality spare the rows of their own commit.
func (x *deleteIndex) of(e entry) []deleteFile {
	return slices.DeleteFunc(slices.Concat(x.global, x.byPartition[e.partitionKey()], x.byPath[e.Path]), func(f deleteFile) bool {
		return f.sequence < e.Sequence || f.sequence == e.Sequence && f.equalityIDs != nil
	})
}

// fingerprint changes when a data file's live rows may have.
func (x *deleteIndex) fingerprint(e entry) string {
	var paths []string
	for _, f := range x.of(e) {
		paths = append(paths, f.path)
	}
	if len(paths) == 0 {
		return "whole"
	}
	slices.Sort(paths)
	digest := sha256.Sum256([]byte(strings.Join(paths, "\n")))
	return fmt.Sprintf("%x", digest[:16])
}

func (d *definition) Deleted(
	ctx context.Context, file corpus.File, start, end int64, limit corpus.Limits,
) (*roaring64.Bitmap, error) {
	e, err := plannedEntry(file)
	if err != nil {
		return nil, err
	}
	deleted := roaring64.New()
	var batch []*deleteSet // of equality deletes on the same columns, which one pass over the data file settles
	var batchBytes int64
	files := d.deletes.of(e)
	slices.SortFunc(files, func(a, b deleteFile) int { return slices.Compare(a.equalityIDs, b.equalityIDs) })
	for i, f := range files {
		set, err := d.load(ctx, f, limit)
		if err != nil {
			return nil, err
		}
		if f.equalityIDs == nil {
			if positions := set.positions[e.Path]; positions != nil {
				deleted.Or(positions.Clone())
			}
			continue
		}
		batch = append(batch, set)
		batchBytes += set.bytes
		if i+1 < len(files) && slices.Equal(f.equalityIDs, files[i+1].equalityIDs) && batchBytes < limit.Memory/4 {
			continue
		}
		if err := d.markEqual(ctx, file, start, end, f.equalityIDs, batch, limit, deleted); err != nil {
			return nil, err
		}
		batch = nil
		batchBytes = 0
	}
	return deleted, nil
}

// markEqual adds to deleted the positions of the rows whose values in the given columns are in one of the sets.
func (d *definition) markEqual(
	ctx context.Context, file corpus.File, start, end int64, ids []int,
	sets []*deleteSet, limit corpus.Limits, deleted *roaring64.Bitmap,
) error {
	fields, err := d.keyFields(ids)
	if err != nil {
		return err
	}
	constants, err := d.Constants(file)
	if err != nil {
		return err
	}
	position := uint64(start)
	var key []byte
	return table.With(ctx, file.Path, func(src corpus.Source) error {
		return table.ReadFields(src, start, end, fields, constants, limit, func(row *corpus.Row) error {
			key = appendKey(key[:0], row.Values)
			for _, set := range sets {
				if _, isDeleted := set.keys[string(key)]; isDeleted {
					deleted.Add(position)
				}
			}
			position++
			return nil
		})
	})
}

// keyFields finds the columns of an equality delete, which still count after the table has dropped them.
func (d *definition) keyFields(ids []int) (fields []table.Field, err error) {
	known := slices.Clone(d.leaves)
	for _, schema := range slices.Backward(d.Schemas) {
		earlier, err := d.fields(schema)
		if err != nil {
			return nil, err
		}
		for _, field := range earlier {
			field.Name = fmt.Sprintf("%s (field %d)", field.Name, field.FieldID) // another column may have the name by now
			known = append(known, field)
		}
	}
	for _, id := range ids {
		at := slices.IndexFunc(known, func(f table.Field) bool { return int(f.FieldID) == id && f.Type.Scalar() })
		if at < 0 {
			return nil, corpus.BadInputf("%s has equality deletes on the field %d, which is no scalar column of it", d.Location, id)
		}
		fields = append(fields, known[at])
	}
	return fields, nil
}

func appendKey(key []byte, values []corpus.Value) []byte {
	for _, v := range values {
		if v.Kind == corpus.KindFloat { // whose order puts NaN with null
			key = v.Append(key)
		} else {
			key = v.AppendOrdered(key, false)
		}
	}
	return key
}

func (d *definition) load(ctx context.Context, f deleteFile, limit corpus.Limits) (set *deleteSet, err error) {
	x := d.deletes
	x.mutex.Lock()
	defer x.mutex.Unlock()
	if set = x.cache[f.path]; set != nil {
		return set, nil
	}
	set = &deleteSet{positions: map[string]*roaring64.Bitmap{}, keys: map[string]struct{}{}}
	fields := positionFields
	add := set.addPosition
	if f.equalityIDs != nil {
		add = set.addKey
		if fields, err = d.keyFields(f.equalityIDs); err != nil {
			return nil, err
		}
	}
	err = d.withFile(ctx, f.path, func(src corpus.Source) error {
		return table.ReadFields(src, 0, math.MaxInt64, fields, nil, limit, func(row *corpus.Row) error {
			return errors.Join(add(row.Values), limit.CheckMemory("the delete file", set.bytes))
		})
	})
	if err != nil {
		return nil, err
	}
	if x.cachedBytes+set.bytes > limit.Memory/2 {
		clear(x.cache)
		x.cachedBytes = 0
	}
	x.cache[f.path] = set
	x.cachedBytes += set.bytes
	return set, nil
}

// mapEntryBytes is roughly what a map takes for an entry, beside its key's bytes.
const mapEntryBytes = 48

func (s *deleteSet) addPosition(values []corpus.Value) error {
	if values[0].IsNull() || values[1].IsNull() {
		return errors.New("a position delete lacks its file or its position")
	}
	positions := s.positions[string(values[0].Bytes)]
	if positions == nil {
		positions = roaring64.New()
		s.positions[string(values[0].Bytes)] = positions
		s.bytes += int64(len(values[0].Bytes)) + 8*mapEntryBytes
	}
	positions.Add(uint64(values[1].Int))
	s.bytes += 2
	return nil
}

func (s *deleteSet) addKey(values []corpus.Value) error {
	key := appendKey(nil, values)
	s.keys[string(key)] = struct{}{}
	s.bytes += int64(len(key)) + mapEntryBytes
	return nil
}

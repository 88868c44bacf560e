package delta

// This file writes what a commit that removes rows refers to: deletion vectors or new data files, and the change feed.

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/google/uuid"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/parquetio"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/io/table"
)

const vectorFileBytes = 2 << 20

// A rewrite is the removal of rows from one file.
type rewrite struct {
	*remover
	add     *fileAction
	src     corpus.Source
	rows    int64             // in the file, deleted or not
	dropped *roaring64.Bitmap // the positions that go now
	deleted *roaring64.Bitmap // those, and the ones that went before
}

// prepare writes the new files, and lists the actions that bring them in.
func (r *remover) prepare(ctx context.Context, s *snapshot, adds map[int]*fileAction) error {
	d, err := newDefinition(r.root, s.metadata)
	if err != nil {
		return err
	}
	r.actions = nil
	vectors := newVectorFile()
	for _, i := range slices.Sorted(maps.Keys(adds)) {
		w := rewrite{remover: r, add: adds[i]}
		if w.add.PartitionValues == nil {
			w.add.PartitionValues = map[string]*string{}
		}
		if w.dropped, err = table.Positions(ctx, d, r.Files[i], r.Rows[i], r.Limits); err != nil {
			return err
		}
		if w.deleted, err = w.add.DeletionVector.load(ctx, r.root, r.Limits); err != nil {
			return err
		}
		w.deleted.Or(w.dropped)
		err := table.With(ctx, r.Files[i].Path, func(src corpus.Source) error {
			w.src = src
			return w.run(ctx, s, vectors)
		})
		if err != nil {
			return err
		}
		if len(vectors.data) >= vectorFileBytes {
			if err := r.writeVectors(ctx, vectors); err != nil {
				return err
			}
			vectors = newVectorFile()
		}
	}
	return r.writeVectors(ctx, vectors)
}

func (r *remover) writeVectors(ctx context.Context, vectors *vectorFile) error {
	if len(vectors.data) == 1 {
		return nil
	}
	_, err := r.written.Write(ctx, store.Join(r.root, vectorFileName(vectors.id)), func(w io.Writer) error {
		_, err := w.Write(vectors.data)
		return err
	})
	return err
}

func (w *rewrite) run(ctx context.Context, s *snapshot, vectors *vectorFile) (err error) {
	if w.rows, err = table.CountRows(w.src); err != nil {
		return err
	}
	if w.deleted.Maximum() >= uint64(w.rows) {
		return fmt.Errorf("it has %d rows, which is fewer than the result says", w.rows)
	}
	removed := *w.add
	removed.DataChange = true
	removed.DeletionTimestamp = time.Now().UnixMilli()
	removed.ExtendedFileMetadata = true
	removed.ModificationTime = 0
	removed.Stats = ""
	removed.ClusteringProvider = ""
	w.actions = append(w.actions, action{Remove: &removed})
	if s.metadata.enables("delta.enableChangeDataFeed") {
		if err := w.writeChanges(ctx); err != nil {
			return err
		}
	}
	switch {
	case w.deleted.GetCardinality() == uint64(w.rows):
		return nil
	case s.usesVectors():
		return w.addVector(vectors)
	}
	return w.writeRest(ctx)
}

// addVector brings the file back with more rows deleted. Its statistics stay, marked as no longer tight.
func (w *rewrite) addVector(vectors *vectorFile) (err error) {
	stats := map[string]json.RawMessage{}
	if json.Unmarshal([]byte(w.add.Stats), &stats) != nil || stats == nil {
		stats = map[string]json.RawMessage{}
	}
	stats["numRecords"] = fmt.Append(nil, w.rows)
	stats["tightBounds"] = []byte("false")
	encoded, err := json.Marshal(stats)
	if err != nil {
		return err
	}
	added := *w.add
	added.DataChange = true
	added.Stats = string(encoded)
	added.DeletionVector, err = vectors.add(w.deleted)
	w.actions = append(w.actions, action{Add: &added})
	return err
}

// writeRest writes the rows that stay. The old bounds are not passed on, as engines answer min and max from them.
func (w *rewrite) writeRest(ctx context.Context) error {
	added, err := w.copyTo(ctx, "", "part", nil, func(position uint64) corpus.Edit {
		return corpus.Edit{Drop: w.deleted.Contains(position)}
	})
	added.DataChange = true
	added.ModificationTime = time.Now().UnixMilli()
	added.Stats = fmt.Sprintf(`{"numRecords":%d}`, uint64(w.rows)-w.deleted.GetCardinality())
	w.actions = append(w.actions, action{Add: added})
	return err
}

// writeChanges writes the rows that go, for readers of the change feed.
// Some of Spark's data files have the column of the change's type already, with no values.
func (w *rewrite) writeChanges(ctx context.Context) error {
	columns := []corpus.Column{{Name: "_change_type", Type: corpus.String}}
	values := []corpus.Value{corpus.Text([]byte("delete"))}
	changes, err := w.copyTo(ctx, "_change_data", "cdc", columns, func(position uint64) corpus.Edit {
		return corpus.Edit{Drop: !w.dropped.Contains(position), Added: values}
	})
	w.actions = append(w.actions, action{Change: changes})
	return err
}

// copyTo writes an edited copy of the file under a folder of the table, in the same partition.
func (w *rewrite) copyTo(
	ctx context.Context, folder, prefix string, add []corpus.Column, edit func(position uint64) corpus.Edit,
) (*fileAction, error) {
	partition := path.Dir(w.add.Path)
	parsed, err := url.Parse(w.add.Path)
	if err != nil || parsed.IsAbs() || path.IsAbs(partition) || strings.HasPrefix(partition, "..") {
		partition = "" // the file is another table's, as in a shallow clone
	}
	file := &fileAction{
		Path:            path.Join(folder, partition, fmt.Sprintf("%s-00000-%s.parquet", prefix, uuid.New())),
		PartitionValues: w.add.PartitionValues,
	}
	location, err := resolve(w.root, file.Path)
	if err != nil {
		return file, err
	}
	var position uint64
	file.Size, err = w.written.Write(ctx, location, func(out io.Writer) error {
		return parquetio.Copy(w.src, out, w.Limits, corpus.Editor{Add: add, Replace: true, Next: func() (corpus.Edit, error) {
			position++
			return edit(position - 1), nil
		}})
	})
	return file, err
}

package delta

// This file writes what a commit that removes rows refers to: deletion vectors or new data files, and the change feed.

import (
	"cmp"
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

// A preparation writes the files of one commit.
type preparation struct {
	*remover
	snapshot         *snapshot
	definition       *definition
	vectors, origins vectorFile
}

// A rewrite is the removal of rows from one file.
type rewrite struct {
	*preparation
	file    corpus.File
	add     *fileAction
	src     corpus.Source
	rows    int64             // in the file, deleted or not
	dropped *roaring64.Bitmap // the positions that go now
	deleted *roaring64.Bitmap // those, and the ones that went before
}

// prepare writes the new files, and lists the actions that bring them in.
func (r *remover) prepare(ctx context.Context, s *snapshot, adds map[int]*fileAction) (err error) {
	p := &preparation{remover: r, snapshot: s, vectors: newVectorFile(""), origins: newVectorFile(originsFolder)}
	if p.definition, err = newDefinition(r.root, s.metadata); err != nil {
		return err
	}
	r.actions = nil
	for _, i := range slices.Sorted(maps.Keys(adds)) {
		w := rewrite{preparation: p, file: r.Files[i], add: adds[i]}
		if w.add.PartitionValues == nil {
			w.add.PartitionValues = map[string]*string{}
		}
		if w.deleted, err = w.add.DeletionVector.load(ctx, r.root, r.Limits); err != nil {
			return err
		}
		w.dropped = table.Spread(r.Rows[i], w.deleted)
		w.deleted.Or(w.dropped)
		err := table.With(ctx, w.file.Path, func(src corpus.Source) error {
			w.src = src
			return w.run(ctx)
		})
		if err != nil {
			return err
		}
		if err := p.writeVectors(ctx, vectorFileBytes); err != nil {
			return err
		}
	}
	return p.writeVectors(ctx, 1)
}

// writeVectors writes each file of vectors that has more than some bytes, and starts the next.
func (p *preparation) writeVectors(ctx context.Context, size int) error {
	for _, f := range []*vectorFile{&p.vectors, &p.origins} {
		if len(f.data) <= size {
			continue
		}
		_, err := p.written.Write(ctx, store.Join(p.root, f.folder, vectorFileName(f.id)), func(w io.Writer) error {
			_, err := w.Write(f.data)
			return err
		})
		if err != nil {
			return err
		}
		*f = newVectorFile(f.folder)
	}
	return nil
}

func (w *rewrite) run(ctx context.Context) (err error) {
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
	if w.snapshot.metadata.enables("delta.enableChangeDataFeed") {
		if err := w.writeChanges(ctx); err != nil {
			return err
		}
	}
	switch {
	case w.deleted.GetCardinality() == uint64(w.rows):
		return nil
	case w.snapshot.usesVectors():
		return w.addVector()
	}
	return w.writeRest(ctx)
}

// addVector brings the file back with more rows deleted. Its bounds stay, marked as no longer tight.
// If the log has them only as a checkpoint's struct, or not at all, they are measured.
func (w *rewrite) addVector() (err error) {
	var stats tree
	decoder := json.NewDecoder(strings.NewReader(w.add.Stats))
	decoder.UseNumber()
	if decoder.Decode(&stats) != nil || stats == nil {
		if stats, err = w.measure(roaring64.New()); err != nil {
			return err
		}
	}
	stats["numRecords"] = w.rows
	stats["tightBounds"] = false
	added := *w.add
	if added.DeletionVector, err = w.vectors.add(w.deleted); err != nil {
		return err
	}
	return w.bringIn(&added, stats)
}

func (w *rewrite) bringIn(added *fileAction, stats tree) error {
	encoded, err := json.Marshal(stats)
	added.DataChange = true
	added.Stats = string(encoded)
	w.actions = append(w.actions, action{Add: added})
	return err
}

// writeRest writes the rows that stay.
func (w *rewrite) writeRest(ctx context.Context) error {
	added, err := w.copyTo(ctx, "", "part", nil, func(position uint64) corpus.Edit {
		return corpus.Edit{Drop: w.deleted.Contains(position)}
	})
	if err != nil {
		return err
	}
	added.ModificationTime = time.Now().UnixMilli()
	if w.KeepsPlaces {
		if err := w.tagWithOrigin(ctx, added); err != nil {
			return err
		}
	}
	stats, err := w.measure(w.deleted)
	return cmp.Or(err, w.bringIn(added, stats))
}

func (w *rewrite) tagWithOrigin(ctx context.Context, added *fileAction) error {
	o := origin{Of: path.Base(added.Path), Path: w.add.Path, Modified: w.add.ModificationTime}
	if earlier := originOf(w.add); earlier != nil {
		o.Modified = earlier.Modified
		if w.file.Origin != "" {
			o.Path = earlier.Path
		}
	}
	leftOut, err := w.definition.LeftOut(ctx, w.file, w.Limits)
	if err != nil {
		return err
	}
	if o.LeftOut, err = w.origins.add(roaring64.Or(leftOut, table.Spread(w.deleted, leftOut))); err != nil {
		return err
	}
	tag, err := json.Marshal(o)
	added.Tags = map[string]*string{originTag: new(string(tag))}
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

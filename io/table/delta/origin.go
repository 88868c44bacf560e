package delta

// A file that we write in place of another says where its rows came from, in a tag of its add action: see package table.
// The positions that it leaves out are stored as a deletion vector is, in a folder that readers and vacuum pass over.

import (
	"context"
	"encoding/json"
	"path"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/internal/locate"
	"github.com/batchdedup/batchdedup/io/store"
)

const (
	originTag     = "batchdedup.origin"
	originsFolder = "_batchdedup_origins"
)

type origin struct {
	Of       string  `json:"of"`       // the name of the file that this describes, in case a writer passes tags on
	Path     string  `json:"path"`     // of the first file, as the log had it
	Modified int64   `json:"modified"` // the first file's time, which keeps the rows' place in the order
	LeftOut  *vector `json:"leftOut"`
}

// originOf gives nil for a file that is its own origin.
func originOf(add *fileAction) *origin {
	var o origin
	tag := add.Tags[originTag]
	if tag == nil || json.Unmarshal([]byte(*tag), &o) != nil || o.Of != path.Base(add.Path) || o.LeftOut == nil {
		return nil
	}
	return &o
}

// storedOrigins gives the locations of the files that hold left-out positions. The table's owner may have removed some.
func storedOrigins(ctx context.Context, root string) (map[string]bool, error) {
	folder := store.Join(root, originsFolder)
	entries, err := locate.List(ctx, folder)
	stored := map[string]bool{}
	for _, entry := range entries {
		stored[store.Join(folder, entry.Name)] = true
	}
	return stored, err
}

func (d *definition) LeftOut(ctx context.Context, file corpus.File, limit corpus.Limits) (*roaring64.Bitmap, error) {
	e, err := entryOf(file)
	if err != nil {
		return nil, err
	}
	return e.LeftOut.load(ctx, d.root, limit)
}

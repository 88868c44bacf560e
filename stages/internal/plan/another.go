package plan

import (
	"context"
	"errors"
	"fmt"

	"github.com/batchdedup/batchdedup/internal/stored/saved"
	"github.com/batchdedup/batchdedup/io/store"
)

// ErrAnotherIndex is wrapped by each error that advises the user to give an index up.
var ErrAnotherIndex = errors.New("start another index")

// MindSaved adds to such an error what must be done first, if the index has saved documents. A new index would not know of them.
func MindSaved(ctx context.Context, location string, err error) error {
	if location == "" || !errors.Is(err, ErrAnotherIndex) || !saved.MayHaveCopies(ctx, location) {
		return err
	}
	return fmt.Errorf("%w; %s may hold the only copies of deleted documents, so before you start another index, "+
		"repeat `batchdedup apply %s --to URL --undo` until it puts nothing back", err, store.Join(location, saved.Folder), location)
}

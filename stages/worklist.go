package stages

import (
	"context"

	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/io/store"
)

// KeepWorkList has the next night take over the work list of the night that c has just run.
// It is for a caller that fails after the night, and so will not apply the list.
func KeepWorkList(ctx context.Context, c Config) error {
	if c.Index == "" || c.DryRun {
		return nil
	}
	s, err := store.Open(ctx, c.Index)
	if err != nil {
		return err
	}
	return index.MarkUnpublished(ctx, s)
}

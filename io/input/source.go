package input

import (
	"context"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// WithSource opens a listed file, for a reader of a format that this package does not know.
func WithSource(ctx context.Context, file corpus.File, read func(corpus.Source) error) error {
	var readErr error
	err := with(ctx, file, func(s *session) error {
		readErr = read(s.source())
		return nil
	})
	if err != nil {
		return err
	}
	return readErr
}

package plan

import (
	"context"
	"errors"
	"io/fs"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
)

// A List is a file of ids, one a line.
type List struct {
	Path        string `json:"path"`
	Fingerprint string `json:"fingerprint"`
	Size        int64  `json:"size"`
}

// findList returns the list that a flag names, or nil if it names none.
func findList(ctx context.Context, flag, path string) (*List, error) {
	if path == "" {
		return nil, nil
	}
	s, name, err := input.Locate(ctx, path)
	if err != nil {
		return nil, err
	}
	entry, err := s.Stat(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, corpus.BadInputf("%s: there is no file %s", flag, path)
	}
	return &List{s.URL(name), entry.Fingerprint, entry.Size}, err
}

package table

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/internal/locate"
	"github.com/batchdedup/batchdedup/io/store"
)

type reader struct {
	ctx    context.Context
	store  store.Store
	name   string
	mutex  sync.Mutex
	failed error // a failure of the store, as opposed to a fault of the file
}

func (r *reader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.store.ReadAt(r.ctx, r.name, p, offset)
	if err != nil && err != io.EOF { //nolint:errorlint // a lost connection may wrap io.EOF
		r.mutex.Lock()
		defer r.mutex.Unlock()
		r.failed = err
	}
	return n, err
}

// With runs use on one of a table's files. What goes wrong, but for a failure of the store, is a fault of the input.
func With(ctx context.Context, location string, use func(corpus.Source) error) error {
	s, name, err := locate.File(ctx, location)
	if err != nil {
		return err
	}
	entry, err := s.Stat(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return corpus.BadInputf("%s is part of the table, but is not there: it may have been vacuumed or expired", location)
	} else if err != nil {
		return err
	}
	r := &reader{ctx: ctx, store: s, name: name}
	src := corpus.Source{ReaderAt: r, File: corpus.File{Path: location, Name: location, Size: entry.Size}, Block: 256 << 10}
	if store.IsURL(location) {
		src.Block = 8 << 20
	}
	err = use(src)
	if err == nil || corpus.IsInputError(err) {
		return err
	}
	if r.failed != nil {
		return r.failed
	}
	if _, isWriting := errors.AsType[writeError](err); isWriting {
		return err
	}
	return corpus.BadInputf("%s: %w", location, err)
}

// A writeError is no fault of the file that was being read.
type writeError struct{ error }

func (e writeError) Unwrap() error { return e.error }

// NewFiles are the files that a commit in the making has written. No reader sees them before the commit.
type NewFiles struct{ locations []string }

// Write creates a file, and gives its size.
func (n *NewFiles) Write(ctx context.Context, location string, write func(io.Writer) error) (int64, error) {
	s, name, err := locate.File(ctx, location)
	if err != nil {
		return 0, writeError{err}
	}
	w, err := s.Create(ctx, name)
	if err != nil {
		return 0, writeError{err}
	}
	defer w.Abort()
	counted := &countingWriter{w: w}
	if err := write(counted); err != nil {
		return 0, err
	}
	n.locations = append(n.locations, location)
	if err := w.Commit(); err != nil {
		return 0, writeError{err}
	}
	return counted.size, nil
}

// Send runs a function that sends a commit of the files. A request may arrive long after its sender has given up,
// so the files can never be discarded afterwards, unless the function reports that the log proves the commit lost.
func (n *NewFiles) Send(send func() (isLost bool, err error)) error {
	isLost, err := send()
	if !isLost {
		n.locations = nil
	}
	return err
}

// Discard removes the files that no commit can name. One that stays is left to the table's vacuum.
func (n *NewFiles) Discard(ctx context.Context) {
	for _, location := range n.locations {
		if s, name, err := locate.File(ctx, location); err == nil {
			_ = s.Remove(ctx, name)
		}
	}
	n.locations = nil
}

type countingWriter struct {
	w    io.Writer
	size int64
}

func (c *countingWriter) Write(p []byte) (int, error) {
	n, err := c.w.Write(p)
	c.size += int64(n)
	if err != nil {
		return n, writeError{fmt.Errorf("write: %w", err)}
	}
	return n, nil
}

var fileScheme = regexp.MustCompile(`^file:(//(localhost)?)?/`)

// Resolve gives the absolute path or URL of a file that a log names, in full or relative to a folder.
func Resolve(folder, name string) (string, error) {
	if plain := fileScheme.ReplaceAllLiteralString(name, "/"); strings.HasPrefix(plain, "/") {
		if filepath.VolumeName(plain[1:]) != "" {
			plain = plain[1:]
		}
		return filepath.Clean(plain), nil
	}
	if store.IsURL(name) {
		return store.Resolve(name)
	}
	return store.Join(folder, name), nil
}

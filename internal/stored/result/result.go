// Package result looks after an output folder, so that it never holds part of a result that looks
// whole, and never loses a whole one before the next is ready.
//
// Tasks stage their files out of sight. Only when all are there does [Folder.Replace] withdraw the
// summary and move them into place, which takes no space and can be repeated after a crash. The
// summary comes last. A ledger names the files that are ours; no others are ever removed, and none that has been edited.
package result

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/store"
)

const (
	// SummaryFile is the file that marks a result complete.
	SummaryFile = "summary.json"

	staging = task.Folder + "/staged"
)

// ErrDamaged reports a file that is missing or is not as it was written.
var ErrDamaged = errors.New("the file is missing or damaged")

// A Folder is where a result goes.
type Folder struct{ store.Store }

// A File is one file of a result.
type File struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
	Sum  uint64 `json:"sum"`
}

// ReadSummary decodes the summary into v, and reports whether there is one.
func (f Folder) ReadSummary(ctx context.Context, v any) (finished bool, err error) {
	return f.ReadJSON(ctx, SummaryFile, v)
}

// ReadJSON decodes a file into v, and reports whether there is one.
func (f Folder) ReadJSON(ctx context.Context, name string, v any) (exists bool, err error) {
	data, err := store.ReadFile(ctx, f, name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if err := json.Unmarshal(data, v); err != nil {
		return true, corpus.BadInputf("%s is not as batchdedup wrote it: %w", f.URL(name), err)
	}
	return true, nil
}

// WriteSummary marks the result complete.
func (f Folder) WriteSummary(ctx context.Context, v any) error {
	data, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return err
	}
	return store.WriteFile(ctx, f, SummaryFile, append(data, '\n'))
}

// stagedName returns the name that a file has until it is moved into place.
func stagedName(name string) string { return staging + "/" + name }

// stageBuffers spare a copy of many small files a buffer for each.
var stageBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 256<<10) }}

// Stage writes one file of the next result. Writing the same file again does no harm.
func (f Folder) Stage(ctx context.Context, name string, write func(io.Writer) error) (File, error) {
	file, commit, err := f.Draft(ctx, name, write)
	if err != nil {
		return File{}, err
	}
	return file, commit()
}

// Draft is Stage without its last step, which waits for the disk. Unless it fails, the caller must call commit.
func (f Folder) Draft(ctx context.Context, name string, write func(io.Writer) error) (_ File, commit func() error, _ error) {
	w, err := f.Create(ctx, stagedName(name))
	if err != nil {
		return File{}, nil, err
	}
	sum := &summer{Hasher: xxh3.New()}
	buffer := stageBuffers.Get().(*bufio.Writer)
	defer stageBuffers.Put(buffer)
	defer buffer.Reset(nil)
	buffer.Reset(io.MultiWriter(w, sum))
	if err = write(buffer); err == nil {
		err = buffer.Flush()
	}
	if err != nil {
		w.Abort()
		return File{}, nil, err
	}
	return File{name, sum.size, sum.Sum64()}, func() error {
		defer w.Abort()
		return w.Commit()
	}, nil
}

type summer struct {
	*xxh3.Hasher
	size int64
}

func (s *summer) Write(p []byte) (int, error) {
	s.size += int64(len(p))
	return s.Hasher.Write(p)
}

// Verify checks that each file is whole, staged or already in place.
func (f Folder) Verify(ctx context.Context, files []File) error {
	return task.EachFile(ctx, "check", len(files), func(ctx context.Context, i int) error {
		_, err := f.Locate(ctx, files[i], true)
		return err
	})
}

// Locate returns the path or URL of a file that is in place or, if it may be, staged, after checking
// that it is whole. On a disk it reads the file; a bucket, which guards its own bytes, is only asked
// for its size.
func (f Folder) Locate(ctx context.Context, file File, staged bool) (string, error) {
	entry, err := store.Entry{}, fs.ErrNotExist
	if staged {
		entry, err = f.Stat(ctx, stagedName(file.Name))
	}
	if errors.Is(err, fs.ErrNotExist) {
		entry, err = f.Stat(ctx, file.Name)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	whole := err == nil && entry.Size == file.Size
	if whole && !store.IsURL(f.URL("")) {
		sum, err := f.sumOf(ctx, entry)
		if err != nil {
			return "", err
		}
		whole = sum == file.Sum
	}
	if !whole {
		return "", fmt.Errorf("%s: %w", f.URL(file.Name), ErrDamaged)
	}
	return f.URL(entry.Name), nil
}

func (f Folder) sumOf(ctx context.Context, entry store.Entry) (uint64, error) {
	sum := xxh3.New()
	_, err := io.Copy(sum, task.Open(ctx, f, entry))
	return sum.Sum64(), err
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

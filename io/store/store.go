// Package store keeps named files in a folder or under a prefix of a bucket on S3, Google Cloud or Azure.
// A program opens buckets only if it imports the package clouds.
// Names use slashes and are relative to the store's root.
package store

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

var (
	// ErrLocked reports that a live process holds the lock.
	ErrLocked = errors.New("locked by another run")
	// ErrLeaseLost reports that a lock in a bucket was not renewed in time, so that another run may hold it.
	ErrLeaseLost = errors.New("the lock lapsed while this run held it")
	// ErrConflict reports that a file no longer has the version that Swap expected.
	ErrConflict = errors.New("changed by another run")
)

// A Version names one content of a file, for Swap. The zero Version stands for no file.
type Version string

// A Store is safe for concurrent use. A missing file is fs.ErrNotExist.
type Store interface {
	// ReadAt behaves as io.ReaderAt, with one request, and keeps nothing open.
	ReadAt(ctx context.Context, name string, p []byte, offset int64) (int, error)
	// Create starts a file that is invisible until Commit, which replaces any earlier one at once.
	Create(ctx context.Context, name string) (Writer, error)
	Stat(ctx context.Context, name string) (Entry, error)
	// List gives every file below the folder prefix ("" is the root), sorted by name.
	// In a local folder, that includes uncommitted files, named ".*.tmp".
	List(ctx context.Context, prefix string) ([]Entry, error)
	// Walk calls visit for the same files, in any order, and holds few of them at a time. It stops at the first error.
	Walk(ctx context.Context, prefix string, visit func(Entry) error) error
	// Remove deletes a file, if it exists, and the folders below the root that this leaves empty.
	Remove(ctx context.Context, name string) error
	// Move gives a file another name, replacing any file of that name. In a bucket it is a copy
	// and a removal, so a crash may leave both.
	Move(ctx context.Context, from, to string) error
	// Get reads a small file whole, in one read, so it never mixes two versions.
	Get(ctx context.Context, name string) (data []byte, version Version, err error)
	// Swap writes a small file atomically and durably if it still has the expected version, and else
	// fails with ErrConflict. After any other error, the write may or may not have happened.
	Swap(ctx context.Context, name string, data []byte, expected Version) error
	// Lock fails at once with ErrLocked if the lock is held. Work under the lock must use held, which
	// derives from ctx. It ends with the cause ErrLeaseLost before another run can take the lock, and
	// it also ends on unlocking. Unlocking removes the file, unless that is another run's by then.
	Lock(ctx context.Context, name string) (held context.Context, unlock func() error, err error)
	// URL gives the file's absolute path or URL.
	URL(name string) string
}

// A BatchRemover is a Store that may be able to remove many files in one request.
type BatchRemover interface {
	// RemoveBatches returns the files that it has failed to remove. Remove will then do it, or say why not.
	RemoveBatches(ctx context.Context, names []string) (left []string)
}

// A Writer is a file in the making. Abort after Commit does nothing, so it can be deferred.
type Writer interface {
	io.Writer
	Commit() error
	Abort()
}

// An Entry describes a file.
type Entry struct {
	Name        string
	Size        int64
	Fingerprint string    // changes when the file does
	Modified    time.Time // in a bucket, by the server's clock and to the second
}

// Open opens a folder, which need not exist yet, or a URL such as s3://bucket/prefix.
// Committed files survive a loss of power.
func Open(ctx context.Context, location string) (Store, error) {
	return openWrapped(ctx, location, true)
}

// OpenScratch is Open without the cost of syncing, for files that carry their own checksums.
func OpenScratch(ctx context.Context, location string) (Store, error) {
	return openWrapped(ctx, location, false)
}

func open(ctx context.Context, location string, durable bool) (Store, error) {
	location, err := Resolve(location)
	if err != nil {
		return nil, err
	}
	if IsURL(location) {
		return openBucket(ctx, location)
	}
	root, err := filepath.Abs(location)
	if err != nil {
		return nil, err
	}
	return &folder{root: root, durable: durable}, nil
}

func list(ctx context.Context, s Store, prefix string) (entries []Entry, err error) {
	err = s.Walk(ctx, prefix, func(entry Entry) error {
		entries = append(entries, entry)
		return nil
	})
	SortByName(entries)
	return entries, err
}

// SortByName puts entries in the order of List.
func SortByName(entries []Entry) {
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
}

// ReadFile reads a whole file.
func ReadFile(ctx context.Context, s Store, name string) ([]byte, error) {
	data, _, err := s.Get(ctx, name)
	return data, err
}

// WriteFile creates and commits a whole file.
func WriteFile(ctx context.Context, s Store, name string, data []byte) error {
	w, err := s.Create(ctx, name)
	if err != nil {
		return err
	}
	defer w.Abort()
	if _, err := w.Write(data); err != nil {
		return err
	}
	return w.Commit()
}

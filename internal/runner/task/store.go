package task

import (
	"bufio"
	"context"
	"io"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/shuffle"
)

// requests is how many small requests to a store may be under way at once.
const requests = store.Connections

// RequestSize is the best size of one read from a store: within the processor's cache for a disk,
// and far larger for a bucket.
func RequestSize(s store.Store) int {
	if store.IsURL(s.URL("")) {
		return 8 << 20
	}
	return 256 << 10
}

// Reader returns a reader of the runs in a store, for work outside a task. The caller closes it.
func Reader(ctx context.Context, s store.Store) *shuffle.Shuffler {
	return shuffle.New(ctx, s, RequestSize(s), os.TempDir())
}

// Open returns a reader of a whole file of a store.
func Open(ctx context.Context, s store.Store, entry store.Entry) io.Reader {
	at := readerAt(func(p []byte, offset int64) (int, error) { return s.ReadAt(ctx, entry.Name, p, offset) })
	return bufio.NewReaderSize(io.NewSectionReader(at, 0, entry.Size), int(min(entry.Size, int64(RequestSize(s)))))
}

type readerAt func(p []byte, offset int64) (int, error)

func (f readerAt) ReadAt(p []byte, offset int64) (int, error) { return f(p, offset) }

// Each calls do for every i below n, at most limit at once, and stops at the first error.
func Each(ctx context.Context, limit, n int, do func(ctx context.Context, i int) error) error {
	group, inner := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for i := 0; i < n && inner.Err() == nil; i++ {
		group.Go(func() error { return do(inner, i) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// EachFile is Each for a step of the job that makes a few requests for each of n files. A [Timer] sees them as
// tasks, one at a time.
func EachFile(ctx context.Context, step string, n int, do func(ctx context.Context, i int) error) error {
	limit := requests
	if ctx.Value(timerKey{}) != nil {
		limit = 1
	}
	return Each(ctx, limit, n, func(ctx context.Context, i int) error {
		defer startTimer(ctx, step)()
		return do(ctx, i)
	})
}

// RemoveAll removes the files below a folder of a store, except those that spare reports true for.
func RemoveAll(ctx context.Context, s store.Store, folder string, spare func(name string) bool) error {
	entries, err := s.List(ctx, folder)
	if err != nil {
		return err
	}
	var names []string
	for _, entry := range entries {
		if spare == nil || !spare(entry.Name) {
			names = append(names, entry.Name)
		}
	}
	return Remove(ctx, s, names)
}

// Remove removes files: in batches if the store can, and else many at once.
func Remove(ctx context.Context, s store.Store, names []string) error {
	if remover, ok := s.(store.BatchRemover); ok {
		names = remover.RemoveBatches(ctx, names)
	}
	return EachFile(ctx, "remove", len(names), func(ctx context.Context, i int) error { return s.Remove(ctx, names[i]) })
}

package stages

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/batchdedup/batchdedup/io/store"
)

// A hook is called before every operation on a store, which fails if it does.
type hook func() error

// in returns a context in which all stores call the hook: those of the inputs, the work, the result and the index.
func (h hook) in(ctx context.Context) context.Context {
	return store.WithWrapper(ctx, func(s store.Store) store.Store {
		if !store.IsURL(s.URL("")) {
			s = must(store.OpenScratch(context.Background(), s.URL(""))) // syncing would only slow the tests
		}
		return hookedStore{s, h}
	})
}

// A fault fails one operation or, as a crash, all from that one on.
type fault struct {
	at    int64
	crash bool
	count atomic.Int64
}

var errInjected = errors.New("injected fault")

func (f *fault) in(ctx context.Context) context.Context {
	return hook(func() error {
		if n := f.count.Add(1); n == f.at || f.crash && n > f.at {
			return errInjected
		}
		return nil
	}).in(ctx)
}

// A hookedStore does not cancel an operation that has reached its hook, as a request that has been sent
// may land whatever happens to its sender.
type hookedStore struct {
	store.Store
	hook hook
}

func (s hookedStore) start(ctx context.Context) (context.Context, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return context.WithoutCancel(ctx), s.hook()
}

func (s hookedStore) ReadAt(ctx context.Context, name string, p []byte, offset int64) (n int, err error) {
	if ctx, err = s.start(ctx); err != nil {
		return 0, err
	}
	return s.Store.ReadAt(ctx, name, p, offset)
}

func (s hookedStore) Get(ctx context.Context, name string) (_ []byte, _ store.Version, err error) {
	if ctx, err = s.start(ctx); err != nil {
		return nil, "", err
	}
	return s.Store.Get(ctx, name)
}

func (s hookedStore) Swap(ctx context.Context, name string, data []byte, expected store.Version) (err error) {
	if ctx, err = s.start(ctx); err != nil {
		return err
	}
	return s.Store.Swap(ctx, name, data, expected)
}

func (s hookedStore) Stat(ctx context.Context, name string) (_ store.Entry, err error) {
	if ctx, err = s.start(ctx); err != nil {
		return store.Entry{}, err
	}
	return s.Store.Stat(ctx, name)
}

func (s hookedStore) Walk(ctx context.Context, prefix string, visit func(store.Entry) error) (err error) {
	if ctx, err = s.start(ctx); err != nil {
		return err
	}
	return s.Store.Walk(ctx, prefix, visit)
}

func (s hookedStore) List(ctx context.Context, prefix string) (_ []store.Entry, err error) {
	if ctx, err = s.start(ctx); err != nil {
		return nil, err
	}
	return s.Store.List(ctx, prefix)
}

func (s hookedStore) Remove(ctx context.Context, name string) (err error) {
	if ctx, err = s.start(ctx); err != nil {
		return err
	}
	return s.Store.Remove(ctx, name)
}

func (s hookedStore) Move(ctx context.Context, from, to string) (err error) {
	if ctx, err = s.start(ctx); err != nil {
		return err
	}
	return s.Store.Move(ctx, from, to)
}

func (s hookedStore) Create(ctx context.Context, name string) (_ store.Writer, err error) {
	if ctx, err = s.start(ctx); err != nil {
		return nil, err
	}
	w, err := s.Store.Create(ctx, name)
	return hookedWriter{w, s.hook}, err
}

type hookedWriter struct {
	store.Writer
	hook hook
}

func (w hookedWriter) Write(p []byte) (int, error) {
	if err := w.hook(); err != nil {
		return 0, err
	}
	return w.Writer.Write(p)
}

func (w hookedWriter) Commit() error {
	if err := w.hook(); err != nil {
		return err
	}
	return w.Writer.Commit()
}

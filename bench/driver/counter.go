//go:build unix

package main

import (
	"context"
	"slices"
	"sync"

	"github.com/batchdedup/batchdedup/io/store"
)

// namesPerRequest is how many objects S3 lists or deletes at a time.
const namesPerRequest = 1000

// traffic is what goes between the driver and its stores.
type traffic struct {
	Requests      int64
	Batches       int64 // those of the requests that list or delete many names, which wait for each other
	Read, Written int64
}

func (t *traffic) add(more traffic) {
	t.Requests += more.Requests
	t.Batches += more.Batches
	t.Read += more.Read
	t.Written += more.Written
}

// A counter sums the traffic of the stores that it wraps.
type counter struct {
	mutex sync.Mutex
	total traffic
}

func (c *counter) add(more traffic) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.total.add(more)
}

func (c *counter) wrap(s store.Store) store.Store {
	if scratch, err := store.OpenScratch(context.Background(), s.URL("")); err == nil {
		s = scratch // syncing each file of the result would only make the benchmark wait
	}
	return countedStore{s, c}
}

type countedStore struct {
	store.Store
	*counter
}

func (s countedStore) ReadAt(ctx context.Context, name string, p []byte, offset int64) (int, error) {
	n, err := s.Store.ReadAt(ctx, name, p, offset)
	s.add(traffic{Requests: 1, Read: int64(n)})
	return n, err
}

func (s countedStore) Get(ctx context.Context, name string) ([]byte, store.Version, error) {
	data, version, err := s.Store.Get(ctx, name)
	s.add(traffic{Requests: 1, Read: int64(len(data))})
	return data, version, err
}

func (s countedStore) Stat(ctx context.Context, name string) (store.Entry, error) {
	s.add(traffic{Requests: 1})
	return s.Store.Stat(ctx, name)
}

func (s countedStore) List(ctx context.Context, prefix string) ([]store.Entry, error) {
	entries, err := s.Store.List(ctx, prefix)
	s.addListing(len(entries))
	return entries, err
}

func (s countedStore) Walk(ctx context.Context, prefix string, visit func(store.Entry) error) error {
	names := 0
	defer func() { s.addListing(names) }()
	return s.Store.Walk(ctx, prefix, func(entry store.Entry) error {
		names++
		return visit(entry)
	})
}

func (s countedStore) addListing(names int) {
	pages := int64(names/namesPerRequest + 1)
	s.add(traffic{Requests: pages, Batches: pages})
}

func (s countedStore) Remove(ctx context.Context, name string) error {
	s.add(traffic{Requests: 1})
	return s.Store.Remove(ctx, name)
}

// RemoveBatches makes the store a store.BatchRemover, as S3 is.
func (s countedStore) RemoveBatches(ctx context.Context, names []string) (left []string) {
	batches := int64((len(names) + namesPerRequest - 1) / namesPerRequest)
	s.add(traffic{Requests: batches, Batches: batches})
	return slices.DeleteFunc(names, func(name string) bool { return s.Store.Remove(ctx, name) == nil })
}

func (s countedStore) Move(ctx context.Context, from, to string) error {
	s.add(traffic{Requests: 3}) // for its size, the copy and the removal
	return s.Store.Move(ctx, from, to)
}

func (s countedStore) Create(ctx context.Context, name string) (store.Writer, error) {
	s.add(traffic{Requests: 1})
	w, err := s.Store.Create(ctx, name)
	return countedWriter{w, s.counter}, err
}

type countedWriter struct {
	store.Writer
	*counter
}

func (w countedWriter) Write(p []byte) (int, error) {
	w.add(traffic{Written: int64(len(p))})
	return w.Writer.Write(p)
}

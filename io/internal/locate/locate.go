// Package locate reaches users' files by their absolute paths or URLs.
package locate

import (
	"context"
	"path/filepath"
	"strings"
	"sync"

	"github.com/batchdedup/batchdedup/io/store"
)

// buckets holds a store for each bucket, so that its connections serve all of its files.
var buckets sync.Map

// File gives a store that holds the absolute path or URL, and its name there.
func File(ctx context.Context, location string) (store.Store, string, error) {
	if !store.IsURL(location) {
		s, err := store.Open(ctx, filepath.Dir(location))
		return s, filepath.Base(location), err
	}
	parts := append(strings.SplitN(location, "/", 4), "")
	bucket := strings.Join(parts[:3], "/")
	name := parts[3]
	if s, ok := buckets.Load(bucket); ok {
		return s.(store.Store), name, nil
	}
	s, err := store.Open(ctx, bucket)
	if err == nil {
		buckets.Store(bucket, s)
	}
	return s, name, err
}

// Read reads a small file whole.
func Read(ctx context.Context, location string) ([]byte, error) {
	s, name, err := File(ctx, location)
	if err != nil {
		return nil, err
	}
	return store.ReadFile(ctx, s, name)
}

// List gives the files below a folder, with their names relative to it.
func List(ctx context.Context, folder string) ([]store.Entry, error) {
	s, prefix, err := File(ctx, folder)
	if err != nil {
		return nil, err
	}
	entries, err := s.List(ctx, prefix)
	for i := range entries {
		entries[i].Name = strings.TrimPrefix(entries[i].Name[len(prefix):], "/")
	}
	return entries, err
}

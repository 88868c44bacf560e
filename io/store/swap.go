package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"time"
)

// An object is a small file as one request saw it.
type object struct {
	data    []byte
	version Version
	age     time.Duration // by the server's clock
	write   string        // tells one conditional write from another with the same content
}

func (b *bucket) Get(ctx context.Context, name string) ([]byte, Version, error) {
	current, err := b.fetch(ctx, name)
	return current.data, current.version, err
}

func (b *bucket) fetch(ctx context.Context, name string) (object, error) {
	for attempt := 1; ; attempt++ {
		got, err := b.service.Fetch(ctx, b.key(name))
		if err != nil {
			return object{}, b.explain("read", name, err)
		}
		data, err := io.ReadAll(got.Body)
		_ = got.Body.Close()
		if err == nil {
			return object{data, Version(got.Version), cmp.Or(got.ServerTime, time.Now()).Sub(got.Modified), got.Write}, nil
		}
		if attempt == bodyAttempts {
			return object{}, b.explain("read", name, err)
		}
	}
}

func (b *bucket) Swap(ctx context.Context, name string, data []byte, expected Version) error {
	_, err := b.swap(ctx, name, data, expected)
	return err
}

func (b *bucket) swap(ctx context.Context, name string, data []byte, expected Version) (Version, error) {
	write := rand.Text()
	version, err := b.service.Put(ctx, b.key(name), data, string(expected), write)
	if err == nil {
		return Version(version), nil
	}
	if !b.conditionFailed(err) && (b.service.Status(err) != http.StatusNotFound || expected == "") {
		return "", b.explain("write", name, err)
	}
	// The write may have lost to its own first attempt, whose answer never came.
	current, err := b.fetch(ctx, name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if current.write == write {
		return current.version, nil
	}
	return "", b.explain("write", name, ErrConflict)
}

func (b *bucket) conditionFailed(err error) bool {
	return b.service.Status(err) == http.StatusPreconditionFailed || b.service.Status(err) == http.StatusConflict
}

// removeVersion removes a file unless it has another version by now.
func (b *bucket) removeVersion(ctx context.Context, name string, version Version) error {
	err := b.service.Remove(ctx, b.key(name), string(version))
	if b.conditionFailed(err) || b.service.Status(err) == http.StatusNotFound {
		return nil
	}
	return b.explain("remove", name, err)
}

package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/sync/errgroup"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/store/internal/service"
)

const (
	// Connections is how many requests a store keeps connections to its bucket open for.
	Connections = service.Connections
	// PartSize is how much of a file goes to a bucket in one request. S3 takes 10,000 parts, so a file may have 78 GiB.
	PartSize = service.PartSize
	// PublicBucketsVariable is the environment variable that lists, with commas, the buckets to reach without credentials.
	PublicBucketsVariable = service.PublicBucketsVariable
	// RequesterPaysVariable likewise lists the buckets whose charges the user accepts.
	RequesterPaysVariable = service.RequesterPaysVariable

	batchSize    = 1000 // the most objects that S3 deletes in one request
	bodyAttempts = 3    // how often a response that breaks off is asked for
	readTimeout  = 10 * time.Minute
)

// A bucket is a store under a prefix of a cloud's bucket.
type bucket struct {
	service service.Bucket
	root    string // the scheme and the bucket's name
	prefix  string
}

func openBucket(ctx context.Context, location string) (Store, error) {
	scheme := schemePattern.FindString(location)
	name, prefix, _ := strings.Cut(location[len(scheme):], "/")
	if name == "" {
		return nil, fmt.Errorf("%s names no bucket: %w", location, fs.ErrNotExist)
	}
	if scheme != s3Scheme && service.ListedIn(RequesterPaysVariable, name) {
		return nil, corpus.BadInputf("%s: --requester-pays works only for S3", location)
	}
	if service.Openers[scheme] == nil {
		return nil, fmt.Errorf(`%s: to open buckets, a program must import _ "github.com/batchdedup/batchdedup/io/store/clouds"`, location)
	}
	opened, err := service.Openers[scheme](ctx, name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", location, err)
	}
	return &bucket{service: opened, root: scheme + name, prefix: strings.Trim(prefix, "/")}, nil
}

func (b *bucket) key(name string) string {
	if b.prefix == "" || name == "" {
		return b.prefix + name
	}
	return b.prefix + "/" + name
}

func (b *bucket) URL(name string) string { return b.root + "/" + b.key(name) }

// explain names the object, and gives the errors that a folder would.
func (b *bucket) explain(op, name string, err error) error {
	switch {
	case err == nil:
		return nil
	case b.service.Status(err) == http.StatusMovedPermanently:
		err = fmt.Errorf("the bucket is in another region: set AWS_REGION (%w)", fs.ErrPermission)
	case b.service.Status(err) == http.StatusNotFound:
		err = fs.ErrNotExist
	case b.service.Status(err) == http.StatusForbidden:
		err = fmt.Errorf("%w: %w", fs.ErrPermission, err)
	}
	return &fs.PathError{Op: op, Path: b.URL(name), Err: err}
}

func (b *bucket) ReadAt(ctx context.Context, name string, p []byte, offset int64) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	n := 0
	for attempt := 1; n < len(p); attempt++ {
		r, size, err := b.service.Read(ctx, b.key(name), offset+int64(n), int64(len(p)-n))
		if b.service.Status(err) == http.StatusRequestedRangeNotSatisfiable {
			return n, io.EOF
		} else if err != nil {
			return n, b.explain("read", name, err)
		}
		end := max(int64(n), min(int64(len(p)), size-offset))
		got, err := io.ReadFull(r, p[n:end])
		_ = r.Close()
		n += got
		if err == nil && n < len(p) {
			return n, io.EOF
		}
		if err != nil && attempt == bodyAttempts {
			return n, b.explain("read", name, fmt.Errorf("the response broke off: %v", err)) //nolint:errorlint // must not pass for the end of the file
		}
	}
	return n, nil
}

func objectEntry(name string, e service.Entry) Entry {
	return Entry{name, e.Size, fmt.Sprintf("%d@%s", e.Size, strings.Trim(e.Version, `"`)), e.Modified.UTC().Truncate(time.Second)}
}

func (b *bucket) Stat(ctx context.Context, name string) (Entry, error) {
	if name == "" {
		return Entry{}, b.explain("stat", name, fs.ErrNotExist)
	}
	entry, err := b.service.Stat(ctx, b.key(name))
	if err != nil {
		return Entry{}, b.explain("stat", name, err)
	}
	return objectEntry(name, entry), nil
}

func (b *bucket) List(ctx context.Context, prefix string) ([]Entry, error) {
	return list(ctx, b, prefix)
}

func (b *bucket) Walk(ctx context.Context, prefix string, visit func(Entry) error) error {
	below := func(key string) string { return strings.TrimPrefix(key+"/", "/") }
	var stopped error
	err := b.service.List(ctx, below(b.key(strings.Trim(prefix, "/"))), func(object service.Entry) bool {
		if !strings.HasSuffix(object.Key, "/") { // consoles make such objects, to show a folder
			stopped = visit(objectEntry(object.Key[len(below(b.prefix)):], object))
		}
		return stopped == nil
	})
	if err != nil {
		return b.explain("list", prefix, err)
	}
	return stopped
}

func (b *bucket) Remove(ctx context.Context, name string) error {
	err := b.service.Remove(ctx, b.key(name), "")
	if b.service.Status(err) == http.StatusNotFound {
		return nil
	}
	return b.explain("remove", name, err)
}

// RemoveBatches sends one batch at a time, as S3 counts each object against its limit of 3,500 writes a second.
// It gives up at the first failure, which is most likely a server without such requests.
func (b *bucket) RemoveBatches(ctx context.Context, names []string) (left []string) {
	remover, ok := b.service.(service.BatchRemover)
	for ok && len(names) > 1 {
		keys := make([]string, min(len(names), batchSize))
		for i := range keys {
			keys[i] = b.key(names[i])
		}
		// A batch is sent as XML, which would turn such a key into another.
		if slices.ContainsFunc(keys, isUnprintable) || !remover.RemoveBatch(ctx, keys) {
			break
		}
		names = names[len(keys):]
	}
	return names
}

func isUnprintable(key string) bool {
	return strings.ContainsFunc(key, func(r rune) bool { return r == unicode.ReplacementChar || !unicode.IsGraphic(r) })
}

func (b *bucket) Move(ctx context.Context, from, to string) error {
	entry, err := b.Stat(ctx, from)
	if err != nil {
		return err
	}
	err = b.service.Copy(ctx, b.key(from), b.key(to), entry.Size)
	if errors.Is(err, errors.ErrUnsupported) {
		err = b.copyThrough(ctx, from, to, entry.Size)
	}
	if err != nil {
		return b.explain("move", from, err)
	}
	return b.Remove(ctx, from)
}

// copyThrough copies an object by reading it and writing it again.
func (b *bucket) copyThrough(ctx context.Context, from, to string, size int64) error {
	w, _ := b.Create(ctx, to)
	defer w.Abort()
	r, _, err := b.service.Read(ctx, b.key(from), 0, size)
	if err != nil {
		return err
	}
	defer r.Close()
	if _, err := io.CopyN(w, r, size); err != nil {
		return err
	}
	return w.Commit()
}

// Create holds up to about three parts in memory.
func (b *bucket) Create(ctx context.Context, name string) (Writer, error) {
	ctx, cancel := context.WithCancel(ctx)
	content, pipe := io.Pipe()
	w := &objectWriter{pipe: pipe, cancel: cancel, url: b.URL(name)}
	context.AfterFunc(ctx, func() { _ = pipe.CloseWithError(ctx.Err()) })
	w.upload.Go(func() error {
		err := b.service.Upload(ctx, b.key(name), content)
		_ = content.CloseWithError(err)
		return err
	})
	return w, nil
}

// An objectWriter feeds an upload that runs beside it.
type objectWriter struct {
	pipe   *io.PipeWriter
	upload errgroup.Group
	cancel context.CancelFunc
	url    string
}

func (w *objectWriter) Write(p []byte) (int, error) {
	n, err := w.pipe.Write(p)
	if err != nil {
		err = cmp.Or(w.upload.Wait(), err)
	}
	return n, w.explain(err)
}

func (w *objectWriter) Commit() error {
	defer w.cancel()
	_ = w.pipe.Close()
	return w.explain(w.upload.Wait())
}

func (w *objectWriter) Abort() {
	w.cancel()
	_ = w.upload.Wait()
}

func (w *objectWriter) explain(err error) error {
	if err == nil {
		return nil
	}
	folder, name := path.Split(w.url)
	return fmt.Errorf("cannot write %s in %s: %w", name, folder, err)
}

package store

import (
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

	"github.com/batchdedup/batchdedup/io/corpus"
)

// Connections is how many requests a store keeps connections to its bucket open for.
const Connections = 64

// PartSize is how much of a file goes to a bucket in one request. S3 takes 10,000 parts, so a file may have 78 GiB.
const PartSize = 8 << 20

const (
	batchSize    = 1000 // of the objects that S3 deletes in one request
	attempts     = 6    // of a request, unless AWS_MAX_ATTEMPTS says otherwise
	bodyAttempts = 3    // of a response that breaks off
	readTimeout  = 10 * time.Minute
	contentType  = "application/octet-stream"
)

// clouds opens a bucket for each scheme.
var clouds = map[string]func(ctx context.Context, bucket string) (service, error){
	s3Scheme: openS3, "gs://": openGCS, "az://": openAzure, "abfs://": openAzure, "abfss://": openAzure,
}

// A bucket is a store under a prefix of a cloud's bucket.
type bucket struct {
	service service
	root    string // the scheme and the bucket's name
	prefix  string
}

func openBucket(ctx context.Context, location string) (Store, error) {
	scheme := schemePattern.FindString(location)
	name, prefix, _ := strings.Cut(location[len(scheme):], "/")
	if name == "" {
		return nil, fmt.Errorf("%s names no bucket: %w", location, fs.ErrNotExist)
	}
	if scheme != s3Scheme && listedIn(RequesterPaysVariable, name) {
		return nil, corpus.BadInputf("%s: --requester-pays works only for S3", location)
	}
	opened, err := clouds[scheme](ctx, name)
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
	case b.service.status(err) == http.StatusMovedPermanently:
		err = fmt.Errorf("the bucket is in another region: set AWS_REGION (%w)", fs.ErrPermission)
	case b.service.status(err) == http.StatusNotFound:
		err = fs.ErrNotExist
	case b.service.status(err) == http.StatusForbidden:
		err = fmt.Errorf("%w: %w", fs.ErrPermission, err)
	}
	return &fs.PathError{Op: op, Path: b.URL(name), Err: err}
}

func (b *bucket) ReadAt(ctx context.Context, name string, p []byte, offset int64) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	n := 0
	for attempt := 1; n < len(p); attempt++ {
		r, size, err := b.service.read(ctx, b.key(name), offset+int64(n), int64(len(p)-n))
		if b.service.status(err) == http.StatusRequestedRangeNotSatisfiable {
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

func objectEntry(name string, size int64, etag string, modified time.Time) Entry {
	return Entry{name, size, fmt.Sprintf("%d@%s", size, strings.Trim(etag, `"`)), modified.UTC().Truncate(time.Second)}
}

func (b *bucket) Stat(ctx context.Context, name string) (Entry, error) {
	if name == "" {
		return Entry{}, b.explain("stat", name, fs.ErrNotExist)
	}
	entry, err := b.service.stat(ctx, b.key(name))
	if err != nil {
		return Entry{}, b.explain("stat", name, err)
	}
	entry.Name = name
	return entry, nil
}

func (b *bucket) List(ctx context.Context, prefix string) ([]Entry, error) {
	below := func(key string) string { return strings.TrimPrefix(key+"/", "/") }
	entries, err := b.service.list(ctx, below(b.key(strings.Trim(prefix, "/"))))
	if err != nil {
		return nil, b.explain("list", prefix, err)
	}
	// Consoles make objects whose names end in a slash, to show a folder.
	entries = slices.DeleteFunc(entries, func(e Entry) bool { return strings.HasSuffix(e.Name, "/") })
	for i := range entries {
		entries[i].Name = entries[i].Name[len(below(b.prefix)):]
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, nil
}

func (b *bucket) Remove(ctx context.Context, name string) error {
	err := b.service.remove(ctx, b.key(name), "")
	if b.service.status(err) == http.StatusNotFound {
		return nil
	}
	return b.explain("remove", name, err)
}

// RemoveBatches sends one batch at a time, as S3 counts each object against its limit of 3,500 writes a second.
// It gives up at the first failure, which is most likely a server without such requests.
func (b *bucket) RemoveBatches(ctx context.Context, names []string) (left []string) {
	service, ok := b.service.(batchService)
	for ok && len(names) > 1 {
		keys := make([]string, min(len(names), batchSize))
		for i := range keys {
			keys[i] = b.key(names[i])
		}
		// A batch is sent as XML, which would turn such a key into another.
		if slices.ContainsFunc(keys, isUnprintable) || !service.removeBatch(ctx, keys) {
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
	err = b.service.copy(ctx, b.key(from), b.key(to), entry.Size)
	if errors.Is(err, errors.ErrUnsupported) {
		err = b.copyThrough(ctx, from, to, entry.Size)
	}
	if err != nil {
		return b.explain("move", from, err)
	}
	return b.Remove(ctx, from)
}

func (b *bucket) copyThrough(ctx context.Context, from, to string, size int64) error {
	w, err := b.Create(ctx, to)
	if err != nil {
		return err
	}
	defer w.Abort()
	r, _, err := b.service.read(ctx, b.key(from), 0, size)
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
	w, err := b.service.create(ctx, b.key(name))
	writer := &objectWriter{w: w, cancel: cancel, url: b.URL(name)}
	if err != nil {
		cancel()
		return nil, writer.explain(err)
	}
	return writer, nil
}

type objectWriter struct {
	w      io.WriteCloser
	cancel context.CancelFunc
	url    string
	closed bool
}

func (w *objectWriter) Write(p []byte) (int, error) {
	n, err := w.w.Write(p)
	if err != nil {
		w.cancel() // so that Commit cannot publish a part of the file
	}
	return n, w.explain(err)
}

func (w *objectWriter) Commit() error {
	defer w.cancel()
	w.closed = true
	return w.explain(w.w.Close())
}

func (w *objectWriter) Abort() {
	w.cancel()
	if !w.closed {
		w.closed = true
		_ = w.w.Close()
	}
}

func (w *objectWriter) explain(err error) error {
	if err == nil {
		return nil
	}
	folder, name := path.Split(w.url)
	return fmt.Errorf("cannot write %s in %s: %w", name, folder, err)
}

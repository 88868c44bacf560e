package store

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"cloud.google.com/go/storage"
	"gocloud.dev/blob/gcsblob"
	"gocloud.dev/gcp"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/iterator"
)

// A gcsService uses the client beneath gcsblob, which itself reports a refused request as a missing
// object and has no conditions on versions. A Version is an object's generation.
type gcsService struct {
	bucket *storage.BucketHandle
}

func openGCS(ctx context.Context, bucket string) (service, error) {
	ctx = context.WithoutCancel(ctx) // the credentials keep it, to renew their token
	transport := gcsTransport{stallGuard{client: &http.Client{}, limit: stallLimit}}
	httpClient := gcp.NewAnonymousHTTPClient(transport)
	if os.Getenv("STORAGE_EMULATOR_HOST") == "" && !listedIn(PublicBucketsVariable, bucket) {
		credentials, err := gcp.DefaultCredentials(ctx)
		if err != nil {
			return nil, err
		}
		httpClient, err = gcp.NewHTTPClient(transport, credentials.TokenSource)
		if err != nil {
			return nil, err
		}
	}
	blobs, err := gcsblob.OpenBucket(ctx, httpClient, bucket, nil)
	if err != nil {
		return nil, err
	}
	var client *storage.Client
	blobs.As(&client)
	return gcsService{client.Bucket(bucket).Retryer(storage.WithPolicy(storage.RetryAlways), storage.WithMaxAttempts(attempts))}, nil
}

// A gcsTransport notes the date of each answer, which the client does not pass on, where the request's context asks for it.
type gcsTransport struct{ guard stallGuard }

type serverTimeKey struct{}

func (t gcsTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.guard.Do(request)
	if serverTime, ok := request.Context().Value(serverTimeKey{}).(*atomic.Pointer[time.Time]); ok && err == nil {
		date, _ := http.ParseTime(response.Header.Get("Date"))
		serverTime.Store(&date)
	}
	return response, err
}

func (gcsService) status(err error) int {
	if errors.Is(err, storage.ErrObjectNotExist) || errors.Is(err, storage.ErrBucketNotExist) {
		return http.StatusNotFound
	}
	if response, ok := errors.AsType[*googleapi.Error](err); ok {
		return response.Code
	}
	return 0
}

func generation(number int64) Version { return Version(strconv.FormatInt(number, 10)) }

func gcsEntry(attributes *storage.ObjectAttrs) Entry {
	return objectEntry(attributes.Name, attributes.Size, string(generation(attributes.Generation)), attributes.Updated)
}

func (g gcsService) read(ctx context.Context, key string, offset, length int64) (io.ReadCloser, int64, error) {
	r, err := g.bucket.Object(key).ReadCompressed(true).NewRangeReader(ctx, offset, length)
	if err != nil {
		return nil, 0, err
	}
	return r, r.Attrs.Size, nil
}

func (g gcsService) fetch(ctx context.Context, key string) (object, error) {
	var serverTime atomic.Pointer[time.Time]
	serverTime.Store(&time.Time{})
	r, err := g.bucket.Object(key).ReadCompressed(true).NewReader(context.WithValue(ctx, serverTimeKey{}, &serverTime))
	if err != nil {
		return object{}, err
	}
	found := object{body: r, version: generation(r.Attrs.Generation), age: ageAt(*serverTime.Load(), r.Attrs.LastModified)}
	for name, value := range r.Metadata() {
		if http.CanonicalHeaderKey(name) == http.CanonicalHeaderKey(writeKey) {
			found.write = value
		}
	}
	return found, nil
}

func (g gcsService) stat(ctx context.Context, key string) (Entry, error) {
	attributes, err := g.bucket.Object(key).Attrs(ctx)
	if err != nil {
		return Entry{}, err
	}
	return gcsEntry(attributes), nil
}

func (g gcsService) list(ctx context.Context, prefix string) ([]Entry, error) {
	var entries []Entry
	objects := g.bucket.Objects(ctx, &storage.Query{Prefix: prefix})
	for {
		attributes, err := objects.Next()
		if errors.Is(err, iterator.Done) {
			return entries, nil
		} else if err != nil {
			return nil, err
		}
		entries = append(entries, gcsEntry(attributes))
	}
}

func (g gcsService) create(ctx context.Context, key string) (io.WriteCloser, error) {
	w := g.bucket.Object(key).NewWriter(ctx)
	w.ContentType = contentType
	w.ChunkSize = PartSize
	w.ChunkRetryDeadline = readTimeout
	return w, nil
}

// at gives a handle whose requests hold only for that version of the object.
func (g gcsService) at(key string, version Version) *storage.ObjectHandle {
	number, _ := strconv.ParseInt(string(version), 10, 64) // the client refuses an empty condition
	return g.bucket.Object(key).If(storage.Conditions{DoesNotExist: version == "", GenerationMatch: number})
}

func (g gcsService) put(ctx context.Context, key string, data []byte, expected Version, write string) (Version, error) {
	w := g.at(key, expected).NewWriter(ctx)
	w.ContentType = contentType
	w.CacheControl = "no-store"
	w.ChunkSize = len(data) + 1 // one request, which can be repeated
	w.Metadata = map[string]string{writeKey: write}
	_, err := w.Write(data)
	if err := errors.Join(err, w.Close()); err != nil {
		return "", err
	}
	return generation(w.Attrs().Generation), nil
}

func (g gcsService) remove(ctx context.Context, key string, version Version) error {
	if version == "" {
		return g.bucket.Object(key).Delete(ctx)
	}
	return g.at(key, version).Delete(ctx)
}

func (g gcsService) copy(ctx context.Context, from, to string, _ int64) error {
	_, err := g.bucket.Object(to).CopierFrom(g.bucket.Object(from)).Run(ctx)
	return err
}

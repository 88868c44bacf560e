package store

import (
	"context"
	"io"
	"time"
)

// A service is one bucket of one cloud. It holds only what differs between clouds: a bucket builds
// the store's behaviour on it. Keys are whole, and errors are those of the cloud's library.
type service interface {
	// read gives a range of an object, and the size of the whole.
	read(ctx context.Context, key string, offset, length int64) (body io.ReadCloser, size int64, err error)
	fetch(ctx context.Context, key string) (object, error)
	stat(ctx context.Context, key string) (Entry, error)
	// list gives the objects whose keys start with prefix, named by their keys.
	list(ctx context.Context, prefix string) ([]Entry, error)
	// create starts an object that Close publishes, unless ctx has been cancelled.
	create(ctx context.Context, key string) (io.WriteCloser, error)
	// put writes an object if it has the expected version, with write as its writeKey.
	put(ctx context.Context, key string, data []byte, expected Version, write string) (Version, error)
	// remove deletes an object if it has the given version. The zero Version stands for any.
	remove(ctx context.Context, key string, version Version) error
	// copy copies on the server, or gives errors.ErrUnsupported.
	copy(ctx context.Context, from, to string, size int64) error
	// status gives the HTTP status behind an error, or zero.
	status(err error) int
}

// A batchService also deletes many objects in one request.
type batchService interface {
	// removeBatch deletes up to batchSize objects, and reports whether all are gone.
	removeBatch(ctx context.Context, keys []string) bool
}

// writeKey is the metadata that tells one conditional write from another with the same content.
const writeKey = "batchdedupwrite"

// An object is a small file as one request saw it.
type object struct {
	body    io.ReadCloser // set by a service
	data    []byte        // read from body by the bucket
	version Version
	age     time.Duration // by the server's clock
	write   string        // the value of writeKey
}

// ageAt gives an object's age by the date of the server's answer, or by this machine's clock if it had none.
func ageAt(serverTime, modified time.Time) time.Duration {
	if serverTime.IsZero() {
		return time.Since(modified)
	}
	return serverTime.Sub(modified)
}

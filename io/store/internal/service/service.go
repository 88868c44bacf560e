// Package service is what a cloud must provide for package store to keep files in one of its buckets.
package service

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Openers opens a bucket for each scheme, such as "s3://". A cloud's package adds itself when it is linked.
var Openers = map[string]func(ctx context.Context, bucket string) (Bucket, error){}

// A Bucket holds only what differs between clouds. Keys are whole, and errors are the cloud's own.
// The empty version stands for no object in Put, and for any version in Remove.
type Bucket interface {
	// Read gives a range of an object that is not empty, and the size of the whole.
	Read(ctx context.Context, key string, offset, length int64) (body io.ReadCloser, size int64, err error)
	Fetch(ctx context.Context, key string) (Object, error)
	Stat(ctx context.Context, key string) (Entry, error)
	// List yields the objects whose keys start with prefix, until yield returns false.
	List(ctx context.Context, prefix string, yield func(Entry) bool) error
	// Upload writes an object in parts, and publishes it only if content ends without an error.
	Upload(ctx context.Context, key string, content io.Reader) error
	// Put writes an object if it has the expected version, with write as its WriteKey.
	Put(ctx context.Context, key string, data []byte, expected, write string) (version string, err error)
	// Remove deletes an object if it has the given version.
	Remove(ctx context.Context, key, version string) error
	// Copy copies on the server, or gives errors.ErrUnsupported.
	Copy(ctx context.Context, from, to string, size int64) error
	// Status gives the HTTP status behind an error, or zero.
	Status(err error) int
}

// A BatchRemover is a Bucket that deletes many objects in one request, and reports whether all are gone.
type BatchRemover interface {
	RemoveBatch(ctx context.Context, keys []string) bool
}

// An Entry describes an object.
type Entry struct {
	Key      string
	Size     int64
	Version  string
	Modified time.Time
}

// An Object is a small file as one request saw it.
type Object struct {
	Body       io.ReadCloser
	Version    string
	Write      string // the value of WriteKey
	Modified   time.Time
	ServerTime time.Time // the date of the answer, if it had one
}

// Package store explains the first four of these.
const (
	Connections           = 64
	PartSize              = 8 << 20
	PublicBucketsVariable = "BATCHDEDUP_PUBLIC_BUCKETS"
	RequesterPaysVariable = "BATCHDEDUP_REQUESTER_PAYS"

	ContentType = "application/octet-stream"
	WriteKey    = "batchdedupwrite" // the metadata that tells one conditional write from another with the same content
)

// ListedIn reports whether an environment variable names the bucket.
func ListedIn(variable, bucket string) bool {
	return slices.Contains(strings.Split(os.Getenv(variable), ","), bucket)
}

// Range gives the Range header that asks for some bytes.
func Range(offset, length int64) string { return fmt.Sprintf("bytes=%d-%d", offset, offset+length-1) }

// WholeSize gives an object's size from the Content-Range and Content-Length of an answer.
func WholeSize(contentRange string, contentLength int64) int64 {
	_, total, _ := strings.Cut(contentRange, "/")
	if size, err := strconv.ParseInt(total, 10, 64); err == nil {
		return size
	}
	return contentLength
}

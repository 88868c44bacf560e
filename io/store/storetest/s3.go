// Package storetest serves a fake S3 on loopback, with a clock that the test moves.
//
//	s3 := storetest.StartS3(t)
//	index := s3.URL + "/index"                 // any store.Open in this process now reaches the fake
//	...                                        // run A takes the lock, and the test holds it at some operation
//	s3.Clock.Advance(storetest.LongerThanLease) // A's context is cancelled with store.ErrLeaseLost
//	...                                        // run B takes the lock; then the test lets A go on
//
// The server's dates and every lease taken after StartS3 follow the clock, so no test needs to sleep.
// Steps of up to 10 seconds let the holders renew. A real holder may send a few more requests before
// it notices its loss: to test that, wrap its store so that it uses context.WithoutCancel.
//
// StartS3 sets environment variables and the process's clock, so its tests cannot be parallel.
package storetest

import (
	"crypto/rand"
	"encoding/hex"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/batchdedup/batchdedup/io/store/internal/clock"
	_ "github.com/batchdedup/batchdedup/io/store/internal/s3" // the one cloud that such a test links
)

// LongerThanLease is a pause after which a lock's holder has lost it, and another run may take it.
const LongerThanLease = time.Minute

// An S3 is a running server with one empty bucket.
type S3 struct {
	URL     string // s3://BUCKET
	Bucket  string // a new name for each server, as callers may keep stores by their URL
	Clock   *Clock
	Backend *s3mem.Backend

	fake        http.Handler
	interceptor atomic.Pointer[Interceptor]
	writes      sync.RWMutex // held exclusively by a conditional DELETE
}

// An Interceptor sees each request in the server's place. It may delay it, answer it, or pass it to the server.
type Interceptor func(w http.ResponseWriter, r *http.Request, server http.Handler)

// StartS3 starts a server that lasts as long as the test.
func StartS3(t testing.TB) *S3 {
	t.Helper()
	s := &S3{Bucket: "lake-" + strings.ToLower(rand.Text()[:8]), Clock: &Clock{now: time.Now().UTC().Truncate(time.Second)}}
	s.URL = "s3://" + s.Bucket
	s.Backend = s3mem.New(s3mem.WithTimeSource(s.Clock))
	if err := s.Backend.CreateBucket(s.Bucket); err != nil {
		t.Fatal(err)
	}
	s.fake = gofakes3.New(s.Backend, gofakes3.WithTimeSource(s.Clock), gofakes3.WithTimeSkewLimit(0)).Server()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if intercept := s.interceptor.Load(); intercept != nil && *intercept != nil {
			(*intercept)(w, r, http.HandlerFunc(s.serve))
			return
		}
		s.serve(w, r)
	}))
	t.Cleanup(server.Close)
	t.Cleanup(clock.Replace(s.Clock))
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": server.URL, "AWS_ENDPOINT_URL_S3": server.URL, "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_PROFILE": "", "AWS_CA_BUNDLE": "",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	return s
}

// Intercept sends all later requests to f, or with nil to the server again.
func (s *S3) Intercept(f Interceptor) { s.interceptor.Store(&f) }

// serve adds what gofakes3 lacks: the clock's date, and If-Match on a DELETE.
func (s *S3) serve(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Date", s.Clock.Now().Format(http.TimeFormat))
	expected := strings.Trim(r.Header.Get("If-Match"), `"`)
	if r.Method != http.MethodDelete || expected == "" {
		s.writes.RLock()
		defer s.writes.RUnlock()
		s.fake.ServeHTTP(w, r)
		return
	}
	s.writes.Lock()
	defer s.writes.Unlock()
	bucket, key, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	if object, err := s.Backend.HeadObject(bucket, key); err == nil && hex.EncodeToString(object.Hash) != expected {
		w.WriteHeader(http.StatusPreconditionFailed)
		return
	}
	s.fake.ServeHTTP(w, r)
}

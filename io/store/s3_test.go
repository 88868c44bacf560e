package store

import (
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/batchdedup/batchdedup/io/store/internal/service"
	"github.com/batchdedup/batchdedup/io/store/storetest"
)

func TestSchemes(t *testing.T) {
	server := storetest.StartS3(t)
	dir := t.TempDir()
	for location, want := range map[string]string{
		"s3a://" + server.Bucket + "/a":                                        server.URL + "/a/b",
		"file:///" + strings.TrimPrefix(filepath.ToSlash(dir), "/") + "/a%20b": filepath.Join(dir, "a b", "b"),
	} {
		if got := must(Open(t.Context(), location)).URL("b"); got != want || Join(location, "b") != want {
			t.Errorf("%s leads to %s and %s", location, got, Join(location, "b"))
		}
	}
	for _, location := range []string{"hdfs://host/out", "https://host/out", "file://host/out"} {
		if _, err := Open(t.Context(), Join(location, "b")); err == nil || !strings.Contains(err.Error(), location) {
			t.Errorf("%s gave %v", location, err)
		}
	}
}

func TestBucketInAnotherRegion(t *testing.T) {
	for _, code := range []int{http.StatusMovedPermanently, http.StatusBadRequest} {
		t.Setenv("AWS_REGION", "us-west-2")
		b, server := fakeBucket(t)
		var misdirected atomic.Int32
		server.Intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/") {
				server.ServeHTTP(w, r)
				return
			}
			misdirected.Add(1)
			w.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
			w.WriteHeader(code)
		})
		must(0, WriteFile(t.Context(), b, "f", []byte("abc")))
		if got := must(ReadFile(t.Context(), b, "f")); string(got) != "abc" || misdirected.Load() != 1 {
			t.Errorf("read %q after %d requests to the wrong region", got, misdirected.Load())
		}
	}
}

func TestPublicAndRequesterPaysApplyToTheNamedBucketsOnly(t *testing.T) {
	server := storetest.StartS3(t)
	t.Setenv(PublicBucketsVariable, "other,public")
	t.Setenv(RequesterPaysVariable, "paid")
	headers := make(chan http.Header, 1)
	server.Intercept(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { headers <- r.Header })
	for _, name := range []string{"public", "paid", "own"} {
		must(ReadFile(t.Context(), must(Open(t.Context(), "s3://"+name)), "f"))
		header := <-headers
		unsigned := header.Get("Authorization") == ""
		paying := header.Get("X-Amz-Request-Payer") == "requester"
		if unsigned != (name == "public") || paying != (name == "paid") {
			t.Errorf("the bucket %s got %v", name, header)
		}
	}
}

func TestStalledRequestsAreRetried(t *testing.T) {
	usual := service.StallLimit
	service.StallLimit = 300 * time.Millisecond
	t.Cleanup(func() { service.StallLimit = usual })
	b, server := fakeBucket(t)
	var stalledPut, stalledGet atomic.Bool
	server.Intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		switch {
		case r.Method == http.MethodPut && !stalledPut.Swap(true):
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		case r.Method == http.MethodGet && !stalledGet.Swap(true):
			w.Header().Set("Content-Length", "3")
			must(w.Write([]byte("a")))
			must(0, http.NewResponseController(w).Flush())
			<-r.Context().Done()
		default:
			server.ServeHTTP(w, r)
		}
	})
	must(0, WriteFile(t.Context(), b, "f", []byte("abc")))
	got := make([]byte, 3)
	if _, err := b.ReadAt(t.Context(), "f", got, 0); err != nil || string(got) != "abc" {
		t.Errorf("read %q, %v", got, err)
	}
}

package task

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/io/store/storetest"
)

func TestABucketIsClearedInBatchesIfItCanBe(t *testing.T) {
	const files = 1050
	for hasBatches, want := range map[bool]int64{true: 2, false: 1 + files} {
		s3 := storetest.StartS3(t)
		work := must(store.Open(t.Context(), s3.URL+"/work"))
		for i := range files + 1 {
			must(s3.Backend.PutObject(s3.Bucket, fmt.Sprintf("work/%s/a&b %d", Folder, i), nil, strings.NewReader(""), 0, nil))
		}
		var removals atomic.Int64
		s3.Intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if r.Method != http.MethodGet {
				removals.Add(1)
			}
			if r.Method == http.MethodPost && !hasBatches {
				w.WriteHeader(http.StatusBadRequest)
				return
			}
			server.ServeHTTP(w, r)
		})
		must(0, RemoveAll(t.Context(), work, Folder, func(name string) bool { return strings.HasSuffix(name, " 7") }))
		if left := must(work.List(t.Context(), "")); len(left) != 1 || !strings.HasSuffix(left[0].Name, " 7") || removals.Load() != want {
			t.Errorf("%d requests have left %d files", removals.Load(), len(left))
		}
	}
}

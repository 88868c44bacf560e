package input_test

import (
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/io/store/storetest"
)

func TestInputsInABucket(t *testing.T) {
	var requests atomic.Int64
	var fetched atomic.Int64
	var failing atomic.Bool
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	server := storetest.StartS3(t)
	server.Intercept(func(w http.ResponseWriter, r *http.Request, fake http.Handler) {
		requests.Add(1)
		if failing.Load() && r.Header.Get("Range") != "" {
			panic(http.ErrAbortHandler) // drops the connection
		}
		var first, last int64
		if _, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &first, &last); err == nil {
			fetched.Add(last - first + 1)
		}
		if prefix := r.URL.Query().Get("prefix"); strings.HasSuffix(r.URL.Path, "/docs") || prefix == "_delta_log/" {
			w.WriteHeader(http.StatusForbidden) // as under a policy for docs/* alone
			return
		}
		fake.ServeHTTP(w, r)
	})
	lake := server.URL
	bucket := must(store.Open(t.Context(), lake))
	for name, content := range map[string]string{
		"t/k=1/a.parquet": parquetOf([]document{{1, "one"}}), "t/k=2/b.jsonl.gz": gzipped(`{"id":2,"text":"two"}`), "t/_SUCCESS": "",
		"t": "", "docs/a b.jsonl": `{"text":"three"}`, "big.wet": strings.Repeat(record("conversion", "text/plain", "a"), 20_000),
		"delta/_delta_log/0.json": "{}", "delta/k=1/a.csv": "text\na",
		"t2/few.parquet": parquetOf(make([]document, 1000)), "t2/many.parquet": parquetOf(make([]document, 100_000)),
	} {
		must(0, store.WriteFile(t.Context(), bucket, name, []byte(content)))
	}
	wantRows(t, lake+"/t", "k text", "1 'one'", "2 'two'")
	wantRows(t, lake+"/t/*/*.gz", "k text", "2 'two'")
	wantRows(t, lake+"/docs/", "text", "'three'")
	wantRows(t, strings.Replace(lake, "s3:", "s3a:", 1)+"/docs/a%20b.jsonl", "text", "'three'")
	fetched.Store(0)
	must(input.Columns(t.Context(), []corpus.File{fileAt(lake + "/big.wet")}))
	if fetched.Load() > 64<<10 {
		t.Errorf("planning fetched %d bytes of a WET file", fetched.Load())
	}
	_, err := read(lake+"/delta/k=1", roomy)
	wantInputError(t, err, "Delta")
	_, err = read(lake+"/none", roomy)
	wantInputError(t, err, "no such file")
	_, err = input.List(t.Context(), []string{lake + "/t/k=1"}, []string{lake + "/t/"})
	wantInputError(t, err, "where this job writes")

	cost := func(name string) int64 {
		before := requests.Load()
		must(read(lake+"/t2/"+name, roomy, "id", "text"))
		return requests.Load() - before
	}
	if few, many := cost("few.parquet"), cost("many.parquet"); many != few {
		t.Errorf("%d requests for few rows, and %d for many", few, many)
	}

	files := must(input.List(t.Context(), []string{lake + "/t", lake + "/t2", lake + "/docs/"}, nil))
	survey := must(input.NewSurvey(t.Context(), files))
	text := []corpus.Column{{Name: "text", Type: corpus.String}}
	finely := func(int64) int64 { return 1 }
	surveyed := requests.Load()
	splits := must(survey.Splits(t.Context(), files, text, input.Cut{Target: finely}))
	if more := requests.Load() - surveyed; more > 0 {
		t.Errorf("cutting the files took %d requests after their survey", more)
	}
	if want := must(input.Splits(t.Context(), files, text, finely)); !reflect.DeepEqual(splits, want) {
		t.Errorf("the survey gives the splits %v, want %v", splits, want)
	}

	failing.Store(true)
	for _, name := range []string{"/t/k=1", "/t/k=2"} {
		_, err := read(lake+name, roomy)
		if _, isInput := errors.AsType[*corpus.InputError](err); err == nil || isInput {
			t.Errorf("a lost connection gave %v", err)
		}
	}
}

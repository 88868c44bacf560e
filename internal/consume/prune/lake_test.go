package prune

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/iceberg-go"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/io/parquetio"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/io/store/storetest"
	"github.com/batchdedup/batchdedup/stages"
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

var columns = []corpus.Column{{Name: "id", Type: corpus.Int64}, {Name: "text", Type: corpus.String}}

// A lake is a table with the rows 1, 11, 2 in one file and 21, 3, 12 in another. Ids that end alike have one text.
type lake struct {
	root, catalog string
}

func (l lake) input() string {
	if l.catalog != "" {
		return "n.t"
	}
	return l.root
}

func (l lake) put(name string, data []byte) int64 {
	ctx := context.Background()
	check(store.WriteFile(ctx, must(store.Open(ctx, l.root)), name, data))
	return int64(len(data))
}

func (l lake) putRows(name string, ids ...int64) int64 {
	var file bytes.Buffer
	w := must(parquetio.NewWriter(&file, columns))
	for _, id := range ids {
		check(w.Append([]corpus.Value{corpus.Int(id), corpus.Text(bytes.Repeat(fmt.Appendf(nil, "word%d ", id%10), 20))}))
	}
	check(w.Close())
	return l.put(name, file.Bytes())
}

func (l lake) add(name string, ids ...int64) string {
	return fmt.Sprintf(`{"add":{"path":%q,"size":%d,"partitionValues":{},"dataChange":true}}`, name, l.putRows(name, ids...))
}

func (l lake) commit(version int, actions ...string) {
	l.put(fmt.Sprintf("_delta_log/%020d.json", version), []byte(strings.Join(actions, "\n")))
}

// ids gives those of the live rows, sorted.
func (l lake) ids() string {
	ctx := context.Background()
	files := must(input.List(ctx, []string{l.input()}, nil, input.Catalog(l.catalog)))
	counts := make([]int, 100)
	for _, split := range must(input.Splits(ctx, files, columns[:1], func(total int64) int64 { return total })) {
		check(input.Read(ctx, split, columns[:1], corpus.Limits{Memory: 1 << 26, Document: 1 << 20}, func(row *corpus.Row) error {
			counts[row.Values[0].Int]++
			return nil
		}))
	}
	var text string
	for id, count := range counts {
		text += strings.Repeat(fmt.Sprint(" ", id), count)
	}
	return strings.TrimSpace(text)
}

func (l lake) run(t *testing.T) (out string) {
	t.Helper()
	out = t.TempDir()
	must(stages.Run(t.Context(), stages.Config{Inputs: []string{l.input()}, Catalog: l.catalog, Out: out}))
	return out
}

func newDelta(root, readerFeatures, writerFeatures, configuration string) lake {
	l := lake{root: root}
	const schema = `{"type":"struct","fields":[{"name":"id","type":"long"},{"name":"text","type":"string"}]}`
	l.commit(0,
		fmt.Sprintf(`{"protocol":{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":[%s],"writerFeatures":[%s]}}`,
			readerFeatures, writerFeatures),
		fmt.Sprintf(`{"metaData":{"format":{"provider":"parquet"},"schemaString":%q,"configuration":{%s}}}`, schema, configuration),
		l.add("a.parquet", 1, 11, 2), l.add("b.parquet", 21, 3, 12))
	return l
}

func newIceberg(t *testing.T) lake {
	l, _ := newCatalog(t)
	return l
}

// newCatalog serves a catalog with an Iceberg table.
func newCatalog(t *testing.T) (lake, *catalog) {
	t.Helper()
	l := lake{root: t.TempDir()}
	schema := iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64},
		iceberg.NestedField{ID: 2, Name: "text", Type: iceberg.PrimitiveTypes.String})
	spec := *iceberg.UnpartitionedSpec
	first := new(int64(1))
	var entries []iceberg.ManifestEntry
	for name, ids := range map[string][]int64{"data/a.parquet": {1, 11, 2}, "data/b.parquet": {21, 3, 12}} {
		file := must(iceberg.NewDataFileBuilder(spec, iceberg.EntryContentData, filepath.Join(l.root, name), iceberg.ParquetFile,
			nil, nil, nil, 3, l.putRows(name, ids...)))
		entries = append(entries, iceberg.NewManifestEntry(iceberg.EntryStatusADDED, first, nil, nil, file.Build()))
	}
	var manifest, list bytes.Buffer
	listed := must(iceberg.WriteManifest(filepath.Join(l.root, "metadata/m.avro"), &manifest, 2, spec, schema, 1, entries))
	check(iceberg.WriteManifestList(2, &list, 1, nil, first, 0, []iceberg.ManifestFile{listed}))
	l.put("metadata/m.avro", manifest.Bytes())
	l.put("metadata/list.avro", list.Bytes())

	c := &catalog{root: l.root, schema: schema}
	c.reset()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if intercept := c.interceptor.Load(); intercept != nil && *intercept != nil {
			(*intercept)(w, r, c)
			return
		}
		c.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	l.catalog = server.URL
	return l, c
}

type object = map[string]any

// A catalog answers every request with its one table. It takes a commit if that follows the current snapshot.
type catalog struct {
	root        string
	schema      *iceberg.Schema
	interceptor atomic.Pointer[storetest.Interceptor]

	mutex     sync.Mutex
	snapshots []any
	current   json.Number
	version   int
}

func (c *catalog) intercept(f storetest.Interceptor) { c.interceptor.Store(&f) }

// reset goes back to the first snapshot.
func (c *catalog) reset() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.snapshots = []any{object{"snapshot-id": 1, "sequence-number": 1, "manifest-list": filepath.Join(c.root, "metadata/list.avro")}}
	c.current = "1"
	c.version++
}

func (c *catalog) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	var commit struct{ Requirements, Updates []map[string]json.RawMessage }
	if json.NewDecoder(r.Body).Decode(&commit) == nil {
		if json.Number(commit.Requirements[1]["snapshot-id"]) != c.current {
			w.WriteHeader(http.StatusConflict)
			return
		}
		c.snapshots = append(c.snapshots, commit.Updates[0]["snapshot"])
		c.current = json.Number(commit.Updates[1]["snapshot-id"])
		c.version++
	}
	metadata := object{
		"format-version": 2, "location": c.root, "last-sequence-number": len(c.snapshots), "schemas": []any{c.schema},
		"snapshots": c.snapshots, "current-snapshot-id": c.current,
	}
	location := filepath.Join(c.root, fmt.Sprintf("metadata/%05d-a.metadata.json", c.version))
	if _, err := os.Stat(location); err != nil {
		check(os.WriteFile(location, must(json.Marshal(metadata)), 0o666))
	}
	check(json.NewEncoder(w).Encode(object{"metadata-location": location, "metadata": metadata}))
}

// A hookedStore passes each operation that apply uses through a function, which may run it or not.
type hookedStore struct {
	store.Store
	hook func(operation string, do func() error) error
}

var errKilled = errors.New("killed")

func hooked(ctx context.Context, hook func(operation string, do func() error) error) context.Context {
	return store.WithWrapper(ctx, func(s store.Store) store.Store { return hookedStore{s, hook} })
}

func hookValue[T any](s hookedStore, operation string, do func() (T, error)) (v T, err error) {
	err = s.hook(operation, func() error {
		v, err = do()
		return err
	})
	return v, err
}

func (s hookedStore) ReadAt(ctx context.Context, name string, p []byte, offset int64) (int, error) {
	return hookValue(s, "read", func() (int, error) { return s.Store.ReadAt(ctx, name, p, offset) })
}

func (s hookedStore) Stat(ctx context.Context, name string) (store.Entry, error) {
	return hookValue(s, "stat", func() (store.Entry, error) { return s.Store.Stat(ctx, name) })
}

func (s hookedStore) List(ctx context.Context, prefix string) ([]store.Entry, error) {
	return hookValue(s, "list", func() ([]store.Entry, error) { return s.Store.List(ctx, prefix) })
}

func (s hookedStore) Remove(ctx context.Context, name string) error {
	return s.hook("remove", func() error { return s.Store.Remove(ctx, name) })
}

func (s hookedStore) Swap(ctx context.Context, name string, data []byte, expected store.Version) error {
	return s.hook("swap", func() error { return s.Store.Swap(ctx, name, data, expected) })
}

func (s hookedStore) Create(ctx context.Context, name string) (store.Writer, error) {
	w, err := hookValue(s, "create", func() (store.Writer, error) { return s.Store.Create(ctx, name) })
	if err != nil && w != nil {
		w.Abort()
	}
	return hookedWriter{w, s}, err
}

type hookedWriter struct {
	store.Writer
	store hookedStore
}

func (w hookedWriter) Commit() error { return w.store.hook("commit", w.Writer.Commit) }

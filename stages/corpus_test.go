package stages

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/parquetio"
)

// failer is what helpers need of both testing.T and rapid.T.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

type doc struct {
	id, text, scope string
	rank            int64 // null if 0
}

func numbered(texts ...string) []doc {
	docs := make([]doc, len(texts))
	for i, text := range texts {
		docs[i] = doc{id: fmt.Sprint("d", i), text: text}
	}
	return docs
}

func text(s string) corpus.Value { return corpus.Text([]byte(s)) }

func writeParquet(t failer, path string, columns []corpus.Column, rows ...[]corpus.Value) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o777))
	file := must(os.Create(path))
	w := must(parquetio.NewWriter(file, columns))
	for _, row := range rows {
		check(t, w.Append(row))
	}
	check(t, w.Close())
	check(t, file.Close())
}

// writeDocs writes the documents to so many files in a folder, and returns the folder.
func writeDocs(t failer, folder string, docs []doc, files int) string {
	t.Helper()
	columns := []corpus.Column{
		{Name: "id", Type: corpus.String}, {Name: "text", Type: corpus.String},
		{Name: "site", Type: corpus.String}, {Name: "rank", Type: corpus.Int64},
	}
	for f := range files {
		var rows [][]corpus.Value
		for _, d := range docs[f*len(docs)/files : (f+1)*len(docs)/files] {
			row := []corpus.Value{text(d.id), text(d.text), text(d.scope), {}}
			if d.rank != 0 {
				row[3] = corpus.Int(d.rank)
			}
			rows = append(rows, row)
		}
		writeParquet(t, filepath.Join(folder, fmt.Sprintf("%03d.parquet", f)), columns, rows...)
	}
	return folder
}

func writeLines(t failer, path string, lines []string) string {
	t.Helper()
	check(t, os.WriteFile(path, []byte(strings.Join(lines, "\n")), 0o666))
	return path
}

// protectList writes a list for --protect, and returns no name for an empty one, which would stop the run.
func protectList(t failer, path string, ids []string) string {
	if len(ids) == 0 {
		return ""
	}
	return writeLines(t, path, ids)
}

// readColumns returns some columns of a folder of a result, as text.
func readColumns(t failer, folder string, names ...string) (rows [][]string) {
	t.Helper()
	limits := corpus.Limits{Memory: 1 << 30, Document: 1 << 30}
	for _, path := range must(filepath.Glob(filepath.Join(folder, "*.parquet"))) {
		check(t, result.ReadTable(context.Background(), path, names, limits, func(values []corpus.Value) error {
			row := make([]string, len(values))
			for i, v := range values {
				row[i] = string(v.AppendText(nil))
			}
			rows = append(rows, row)
			return nil
		}))
	}
	return rows
}

// A verdict is a row of a result.
type verdict struct {
	ID            string
	Cluster, Size int
	Keep          bool
	Of            string
	Similarity    string
	Status        string
}

// readVerdicts reads the folder clusters or changes of a result.
func readVerdicts(t failer, out, folder string) (verdicts []verdict) {
	t.Helper()
	columns := []string{"id", "cluster_id", "cluster_size", "keep", "duplicate_of", "similarity", "status"}
	for _, row := range readColumns(t, filepath.Join(out, folder), columns...) {
		verdicts = append(verdicts, verdict{
			ID: row[0], Cluster: must(strconv.Atoi(row[1])), Size: must(strconv.Atoi(row[2])), Keep: row[3] == "true",
			Of: row[4], Similarity: row[5], Status: row[6],
		})
	}
	return verdicts
}

func same[T any](t failer, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

// A writer makes up texts.
type writer struct {
	*rand.Rand
	vocabulary int
}

func newWriter(seed uint64, vocabulary int) writer {
	return writer{rand.New(rand.NewPCG(seed, 1)), vocabulary}
}

func (w writer) words(n int) []string {
	words := make([]string, n)
	for i := range words {
		words[i] = fmt.Sprint("w", w.IntN(w.vocabulary))
	}
	return words
}

func (w writer) text(n int) string { return strings.Join(w.words(n), " ") }

// vary returns a copy of a text, or a small edit of it.
func (w writer) vary(text string) string {
	words := strings.Fields(text)
	switch n := len(words); w.IntN(5) {
	case 0:
		return strings.ToUpper(text)
	case 1:
		words = append(words[min(n, 1+w.IntN(3)):], w.words(1+w.IntN(3))...)
	case 2:
		words = append(words, w.words(w.IntN(6))...)
	case 3:
		words = slices.Insert(words, w.IntN(n+1), w.words(1)...)
	}
	return strings.Join(words, " ")
}

// corpus returns unrelated texts, families of edits, pages on one template, and a few blanks.
func (w writer) corpus(n int) []doc {
	template, shareOfTemplate := w.text(60), w.IntN(3)*4
	texts := make([]string, n)
	for i := range texts {
		switch choice := w.IntN(10); {
		case choice < shareOfTemplate:
			texts[i] = template + " " + w.text(4+w.IntN(14))
		case i > 0 && w.IntN(4) > 0:
			texts[i] = w.vary(texts[i-1-w.IntN(min(i, 8))])
		case w.IntN(4) == 0:
			texts[i] = w.text(80 + w.IntN(50)) // about as long as it must be to go to a blob's file
		default:
			texts[i] = w.text(w.IntN(50))
		}
	}
	w.Shuffle(n, func(i, j int) { texts[i], texts[j] = texts[j], texts[i] })
	docs := numbered(texts...)
	for i := range docs {
		docs[i].scope, docs[i].rank = fmt.Sprint(w.IntN(8)/7), int64(w.IntN(5))
	}
	return docs
}

// onDisk makes a job keep nothing in memory between its stages.
var onDisk = task.Scale{Resident: 1}

// tiny makes a job of a few hundred documents spill, page, merge in levels and divide its groups.
var tiny = task.Scale{Sizes: task.Sizes{Workers: 2, Least: 2 << 10, Most: 4 << 10, FanIn: 3}, TaskMemory: 128 << 10}

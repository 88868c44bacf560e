//go:build integration

package input_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/io/parquetio"
)

func oracle(t *testing.T, args ...string) {
	t.Helper()
	if out, err := exec.Command("python3", append([]string{"testdata/oracle.py"}, args...)...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func TestAgreesWithPyarrow(t *testing.T) {
	dir := t.TempDir()
	oracle(t, "make", dir)
	paths := must(filepath.Glob(filepath.Join(dir, "*")))
	for _, path := range paths {
		digest(t, path)
	}
	oracle(t, append([]string{"check"}, paths...)...)
}

func TestParquetTestingAgreesWithPyarrow(t *testing.T) {
	dir := t.TempDir()
	var paths []string
	for _, path := range parquetTesting(t) {
		if name := filepath.Base(path); refused[name] == "" && name != "incorrect_map_schema.parquet" { // pyarrow refuses that
			paths = append(paths, write(t, dir, name, string(must(os.ReadFile(path)))))
			digest(t, paths[len(paths)-1])
		}
	}
	oracle(t, append([]string{"check"}, paths...)...)
}

// digest writes, beside the file, what we read of it, a filtered copy, and its scalars as a result.
func digest(t *testing.T, path string) {
	t.Helper()
	files := must(input.List(t.Context(), []string{path}, nil))
	columns := must(input.Columns(t.Context(), files))
	dumps := make([]struct {
		Name string
		Type corpus.Type
		Rows [][]string
	}, len(columns))
	for i, c := range columns {
		dumps[i].Name, dumps[i].Type = c.Name, c.Type
	}
	var result bytes.Buffer
	scalars := slices.DeleteFunc(slices.Clone(columns), func(c corpus.Column) bool { return !c.Type.Scalar() })
	w := must(parquetio.NewWriter(&result, append(scalars, corpus.Column{Name: "a.b", Type: corpus.Bool})))
	for _, split := range must(input.Splits(t.Context(), files, columns, func(int64) int64 { return 1 })) {
		err := input.Read(t.Context(), split, columns, roomy, func(row *corpus.Row) error {
			var values []corpus.Value
			for i, v := range row.Values {
				if columns[i].Type.Scalar() {
					values = append(values, v)
				}
				dumps[i].Rows = append(dumps[i].Rows, hexTexts(v))
			}
			return w.Append(append(values, corpus.Value{}))
		})
		if err != nil {
			t.Error(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	write(t, "", path+".result", result.String())
	write(t, "", path+".rows", string(must(json.Marshal(dumps))))
	write(t, "", path+".copy", copyWithout(t, files[0], func(row int) bool { return row%3 == 1 }))
}

func hexTexts(v corpus.Value) []string {
	texts := []string{}
	if !v.IsNull() && v.Kind != corpus.KindList && v.Kind != corpus.KindMap {
		texts = append(texts, hex.EncodeToString(v.AppendText(nil)))
	}
	for _, item := range v.Items {
		texts = append(texts, hex.EncodeToString(item))
	}
	if v.Kind == corpus.KindMap {
		for _, number := range v.Numbers {
			texts = append(texts, hex.EncodeToString(corpus.Float(number).AppendText(nil)))
		}
	}
	return texts
}

package input

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/apache/arrow/go/v15/arrow/memory"
	"github.com/parquet-go/parquet-go"

	"github.com/batchdedup/batchdedup/io/corpus"
)

func TestCutsInColumnarFiles(t *testing.T) {
	ok := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	texts := []string{"one two three", "dropped", "one two three", "a long text that a view holds apart"}
	edits := []corpus.Edit{
		{}, {Drop: true, Cut: []corpus.Cut{{Span: corpus.Span{End: 2}}}},
		{Cut: []corpus.Cut{{Span: corpus.Span{End: 1}}, {Span: corpus.Span{Start: 3, End: 8}, Space: true}}},
		{Cut: []corpus.Cut{{Span: corpus.Span{Start: 2, End: 7}}}},
	}
	files := map[string]*bytes.Buffer{"in.parquet": {}}
	type row struct {
		Other string `parquet:"other"`
		Text  string `parquet:"text,dict"`
	}
	var rows []row
	for _, text := range texts {
		rows = append(rows, row{text, text})
	}
	ok(parquet.Write(files["in.parquet"], rows))
	for _, kind := range []arrow.DataType{arrow.BinaryTypes.String, arrow.BinaryTypes.LargeString, arrow.BinaryTypes.StringView} {
		schema := arrow.NewSchema([]arrow.Field{{Name: "other", Type: arrow.BinaryTypes.String}, {Name: "text", Type: kind}}, nil)
		builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
		for _, text := range texts {
			for _, field := range builder.Fields() {
				ok(field.AppendValueFromString(text))
			}
		}
		file := new(bytes.Buffer)
		files[kind.Name()+".arrow"] = file
		w := ipc.NewWriter(file, ipc.WithSchema(schema))
		ok(w.Write(builder.NewRecord()))
		ok(w.Close())
	}
	limits := corpus.Limits{Memory: 1 << 28, Document: 1 << 20}
	list := func(name string, data []byte) []corpus.File {
		path := filepath.Join(t.TempDir(), name)
		ok(os.WriteFile(path, data, 0o666))
		listed, err := List(t.Context(), []string{path}, nil)
		ok(err)
		return listed
	}
	for name, data := range files {
		var copied bytes.Buffer
		next := -1
		ok(Copy(t.Context(), list(name, data.Bytes())[0], &copied, limits, corpus.Editor{Text: "text", Next: func() (corpus.Edit, error) {
			next++
			return edits[next], nil
		}}))
		columns := []corpus.Column{{Name: "other", Type: corpus.String}, {Name: "text", Type: corpus.String}}
		splits, err := Splits(t.Context(), list(name, copied.Bytes()), columns, func(total int64) int64 { return total + 1 })
		ok(err)
		var got []string
		ok(Read(t.Context(), splits[0], columns, limits, func(row *corpus.Row) error {
			got = append(got, string(row.Values[0].Bytes), string(row.Values[1].Bytes))
			return nil
		}))
		if want := []string{texts[0], texts[0], texts[2], "ne three", texts[3], "a text that a view holds apart"}; !slices.Equal(got, want) {
			t.Errorf("%s has %q", name, got)
		}
	}
}

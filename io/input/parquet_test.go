package input_test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
)

func parquetOf[Row any](rows []Row, options ...parquet.WriterOption) string {
	var b bytes.Buffer
	if err := parquet.Write(&b, rows, options...); err != nil {
		panic(err)
	}
	return b.String()
}

type document struct {
	ID   int64  `parquet:"id"`
	Text string `parquet:"text"`
}

// refused has the files of parquet-testing that are not read, with a word of the reason.
var refused = map[string]string{
	"datapage_v1-corrupt-checksum.parquet":           "checksum",
	"rle-dict-uncompressed-corrupt-checksum.parquet": "checksum",
	"large_string_map.brotli.parquet":                "--memory",
	"column_chunk_key_value_metadata.parquet":        "footer",
}

func parquetTesting(t *testing.T) []string {
	paths := must(filepath.Glob("../../../shared/data/parquet-testing/*.parquet"))
	if len(paths) == 0 {
		t.Skip("apache/parquet-testing is not beside the checkout")
	}
	return paths
}

func TestParquetTestingIsReadOrRefused(t *testing.T) {
	for _, path := range parquetTesting(t) {
		_, err := read(path, roomy)
		if reason := refused[filepath.Base(path)]; reason != "" {
			wantInputError(t, err, filepath.Base(path), reason)
		} else if err != nil {
			t.Error(err)
		}
	}
}

func TestFilesThatDifferInOrderAndWidth(t *testing.T) {
	type narrow struct {
		Text []byte `parquet:"text"`
		ID   int32  `parquet:"id"`
	}
	dir := t.TempDir()
	write(t, dir, "a.parquet", parquetOf([]narrow{{[]byte("one"), -1}}))
	write(t, dir, "b.parquet", parquetOf([]struct{ Other int64 }{}))
	write(t, dir, "c.parquet", parquetOf([]document{{1<<53 + 1, "two"}}))
	wantRows(t, dir, "id text id", "-1 'one' -1", "9007199254740993 'two' 9007199254740993")

	write(t, dir, "d.parquet", parquetOf([]struct{ Body string }{{"three"}}))
	_, err := read(dir, roomy, "text")
	wantInputError(t, err, "d.parquet", `no column "text"`, `"Body"`)
}

func TestCutParquetIsRefused(t *testing.T) {
	whole := parquetOf([]document{{1, "one"}})
	for _, size := range []int{0, 4, len(whole) / 2, len(whole) - 1} {
		_, err := read(write(t, t.TempDir(), "cut.parquet", whole[:size]), roomy)
		wantInputError(t, err, "cut.parquet", "cut short")
	}
}

func TestLargeRowGroupIsSharedAndReadInLittleMemory(t *testing.T) {
	type tagged struct {
		ID   int64    `parquet:"id"`
		Text string   `parquet:"text,snappy"`
		Tags []string `parquet:"tags,list"`
	}
	rows := make([]tagged, 1100)
	for i := range rows {
		rows[i] = tagged{int64(i), fmt.Sprint(i, strings.Repeat(" ", 64<<10)), []string{"a", fmt.Sprint(i)}}
	}
	files := []corpus.File{fileAt(write(t, t.TempDir(), "a.parquet", parquetOf(rows, parquet.DataPageStatistics(false))))}
	columns := must(input.Columns(t.Context(), files))
	splits := must(input.Splits(t.Context(), files, columns, func(total int64) int64 { return total / 4 }))
	n := 0
	for _, split := range splits {
		err := input.Read(t.Context(), split, columns, corpus.Limits{Memory: 12 << 20, Document: 1 << 20}, func(row *corpus.Row) error {
			if v := row.Values; v[0].Int != int64(n) || string(v[1].Bytes) != rows[n].Text || string(v[2].Items[1]) != rows[n].Tags[1] {
				t.Fatalf("row %d is %.40s", n, show(row))
			}
			n++
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if len(splits) < 2 || n != len(rows) {
		t.Errorf("%d rows in %d splits", n, len(splits))
	}
}

func TestLimitsNameTheRow(t *testing.T) {
	dir, long := t.TempDir(), strings.Repeat("word ", 200_000)
	for name, c := range map[string]struct{ content, place string }{
		"a.parquet":  {parquetOf([]document{{0, "a"}, {1, long}}, parquet.MaxRowsPerRowGroup(1), parquet.DataPageStatistics(false)), "row 1"},
		"a.jsonl":    {`{"text":"a"}` + "\n" + `{"text":"` + long + `"}`, "line 2"},
		"a.jsonl.gz": {gzipped(`{"text":"a"}` + "\n" + `{"text":"` + long + `"}`), "line 2"},
		"a.csv":      {"text\na\n" + long, "line 3"},
		"a.wet":      {record("conversion", "text/plain", "a") + record("conversion", "text/plain", long), "record 2"},
		"a.arrow":    {arrowOf([]document{{0, "a"}, {1, long}}), "batch 0"},
		"a.txt":      {long, "a.txt"},
	} {
		for _, limit := range []corpus.Limits{{Memory: 64 << 20, Document: 1 << 19}, {Memory: 1 << 19, Document: 64 << 20}} {
			_, err := read(write(t, dir, name, c.content), limit, "text")
			wantInputError(t, err, name, "--memory", "limit of")
			if limit.Memory > limit.Document || name != "a.parquet" { // whose footer quotes the text
				wantInputError(t, err, c.place)
			}
		}
	}
}

package input_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/apache/arrow/go/v15/arrow/memory"
	"golang.org/x/text/encoding/unicode"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
)

func arrowOf(rows []document) string {
	schema := arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}, {Name: "text", Type: arrow.BinaryTypes.String}}, nil)
	var out bytes.Buffer
	w, b := ipc.NewWriter(&out, ipc.WithSchema(schema)), array.NewRecordBuilder(memory.DefaultAllocator, schema)
	for batch := range slices.Chunk(rows, 1000) {
		for _, row := range batch {
			b.Field(0).(*array.Int64Builder).Append(row.ID)
			b.Field(1).(*array.StringBuilder).Append(row.Text)
		}
		must(0, w.Write(b.NewRecord()))
	}
	must(0, w.Close())
	return out.String()
}

func utf16Of(s string) string {
	return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s))
}

func TestEveryFormatReadsAndCopiesOneCorpusAlike(t *testing.T) {
	var documents []document
	var all, kept []string
	var jsonl, csv strings.Builder
	csv.WriteString("id,text\r\n")
	for i := range 3000 {
		d := document{1<<53 + int64(i), strings.Repeat("a \"b\",\r\n7,é\n", i%50)}
		documents, all = append(documents, d), append(all, fmt.Sprintf("%d '%s'", d.ID, d.Text))
		if i%3 != 0 {
			kept = append(kept, all[i])
		}
		fmt.Fprintf(&jsonl, "{\"id\":%d,\"text\":%+q}\n", d.ID, d.Text)
		fmt.Fprintf(&csv, "%d,\"%s\"\r\n", d.ID, strings.ReplaceAll(d.Text, `"`, `""`))
	}
	lines := jsonl.String()
	for name, content := range map[string]string{
		"a.parquet": parquetOf(documents), "no-extension": parquetOf(documents), "a.arrow": arrowOf(documents),
		"a.jsonl": lines, "a.csv": csv.String(), "a.CSV.gz": gzipped(csv.String()), "wide.csv": utf16Of(csv.String()),
		"a.jsonl.gz":  gzipped(lines[:999]) + gzipped(lines[999:]),
		"a.jsonl.zst": zstded(lines[:999]) + zstded(lines[999:]),
	} {
		path := write(t, t.TempDir(), name, content)
		wantRows(t, path, "id text", all...)
		copied := copyWithout(t, fileAt(path), func(row int) bool { return row%3 == 0 })
		wantRows(t, write(t, t.TempDir(), name, copied), "id text", kept...)
		if copied[:2] != content[:2] {
			t.Errorf("the copy of %s is stored in another way", name)
		}
		wantRows(t, write(t, t.TempDir(), name, copyWithout(t, fileAt(path), func(int) bool { return true })), "id text")
	}
}

func TestLargeTextFilesAreCutAndKeepLineNumbers(t *testing.T) {
	filler := strings.Repeat("x", 1000)
	for name, content := range map[string]string{
		"a.jsonl": "\n" + strings.Repeat(`{"text":"`+filler+"\"}\n", 1999) + "{",
		"a.csv":   "text\n" + strings.Repeat("\"\n"+filler+filler+"\"\n", 999) + "\na,b",
	} {
		path := write(t, t.TempDir(), name, content)
		splits := must(input.Splits(t.Context(), []corpus.File{fileAt(path)}, nil, func(total int64) int64 { return total / 4 }))
		if rows := must(read(path, roomy)); len(splits) < 4 || rows[len(rows)-1] != "bad line 2001" {
			t.Errorf("%s: %d splits, and last %.20q", name, len(splits), rows[len(rows)-1])
		}
	}
}

func TestCutStreamsAreRefused(t *testing.T) {
	lines := strings.Repeat("{\"text\":\"a\"}\n", 100)
	for name, content := range map[string]string{
		"a.jsonl.gz": gzipped(lines), "a.jsonl.zst": zstded(lines), "a.arrow": arrowOf([]document{{1, "one"}}),
		"a.json": "[" + strings.ReplaceAll(lines, "\n", ",") + "{}]",
		"a.wet":  record("conversion", "text/plain", lines), "a.wet.gz": gzipped(record("conversion", "text/plain", lines)),
	} {
		for _, cut := range []int{6, 12} {
			_, err := read(write(t, t.TempDir(), name, content[:len(content)-cut]), roomy)
			wantInputError(t, err, name, "cut short")
		}
	}
}

func TestJSONLines(t *testing.T) {
	deep := strings.Repeat("[", 1000) + strings.Repeat("]", 1000)
	for _, c := range []struct {
		content, columns string
		want             []string
	}{
		{"\ufeff{\"a\":1}\r\n\r\n  \n{\"a\":2}", "a", []string{"1", "2"}},
		{`{"a":"007"}` + "\n" + `{"a":7}`, "a", []string{"'007'", "'7'"}},
		{`{"a":18446744073709551615}`, "a", []string{"'18446744073709551615'"}},
		{`{"a":1}` + "\n" + `{"a":2.5e0}` + "\n" + `{"a":NaN}` + "\n{}", "a", []string{"1", "2.5", "null", "null"}},
		{`{"t\u0065xt":"\ud83d\ude00\ud83d\\\"\/"}`, "text", []string{"'😀\ufffd\\\"/'"}},
		{`{"m":{"x":{"y":true},"n":2},"l":[1,null,2.50],"c":[{"s":"a"},{"s":"b"}]}`, "m.x.y m l c.s", []string{"true [n][2] [1 2.5][1 2.5] [a b][]"}},
		{"{\"a\":1}\n\n{\"a\":1\n[1]\n{\"a\":1}{}\n{\"a\":01}\n{\"b\":" + deep + "}\n{\"a\":2}", "a", []string{"1", "bad line 3", "bad line 4", "bad line 5", "bad line 6", "bad line 7", "2"}},
		{"\n\n", "a", nil},
	} {
		wantRows(t, write(t, t.TempDir(), "a.jsonl", c.content), c.columns, c.want...)
	}
}

func TestLongJSONLine(t *testing.T) {
	long := strings.Repeat("w", 50<<20)
	wantRows(t, write(t, t.TempDir(), "a.jsonl", `{"id":1,"text":"`+long+"\"}\n{\"id\":2}"), "id", "1", "2")
}

func TestCSVAsPeopleSaveIt(t *testing.T) {
	for name, content := range map[string]string{
		"clean":        "id,text\n1,\"a, b\"\n2,c\n",
		"semicolons":   "id;text\n1;a, b\n2;c",
		"tabs":         "id\ttext\n1\ta, b\n2\tc\n",
		"excel":        "\ufeffsep=;\r\nID;Text\r\n1;a, b\r\n;\r\n2;c\r\n",
		"title":        "Export, March\n\nReport,,\n id , text ,\n1, \"a, b\",\n2,c,\n",
		"old mac":      "id,text\r1,\"a, b\"\r2,c\r",
		"pandas index": ",id,text\n0,1,\"a, b\"\n1,2,c\n",
		"joined":       "id,text\n1,\"a, b\"\nid,text\n2,c\n",
	} {
		wantRows(t, write(t, t.TempDir(), name+".csv", content), "id text", "1 'a, b'", "2 'c'")
	}
	wantRows(t, write(t, t.TempDir(), "a.csv", "id,text\n007,\n8,\"\"\n9,5\" nail\n"), "id text", "'007' null", "'8' ''", `'9' '5" nail'`)
	wantRows(t, write(t, t.TempDir(), "a.tsv", "id\ttext\n1\t\"Hi\" she said\n"), "text", `'"Hi" she said'`)
	wantRows(t, write(t, t.TempDir(), "a.csv", "id,text\n1,a,b\n2\n3,\"a\"b\n4,d\n5,\"e\n"), "text", "bad line 2", "bad line 3", "bad line 4", "'d'", "bad line 6")
	_, err := read(write(t, t.TempDir(), "a.csv", "text,text\na,b\n"), roomy, "text")
	wantInputError(t, err, "two columns")
}

func TestOneValueOfTextMakesAColumnText(t *testing.T) {
	for values, want := range map[string]corpus.Column{
		"1 NA 10":               {Type: corpus.Int64},
		"3 1,5 10":              {Type: corpus.String},
		"3 #REF! 5":             {Type: corpus.String},
		"007 010 123":           {Type: corpus.String},
		"2024-01-02 2023-12-31": {Type: corpus.String},
	} {
		want.Name, want.Inferred = "score", true
		path := write(t, t.TempDir(), "a.csv", "score;text\n"+strings.ReplaceAll(values+" ", " ", ";a\n"))
		if got := must(input.Columns(t.Context(), []corpus.File{fileAt(path)}))[0]; got != want {
			t.Errorf("%s: got %v", values, got)
		}
	}
	wantRows(t, write(t, t.TempDir(), "a.csv", "id,text\nNA,NA\n1,b\n"), "id text", "null 'NA'", "1 'b'")
}

func record(kind, contentType, block string) string {
	return fmt.Sprintf("WARC/1.1\r\nWARC-Type: %s\r\nWARC-Target-URI: <http://example.org/>\r\nWARC-Date: 2024-01-02T03:04:05Z\r\n"+
		"Content-Type: %s\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n", kind, contentType, len(block), block)
}

func response(head, body string) string {
	return record("response", "application/http; msgtype=response", "HTTP/1.1 "+head+"\r\n\r\n"+body)
}

func crawl() []string {
	const ok = "200 OK\r\nContent-Type: text/html"
	packed := gzipped("<p>é")
	return []string{
		record("warcinfo", "application/warc-fields", "software: test"),
		record("request", "application/http; msgtype=request", "GET / HTTP/1.1\r\n\r\n"),
		strings.Replace(response(ok, "<p>é"), "WARC/1.1", "WARC/1.0", 1),
		response(ok+"\r\nTransfer-Encoding: chunked\r\nContent-Encoding: gzip", fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", len(packed), packed)),
		response(ok+"\r\nTransfer-Encoding: chunked\r\nContent-Encoding: gzip", "<p>é"),
		response(ok+"; charset=koi8-r", "<p>\xc4\xc1"),
		response("200\r\nContent-Type: text/plain", "a<b"),
		response("404 Not Found\r\nContent-Type: text/html", "<p>gone"),
		response("200 OK\r\nContent-Type: image/png", "\x89PNG"),
		record("revisit", "application/http; msgtype=response", "HTTP/1.1 "+ok+"\r\n\r\n"),
		response(ok+"\r\nContent-Encoding: gzip", packed[:15]),
	}
}

func TestWARC(t *testing.T) {
	var members string
	for _, record := range crawl() {
		members += gzipped(record)
	}
	rows := []string{
		"200 '<p>é'", "200 '<p>é'", "200 '<p>é'", "200 '<p>да'", "200 'a&lt;b'",
		"skipped 404 null", "skipped 200 null", "skipped 200 null", "bad record 11",
	}
	wantRows(t, write(t, t.TempDir(), "a.warc", strings.Join(crawl(), "")), "status html", rows...)
	path := write(t, t.TempDir(), "a.warc.gz", members)
	wantRows(t, path, "status html", rows...)
	want := gzipped(crawl()[0]) + gzipped(crawl()[1]) + gzipped(crawl()[3])
	if copyWithout(t, fileAt(path), func(row int) bool { return row != 1 }) != want {
		t.Error("the copy is not the kept records, each a member")
	}
	wantRows(t, write(t, t.TempDir(), "a.warc.wet", crawl()[0]+record("conversion", "text/plain", "a<b")),
		"url date text", "'http://example.org/' 2024-01-02T03:04:05Z 'a<b'")
}

func TestCopyOfOneDocument(t *testing.T) {
	file := fileAt(write(t, t.TempDir(), "a.html", "<p>\xe9"))
	if got := copyWithout(t, file, func(int) bool { return false }); got != "<p>\xe9" {
		t.Errorf("copied %q", got)
	}
	drop := corpus.Editor{Next: func() (corpus.Edit, error) { return corpus.Edit{Drop: true}, nil }}
	if err := input.Copy(t.Context(), file, io.Discard, roomy, drop); !errors.Is(err, input.ErrDropped) {
		t.Errorf("got %v", err)
	}
}

func TestChangedFileIsRefused(t *testing.T) {
	path := write(t, t.TempDir(), "a.jsonl", "{\"text\":\"a\"}\n")
	file := fileAt(path)
	err := input.Copy(t.Context(), file, io.Discard, roomy, corpus.Editor{Next: func() (corpus.Edit, error) {
		return corpus.Edit{}, os.WriteFile(path, []byte("{\"text\":\"bc\"}\n"), 0o666)
	}})
	wantInputError(t, err, "a.jsonl", "changed")
	split := corpus.Split{Parts: []corpus.Part{{File: &file, End: file.Size}}}
	wantInputError(t, input.Read(t.Context(), split, nil, roomy, nil), "a.jsonl", "changed")
}

func TestCallersFailureIsNotTheFilesFault(t *testing.T) {
	file := fileAt(write(t, t.TempDir(), "a.wet", record("conversion", "text/plain", "a")))
	full := errors.New("disk full")
	err := input.Read(t.Context(), corpus.Split{Parts: []corpus.Part{{File: &file}}}, nil, roomy, func(*corpus.Row) error { return full })
	if err != full { //nolint:errorlint // it must not be wrapped in an InputError
		t.Errorf("got %v", err)
	}
}

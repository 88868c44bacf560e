package input_test

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/dsnet/compress/bzip2"
	"github.com/klauspost/compress/dict"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"

	"github.com/batchdedup/batchdedup/io/input"
)

func TestJSONThatIsNotLines(t *testing.T) {
	for _, c := range []struct{ name, start, between, end string }{
		{"array", "[", ",", "]"},
		{"indented array", "\ufeff[\n  ", ",\n  ", "\n]\n"},
		{"Elasticsearch", `{"took":1,"_shards":{"hits":[1]},"hits":{"total":{"value":3},"hits":[`, ", ", `]},"aggregations":{"a":"]"}}`},
		{"Solr", `{"responseHeader":{"status":0},"response":{"numFound":3,"docs":[`, ",", "]}}\n"},
		{"DynamoDB", `{"Items": [`, ",", `], "Count": 3}`},
		{"indented objects", "", "\n", ""},
	} {
		rows := []string{"{\n \"text\": \"a]\"\n}", "{\n \"text\": \"\\\"}\"\n}", "{\n \"text\": \"c\"\n}"}
		path := write(t, t.TempDir(), c.name+".json", c.start+strings.Join(rows, c.between)+c.end)
		wantRows(t, path, "text", "'a]'", `'"}'`, "'c'")
		for dropped := range 1 << len(rows) {
			var kept []string
			for i, row := range rows {
				if dropped>>i&1 == 0 {
					kept = append(kept, row)
				}
			}
			got := copyWithout(t, fileAt(path), func(row int) bool { return dropped>>row&1 != 0 })
			if want := c.start + strings.Join(kept, c.between) + c.end; got != want {
				t.Errorf("%s: got %q, want %q", c.name, got, want)
			}
		}
	}
	page := `{"_scroll_id":"s","hits":{"hits":[{"_id":"a"},{"_id":"b"}]}}` + "\n"
	wantRows(t, write(t, t.TempDir(), "scroll.json", page+page), "_id", "'a'", "'b'", "'a'", "'b'")
	wantRows(t, write(t, t.TempDir(), "own.jsonl", "{\"hits\":3}\n{\"hits\":4}"), "hits", "3", "4")
	wantRows(t, write(t, t.TempDir(), "bad.json", "[{\"a\":1},\n{\"a\":\n?},\n7,{\"a\":2}]"), "a", "1", "bad line 2", "bad line 4", "2")
	wantRows(t, write(t, t.TempDir(), "first.jsonl", "{\"a\":1\n{\"a\":2}"), "a", "bad line 1", "2")
	_, err := read(write(t, t.TempDir(), "mixed.json", page+`{"error":"timeout"} oops`), roomy)
	wantInputError(t, err, "mixed.json: line 2")
}

func TestChatTurnsAreStringsOrParts(t *testing.T) {
	chat := `{"m":[{"content":"a"},{"content":[{"type":"text","text":"b"},{"type":"image","url":"u"}]}]}`
	wantRows(t, write(t, t.TempDir(), "a.jsonl", chat), "m.content", "[a b][]")
}

func zipped(namesAndContents ...string) string {
	var b bytes.Buffer
	archive := zip.NewWriter(&b)
	for i := 0; i < len(namesAndContents); i += 2 {
		must(io.WriteString(must(archive.Create(namesAndContents[i])), namesAndContents[i+1]))
	}
	must(0, archive.Close())
	return b.String()
}

func TestEveryCompression(t *testing.T) {
	const first, second = "{\"id\":1}\n", "{\"id\":2}\n{\"id\":3}\n"
	var b bytes.Buffer
	pack := func(w io.WriteCloser, content string) string {
		must(io.WriteString(w, content))
		must(0, w.Close())
		defer b.Reset()
		return b.String()
	}
	joined := func(open func() io.WriteCloser) string { return pack(open(), first) + pack(open(), second) }
	chunk := func(plain string) string {
		stored := snappy.Encode(nil, []byte(plain))
		return string(binary.BigEndian.AppendUint32(nil, uint32(len(stored)))) + string(stored)
	}
	for name, content := range map[string]string{
		"a.jsonl.xz":      joined(func() io.WriteCloser { return must(xz.NewWriter(&b)) }),
		"nameless.bz2":    joined(func() io.WriteCloser { return must(bzip2.NewWriter(&b, nil)) }),
		"a.jsonl.lz4":     joined(func() io.WriteCloser { return lz4.NewWriter(&b) }),
		"a.jsonl.sz":      joined(func() io.WriteCloser { return snappy.NewBufferedWriter(&b) }),
		"a.jsonl.lzma":    pack(must(lzma.NewWriter(&b)), first+second),
		"a.jsonl.br":      pack(brotli.NewWriter(&b), first+second),
		"a.jsonl.deflate": pack(zlib.NewWriter(&b), first+second),
		"a.jsonl.snappy":  string(binary.BigEndian.AppendUint32(nil, uint32(len(first+second)))) + chunk(first) + chunk(second),
		"a.jsonl.zip":     zipped("a.jsonl", first+second),
	} {
		path := write(t, t.TempDir(), name, content)
		wantRows(t, path, "id", "1", "2", "3")
		copied := copyWithout(t, fileAt(path), func(row int) bool { return row == 1 })
		wantRows(t, write(t, t.TempDir(), name, copied), "id", "1", "3")
		for _, cut := range []int{3, 6, 12} {
			_, err := read(write(t, t.TempDir(), name, content[:len(content)-cut]), roomy)
			if err == nil {
				t.Errorf("%s is read although it lacks its last %d bytes", name, cut)
			}
		}
	}
}

func TestLongZstdWindow(t *testing.T) {
	const frameWith2GiBWindow, lastRawBlockOf8 = "\x28\xb5\x2f\xfd\x00\xa8", "\x41\x00\x00"
	const frameWith128MiBWindow = "\x28\xb5\x2f\xfd\x00\x88"
	path := write(t, t.TempDir(), "comments.zst", frameWith2GiBWindow+lastRawBlockOf8+`{"id":1}`)
	_, err := read(path, roomy)
	wantInputError(t, err, "zstd window needs 2.0 GiB", "--memory")
	path = write(t, t.TempDir(), "comments.zst", frameWith128MiBWindow+lastRawBlockOf8+`{"id":1}`)
	wantRows(t, path, "id", "1")
}

func TestFormsOfWebArchive(t *testing.T) {
	page := func(text string) string { return response("200 OK\r\nContent-Type: text/html", text) }
	arc := func(url, body string) string {
		return fmt.Sprintf("%s 127.0.0.1 19961104142103 text/html %d\n%s\n", url, len(body), body)
	}
	var samples [][]byte
	for i := range 100 {
		samples = append(samples, []byte(page(fmt.Sprint("<p>", i*i*i))))
	}
	dictionary := must(dict.BuildZstdDict(samples, dict.Options{MaxDictSize: 2000, HashBytes: 6}))
	frames := must(zstd.NewWriter(nil, zstd.WithEncoderDict(dictionary))).EncodeAll([]byte(page("<p>a")+page("<p>b")), nil)
	withDictionary := func(stored string) string {
		return string(binary.LittleEndian.AppendUint32([]byte("\x5d\x2a\x4d\x18"), uint32(len(stored)))) + stored + string(frames)
	}
	const answer = "HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n"
	for name, content := range map[string]string{
		"a.wacz":          zipped("archive/1.warc.gz", gzipped(page("<p>a")), "pages/pages.jsonl", "{}", "archive/2.warc", page("<p>b")),
		"a.arc.gz":        gzipped(arc("filedesc://a.arc", "1 0 Archive\n")) + gzipped(arc("http://a/ b", answer+"<p>a")+arc("http://b/", "<p>b")),
		"plain.warc.zst":  withDictionary(string(dictionary)),
		"packed.warc.zst": withDictionary(zstded(string(dictionary))),
		"newline.warc":    response("200 OK\r\nContent-Encoding: gzip", gzipped("<p>a")+"\n") + page("<p>b"),
	} {
		path := write(t, t.TempDir(), name, content)
		wantRows(t, path, "html", "'<p>a'", "'<p>b'")
		copied := copyWithout(t, fileAt(path), func(row int) bool { return row == 0 })
		wantRows(t, write(t, t.TempDir(), name, copied), "html", "'<p>b'")
	}
}

func TestCopyKeepsWhatARevisitRefersTo(t *testing.T) {
	with := func(field, record string) string { return strings.Replace(record, "\r\n", "\r\n"+field+"\r\n", 1) }
	for original, reference := range map[string]string{
		"WARC-Record-ID: <urn:1>":     "WARC-Refers-To: <urn:1>",
		"WARC-Payload-Digest: sha1:A": "WARC-Payload-Digest: sha1:A",
	} {
		kept := with(original, response("200 OK", "<p>a")) + with(reference, record("revisit", "application/http", ""))
		path := write(t, t.TempDir(), "a.warc", response("200 OK", "<p>b")+kept)
		if got := copyWithout(t, fileAt(path), func(row int) bool { return row < 2 }); got != kept {
			t.Errorf("got %q", got)
		}
	}
}

func TestListedURLs(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "src=c%2Fd/a b.csv", "text\na\n")
	root := "file:///" + strings.TrimPrefix(filepath.ToSlash(dir), "/")
	for _, url := range []string{root + "/src=c%2Fd/a b.csv", root + "/src=c%252Fd/a%20b.csv"} {
		wantRows(t, url, "text", "'a'")
	}
}

func TestOnlyCommittedFilesAreRead(t *testing.T) {
	tree(t, "t/p-tid-1-a.csv t/p-tid-2-a.csv t/p-tid-3-a.csv t/_started_2 t/_started_3")
	write(t, "", "t/_committed_2", `{"added":["p-tid-2-a.csv"],"removed":["p-tid-1-a.csv"]}`)
	if files := must(input.List(t.Context(), []string{"t"}, nil)); len(files) != 1 || files[0].Relative != "p-tid-2-a.csv" {
		t.Errorf("listed %v", files)
	}
}

func TestAFrameInOneObjectIsRefusedWithItsCause(t *testing.T) {
	for _, frame := range []string{
		`{"id":{"0":7,"1":8},"text":{"0":"a","1":"b"}}`, `{"text":{"0":"\"a","1":"b"}}`,
		`{"0":{"text":"a"},"1":{"text":"b"}}`, `{"columns":["text"],"index":[0,1],"data":[["a"],["b"]]}`,
	} {
		_, err := read(write(t, t.TempDir(), "frame.json", frame), roomy)
		wantInputError(t, err, `orient="records"`)
	}
	wantRows(t, write(t, t.TempDir(), "rows.jsonl", `{"choices":{"0":"x","1":"y"},"text":"a"}`+"\n"), "text", "'a'")
}

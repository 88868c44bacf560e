package input_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
)

// copyOn drops a third of a file's rows and all of a stretch, and adds a column where it can.
func copyOn(t *testing.T, processors int, location string, out io.Writer) error {
	limit := corpus.Limits{Memory: 128 << 20, Document: 8 << 20, Processors: processors}
	var row int64
	edits := corpus.Editor{Next: func() (corpus.Edit, error) {
		row++
		return corpus.Edit{Drop: row%3 == 0 || row > 300 && row <= 600, Added: []corpus.Value{corpus.Int(row)}}, nil
	}}
	if !strings.Contains(location, ".warc") {
		edits.Add = []corpus.Column{{Name: "number", Type: corpus.Int64}}
	}
	return input.Copy(t.Context(), fileAt(location), out, limit, edits)
}

// unpacked gives the content of a zstd file, or of the first member of a gzip file.
func unpacked(file []byte) []byte {
	if r, err := gzip.NewReader(bytes.NewReader(file)); err == nil {
		r.Multistream(false)
		return must(io.ReadAll(r))
	}
	return must(must(zstd.NewReader(nil)).DecodeAll(file, nil))
}

// A fullDisk fails after some bytes.
type fullDisk struct{ room int }

var errFullDisk = errors.New("the disk is full")

func (d *fullDisk) Write(p []byte) (int, error) {
	if d.room -= len(p); d.room < 0 {
		return 0, errFullDisk
	}
	return len(p), nil
}

func TestACopyIsTheSameOnAnyProcessors(t *testing.T) {
	records := largeFiles()
	twice := func(name string) string { return strings.Join(slices.Repeat(records[name], 2), "") }
	lines := strings.ReplaceAll(twice("a.jsonl"), "\n{\n", "\n")
	var documents []document
	for i, text := range slices.Repeat(largeTexts(), 2) {
		documents = append(documents, document{int64(i), text})
	}
	type coded struct {
		Text string `parquet:"text,dict"`
	}
	video := record("resource", "video/mp4", strings.Repeat("frame", 1<<20))
	files := map[string]string{
		"a.jsonl": lines, "a.jsonl.gz": gzipped(lines), "a.jsonl.zst": zstded(lines), "a.csv.gz": gzipped(twice("a.csv")),
		"a.warc.gz": gzipped(twice("a.warc")), "a.warc.zst": zstded(video + twice("a.warc")),
		"groups.parquet": parquetOf(documents, parquet.MaxRowsPerRowGroup(300), parquet.Compression(&parquet.Snappy)),
		"group.parquet":  parquetOf(documents, parquet.Compression(&parquet.Zstd)),
		"coded.parquet":  parquetOf(slices.Repeat([]coded{{"a"}, {"b"}}, 1000), parquet.MaxRowsPerRowGroup(300)),
	}
	for name, content := range files {
		dir := t.TempDir()
		location := write(t, dir, name, content)
		var one, many bytes.Buffer
		if err := errors.Join(copyOn(t, 1, location, &one), copyOn(t, 4, location, &many)); err != nil {
			t.Fatal(err)
		}
		if many.Len() > one.Len()*103/100 {
			t.Errorf("%s has %d bytes on four processors, and %d on one", name, many.Len(), one.Len())
		}
		if err := copyOn(t, 4, location, &fullDisk{one.Len() / 2}); !errors.Is(err, errFullDisk) {
			t.Errorf("%s on a full disk gave %v", name, err)
		}
		got, want := many.Bytes(), one.Bytes()
		if strings.HasSuffix(name, ".zst") || strings.HasSuffix(name, ".gz") && name != "a.warc.gz" {
			got, want = unpacked(got), unpacked(want)
		}
		if !bytes.Equal(got, want) || len(must(read(write(t, dir, "copy-"+name, many.String()), roomy))) < 1000 {
			t.Errorf("%s is another on four processors", name)
		}

		damaged := []byte(content)
		copy(damaged[len(damaged)*2/3:], bytes.Repeat([]byte{0xff}, 200))
		location = write(t, dir, "damaged-"+name, string(damaged))
		if wantErr := copyOn(t, 1, location, io.Discard); wantErr != nil {
			wantInputError(t, copyOn(t, 4, location, io.Discard), wantErr.Error())
		}
	}
}

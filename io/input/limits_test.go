package input_test

import (
	"fmt"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
)

func TestTheFirstLookAtAFileHeedsTheLimitOfTheHeap(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(96 << 20))
	line := func(mib int) string { return gzipped(`{"text": "` + strings.Repeat("a", mib<<20) + `"}`) }
	dir := t.TempDir()
	roomy := corpus.Limits{Memory: 1 << 30, Document: 1 << 30}
	// This is too much for one of several probes, but not for one alone.
	if rows, err := read(write(t, dir, "long.jsonl.gz", line(10)), roomy, "text"); len(rows) != 1 {
		t.Errorf("got %d rows, %v", len(rows), err)
	}
	_, err := read(write(t, dir, "huge.jsonl.gz", line(24)), roomy, "text")
	wantInputError(t, err, "line 1", "raise --memory")
}

func TestARefusalNamesItsLikelyCause(t *testing.T) {
	dir := t.TempDir()
	tight := corpus.Limits{Memory: 1 << 20, Document: 1 << 20}
	_, err := read(write(t, dir, "open.csv", "id,text\n1,fine\n2,\"no end\n"+strings.Repeat("3,more\n", 1<<18)), tight, "text")
	wantInputError(t, err, "line 3", "quote")
	_, err = read(write(t, dir, "mac.jsonl", "{\"text\":\"a\"}\r{\"text\":\"b\"}\r"), tight, "text")
	wantInputError(t, err, "carriage return")
}

func TestAPageInSegmentsIsNotJudgedByItsFirst(t *testing.T) {
	page := response("200 OK\r\nContent-Type: text/html", "<p>one")
	first := strings.Replace(page, "WARC-Date", "WARC-Segment-Number: 1\r\nWARC-Date", 1)
	folded := strings.Replace(page, "Content-Type: application/", "Content-Type:\r\n application/", 1)
	rows, err := read(write(t, t.TempDir(), "crawl.warc", page+first+folded), corpus.ProcessLimits(), "html")
	if len(rows) != 3 || rows[2] != rows[0] || strings.Contains(rows[1], "one") {
		t.Errorf("got %q, %v", rows, err)
	}
}

func TestAListOfFilesThatIsTooLongSaysWhatItNeeds(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(80 << 20))
	var size corpus.ListSize
	if !size.Add(100_000, false) || size.Add(100_000, true) {
		t.Error("the first files must fit, and the others must not")
	}
	wantInputError(t, size.Check("crawl"), "crawl has 200,000 files", "--memory 279MiB")
}

func TestOnlyTheFilesThatAGlobMatchesCountAgainstTheLimit(t *testing.T) {
	dir := t.TempDir()
	for i := range 200 {
		write(t, dir, fmt.Sprintf("%03d.jsonl", i), `{"text": "a"}`)
	}
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(75_000)) // enough for 100 files
	if files, err := input.List(t.Context(), []string{dir + "/00*.jsonl"}, nil); len(files) != 10 {
		t.Errorf("got %d files, %v", len(files), err)
	}
	_, err := input.List(t.Context(), []string{dir}, nil)
	wantInputError(t, err, "at least 101 files")
}

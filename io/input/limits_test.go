package input_test

import (
	"runtime/debug"
	"strings"
	"testing"

	"github.com/batchdedup/batchdedup/io/corpus"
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
	wantInputError(t, size.Check("crawl"), "crawl has 200,000 files", "--memory 286MiB")
}

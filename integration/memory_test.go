//go:build integration

package integration

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// within runs a command line in a folder, and holds its peak resident size to its --memory. It returns what is printed.
// GNU time measures that, because the kernel would count this large process toward a child of its own.
func within(t *testing.T, dir string, mib, wantExit int, line string) string {
	t.Helper()
	usage := filepath.Join(t.TempDir(), "usage")
	args := slices.Concat([]string{"-o", usage, "-f", "%M", binary}, strings.Fields(line), []string{"--memory", fmt.Sprint(mib, "MiB")})
	cmd := exec.Command("/usr/bin/time", args...)
	cmd.Dir = dir
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != wantExit {
		t.Fatalf("%s: %v\n%s", line, err, stderr.Bytes())
	}
	report := strings.Fields(string(must(os.ReadFile(usage))))
	peak := must(strconv.Atoi(report[len(report)-1])) >> 10
	t.Logf("%3d of %d MiB: %s", peak, mib, line)
	if peak > mib {
		t.Errorf("%s took %d MiB, and was given %d", line, peak, mib)
	}
	return string(stdout)
}

func writeIn(dir, name string, content []byte) {
	check(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
	check(os.WriteFile(filepath.Join(dir, name), content, 0o666))
}

// writeDeltaTable makes a table of the corpus's files.
func writeDeltaTable(dir string) {
	check(os.CopyFS(dir, os.DirFS(pages)))
	const column = `{"name":%q,"type":"string","nullable":true,"metadata":{}}`
	schema := fmt.Sprintf(`{"type":"struct","fields":[`+column+","+column+"]}", "url", "text")
	log := fmt.Appendf(nil, `{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}
{"metaData":{"id":"pages","format":{"provider":"parquet"},"schemaString":%q,"partitionColumns":[],"configuration":{}}}
`, schema)
	for _, entry := range must(os.ReadDir(dir)) {
		log = fmt.Appendf(log, `{"add":{"path":%q,"size":%d,"partitionValues":{},"modificationTime":0,"dataChange":true}}`+"\n",
			entry.Name(), must(entry.Info()).Size())
	}
	writeIn(dir, "_delta_log/00000000000000000000.json", log)
}

func urls(folder string, count int) (list []byte) {
	for n := range count {
		list = fmt.Appendf(list, "https://site.example/%s/%d\n", folder, n*7919)
	}
	return list
}

func TestEveryCommandStaysInsideItsMemory(t *testing.T) {
	t.Parallel()
	const mib = 96
	dir := t.TempDir()
	writeDeltaTable(filepath.Join(dir, "table"))
	writeIn(dir, "items.txt", []byte("What is the sum of the first ten primes, when each is doubled and then lessened by one?\n"))
	writeIn(dir, "old.txt", urls("product", 20_000))
	writeIn(dir, "new.txt", urls("shop/item", 20_000))
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if number, hasMoved := strings.CutPrefix(r.URL.Path, "/product/"); hasMoved {
			http.Redirect(w, r, "/shop/item/"+number, http.StatusMovedPermanently)
		}
	}))
	defer site.Close()
	lines := []string{
		"plan table", "plan spans table", "plan leaks table --reference items.txt",
		"run table --out run", "report run", "filter run --out copy", "export run --to ids", "explain run https://site.example/9",
		"clean table --reference items.txt --out clean", "spans table --out spans", "filter spans", "leaks table --reference items.txt --out leaks",
		"run table --index index --out night", "query --index index items.txt", "export index --to ids",
		"index rebuild index --threshold 0.9 --out rebuilt", "index rollback index --out undone", "index compact index",
		"moves --old old.txt --new new.txt --out moved", "export moved --to nginx", "moves check moved --rate 1000000 --site " + site.URL,
		"apply run",
	}
	for _, line := range lines {
		within(t, dir, mib, 0, line)
	}
	output(t, command("run", pages, "--out", dir+"/tasks", "--engine", "tasks", "--workers", "1"))
	for {
		next := strings.Fields(within(t, dir, mib, 0, "task next tasks"))
		if len(next) != 2 {
			break
		}
		for number := range must(strconv.Atoi(next[1])) {
			within(t, dir, mib, 0, fmt.Sprintf("task run tasks %s %d", next[0], number))
		}
	}
	within(t, dir, mib, 0, "task finish tasks")

	var commands map[string]map[string]json.RawMessage
	check(json.Unmarshal(output(t, command("__flags")), &commands))
	lines = append(lines, "task next ", "task run ", "task finish ", "pull ") // see checkMemoryOfPullAndApply
	for name, flags := range commands {
		if flags["memory"] != nil && !slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, name+" ") }) {
			t.Errorf("%s has --memory, and is not measured", name)
		}
	}
}

// expanding returns a small gzip file whose content is a start, and then 600 MiB of one text over and over.
func expanding(start, repeated string) []byte {
	member := func(text string) []byte {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		must(w.Write([]byte(text)))
		check(w.Close())
		return packed.Bytes()
	}
	return append(member(start), bytes.Repeat(member(strings.Repeat(repeated, 1<<20/len(repeated))), 600)...)
}

func TestARefusalStaysInsideItsMemory(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for n := range 8 {
		writeIn(dir, fmt.Sprintf("lines/%d.jsonl.gz", n), expanding(`{"text": "`, "a "))
	}
	writeIn(dir, "array.json.gz", expanding(`[{"text": [`, "1,"))
	writeIn(dir, "quote.csv.gz", expanding("id,text\n1,fine\n2,\"no end\n", "3,more\n"))
	writeIn(dir, "page.txt.gz", expanding("", "a "))
	writeIn(dir, "long.xml.gz", expanding("<urlset><url><loc>https://site.example/", "a"))
	writeIn(dir, "deep.xml.gz", expanding("<urlset>", "<a>"))
	writeIn(dir, "old.txt", urls("product", 1))
	for _, input := range []string{"lines", "array.json.gz", "quote.csv.gz", "page.txt.gz", "page.txt.gz --format lines"} {
		within(t, dir, 128, 2, "run --out out "+input)
	}
	for _, sitemap := range []string{"long.xml.gz", "deep.xml.gz"} {
		within(t, dir, 128, 2, "moves --old old.txt --out out --new "+sitemap)
	}
}

// shortWords returns pairs of identical documents, whose words have one letter each.
func shortWords(documents, words int, between string) (rows []byte) {
	for n := range documents {
		random := rand.New(rand.NewPCG(uint64(n/2), 0))
		rows = append(rows, `{"text":"`...)
		for range words {
			rows = append(append(rows, byte('a'+random.IntN(26))), between...)
		}
		rows = append(rows, "\"}\n"...)
	}
	return rows
}

func TestAwkwardInputsStayInsideTheirMemory(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeIn(dir, "letters.jsonl", shortWords(4, 2_500_000, " "))
	writeIn(dir, "lines.jsonl", shortWords(4, 2_500_000, `\n`))
	writeIn(dir, "items.jsonl", shortWords(1, 400, " "))
	for _, line := range []string{
		"run letters.jsonl --out run", "spans letters.jsonl --out spans", "filter spans",
		"leaks letters.jsonl --reference items.jsonl --out leaks", "spans lines.jsonl --unit line --min-words 1 --out lines",
	} {
		within(t, dir, 256, 0, line)
	}
	for n := range 30_000 {
		writeIn(dir, fmt.Sprintf("many/%d/%d.jsonl", n%100, n), fmt.Appendf(nil, `{"text":"page %d"}`, n))
	}
	for _, line := range []string{"run many --out files", "report files", "export files --to ids"} {
		within(t, dir, 96, 0, line)
	}
}

// checkMemoryOfPullAndApply prunes an index whose documents together are larger than the memory.
func checkMemoryOfPullAndApply(t *testing.T, address string) {
	const pairs, mib = 200, 96
	url, dir := address+"/large", t.TempDir()
	send(t, http.MethodPut, url, []byte(`{"settings":{"number_of_replicas":0},"mappings":{"dynamic":false}}`))
	for first := 0; first < 2*pairs; first += 20 {
		var body []byte
		for n := first; n < first+20; n++ {
			body = fmt.Appendf(body, `{"index":{"_id":"%d"}}`+"\n"+`{"text":"page %d","attachment":%q}`+"\n", n, n/2, strings.Repeat("x", 250_000))
		}
		send(t, http.MethodPost, url+"/_bulk", body)
	}
	within(t, dir, mib, 0, "pull "+url+" --out pulled")
	within(t, dir, mib, 0, "run pulled --out result")
	within(t, dir, mib, 0, "apply result --to "+url)
	expect(t, len(heldBy(t, url)), pairs)
	within(t, dir, mib, 0, "apply result --undo --to "+url)
}

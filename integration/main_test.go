//go:build integration

package integration

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/parquetio"
	"github.com/batchdedup/batchdedup/stages"
)

var (
	corpusFlag = flag.String("corpus", "", "a folder of Parquet files with url and text, in place of a made-up one")
	binary     string
	pages      string // the corpus
)

func TestMain(m *testing.M) {
	flag.Parse()
	dir := must(os.MkdirTemp("", "batchdedup-integration"))
	defer os.RemoveAll(dir)
	binary, pages = filepath.Join(dir, "batchdedup"), *corpusFlag
	if output, err := exec.Command("go", "build", "-o", binary, "../cmd/batchdedup").CombinedOutput(); err != nil {
		panic(string(output))
	}
	if pages == "" {
		pages = filepath.Join(dir, "pages")
		writePages(pages, 4, 10_000)
	}
	m.Run()
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// writePages writes files of made-up pages, of which a third are edits of others.
func writePages(dir string, files, rows int) {
	check(os.MkdirAll(dir, 0o777))
	random := rand.New(rand.NewPCG(1, 1))
	var texts []string
	for f := range files {
		var file bytes.Buffer
		w := must(parquetio.NewWriter(&file, []corpus.Column{{Name: "url", Type: corpus.String}, {Name: "text", Type: corpus.String}}))
		for range rows {
			var text strings.Builder
			words := 100
			if len(texts) > 0 && random.IntN(3) == 0 {
				text.WriteString(texts[random.IntN(len(texts))])
				words = random.IntN(30)
			}
			for range words {
				fmt.Fprintf(&text, "w%d ", random.IntN(100_000))
			}
			texts = append(texts, text.String())
			check(w.Append([]corpus.Value{corpus.Text(fmt.Appendf(nil, "https://site.example/%d", len(texts))), corpus.Text([]byte(text.String()))}))
		}
		check(w.Close())
		check(os.WriteFile(filepath.Join(dir, fmt.Sprintf("%d.parquet", f)), file.Bytes(), 0o666))
	}
}

// output runs a command that must succeed.
func output(t *testing.T, cmd *exec.Cmd) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd.Args, err, stderr.Bytes()[max(stderr.Len()-4000, 0):])
	}
	return stdout
}

func command(args ...string) *exec.Cmd { return exec.Command(binary, args...) }

func runJob(t *testing.T, args ...string) (summary stages.Summary) {
	t.Helper()
	check(json.Unmarshal(output(t, command(append([]string{"run", "--json"}, args...)...)), &summary))
	return summary
}

// verdicts returns all of a result's table but the column file, as text.
func verdicts(t *testing.T, out string) string {
	t.Helper()
	var text []byte
	columns := []string{"id", "row", "cluster_id", "cluster_size", "keep", "duplicate_of", "similarity", "status"}
	check(result.ReadTable(t.Context(), out+"/clusters", columns, corpus.Limits{Memory: 1 << 30, Document: 1 << 20}, func(values []corpus.Value) error {
		for _, v := range values {
			text = append(v.AppendText(text), '|')
		}
		return nil
	}))
	if len(text) == 0 {
		t.Fatalf("%s has no verdicts", out)
	}
	return string(text)
}

func localVerdicts(t *testing.T, args ...string) string {
	t.Helper()
	out := t.TempDir()
	runJob(t, append([]string{pages, "--out", out}, args...)...)
	return verdicts(t, out)
}

func waitFor(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

package stages

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/batchdedup/batchdedup/internal/runner/task"
)

// writeGzipped writes documents as JSON Lines in one gzip member.
func writeGzipped(t *testing.T, path string, docs []doc) {
	var file bytes.Buffer
	w := gzip.NewWriter(&file)
	for _, d := range docs {
		must(fmt.Fprintf(w, "{\"id\":%q,\"text\":%q,\"status\":%q}\n", d.id, d.text, d.scope))
	}
	check(t, w.Close())
	check(t, os.WriteFile(path, file.Bytes(), 0o666))
}

func TestWorkersShareCompressedFiles(t *testing.T) {
	dir := t.TempDir()
	docs := newWriter(1, 300).corpus(1500)
	writeGzipped(t, filepath.Join(dir, "a.jsonl.gz"), docs[:700])
	writeGzipped(t, filepath.Join(dir, "b.jsonl.gz"), docs[700:750])
	writeGzipped(t, filepath.Join(dir, "c.jsonl.gz"), docs[750:])
	config := func(workers int) Config {
		return Config{Inputs: []string{dir}, Out: filepath.Join(t.TempDir(), "out"), Workers: workers, Memory: 1 << 30}
	}
	rowsOf := func(c Config) [][]string {
		return readColumns(t, filepath.Join(c.Out, "clusters"), "id", "file", "row", "keep", "duplicate_of")
	}
	mapOf := func(s *Summary) task.Report {
		return s.Stages[slices.IndexFunc(s.Stages, func(r task.Report) bool { return r.Name == "map" })]
	}
	one := config(1)
	must(Run(t.Context(), one))
	scaled := task.WithScale(t.Context(), task.Scale{Sizes: task.Sizes{Workers: 4, Least: 8 << 10, Most: 1 << 30, FanIn: 100}, Resident: 1})

	shared := config(4)
	if tasks := mapOf(must(Run(scaled, shared))).Tasks; tasks < 10 {
		t.Errorf("map has %d tasks", tasks)
	}
	same(t, rowsOf(shared), rowsOf(one))

	resumed := config(2)
	stopped, stop := context.WithCancel(scaled)
	defer stop()
	resumed.Progress = func(p Progress) {
		if p.Stage == "map" && p.Done > p.Total/2 {
			stop()
		}
	}
	if _, err := Run(stopped, resumed); err == nil {
		t.Fatal("the job was not stopped")
	}
	resumed.Progress = nil
	if report := mapOf(must(Run(scaled, resumed))); report.Reused == 0 || report.Reused == report.Tasks {
		t.Errorf("the second run of map was %+v", report)
	}
	same(t, rowsOf(resumed), rowsOf(one))

	cluster := config(4)
	runAsTasks(scaled, t, cluster)
	same(t, rowsOf(cluster), rowsOf(one))

	for i := range docs {
		docs[i].scope = "200"
	}
	docs[1400].scope = "none"
	bad := config(4)
	bad.Inputs = []string{filepath.Join(dir, "a.jsonl.gz")}
	bad.Status = "status"
	writeGzipped(t, bad.Inputs[0], docs)
	if _, err := Run(scaled, bad); err == nil || !strings.Contains(err.Error(), "a.jsonl.gz: row 1400:") {
		t.Errorf("a bad row gave %v", err)
	}
}

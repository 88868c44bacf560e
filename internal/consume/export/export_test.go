package export

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/batchdedup/batchdedup/internal/consume/worklist"
	"github.com/batchdedup/batchdedup/stages"
)

func TestRequestsAreCutWhole(t *testing.T) {
	const copies, limit = 500, 1000
	dir := t.TempDir()
	var lines strings.Builder
	for id := range copies + 1 {
		fmt.Fprintf(&lines, `{"id":%d,"text":"red fox"}`+"\n", id)
	}
	config := stages.Config{Inputs: []string{filepath.Join(dir, "docs.jsonl")}, Out: filepath.Join(dir, "result")}
	if err := os.WriteFile(config.Inputs[0], []byte(lines.String()), 0o666); err != nil {
		t.Fatal(err)
	}
	if _, err := stages.Run(t.Context(), config); err != nil {
		t.Fatal(err)
	}
	o := Options{Out: filepath.Join(dir, "deletes"), requestSize: limit}
	o.Options = worklist.Options{From: config.Out, To: worklist.Solr, Action: worklist.Delete}
	summary, err := Run(t.Context(), o)
	if err != nil || len(summary.Files) < 3 {
		t.Fatalf("got %+v, %v", summary, err)
	}
	deleted := map[string]bool{}
	for _, file := range summary.Files {
		var request struct{ Delete []string }
		data, _ := os.ReadFile(file)
		if err := json.Unmarshal(data, &request); err != nil || len(data) > limit {
			t.Fatalf("%s has %d bytes: %v", file, len(data), err)
		}
		for _, id := range request.Delete {
			deleted[id] = true
		}
	}
	if len(deleted) != copies || deleted["0"] {
		t.Errorf("%d ids are deleted, want the last %d", len(deleted), copies)
	}

	o.Out += ".json"
	if _, err := Run(t.Context(), o); !stages.IsBadInput(err) {
		t.Errorf("one file took more than a request: %v", err)
	}
	if _, err := os.Stat(o.Out); err == nil {
		t.Error("part of the deletes was left in a file")
	}

	o.Out, o.Overwrite, o.requestSize = filepath.Join(dir, "deletes"), true, 0
	_, err = Run(t.Context(), o)
	if left, _ := filepath.Glob(filepath.Join(o.Out, "part-*")); err != nil || len(left) != 1 {
		t.Errorf("after a smaller export there are %v: %v", left, err)
	}
}

package output

import (
	"testing"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
)

func TestSmallFilesAreCopiedByManyTasks(t *testing.T) {
	const files = 5*filesInATask + 1
	sources := &result.Sources{Parts: []result.Part{{Rows: files}}}
	for range files {
		sources.Files = append(sources.Files, result.Source{File: &corpus.File{Size: 1}, Rows: 1})
	}
	var dealt int64
	for _, spec := range filterSpecs(sources, task.SizesFor(1), filterArgs{}) {
		if len(spec.Args.Files) > filesInATask || spec.Args.Skip != dealt {
			t.Fatalf("after %d files, a task has %d and skips %d rows", dealt, len(spec.Args.Files), spec.Args.Skip)
		}
		dealt += int64(len(spec.Args.Files))
	}
	if dealt != files {
		t.Errorf("the tasks have %d files", dealt)
	}
}

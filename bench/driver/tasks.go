//go:build unix

package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/shuffle"
)

const (
	documentsPerSplit = 145_000  // of 3.7 kB
	pairRun           = 16 << 20 // the most bytes in a run that a sorter writes
	recordRun         = 64 << 20
	oneRun            = 1 << 62 // for an output that is written in order
	linkRounds        = "3"
)

// An output is one file of a made-up task.
type output struct {
	name    string
	keys    shuffle.Range
	bytes   int64
	runSize int64
}

// outcomeOf returns what a task of a stage leaves, roughly in the proportions of the web corpus.
func outcomeOf(stage string, t *spec, splits int) (outputs []output, note map[string]any) {
	hashes := shuffle.All()
	rows := shuffle.Range{Last: uint64(splits)<<40 - 1}
	switch kind, round, _ := strings.Cut(stage, "-"); kind {
	case "map":
		note = map[string]any{"documents": documentsPerSplit, "bytes": t.Weight, "rows": []int{documentsPerSplit}}
		return []output{
			{"bands", hashes, 270 * documentsPerSplit, pairRun}, {"ids", hashes, 60 * documentsPerSplit, recordRun},
			{"bodies", t.Keys, t.Weight, oneRun}, {"table", shuffle.Range{}, 40 * documentsPerSplit, oneRun},
		}, note
	case "merge":
		return []output{{"merge", t.Keys, t.Weight, oneRun}}, nil
	case "shuffle":
		return []output{{"memberships", rows, t.Weight / 3, pairRun}, {"edges", rows, t.Weight / 20, pairRun}}, nil
	case "link":
		if round != linkRounds {
			note = map[string]any{"unsettled": 1}
		}
		return []output{{"edges", rows, t.Weight * 3 / 4, pairRun}}, note
	case "gather":
		return []output{{"candidates", hashes, splitBytes * 64 / 100, recordRun}}, nil
	case "reduce":
		return []output{{"verdicts", rows, t.Weight / 200, recordRun}}, nil
	}
	return nil, nil
}

// runsOf cuts an output into runs. Each has nearly all of its range of keys.
func runsOf(o output, file string) (runs []shuffle.Run) {
	margin := (o.keys.Last-o.keys.First)/100_000 + 1
	for start := int64(0); start < o.bytes; start += o.runSize {
		size := min(o.runSize, o.bytes-start)
		runs = append(runs, shuffle.Run{
			File: file, Start: start, Index: start + size - size/4096, End: start + size,
			First: o.keys.First + rand.N(margin), Last: o.keys.Last - rand.N(margin),
			Count: size / 16, Bytes: size, Largest: 32 << 10, Sum: rand.Uint64(),
		})
	}
	return runs
}

// A spec is what matters here of those that package task saves.
type spec struct {
	Number      int
	Keys        shuffle.Range
	Weight      int64
	Digest, Run string
}

// makeUpStage finishes every task of a stage.
func makeUpStage(ctx context.Context, out, stage string, splits int) error {
	work, err := store.OpenScratch(ctx, out)
	if err != nil {
		return err
	}
	pages, err := filepath.Glob(filepath.Join(out, task.Folder, stage, "*.specs"))
	for i := 0; i < len(pages) && err == nil; i++ {
		var page struct{ Specs []spec }
		err = task.Load(ctx, work, path.Join(task.Folder, stage, filepath.Base(pages[i])), &page)
		for j := 0; j < len(page.Specs) && err == nil; j++ {
			err = makeUpTask(ctx, work, stage, &page.Specs[j], splits)
		}
	}
	return err
}

// makeUpTask leaves a task's manifest, and an empty file for each of its outputs.
func makeUpTask(ctx context.Context, work store.Store, stage string, t *spec, splits int) error {
	stem := fmt.Sprintf("%s/%s/%05d", task.Folder, stage, t.Number)
	outputs, note := outcomeOf(stage, t, splits)
	files := task.Files{}
	for _, o := range outputs {
		name := fmt.Sprintf("%s-%010x.%s", stem, rand.Uint64()>>24, o.name)
		files[o.name] = runsOf(o, name)
		if err := os.WriteFile(work.URL(name), nil, 0o666); err != nil {
			return err
		}
	}
	if stage == "write" {
		name := fmt.Sprintf("clusters/part-%07d.parquet", t.Number)
		file, err := result.Folder{Store: work}.Stage(ctx, name, func(io.Writer) error { return nil })
		if err != nil {
			return err
		}
		note = map[string]any{"file": file}
	}
	now := time.Now()
	manifest, err := task.Seal(map[string]any{"spec": t.Digest, "run": t.Run, "start": now, "end": now, "outputs": files, "note": note})
	if err != nil {
		return err
	}
	return os.WriteFile(work.URL(stem+".done"), manifest, 0o666)
}

//go:build unix

package main

import (
	"path/filepath"
	"testing"

	"github.com/batchdedup/batchdedup/stages"
)

func TestTheDriverAcceptsMadeUpManifests(t *testing.T) {
	ctx, out := t.Context(), filepath.Join(t.TempDir(), "out")
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	job, err := stages.Start(ctx, stages.Config{Inputs: []string{"../../testdata/sample.parquet"}, Out: out, Workers: 1})
	check(err)
	defer job.Close()
	seen := map[string]bool{}
	for {
		stage, tasks, err := job.Next(ctx)
		check(err)
		if tasks == 0 {
			break
		}
		if seen[stage] {
			t.Fatalf("%s comes twice", stage)
		}
		seen[stage] = true
		check(makeUpStage(ctx, out, stage, 1))
	}
	if _, err := job.Finish(ctx); err != nil || !seen["reduce"] {
		t.Errorf("after %v, finishing gave %v", seen, err)
	}
}

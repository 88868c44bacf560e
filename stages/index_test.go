package stages

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/sketch"
)

// stateOf returns all that an index says of its documents.
func stateOf(t *testing.T, location string) (state []string) {
	t.Helper()
	reader := must(index.Open(t.Context(), location))
	defer reader.Close()
	check(t, reader.Check())
	check(t, reader.Documents(func(d *index.Document) error {
		state = append(state, fmt.Sprintf("%d %q %+v %x", d.Position, d.ID, d.Verdict, sketch.Words(d.Features)))
		return nil
	}))
	return state
}

func TestRebuildGivesTheVerdictsOfAFreshRun(t *testing.T) {
	for i, flags := range []Settings{
		{Config: sketch.Config{Threshold: 0.5}},
		{Config: sketch.Config{Threshold: 0.95, Width: 2}},
		{Config: sketch.Config{Preset: "bing"}, Drop: "similar"},
		{Config: sketch.Config{Sketch: "minhash", Verify: "none"}, Drop: "cluster"},
	} {
		w := newWriter(uint64(i), 100_000)
		docs := w.corpus(300)
		ctx := new(fault).in(t.Context())
		if i == 0 {
			ctx = task.WithScale(ctx, tiny)
		}
		flags.Scope = "site"
		night := Config{Inputs: []string{writeDocs(t, t.TempDir(), docs, 2)}, Out: t.TempDir(), Index: t.TempDir()}
		night.Scope = "site"
		night.Protect = writeLines(t, filepath.Join(t.TempDir(), "protect"), someIDs(w, docs))
		must(Run(ctx, night))
		before := stateOf(t, night.Index)
		must(Rebuild(ctx, Config{Index: night.Index, Out: t.TempDir(), Settings: flags, MaxChange: new(1.0)}))

		fresh := Config{Inputs: night.Inputs, Out: t.TempDir(), Index: t.TempDir(), Protect: night.Protect, Settings: flags}
		fresh.MaxChange = new(1.0)
		must(Run(ctx, fresh))
		same(t, stateOf(t, night.Index), stateOf(t, fresh.Index))

		// A later night meets the new band keys.
		for k := range docs {
			docs[k].id += "-again"
		}
		again := []string{writeDocs(t, t.TempDir(), docs[:50], 1)}
		for _, location := range []string{night.Index, fresh.Index} {
			must(Run(ctx, Config{Inputs: again, Out: t.TempDir(), Index: location, MaxChange: new(1.0)}))
		}
		same(t, stateOf(t, night.Index), stateOf(t, fresh.Index))

		for range 2 {
			must(Rollback(ctx, Config{Index: night.Index, Out: t.TempDir()}))
		}
		same(t, stateOf(t, night.Index), before)
	}
}

func TestRollbacksLeadBackThroughTheLastNights(t *testing.T) {
	w, location := newWriter(1, 100_000), t.TempDir()
	ctx := new(fault).in(t.Context())
	pool := w.corpus(120)
	var states [][]string
	var kept []map[string]bool
	for night := range index.UndoNights + 2 {
		docs := slices.DeleteFunc(slices.Clone(pool), func(doc) bool { return w.IntN(5) == 0 })
		must(Run(ctx,
			Config{Inputs: []string{writeDocs(t, t.TempDir(), docs, 1)}, Out: t.TempDir(), Index: location, SnapshotAll: true, MaxChange: new(1.0)}))
		if night%3 == 0 {
			check(t, Compact(ctx, Config{Index: location}, false))
		}
		states = append(states, stateOf(t, location))
		kept = append(kept, keptIn(t, must(index.Open(ctx, location))))
	}
	engine := maps.Clone(kept[len(kept)-1])
	for night := len(states) - 2; night >= 1; night-- {
		out := t.TempDir()
		must(Rollback(ctx, Config{Index: location, Out: out}))
		same(t, stateOf(t, location), states[night])
		list := readWorkList(t, out)
		for _, id := range list.Delete {
			engine[id] = false
		}
		for _, id := range list.Restore {
			engine[id] = true
		}
		for id, isKept := range kept[night] {
			if isKept && !engine[id] {
				t.Fatalf("back at night %d, the engine lacks %s", night+1, id)
			}
		}
	}
	if _, err := Rollback(ctx, Config{Index: location, Out: t.TempDir()}); !IsBadInput(err) {
		t.Errorf("one rollback too many: %v", err)
	}
}

func TestARollbackThatFailsUndoesOneNight(t *testing.T) {
	base := t.TempDir()
	plain := new(fault).in(t.Context())
	for _, ids := range []string{"f", "abc", "bcde"} {
		must(Run(plain, Config{Inputs: []string{writeDocs(t, t.TempDir(), pagesOf(ids), 1)},
			Out: t.TempDir(), Index: base, SnapshotAll: true}))
	}
	for at := int64(1); ; at++ {
		config := Config{Index: t.TempDir(), Out: t.TempDir(), Workers: 1}
		check(t, os.CopyFS(config.Index, os.DirFS(base)))
		crash := &fault{at: at, crash: true}
		if _, err := Rollback(crash.in(t.Context()), config); err == nil {
			break
		}
		if _, err := Rollback(plain, config); err != nil && !strings.Contains(err.Error(), "already holds a result") {
			t.Fatalf("after a crash at %d: %v", at, err)
		}
		same(t, must(index.Open(plain, config.Index)).Nights, 2)
		same(t, readWorkList(t, config.Out), workList{Delete: []string{"b"}, Restore: []string{"a", "e"}})
	}
}

func TestMaxChangeSeesOneLargeScope(t *testing.T) {
	w := newWriter(1, 1<<30)
	var lines []string
	for site, pages := range []int{10, 120, 900} {
		for page := range pages {
			lines = append(lines, fmt.Sprintf(`{"url":"https://site%d.example/%d","text":%q}`, site, page, w.text(10)))
		}
	}
	location := t.TempDir()
	night := func(lines []string) error {
		config := Config{Out: t.TempDir(), Index: location, SnapshotAll: true,
			Settings: Settings{Scope: "url:host"}}
		config.Inputs = []string{writeLines(t, filepath.Join(t.TempDir(), "crawl.jsonl"), lines)}
		_, err := Run(t.Context(), config)
		return err
	}
	check(t, night(lines))
	check(t, night(lines[30:])) // all of a small scope, and a sixth of a large one
	check(t, Compact(t.Context(), Config{Index: location}, false))
	err := night(lines[55:])
	if !errors.Is(err, ErrGuard) ||
		!strings.Contains(err.Error(), `25 of 100 documents (25.0%) kept in the scope "site1.example"`) {
		t.Errorf("got %v", err)
	}
}

package task

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/shuffle"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A countingStore counts the manifests that are fetched.
type countingStore struct {
	store.Store
	manifests atomic.Int64
}

func (s *countingStore) Get(ctx context.Context, name string) ([]byte, store.Version, error) {
	if path.Ext(name) == ".done" {
		s.manifests.Add(1)
	}
	return s.Store.Get(ctx, name)
}

func newDriver(t *testing.T) (*Runner, *countingStore) {
	work := &countingStore{Store: must(store.OpenScratch(t.Context(), t.TempDir()))}
	r := NewRunner(t.Context(), work, Resources{Memory: 1 << 30, Workers: 1})
	r.External = true
	return r, work
}

func isPending(err error) bool {
	_, ok := errors.AsType[*Pending](err)
	return ok
}

var echoStage = NewStage("echo", func(_ *Runner, t *Task, value uint64) (uint64, error) {
	t.SortPairs("out", 1<<16).Add(uint64(t.Number), value)
	return value, nil
})

func TestSpecsAreLinearInTasksAndRuns(t *testing.T) {
	savedBytes := func(n int) (bytes int64) {
		wide, narrow := make(Pairs, n), make(Pairs, n)
		for i, keys := range Hashes(n) {
			wide[i] = shuffle.Run{File: fmt.Sprint("wide", i), Last: shuffle.All().Last}
			narrow[i] = shuffle.Run{File: fmt.Sprint("narrow", i), First: keys.First, Last: keys.Last}
		}
		parts := divide(Hashes(n), PairFile("wide").From(wide), PairFile("narrow").From(narrow))
		for i := range parts {
			parts[i].Add(PairFile("whole").From(narrow).Whole())
		}
		r, work := newDriver(t)
		if _, err := echoStage.Run(t.Context(), r, Specs(parts, uint64(0))); !isPending(err) {
			t.Fatal(err)
		}
		for _, i := range []int{0, n / 2, n - 1} {
			got := must(r.loadSpec(t.Context(), "echo", i)).Files()
			if !slices.Equal(got["wide"], wide) || !slices.Equal(got["narrow"], narrow[i:i+1]) || !slices.Equal(got["whole"], narrow) {
				t.Errorf("task %d of %d has the wrong runs", i, n)
			}
		}
		for _, i := range []int{-1, n} {
			if _, err := r.loadSpec(t.Context(), "echo", i); !errors.Is(err, ErrNoSuchTask) {
				t.Errorf("task %d of %d gave %v", i, n, err)
			}
		}
		for _, entry := range must(work.List(t.Context(), "")) {
			bytes += entry.Size
		}
		return bytes
	}
	if few, many := savedBytes(500), savedBytes(5000); many > 12*few {
		t.Errorf("%d bytes for 500 tasks and runs, and %d for 5,000", few, many)
	}
}

func TestEveryTaskFindsItsSpecAmongManyPages(t *testing.T) {
	const tasks = 60
	runs := make(Pairs, 20*tasks)
	for i, keys := range Hashes(len(runs)) {
		runs[i] = shuffle.Run{File: fmt.Sprint(i), First: keys.First, Last: keys.Last}
	}
	parts := divide(Hashes(tasks), PairFile("in").From(runs))
	r, work := newDriver(t)
	stage := NewStage("long", func(*Runner, *Task, []byte) (None, error) { return None{}, nil })
	if _, err := stage.Run(t.Context(), r, Specs(parts, make([]byte, leastPage/10))); !isPending(err) {
		t.Fatal(err)
	}
	if files := len(must(work.List(t.Context(), ""))); files < 5 || files > tasks/2 {
		t.Errorf("the specs are in %d files", files)
	}
	for i, part := range parts {
		if spec := must(r.loadSpec(t.Context(), "long", i)); spec.Keys != part.Keys || !slices.Equal(spec.Files()["in"], part.Files()["in"]) {
			t.Errorf("task %d has the wrong spec", i)
		}
	}
}

func TestAFinishedStageIsReadFromItsSummary(t *testing.T) {
	const tasks = 5
	ctx := t.Context()
	r, work := newDriver(t)
	// drive finishes the stage, and then checks how many manifests the driver has fetched in its last call.
	drive := func(step string, value uint64, wantPending bool, wantFetched int64) Pairs {
		t.Helper()
		specs := Specs(make([]Part, tasks), value)
		work.manifests.Store(0)
		result, err := echoStage.Run(ctx, r, specs)
		if isPending(err) != wantPending {
			t.Fatalf("%s: got %v", step, err)
		}
		if wantPending {
			for i := range tasks {
				must(0, RunOne(ctx, r, []Handler[*Runner]{echoStage}, "echo", i))
			}
			work.manifests.Store(0)
			result, err = echoStage.Run(ctx, r, specs)
		}
		if fetched := work.manifests.Load(); err != nil || fetched != wantFetched || result.Notes[tasks-1] != value {
			t.Fatalf("%s: fetched %d manifests, with notes %v and %v", step, fetched, result.Notes, err)
		}
		return result.Pairs("out")
	}
	first := drive("at first", 7, true, tasks)
	if again := drive("asked again", 7, false, 0); !slices.Equal(again, first) {
		t.Errorf("the summary has %v, and the manifests %v", again, first)
	}
	must(0, os.Truncate(work.URL(summaryFile("echo")), 100))
	drive("with a damaged summary", 7, false, tasks)
	drive("with that mended", 7, false, 0)

	if !r.WithdrawWriter(ctx, &shuffle.CorruptError{File: first[2].File}) {
		t.Fatal("nothing was withdrawn")
	}
	if redone := drive("after a withdrawal", 7, true, tasks); redone[2].File == first[2].File || redone[1] != first[1] {
		t.Errorf("the runs were %v, and are %v", first, redone)
	}
	drive("with other arguments", 8, true, tasks)
	must(0, r.WithdrawStage(ctx, "echo"))
	drive("after the stage is withdrawn", 8, true, tasks)
}

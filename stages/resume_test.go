package stages

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/io/store"
)

func filesIn(dir string) (names []string) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			names = append(names, name)
		}
		return nil
	})
	return names
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// everyFault runs a job over an earlier result, and over the index if it has one, once for each
// operation on a store, which fails. Then it runs the job again.
func everyFault(t *testing.T, earlier, job Config, folders ...string) {
	base := t.TempDir()
	scaled := task.WithScale(t.Context(), task.Scale{Sizes: task.Sizes{Workers: 1, Least: 8 << 10, Most: 1 << 30, FanIn: 100, Cached: 1 << 30}, Resident: 1})
	runIn := func(c Config, dir string, f *fault) (*Summary, error) {
		c.Out, c.Overwrite, c.Workers = filepath.Join(dir, "out"), true, 1
		if c.Index != "" {
			c.Index = filepath.Join(dir, "index")
		}
		return Run(f.in(scaled), c)
	}
	read := func(dir string) (rows []verdict) {
		for _, folder := range folders {
			rows = append(rows, readVerdicts(t, filepath.Join(dir, "out"), folder)...)
		}
		return rows
	}
	clone := func() string {
		dir := must(os.MkdirTemp(filepath.Dir(base), ""))
		check(t, os.CopyFS(dir, os.DirFS(base)))
		return dir
	}
	must(runIn(earlier, base, &fault{}))
	before, whole, counter := read(base), clone(), &fault{}
	must(runIn(job, whole, counter))
	want := read(whole)
	reused := 0
	for at := range counter.count.Load() {
		dir := clone()
		_, err := runIn(job, dir, &fault{at: at + 1, crash: at%2 == 0})
		// A job goes on if it fails only to look for what is seldom there, such as an index among its inputs.
		if err != nil && !errors.Is(err, errInjected) || err == nil && !slices.Equal(read(dir), want) {
			t.Fatalf("operation %d failed, and the job returned %v", at, err)
		}
		if err == nil {
			continue
		}
		if exists(filepath.Join(dir, "out/summary.json")) {
			if got := fmt.Sprint(read(dir)); got != fmt.Sprint(before) && got != fmt.Sprint(want) {
				t.Fatalf("operation %d failed, and left a partial result that looks complete", at)
			}
		}
		summary, err := runIn(job, dir, &fault{})
		check(t, err)
		same(t, read(dir), want)
		if got, want := filesIn(filepath.Join(dir, "out")), filesIn(filepath.Join(whole, "out")); !slices.Equal(got, want) {
			t.Fatalf("operation %d failed, and in the end there are %v, want %v", at, got, want)
		}
		reused += min(summary.TasksReused, 1)
		check(t, os.RemoveAll(dir))
	}
	t.Logf("%d operations, %d resumed with tasks reused", counter.count.Load(), reused)
	if int64(reused) < counter.count.Load()/2 {
		t.Error("too few runs reused tasks")
	}
}

func TestResumeAfterAFaultAtEveryOperation(t *testing.T) {
	docs := newWriter(7, 100_000).corpus(90)
	first, second := writeDocs(t, t.TempDir(), docs[:40], 1), writeDocs(t, t.TempDir(), docs[30:], 2)
	t.Run("plain", func(t *testing.T) {
		t.Parallel()
		everyFault(t, Config{Inputs: []string{first}}, Config{Inputs: []string{second}, WriteKept: true, WritePairs: true}, "clusters")
	})
	t.Run("night", func(t *testing.T) {
		t.Parallel()
		everyFault(t, Config{Inputs: []string{first}, Index: "?"}, Config{Inputs: []string{second}, Index: "?", Snapshot: true}, "clusters", "changes")
	})
}

// interrupt runs a job until a stage begins.
func interrupt(ctx context.Context, t *testing.T, config Config, stage string) {
	t.Helper()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	config.Progress = func(p Progress) {
		if p.Stage == stage {
			cancel()
		}
	}
	if _, err := Run(ctx, config); !errors.Is(err, context.Canceled) {
		t.Fatalf("stopping at %s: %v", stage, err)
	}
}

func TestDamagedWorkFilesAreRedone(t *testing.T) {
	docs := newWriter(3, 100_000).corpus(150)
	config := Config{Inputs: []string{writeDocs(t, t.TempDir(), docs, 2)}, WritePairs: true, WriteKept: true}
	protected := []string{"d3", "d70"}
	config.Protect = writeLines(t, filepath.Join(t.TempDir(), "protect"), protected)
	want, _ := newOracle(docs, Settings{}).verdicts(protected)
	for kind, stage := range map[string]string{
		"plan": "shuffle", "plan-inputs": "shuffle", "map/*.done": "shuffle", "map/*.bands": "shuffle", "map/*.ids": "identify",
		"map/*.heads": "gather", "map/*.features_blob": "reduce", "map/*.bodies": "gather", "map/*.table": "write", "list/*.ids": "identify", "identify/*.protected": "gather",
		"shuffle/*.edges": "link-1", "shuffle/*.memberships": "gather", "link-1/*.edges": "gather", "gather/*.candidates": "reduce",
		"reduce/*.verdicts": "write", "reduce/*.pairs": "pairs", "staged/clusters/*": "filter", "staged/pairs/*": "filter",
	} {
		for _, damage := range []func([]byte) []byte{
			func(b []byte) []byte {
				for at := len(b) / 4; at < len(b); at += 128 { // often enough to hit a document that is fetched
					b[at] ^= 4
				}
				return b
			},
			func(b []byte) []byte { return b[:len(b)/4] },
		} {
			config.Out = t.TempDir()
			ctx := task.WithScale(t.Context(), onDisk)
			interrupt(ctx, t, config, stage)
			victim := must(filepath.Glob(filepath.Join(config.Out, task.Folder, kind)))[0]
			check(t, os.WriteFile(victim, damage(must(os.ReadFile(victim))), 0o666))
			summary, err := Run(ctx, config)
			if err != nil {
				t.Fatalf("%s: %v", kind, err)
			}
			same(t, readVerdicts(t, config.Out, "clusters"), want)
			if noticed := strings.Contains(fmt.Sprint(summary.Warnings), "damaged"); !noticed && !strings.HasSuffix(kind, ".done") {
				t.Errorf("damage to %s went unnoticed", kind)
			}
		}
	}
}

func TestAJobThatWasInMemoryStartsItsMapAgain(t *testing.T) {
	docs := newWriter(3, 100_000).corpus(150)
	config := Config{Inputs: []string{writeDocs(t, t.TempDir(), docs, 2)}, Out: t.TempDir()}
	interrupt(t.Context(), t, config, "reduce")
	summary := must(Run(t.Context(), config))
	want, _ := newOracle(docs, Settings{}).verdicts(nil)
	same(t, readVerdicts(t, config.Out, "clusters"), want)
	if first := summary.Stages[0]; first.Reused > 0 || summary.TasksReused == 0 {
		t.Errorf("%d tasks were reused, %d of them in %s", summary.TasksReused, first.Reused, first.Name)
	}
}

func TestManyDamagedWorkFilesAreRedoneInOneGo(t *testing.T) {
	docs := newWriter(3, 100_000).corpus(150)
	config := Config{Inputs: []string{writeDocs(t, t.TempDir(), docs, 50)}, Out: t.TempDir()}
	ctx := task.WithScale(t.Context(), task.Scale{Sizes: task.Sizes{Workers: 50, Least: 1, Most: 1 << 20, FanIn: 1000}})
	interrupt(ctx, t, config, "identify")
	victims := must(filepath.Glob(filepath.Join(config.Out, task.Folder, "map/*.bands")))
	for _, victim := range victims {
		check(t, os.Truncate(victim, must(os.Stat(victim)).Size()/2))
	}
	summary := must(Run(ctx, config))
	want, _ := newOracle(docs, Settings{}).verdicts(nil)
	same(t, readVerdicts(t, config.Out, "clusters"), want)
	if repairs := strings.Count(fmt.Sprint(summary.Warnings), "damaged"); len(victims) < 30 || repairs != 1 {
		t.Errorf("%d damaged files took %d repairs", len(victims), repairs)
	}
}

func TestWorkOfAnotherJobIsNotReused(t *testing.T) {
	input := t.TempDir()
	for want, change := range map[string]func(*Config){
		"--threshold was 0.8 and is now 0.7": func(c *Config) { c.Threshold = 0.7 },
		"000.parquet has changed":            func(*Config) { writeDocs(t, input, numbered("other", "texts", "now"), 1) },
	} {
		config := Config{Inputs: []string{writeDocs(t, input, numbered("a b", "a b"), 1)}, Out: t.TempDir(), Work: t.TempDir()}
		interrupt(t.Context(), t, config, "write")
		change(&config)
		summary := must(Run(t.Context(), config))
		if summary.TasksReused > 0 || !strings.Contains(fmt.Sprint(summary.Warnings), want) || len(filesIn(config.Work)) > 0 {
			t.Errorf("reused %d tasks, with warnings %q, and left %v", summary.TasksReused, summary.Warnings, filesIn(config.Work))
		}
	}
}

func TestFilterSparesTheWorkOfAnInterruptedRun(t *testing.T) {
	config := Config{Inputs: []string{writeDocs(t, t.TempDir(), numbered("a b", "a b", "c d"), 1)}, Out: t.TempDir()}
	must(Run(t.Context(), config))
	config.Overwrite = true
	config.Threshold = 0.7
	interrupt(t.Context(), t, config, "write")
	before := filesIn(filepath.Join(config.Out, task.Folder))
	must(Filter(t.Context(), Config{Out: config.Out}, FilterOptions{}))
	if after := filesIn(filepath.Join(config.Out, task.Folder)); len(before) == 0 || !slices.Equal(before, after) {
		t.Errorf("the work was %v, and is now %v", before, after)
	}
	if summary := must(Run(t.Context(), config)); summary.Kept != 2 || len(summary.Warnings) > 0 {
		t.Errorf("the run then kept %d, with warnings %q", summary.Kept, summary.Warnings)
	}
}

func TestSecondRunOnOneOutputOrIndexIsRefused(t *testing.T) {
	config := Config{Inputs: []string{writeDocs(t, t.TempDir(), numbered("a"), 1)}, Out: t.TempDir(), Index: t.TempDir()}
	first := must(Start(t.Context(), config))
	for _, second := range []Config{{Inputs: config.Inputs, Out: config.Out}, {Inputs: config.Inputs, Out: t.TempDir(), Index: config.Index}} {
		if _, err := Run(t.Context(), second); !errors.Is(err, store.ErrLocked) {
			t.Errorf("got %v", err)
		}
	}
	check(t, first.Close())
	must(Run(t.Context(), config))
}

func TestTwoAttemptsOfEveryTaskAtOnce(t *testing.T) {
	docs := newWriter(5, 100_000).corpus(120)
	config := Config{Inputs: []string{writeDocs(t, t.TempDir(), docs, 3)}, Out: t.TempDir(), Index: t.TempDir()}
	check(t, must(Start(task.WithScale(t.Context(), tiny), config)).Close())
	open := func() *Job { return must(Open(t.Context(), config.Out, 0)) }
	for {
		stage, tasks, err := open().Next(t.Context())
		check(t, err)
		if tasks == 0 {
			break
		}
		check(t, task.Each(t.Context(), 2, 2*tasks, func(ctx context.Context, i int) error { return open().RunTask(ctx, stage, i/2) }))
	}
	job := open()
	defer job.Close()
	summary := must(job.Finish(t.Context()))
	want, _ := newOracle(docs, Settings{}).verdicts(nil)
	same(t, readVerdicts(t, config.Out, "clusters"), want)
	if summary.TasksReused > 0 {
		t.Errorf("%d tasks count as reused", summary.TasksReused)
	}
}

func TestRequestsDoNotGrowWithDocuments(t *testing.T) {
	requests := func(documents int) int64 {
		counter := &fault{}
		input := writeDocs(t, t.TempDir(), newWriter(1, 100_000).corpus(documents), 1)
		must(Run(counter.in(t.Context()), Config{Inputs: []string{input}, Out: t.TempDir()}))
		return counter.count.Load()
	}
	if few, many := requests(100), requests(5000); many > few*3/2 {
		t.Errorf("%d requests for 100 documents, and %d for 5,000", few, many)
	}
}

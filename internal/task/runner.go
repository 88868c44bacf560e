package task

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/shuffle"
)

// Requests is how many small requests to the store may be under way at once.
const Requests = 16

// Progress says how far a stage has come, in bytes.
type Progress struct {
	Stage       string
	Done, Total int64
}

// A Report sums up a finished stage.
type Report struct {
	Name         string  `json:"name"`
	Tasks        int     `json:"tasks"`
	Reused       int     `json:"tasks_reused"`
	Seconds      float64 `json:"seconds"`
	BytesRead    int64   `json:"bytes_read"`
	BytesWritten int64   `json:"bytes_written"`
}

// A Pending error is how an external Runner stops at the first stage that has unfinished tasks.
type Pending struct {
	Stage string
	Tasks int // how many the stage has, finished or not
}

func (p *Pending) Error() string {
	return fmt.Sprintf("stage %s has tasks that have not been run", p.Stage)
}

// A Runner runs stages, one at a time.
type Runner struct {
	Name    string // of this run of the job; tasks that another has finished count as reused
	Store   store.Store
	Folder  string         // in the store, for all that the runner writes
	Source  shuffle.Source // where inputs are read: the store, and whatever else specs may name
	Request int            // the best size of one read from the source
	TempDir string
	Workers int
	Memory  int // for each task
	// External leaves the tasks to other processes: Run saves their specs and returns a *Pending.
	External bool
	Do       func(*Task) error
	Observe  func(Progress)

	Reports []Report

	mutex    sync.Mutex
	progress Progress
}

// Shuffler returns a reader of the job's runs, which the caller closes.
func (r *Runner) Shuffler(ctx context.Context) *shuffle.Shuffler {
	return shuffle.New(ctx, r.Source, r.Request, r.TempDir)
}

func (r *Runner) stem(spec *Spec) string {
	return path.Join(r.Folder, spec.Stage, fmt.Sprintf("%05d", spec.Number))
}

// Run runs those tasks of a stage that have not been finished before. A stage's name is the kind of
// its tasks, with a suffix from "-" on if the job has several of that kind.
func (r *Runner) Run(ctx context.Context, stage string, specs []Spec) (Result, error) {
	for i := range specs {
		specs[i].Stage, specs[i].Number, specs[i].Run = stage, i, r.Name
		specs[i].Kind, _, _ = strings.Cut(stage, "-")
	}
	result, err := r.finished(ctx, stage, specs)
	if err != nil {
		return nil, err
	}
	var pending []int
	r.progress = Progress{Stage: stage}
	for i, manifest := range result {
		if manifest == nil {
			pending = append(pending, i)
			r.progress.Total += specs[i].Weight
		}
	}
	switch {
	case len(pending) == 0:
	case r.External:
		err = Each(ctx, Requests, len(specs), func(ctx context.Context, i int) error {
			return Save(ctx, r.Store, r.stem(&specs[i])+".spec", &specs[i])
		})
		if err == nil {
			err = &Pending{stage, len(specs)}
		}
	default:
		r.advance(0)
		err = Each(ctx, r.Workers, len(pending), func(ctx context.Context, i int) (err error) {
			result[pending[i]], err = r.attempt(ctx, &specs[pending[i]])
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	if len(specs) > 0 {
		r.Reports = append(r.Reports, r.report(specs, result))
	}
	return result, nil
}

func (r *Runner) report(specs []Spec, result Result) Report {
	report := Report{Name: specs[0].Stage, Tasks: len(specs)}
	var start, end time.Time
	for i, manifest := range result {
		report.BytesRead += specs[i].Weight
		for _, runs := range manifest.Outputs {
			report.BytesWritten += Stored(runs)
		}
		if manifest.Run != r.Name {
			report.Reused++
			continue
		}
		if start.IsZero() || manifest.Start.Before(start) {
			start = manifest.Start
		}
		if manifest.End.After(end) {
			end = manifest.End
		}
	}
	report.Seconds = float64(end.Sub(start).Milliseconds()) / 1000
	return report
}

// finished returns the manifests that answer the specs, with nil where there is none.
func (r *Runner) finished(ctx context.Context, stage string, specs []Spec) (Result, error) {
	result := make(Result, len(specs))
	if len(specs) == 0 {
		return result, nil
	}
	entries, err := r.Store.List(ctx, path.Join(r.Folder, stage))
	if err != nil {
		return nil, err
	}
	present := map[string]bool{}
	for _, entry := range entries {
		present[entry.Name] = true
	}
	return result, Each(ctx, Requests, len(specs), func(ctx context.Context, i int) (err error) {
		if present[r.stem(&specs[i])+".done"] {
			result[i], err = r.manifest(ctx, &specs[i])
		}
		return err
	})
}

func (r *Runner) manifest(ctx context.Context, spec *Spec) (*Manifest, error) {
	var manifest Manifest
	switch err := Load(ctx, r.Store, r.stem(spec)+".done", &manifest); {
	case errors.Is(err, ErrDamaged), errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil || manifest.Spec != spec.digest():
		return nil, err
	}
	return &manifest, nil
}

// ErrNoSuchTask reports a task for which no spec has been saved.
var ErrNoSuchTask = errors.New("no such task")

// RunOne runs one task that an external Runner has left pending, unless it is finished already.
func (r *Runner) RunOne(ctx context.Context, stage string, number int) error {
	spec := &Spec{Stage: stage, Number: number}
	if err := Load(ctx, r.Store, r.stem(spec)+".spec", spec); errors.Is(err, fs.ErrNotExist) {
		return ErrNoSuchTask
	} else if err != nil {
		return err
	}
	if manifest, err := r.manifest(ctx, spec); manifest != nil || err != nil {
		return err
	}
	_, err := r.attempt(ctx, spec)
	return err
}

// Forget withdraws all tasks of a stage.
func (r *Runner) Forget(ctx context.Context, stage string) error {
	return RemoveAll(ctx, r.Store, path.Join(r.Folder, stage), nil)
}

// Repair reports whether err is about a damaged file of one of the runner's tasks. If so it has
// withdrawn that task's manifest, and running the job again will redo the task.
func (r *Runner) Repair(ctx context.Context, err error) bool {
	var corrupt *shuffle.CorruptError
	if !errors.As(err, &corrupt) || !strings.HasPrefix(corrupt.File, r.Folder+"/") {
		return false
	}
	stem := corrupt.File[:strings.LastIndexByte(corrupt.File, '-')]
	return r.Store.Remove(ctx, stem+".done") == nil
}

func (r *Runner) advance(n int64) {
	if r.Observe == nil {
		return
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.progress.Done += n
	r.Observe(r.progress)
}

// Each calls do for every i below n, at most limit at once, and stops at the first error.
func Each(ctx context.Context, limit, n int, do func(ctx context.Context, i int) error) error {
	group, inner := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for i := 0; i < n && inner.Err() == nil; i++ {
		group.Go(func() error { return do(inner, i) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// RemoveAll removes the files below a folder of a store, except those that spare reports true for.
func RemoveAll(ctx context.Context, s store.Store, folder string, spare func(name string) bool) error {
	entries, err := s.List(ctx, folder)
	if err != nil {
		return err
	}
	return Each(ctx, Requests, len(entries), func(ctx context.Context, i int) error {
		if spare != nil && spare(entries[i].Name) {
			return nil
		}
		return s.Remove(ctx, entries[i].Name)
	})
}

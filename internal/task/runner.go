package task

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"sync"
	"time"

	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/shuffle"
)

// Folder is where a job keeps its scratch, inside the folder that the user names.
const Folder = "_batchdedup"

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
	Name     string // of this run of the job; tasks that another has finished count as reused
	Store    store.Store
	Source   shuffle.Source // where inputs are read: the store, and whatever else specs may name
	Request  int            // the best size of one read from the source
	TempDir  string
	Sizes    Sizes
	Workers  int
	Memory   int   // for each task
	Heap     int64 // of the whole process
	Resident int64 // the memory for blobs, beside that of the tasks
	// External leaves the tasks to other processes: a stage saves their specs and returns a *Pending.
	External bool
	Observe  func(Progress)
	Notify   func(message string)

	Reports []Report

	residents *residents
	mutex     sync.Mutex
	progress  Progress
	idle      int // workers for which the current stage has no task
}

// NewRunner returns a runner with its scratch in the store.
func NewRunner(ctx context.Context, work store.Store, resources Resources) *Runner {
	r := &Runner{
		Name: rand.Text(), Store: work, Source: work, Request: RequestSize(work), TempDir: work.URL(Folder),
		Sizes: SizesFor(resources.Workers), Workers: resources.Workers, Memory: resources.TaskMemory(), Heap: resources.Heap(),
		Resident: resources.Resident(), residents: new(residents),
	}
	if store.IsURL(r.TempDir) {
		r.TempDir = os.TempDir()
	} else {
		r.Sizes.Cached = machineMemory() / 2
	}
	if scale, ok := ctx.Value(scaleKey{}).(Scale); ok {
		r.Sizes = cmp.Or(scale.Sizes, r.Sizes)
		r.Memory = cmp.Or(scale.TaskMemory, r.Memory)
		r.Resident = cmp.Or(scale.Resident, r.Resident)
	}
	r.Sizes.Relayed = cmp.Or(r.Sizes.Relayed, int64(r.Memory/6))
	return r
}

// A Scale lets a test make a small job behave as a large one. Zero fields change nothing.
type Scale struct {
	Sizes      Sizes
	TaskMemory int
	Resident   int64
}

type scaleKey struct{}

// WithScale returns a context in which new runners have the scale.
func WithScale(ctx context.Context, scale Scale) context.Context {
	return context.WithValue(ctx, scaleKey{}, scale)
}

// Restart prepares the runner for going through the job's stages from the first.
func (r *Runner) Restart() {
	r.Reports = nil
	r.residents = new(residents)
}

// Runner makes a runner the [Env] of stages that need nothing else.
func (r *Runner) Runner() *Runner { return r }

// Shuffler returns a reader of the job's runs, which the caller closes.
func (r *Runner) Shuffler(ctx context.Context) *shuffle.Shuffler {
	return shuffle.New(ctx, r.Source, r.Request, r.TempDir)
}

// stem is the start of the names of the task's files.
func (s *storedSpec) stem() string { return fmt.Sprintf("%s/%s/%05d", Folder, s.Stage, s.Number) }

// run returns a manifest for each spec of one stage.
func (r *Runner) run(ctx context.Context, specs []storedSpec, do taskFunc) ([]*manifest, error) {
	if len(specs) == 0 {
		return nil, nil
	}
	manifests, err := r.finished(ctx, specs)
	if err != nil {
		return nil, err
	}
	var pending []*storedSpec
	for i, done := range manifests {
		if done == nil {
			pending = append(pending, &specs[i])
		}
	}
	switch {
	case len(pending) == 0:
	case r.External:
		return nil, r.leaveToOthers(ctx, specs)
	default:
		if err := r.runHere(ctx, pending, do, manifests); err != nil {
			return nil, err
		}
	}
	r.Reports = append(r.Reports, r.report(specs, manifests))
	return manifests, nil
}

// runHere runs tasks, and puts their manifests in place.
func (r *Runner) runHere(ctx context.Context, pending []*storedSpec, do taskFunc, manifests []*manifest) error {
	r.progress = Progress{Stage: pending[0].Stage}
	for _, spec := range pending {
		r.progress.Total += spec.Weight
	}
	r.advance(0)
	r.idle = max(r.Workers-len(pending), 0)
	schedule(pending)
	return Each(ctx, r.Workers, len(pending), func(ctx context.Context, i int) (err error) {
		defer startTimer(ctx, pending[i].Stage)()
		manifests[pending[i].Number], err = r.attempt(ctx, pending[i], do)
		if err == nil { // after a failure, the next task is stopped instead
			pending[i].unlink()
		}
		return err
	})
}

func (r *Runner) leaveToOthers(ctx context.Context, specs []storedSpec) error {
	err := Each(ctx, Requests, len(specs), func(ctx context.Context, i int) error {
		return Save(ctx, r.Store, specs[i].stem()+".spec", &specs[i])
	})
	if err != nil {
		return err
	}
	return &Pending{specs[0].Stage, len(specs)}
}

func (r *Runner) report(specs []storedSpec, manifests []*manifest) Report {
	report := Report{Name: specs[0].Stage, Tasks: len(specs)}
	var start, end time.Time
	for i, done := range manifests {
		report.BytesRead += specs[i].Weight
		for _, runs := range done.Outputs {
			report.BytesWritten += Stored(runs)
		}
		if done.Run != r.Name {
			report.Reused++
			continue
		}
		if start.IsZero() || done.Start.Before(start) {
			start = done.Start
		}
		if done.End.After(end) {
			end = done.End
		}
	}
	report.Seconds = float64(end.Sub(start).Milliseconds()) / 1000
	return report
}

// finished returns the manifests that answer the specs, with nil where there is none.
func (r *Runner) finished(ctx context.Context, specs []storedSpec) ([]*manifest, error) {
	entries, err := r.Store.List(ctx, path.Join(Folder, specs[0].Stage))
	if err != nil {
		return nil, err
	}
	present := map[string]bool{}
	for _, entry := range entries {
		present[entry.Name] = true
	}
	manifests := make([]*manifest, len(specs))
	return manifests, Each(ctx, Requests, len(specs), func(ctx context.Context, i int) (err error) {
		if present[specs[i].stem()+".done"] {
			manifests[i], err = r.loadManifest(ctx, &specs[i])
		}
		return err
	})
}

// loadManifest returns the manifest that answers a spec, or nil.
func (r *Runner) loadManifest(ctx context.Context, spec *storedSpec) (*manifest, error) {
	var done manifest
	switch err := Load(ctx, r.Store, spec.stem()+".done", &done); {
	case errors.Is(err, ErrDamaged), errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil || done.Spec != spec.digest():
		return nil, err
	}
	return &done, nil
}

// ErrNoSuchTask reports a task for which no spec has been saved.
var ErrNoSuchTask = errors.New("no such task")

func (r *Runner) loadSpec(ctx context.Context, stage string, number int) (*storedSpec, error) {
	spec := &storedSpec{Stage: stage, Number: number}
	err := Load(ctx, r.Store, spec.stem()+".spec", spec)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNoSuchTask
	}
	return spec, err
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

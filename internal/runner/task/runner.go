package task

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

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
	BytesRead    int64   `json:"bytes_read"`    // an estimate, uncompressed
	BytesWritten int64   `json:"bytes_written"` // to scratch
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
	Round    string // is added to the name of every stage, for a job that runs its stages again on other input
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
	blobFiles blobFiles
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

// SetAside leaves some of the heap to what the job itself holds while its tasks run, such as its list of files.
func (r *Runner) SetAside(bytes int64) {
	left := max(1-float64(bytes)/float64(r.Heap), 0.25)
	r.Memory = int(float64(r.Memory) * left)
	r.Resident = int64(float64(r.Resident) * left)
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

// Runner returns r, so that a runner can itself be the [Env] of stages that need nothing else.
func (r *Runner) Runner() *Runner { return r }

// Shuffler returns a reader of the job's runs, which the caller closes.
func (r *Runner) Shuffler(ctx context.Context) *shuffle.Shuffler {
	return shuffle.New(ctx, r.Source, r.Request, r.TempDir)
}

// run returns a manifest for each spec of one stage.
func (r *Runner) run(ctx context.Context, specs []storedSpec, do taskFunc) (manifests []*manifest, err error) {
	if len(specs) == 0 {
		return nil, nil
	}
	digest := setDigests(specs)
	if r.External {
		manifests, err = r.leaveToOthers(ctx, specs, digest)
	} else {
		manifests, err = r.runHere(ctx, specs, do)
	}
	if err != nil {
		return nil, err
	}
	r.Reports = append(r.Reports, r.report(specs, manifests))
	return manifests, nil
}

// runHere runs the unfinished tasks.
func (r *Runner) runHere(ctx context.Context, specs []storedSpec, do taskFunc) ([]*manifest, error) {
	manifests, err := r.loadManifests(ctx, specs)
	if err != nil || !slices.Contains(manifests, nil) {
		return manifests, err
	}
	var pending []*storedSpec
	for i, done := range manifests {
		if done == nil {
			pending = append(pending, &specs[i])
		}
	}
	r.progress = Progress{Stage: pending[0].Stage}
	for _, spec := range pending {
		r.progress.Total += spec.Weight
	}
	r.advance(0)
	r.idle = max(r.Workers-len(pending), 0)
	schedule(pending)
	tools := newToolbox()
	return manifests, Each(ctx, r.Workers, len(pending), func(ctx context.Context, i int) (err error) {
		defer startTimer(ctx, pending[i].Stage)()
		manifests[pending[i].Number], err = r.attempt(ctx, pending[i], do, tools)
		if err == nil { // after a failure, the next task is stopped instead
			pending[i].unlink()
		}
		return err
	})
}

// leaveToOthers returns the manifests of a finished stage. Of any other it saves the specs, and returns a *Pending.
func (r *Runner) leaveToOthers(ctx context.Context, specs []storedSpec, digest xxh3.Uint128) ([]*manifest, error) {
	stage := specs[0].Stage
	manifests, err := r.loadSummary(ctx, stage, digest, len(specs))
	if manifests != nil || err != nil {
		return manifests, err
	}
	if manifests, err = r.loadManifests(ctx, specs); err != nil {
		return nil, err
	}
	if !slices.Contains(manifests, nil) {
		return manifests, r.saveSummary(ctx, stage, digest, manifests)
	}
	if err := r.saveSpecs(ctx, specs); err != nil {
		return nil, err
	}
	return nil, &Pending{stage, len(specs)}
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

func (r *Runner) advance(n int64) {
	if r.Observe == nil {
		return
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.progress.Done += n
	r.Observe(r.progress)
}

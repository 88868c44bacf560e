package stages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/stages/internal/nightly"
	"github.com/batchdedup/batchdedup/stages/internal/output"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// A Job is a planned job. [Run] is all that one machine needs; the methods of a Job let a cluster
// run its tasks.
type Job struct {
	session  *result.Session
	env      *plan.Env
	inputs   *plan.Inputs // nil in a process that only runs tasks
	warnings *warnings
	summary  *Summary // set once the result is published, by this run or an earlier one
}

// Run runs a job on this machine. If the work folder holds part of the same job, it goes on from there.
func Run(ctx context.Context, config Config) (*Summary, error) {
	return run(ctx, config, plan.KindOf(&config))
}

func run(ctx context.Context, config Config, kind plan.Kind) (_ *Summary, err error) {
	j, err := start(ctx, config, kind, here)
	if err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, j.Close()) }()
	return j.complete(ctx)
}

// A place is where a job's tasks run.
type place int

const (
	here place = iota
	onCluster
)

// start plans a job, or finds it planned, and locks its folders.
func start(ctx context.Context, c Config, kind plan.Kind, where place) (*Job, error) {
	clusterWorkers := 0
	if where == onCluster {
		clusterWorkers = c.Workers
		c.Memory = 0
		c.Workers = 1
	}
	if len(c.Inputs) == 0 && (c.Index == "" || c.Snapshot || c.SnapshotAll) {
		return nil, corpus.BadInputf("no input: name a file, a folder or a glob")
	}
	if c.Out == "" {
		return nil, corpus.BadInputf("--out is missing: name a folder for the result")
	}
	if err := copyInput(ctx, &c); err != nil {
		return nil, err
	}
	session, err := openSession(ctx, &c, c.Out, c.Work)
	if err != nil {
		return nil, err
	}
	sizes := session.Runner.Sizes
	sizes.Workers = cmp.Or(clusterWorkers, sizes.Workers)
	if where == onCluster {
		sizes.Cached = 0
		sizes.Relayed = 0
	}
	j := &Job{session: session, warnings: &warnings{report: c.Warn}}
	p, inputs, err := plan.Resolve(ctx, kind, &c, sizes, j.warnings.add)
	if err != nil {
		return nil, plan.MindSaved(ctx, c.Index, err)
	}
	p.Out = session.Out.URL("")
	j.inputs = inputs
	session.Runner.SetAside(corpus.SizeOf(slices.Values(inputs.Files)).Bytes())
	if j.env, err = plan.NewEnv(ctx, *p, session); err != nil {
		return nil, err
	}
	err = j.lock(ctx)
	if err == nil {
		err = session.WhileLocked(ctx, func(ctx context.Context) error { return j.prepare(ctx, &c, p) })
	}
	if err != nil {
		return nil, errors.Join(err, j.Close())
	}
	return j, nil
}

// openSession connects to an output and a work folder, with the resources and the progress of a config.
func openSession(ctx context.Context, c *Config, out, work string) (*result.Session, error) {
	resources, err := task.Share(c.Memory, c.Workers)
	if err != nil {
		return nil, err
	}
	session, err := result.Open(ctx, out, work, resources)
	if err != nil {
		return nil, err
	}
	session.Runner.Notify = c.Warn
	session.Runner.Observe = c.Progress
	return session, nil
}

func (j *Job) lock(ctx context.Context) error {
	if err := j.session.Lock(ctx, j.env.IndexStore); err != nil || j.env.Index == nil {
		return err
	}
	_, err := nightly.LoadUnchanged(ctx, j.env.IndexStore, j.env.Index)
	return err
}

// Close releases the job's locks.
func (j *Job) Close() error { return j.session.Close() }

// prepare decides between resuming and starting afresh, and saves the plan.
func (j *Job) prepare(ctx context.Context, c *Config, p *plan.Plan) error {
	out, work := j.session.Out, j.session.Work
	var published Summary
	finished, err := out.ReadSummary(ctx, &published)
	if err != nil && !finished {
		return err
	}
	if finished && c.SkipDone && j.isDone(p, &published) {
		j.summary = &published
		j.warnings.add(c.Out + " holds the result of the same inputs and settings, so nothing was run")
		return nil
	}
	if x := j.inputs.Index; x != nil {
		holdsLastNight := published.Index != nil && published.Index.Location == p.Index.Location && published.Index.Night == x.Nights
		if p.DryRun && (x.Last.Out == p.Out || holdsLastNight && !published.Index.DryRun) {
			return corpus.BadInputf("%s holds the last night's work list, which a --dry-run must not replace; choose another --out", c.Out)
		}
		if p.TakeOver, err = nightly.MustTakeOver(ctx, j.env.IndexStore, x.Manifest, p.Out, holdsLastNight); err != nil {
			return err
		}
	}
	earlier, err := plan.Resume(ctx, work, p, j.inputs, published.Job)
	switch {
	case err != nil:
		return err
	case finished && earlier.SameJob && published.Job == p.ID:
		j.summary = &published // that run has only failed to clear up
		return nil
	case finished && !c.Overwrite && c.SkipDone:
		return corpus.BadInputf("%s holds a finished result, but the inputs, the settings or an index differ; --overwrite replaces it", c.Out)
	case finished && !c.Overwrite:
		return result.ErrFinished(c.Out)
	}
	if err := out.CheckFree(ctx, output.Folders(p)...); err != nil {
		return err
	}
	if err := out.CheckUnedited(ctx, ""); err != nil {
		return err
	}
	if earlier.Difference != "" {
		j.warnings.add(fmt.Sprintf("starting afresh: the unfinished job in %s is another one (%s)", work.URL(""), earlier.Difference))
	}
	if !earlier.SameJob {
		if err := j.session.Discard(ctx); err != nil {
			return err
		}
		if err := j.inputs.Save(ctx, work); err != nil {
			return err
		}
	}
	p.Warnings = j.warnings.all
	if j.env, err = plan.NewEnv(ctx, *p, j.session); err != nil {
		return err
	}
	return p.Save(ctx, work)
}

// isDone reports whether a finished result is what a plan would give. A night must also still be its index's last.
func (j *Job) isDone(p *plan.Plan, published *Summary) bool {
	if p.Request == "" || p.Request != published.Request {
		return false
	}
	x := j.inputs.Index
	if x == nil || p.DryRun {
		return true
	}
	night := published.Index
	return night != nil && night.Night == x.Nights && (night.Repeated || x.Last.Job == published.Job)
}

// complete runs what is left of the job, publishes the result and clears up.
func (j *Job) complete(ctx context.Context) (*Summary, error) {
	steps := j.steps()
	if j.summary != nil {
		steps = result.Steps{Stage: func(context.Context) ([]result.File, error) { return nil, nil }, Publish: j.concludeEarlierRun}
	}
	if err := j.session.Complete(ctx, steps); err != nil {
		return nil, err
	}
	return j.summary, nil
}

func (j *Job) steps() result.Steps {
	var d *draft
	return result.Steps{
		Stage: func(ctx context.Context) (_ []result.File, err error) {
			j.env.Earlier = j.inputs.Earlier()
			if d, err = pipelines[j.env.Kind](ctx, j.env, j.inputs); err != nil {
				return nil, err
			}
			return d.files, nil
		},
		Publish:  func(ctx context.Context, _ []result.File) error { return j.publish(ctx, d) },
		Withdraw: j.withdraw,
		Warn:     j.warnings.add,
	}
}

func (j *Job) withdraw(ctx context.Context, cause error) bool {
	return output.Withdraw(ctx, j.session.Runner, cause) || nightly.Withdraw(ctx, j.session.Runner, cause)
}

// publish puts a draft in place. A night commits its index before the summary completes the result. After a
// crash in between, the same command is a repeat and gives the same result, and any other night takes over
// the work list.
func (j *Job) publish(ctx context.Context, d *draft) error {
	out := j.session.Out
	if err := out.Replace(ctx, "", d.files); err != nil {
		return err
	}
	commits := d.index != nil && !j.env.DryRun
	if commits {
		if err := nightly.Commit(ctx, j.env, d.index); err != nil {
			return err
		}
	}
	j.summary = summarise(j.env, d, j.warnings)
	if err := out.WriteSummary(ctx, j.summary); err != nil || !commits {
		return err
	}
	return nightly.Conclude(ctx, j.env.IndexStore, d.index)
}

// concludeEarlierRun does what publish does after the summary.
func (j *Job) concludeEarlierRun(ctx context.Context, _ []result.File) error {
	if j.env.Index == nil || j.env.DryRun {
		return nil
	}
	m, err := index.Require(ctx, j.env.IndexStore)
	if err != nil {
		return err
	}
	return nightly.Conclude(ctx, j.env.IndexStore, m)
}

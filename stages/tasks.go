package stages

// On a cluster, one process calls Start, Next until no stage is left, and Finish. Any others Open the job
// and call RunTask.

import (
	"context"
	"errors"
	"os"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// Start plans a job for a cluster, or finds it planned, and locks its folders until Close. Workers
// is how many tasks the cluster runs at once, and Memory is not used.
func Start(ctx context.Context, config Config) (*Job, error) {
	return start(ctx, config, plan.KindOf(&config), onCluster)
}

// Open returns the job that [Start] planned in a work folder. Its tasks will use memory bytes, or
// the default if that is zero, and keep temporary files in [os.TempDir].
func Open(ctx context.Context, work string, memory int64) (*Job, error) {
	s, err := store.OpenScratch(ctx, work)
	if err != nil {
		return nil, err
	}
	p, err := plan.Load(ctx, s)
	if err != nil {
		return nil, err
	}
	session, err := openSession(ctx, &Config{Memory: memory, Workers: 1}, p.Out, work)
	if err != nil {
		return nil, err
	}
	session.Runner.TempDir = os.TempDir()
	session.Runner.Resident = 0 // other processes must be able to read what this one writes
	env, err := plan.NewEnv(ctx, *p, session)
	if err != nil {
		return nil, err
	}
	return &Job{session: session, env: env, warnings: &warnings{all: p.Warnings}}, nil
}

// Work returns the location from which other processes can [Open] the job.
func (j *Job) Work() string { return j.session.Work.URL("") }

// Out returns the location of the job's result.
func (j *Job) Out() string { return j.session.Out.URL("") }

// Next returns the first stage that has unfinished tasks, and how many tasks it has in all. They
// may run in any order, at once and more than once. When no stage is left, it returns no tasks.
func (j *Job) Next(ctx context.Context) (stage string, tasks int, err error) {
	if err := j.leaveTasksToOthers(ctx); err != nil || j.summary != nil {
		return "", 0, err
	}
	err = j.session.WhileLocked(ctx, func(ctx context.Context) error {
		_, err := j.session.Build(ctx, j.steps())
		return err
	})
	if pending, ok := errors.AsType[*task.Pending](err); ok {
		return pending.Stage, pending.Tasks, nil
	}
	return "", 0, err
}

// RunTask runs one task of a stage that Next has named. If an input turns out damaged it withdraws
// the task that wrote it and succeeds, and Next will name that task's stage again.
func (j *Job) RunTask(ctx context.Context, stage string, number int) error {
	err := task.RunOne(ctx, j.env, allStages, stage, number)
	if errors.Is(err, task.ErrNoSuchTask) {
		return corpus.BadInputf("the job in %s has no task %d in stage %q; ask batchdedup task next", j.Work(), number, stage)
	}
	if err != nil && (j.session.Runner.WithdrawWriter(ctx, err) || j.withdraw(ctx, err)) {
		return nil
	}
	return err
}

// Finish publishes the result once Next returns no tasks, and removes the scratch.
func (j *Job) Finish(ctx context.Context) (*Summary, error) {
	if err := j.lock(ctx); err != nil {
		return nil, err
	}
	if err := j.leaveTasksToOthers(ctx); err != nil {
		return nil, err
	}
	return j.complete(ctx)
}

func (j *Job) leaveTasksToOthers(ctx context.Context) error {
	j.session.Runner.External = true
	if j.inputs != nil {
		return nil
	}
	inputs, err := plan.LoadInputs(ctx, j.session.Work)
	if err == nil {
		j.inputs = inputs
	}
	return err
}

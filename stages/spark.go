package stages

import (
	"context"
	"errors"

	"github.com/batchdedup/batchdedup/internal/runner/spark"
)

// RunOnSpark is Run with spark-submit running the tasks. Config.Memory is then for each task.
func RunOnSpark(ctx context.Context, c Config, submitArguments []string) (_ *Summary, err error) {
	submit, err := spark.Find()
	if err != nil {
		return nil, err
	}
	job, err := Start(ctx, c)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, job.Close()) }()
	if c.SkipDone {
		if _, tasks, err := job.Next(ctx); err != nil {
			return nil, err
		} else if tasks == 0 {
			return job.Finish(ctx)
		}
	}
	if err := submit.Run(ctx, job.Work(), c.Memory, submitArguments); err != nil {
		return nil, err
	}
	return job.Finish(ctx)
}

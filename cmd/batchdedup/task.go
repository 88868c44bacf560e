package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/batchdedup/batchdedup/internal/runner/spark"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/stages"
)

// planTasks is run --engine tasks.
func planTasks(cmd *cobra.Command, f *jobFlags) error {
	job, err := stages.Start(cmd.Context(), f.Config)
	if err != nil {
		return err
	}
	text := "Planned. Next:\n  batchdedup task next " + shellWord(job.Work()) + "\n"
	err = printOutcome(cmd, f.json, map[string]string{"work": job.Work()}, text)
	return errors.Join(err, job.Close())
}

func newTask() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "task",
		Short: "Run a planned job task by task, for a cluster engine",
		Long: `These commands let Spark, Slurm, Kubernetes or a shell loop run a job that
"run --engine tasks" has planned. WORK is that run's --work, or else its --out.`,
		Example: `  batchdedup run lake/ --out result/ --engine tasks
  while next=$(batchdedup task next result/) && set -- $next && [ $# = 2 ]; do
    seq 0 $(($2 - 1)) | xargs -P 4 -n 1 batchdedup task run result/ "$1" || exit
  done
  batchdedup task finish result/`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	var memory int64
	var tied, asJSON bool
	withJob := func(sub *cobra.Command, do func(ctx context.Context, job *stages.Job, args []string) error) *cobra.Command {
		addMemoryFlag(flagSection{FlagSet: sub.Flags(), cmd: sub}, &memory)
		sub.Flags().BoolVar(&tied, "exit-with-stdin", false, "Stop when standard input ends, as it does when the parent process dies.")
		sub.RunE = func(sub *cobra.Command, args []string) error {
			ctx, cancel := context.WithCancel(sub.Context())
			defer cancel()
			if tied {
				go func() {
					_, _ = io.Copy(io.Discard, os.Stdin)
					cancel()
				}()
			}
			job, err := stages.Open(ctx, args[0], memory)
			if err != nil {
				return err
			}
			return errors.Join(do(ctx, job, args), job.Close())
		}
		cmd.AddCommand(sub)
		return sub
	}
	withJob(&cobra.Command{
		Use: "next WORK", Short: "Print the next stage and its number of tasks, or nothing if none is left", Args: cobra.ExactArgs(1),
	}, func(ctx context.Context, job *stages.Job, _ []string) error {
		stage, tasks, err := job.Next(ctx)
		if tasks > 0 {
			_, err = fmt.Fprintln(cmd.OutOrStdout(), stage, tasks)
		}
		return err
	})
	withJob(&cobra.Command{
		Use: "run WORK STAGE [NUMBER]", Short: "Run one task; in an array job, its number comes from the environment", Args: cobra.RangeArgs(2, 3),
	}, func(ctx context.Context, job *stages.Job, args []string) error {
		text := cmp.Or(append(args[2:], os.Getenv("SLURM_ARRAY_TASK_ID"), os.Getenv("JOB_COMPLETION_INDEX"), os.Getenv("AWS_BATCH_JOB_ARRAY_INDEX"))...)
		number, err := strconv.Atoi(text)
		if err != nil {
			return corpus.BadInputf("give the task's number, from 0, not %q", text)
		}
		return job.RunTask(ctx, args[1], number)
	})
	withJob(&cobra.Command{
		Use: "finish WORK", Short: "Publish the result and remove the scratch", Args: cobra.ExactArgs(1),
	}, func(ctx context.Context, job *stages.Job, _ []string) error {
		summary, err := job.Finish(ctx)
		if err := errors.Join(err, job.Close()); err != nil { // the report takes the lock itself
			return err
		}
		if err := addReport(ctx, summary, job.Out(), memory); err != nil {
			return err
		}
		return printSummary(cmd.OutOrStdout(), summary, job.Out(), asJSON)
	}).Flags().BoolVar(&asJSON, "json", false, "Print one line of JSON.")
	cmd.AddCommand(&cobra.Command{
		Use: "driver", Short: "Print the PySpark driver, to submit by hand", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := io.WriteString(cmd.OutOrStdout(), spark.Driver)
			return err
		},
	})
	return cmd
}

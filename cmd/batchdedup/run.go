package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/batchdedup/batchdedup/stages"
)

func newRun() *cobra.Command {
	var f jobFlags
	cmd := &cobra.Command{
		Use:   "run INPUT... --out DIR",
		Short: "Find near-duplicates and write a verdict for each document",
		Long: `Run finds near-duplicates and writes DIR/clusters, with a row for each input row.
An INPUT is a file, a folder or a glob, and any path may be the URL of a bucket.
After a crash or Ctrl-C, the same command goes on from where it was.`,
		Example: `  batchdedup run crawl/ --out result/
  batchdedup run 'lake/**/*.parquet' --out result/ --keep fetched:desc --write-kept
  batchdedup run tonight.jsonl.gz --out night/ --index index/ --max-drop 0.3
  batchdedup run s3://lake/docs --out s3://lake/result --engine spark -- --master yarn`,
		RunE: f.execute,
	}
	addJobFlags(cmd, &f)
	return cmd
}

// execute runs the job that the flags describe.
func (f *jobFlags) execute(cmd *cobra.Command, args []string) error {
	if err := f.complete(cmd, args); err != nil {
		return err
	}
	screen := newDisplay()
	f.Progress, f.Warn = screen.progress, screen.warn
	var summary *stages.Summary
	var err error
	switch f.engine {
	case "tasks":
		defer screen.close()
		return planTasks(cmd, f)
	case "spark":
		summary, err = stages.RunOnSpark(cmd.Context(), f.Config, f.submit)
	default:
		summary, err = stages.Run(cmd.Context(), f.Config)
	}
	screen.close()
	if err != nil {
		return err
	}
	if err := addReport(cmd.Context(), summary, f.Out, f.Memory); err != nil {
		return err
	}
	if err := printSummary(cmd.OutOrStdout(), summary, f.Out, f.json); err != nil {
		return errors.Join(err, stages.KeepWorkList(cmd.Context(), f.Config))
	}
	return nil
}

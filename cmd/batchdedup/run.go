package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/batchdedup/batchdedup/internal/runner/spark"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/stages"
)

// jobFlags are those of run, which plan takes too.
type jobFlags struct {
	stages.Config
	inputsFrom string
	engine     string
	submit     []string // arguments for spark-submit
	json       bool
}

func addInputFlags(cmd *cobra.Command, f *jobFlags) {
	flags := section(cmd, "Input")
	flags.StringSliceVar(&f.Text, "text", nil, "`columns` to compare (default: text, content or html)")
	flags.StringVar(&f.ID, "id", "", "`column` that names a document (default: id, _id or url; else file#row)")
	flags.StringSliceVar(&f.Carry, "carry", nil, "`columns` to copy into the result, beside _index, _routing and _id")
	flags.StringVar(&f.Format, "format", "", "`name` of what the files are, whatever they are called: "+strings.Join(input.Formats(), ", "))
	flags.StringVar(&f.Status, "status", "", "`column` of HTTP statuses: a row without 200 is skipped, as in a WARC")
	flags.Var(parsed(func(text string) error {
		version, err := strconv.ParseInt(text, 10, 64)
		f.TableVersion = &version
		if err != nil {
			return errors.New("want a whole number")
		}
		return nil
	}), "table-version", "`number` of a Delta table's version, or an Iceberg snapshot's id (default: the latest)")
	flags.StringVar(&f.Catalog, "catalog", "", "`URL` of an Iceberg REST catalog, whose tables the inputs name")
	flags.StringVar(&f.inputsFrom, "inputs-from", "", "`file` that lists more inputs, one a line; - is standard input")
	flags.Float64Var(&f.SkipBad, "skip-bad", 0, "`share` of unreadable records to skip rather than stop at")
	flags.done()
	oneOf(cmd, "format", input.Formats()...)
}

func addJobFlags(cmd *cobra.Command, f *jobFlags) {
	addInputFlags(cmd, f)
	addMatchingFlags(cmd, &f.Settings.Config)

	flags := section(cmd, "Verdicts")
	flags.StringSliceVar(&f.Keep, "keep", nil,
		"`rules` for who survives: first (default), longest, shortest, canonical, COLUMN:asc, COLUMN:desc, COLUMN:version, COLUMN=GLOB")
	flags.StringVar(&f.Drop, "drop", "", "`mode`: similar (default) drops only what is like a kept document; cluster keeps one of each cluster")
	flags.StringVar(&f.Scope, "scope", "", "compare only documents with the same value in this `column`, or url:host or url:folder")
	flags.StringVar(&f.Protect, "protect", "", "`file` of ids, one a line, that are never dropped")
	flags.StringArrayVar(&f.ProtectWhere, "protect-where", nil, "never drop the rows where `COLUMN=VALUE`; may be repeated")
	flags.Var(shareFlag(&f.MaxDrop), "max-drop", "publish nothing, and exit 3, if more than this `share` would go")
	flags.done()
	oneOf(cmd, "keep", "first", "longest", "shortest", "canonical")
	oneOf(cmd, "drop", "similar", "cluster")

	flags = section(cmd, "Index")
	flags.StringVar(&f.Index, "index", "", "`folder` of an index: match against earlier runs too, and add this input to them")
	flags.StringVar(&f.Deleted, "deleted", "", "`file` of ids, one a line, to remove from the index")
	flags.BoolVar(&f.Snapshot, "snapshot", false, "also remove each kept id that this input lacks")
	flags.BoolVar(&f.SnapshotAll, "snapshot-all", false, "and each dropped one too: the input is a whole crawl, not a pruned export")
	flags.BoolVar(&f.ForceSnapshot, "force-snapshot", false, "remove those even if some records have no readable id")
	flags.StringVar(&f.Date, "date", "", "when the input was seen: a `date`, a time or a column (default: now)")
	addMaxChangeFlag(flags, &f.Config)
	addDryRunFlag(flags, &f.Config)
	flags.StringArrayVar(&f.AlsoAgainst, "against", nil, "drop what resembles a document of this read-only `index`; may be repeated")
	flags.StringVar(&f.Measure, "measure", "", "`name` of the measure for --against: jaccard (default) or containment")
	flags.done()
	oneOf(cmd, "measure", "jaccard", "containment")

	flags = section(cmd, "Output")
	addResultFlags(flags, f)
	flags.BoolVar(&f.WriteKept, "write-kept", false, "also write kept/: the input without the dropped rows")
	flags.BoolVar(&f.WritePairs, "write-pairs", false, "also write pairs/: the similar pairs")
	flags.done()
	addRunningFlags(cmd, f)
	listFirst(cmd, "out", "text", "id", "threshold", "keep", "scope", "write-kept", "index", "memory", "overwrite")
}

func addResultFlags(flags flagSection, f *jobFlags) {
	flags.StringVar(&f.Out, "out", "", "`folder` for the result")
	flags.BoolVar(&f.Overwrite, "overwrite", false, "replace a finished result")
	flags.BoolVar(&f.SkipDone, "skip-done", false, "exit 0 at once if --out holds a finished result of the same inputs and settings")
	flags.BoolVar(&f.json, "json", false, "print one line of JSON")
}

func addRunningFlags(cmd *cobra.Command, f *jobFlags) {
	flags := section(cmd, "Running")
	addResourceFlags(flags, &f.Memory, &f.Workers)
	flags.StringVar(&f.Work, "work", "", "`folder` for scratch, which is removed on success (default: inside --out)")
	flags.StringVar(&f.engine, "engine", "local", "`name` of what runs the tasks: local, spark, or tasks to only plan them")
	flags.done()
	oneOf(cmd, "engine", "local", "spark", "tasks")
}

// complete adds what the arguments and the file of inputs say.
func (f *jobFlags) complete(cmd *cobra.Command, args []string) error {
	if f.engine != "local" && f.engine != "spark" && f.engine != "tasks" {
		return corpus.BadInputf("--engine is local, spark or tasks, not %q", f.engine)
	}
	if f.SkipDone && f.engine == "tasks" {
		return corpus.BadInputf("--skip-done does not apply to --engine tasks, which only plans")
	}
	if dash := cmd.ArgsLenAtDash(); dash >= 0 && f.engine == "spark" {
		args, f.submit = args[:dash], args[dash:]
	}
	f.Inputs = args
	if f.inputsFrom != "" {
		list, err := readList(cmd, f.inputsFrom)
		if errors.Is(err, fs.ErrNotExist) {
			return corpus.BadInputf("--inputs-from: there is no file %s", f.inputsFrom)
		} else if err != nil {
			return err
		}
		for line := range strings.Lines(strings.TrimPrefix(string(list), "\ufeff")) {
			line = strings.TrimSpace(line)
			if line != "" {
				f.Inputs = append(f.Inputs, line)
			}
		}
	}
	return limitHeap(f.Memory)
}

// readList reads a file, or standard input if the location is "-".
func readList(cmd *cobra.Command, location string) ([]byte, error) {
	if location == "-" {
		return io.ReadAll(cmd.InOrStdin())
	}
	s, name, err := input.Locate(cmd.Context(), location)
	if err != nil {
		return nil, err
	}
	return store.ReadFile(cmd.Context(), s, name)
}

func newRun() *cobra.Command {
	var f jobFlags
	cmd := &cobra.Command{
		Use:   "run INPUT... --out DIR",
		Short: "Find near-duplicates and write a verdict for each document",
		Long: `Run finds near-duplicates and writes DIR/clusters, with a row for each input row.
An INPUT is a file, a folder or a glob, and any path may be an s3:// URL.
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
	if f.engine == "tasks" {
		defer screen.close()
		return planTasks(cmd, f)
	}
	summary, err := f.run(cmd.Context())
	screen.close()
	if err != nil {
		return err
	}
	if err := printSummary(cmd.OutOrStdout(), summary, f.Out, f.json); err != nil {
		return errors.Join(err, keepWorkList(cmd.Context(), &f.Config))
	}
	return nil
}

// keepWorkList has the next night take over the last one's work list, since the caller of a night that
// fails will not apply it.
func keepWorkList(ctx context.Context, c *stages.Config) error {
	if c.Index == "" || c.DryRun {
		return nil
	}
	s, err := store.Open(ctx, c.Index)
	if err != nil {
		return err
	}
	return index.MarkUnpublished(ctx, s)
}

func (f *jobFlags) run(ctx context.Context) (_ *stages.Summary, err error) {
	if f.engine == "local" {
		return stages.Run(ctx, f.Config)
	}
	submit, err := spark.Find()
	if err != nil {
		return nil, err
	}
	job, err := f.startOnCluster(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, job.Close()) }()
	if f.SkipDone {
		if _, tasks, err := job.Next(ctx); err != nil {
			return nil, err
		} else if tasks == 0 {
			return job.Finish(ctx)
		}
	}
	if err := submit.Run(ctx, job.Work(), f.Memory, f.submit); err != nil {
		return nil, err
	}
	return job.Finish(ctx)
}

func printSummary(w io.Writer, s *stages.Summary, out string, asJSON bool) error {
	if asJSON {
		return printJSON(w, s)
	}
	if s.Passages != nil {
		return printPassages(w, s, out)
	}
	var text strings.Builder
	n := humanize.Comma
	fmt.Fprintf(&text, "%s documents in %s clusters, in %.1f s\n", n(s.Documents), n(s.Clusters), s.Seconds)
	fmt.Fprintf(&text, "  kept     %s\n", n(s.Kept))
	fmt.Fprintf(&text, "  dropped  %s (%.1f%%, %s)\n", n(s.Dropped), 100*float64(s.Dropped)/float64(max(s.Documents, 1)), humanize.Bytes(uint64(s.DroppedBytes)))
	for _, note := range []struct {
		count int64
		what  string
	}{
		{s.Matched, "of those match a reference"},
		{s.Empty, "empty, and kept"}, {s.Skipped, "skipped, and kept"}, {s.InvalidUTF8, "with invalid UTF-8"},
		{s.RepeatedIDs, "with a repeated id"}, {s.NullIDs, "with a null id"},
	} {
		if note.count > 0 {
			fmt.Fprintf(&text, "  %s %s\n", n(note.count), note.what)
		}
	}
	if i := s.Index; i != nil {
		again := ""
		if i.Repeated {
			again = " (again, so the index is unchanged)"
		} else if i.DryRun {
			again = " (a dry run, so the index is unchanged)"
		}
		fmt.Fprintf(&text, "Night %d%s: %s added, %s edited, %s removed, %s brought back; the index has %s documents\n",
			i.Night, again, n(i.Added), n(i.Edited), n(i.Removed), n(i.Restored), n(i.Live))
	}
	if s.TasksReused > 0 {
		fmt.Fprintf(&text, "  %d tasks were reused from an earlier run\n", s.TasksReused)
	}
	fmt.Fprintf(&text, "The verdicts are in %s. Next:\n", store.Join(out, "clusters"))
	fmt.Fprintf(&text, "  batchdedup report %s   # see what would go, and why\n", shellWord(out))
	fmt.Fprintf(&text, "  batchdedup filter %s   # write the input without it\n", shellWord(out))
	fmt.Fprintf(&text, "  batchdedup export %s --to ids   # list the ids to delete\n", shellWord(out))
	_, err := io.WriteString(w, text.String())
	return err
}

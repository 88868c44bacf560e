package main

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/stages"
)

// clusterWorkers is how many tasks a cluster is taken to run at once, unless --workers says.
const clusterWorkers = 8

// jobFlags are the flags of run, spans, leaks and clean.
type jobFlags struct {
	stages.Config
	inputsFrom string
	engine     string
	submit     []string // arguments for spark-submit
	json       bool
}

func addInputFlags(cmd *cobra.Command, f *jobFlags) {
	flags := section(cmd, "Input")
	flags.StringSliceVar(&f.Text, "text", nil, "Compare these `COLUMNS` (default: text, content or html; else a chat, or the usual columns of a record).")
	flags.StringVar(&f.ID, "id", "", "Name each document by this `COLUMN` (default: id, _id or url; else its file and row).")
	flags.StringSliceVar(&f.Carry, "carry", nil, "Copy these `COLUMNS` into the result, beside _index, _routing and _id.")
	flags.StringVar(&f.Format, "format", "", "Read the files in this `FORMAT`, whatever their names: "+strings.Join(input.Formats(), ", ")+".")
	flags.StringVar(&f.Encoding, "encoding", "", "Read files of text in this `ENCODING`, such as windows-1252 (default: UTF-8).")
	flags.StringVar(&f.Status, "status", "", "Skip a row unless this `COLUMN` has the HTTP status 200 (default: one with a usual name, such as status). none turns that off.")
	flags.Var(parsed(func(text string) error {
		version, err := strconv.ParseInt(text, 10, 64)
		f.TableVersion = &version
		if err != nil {
			return errors.New("want a whole number")
		}
		return nil
	}), "table-version", "Read version `N` of a Delta table, or snapshot N of an Iceberg table (default: the latest).")
	flags.StringVar(&f.Catalog, "catalog", "", "Take the inputs for names of tables in the Iceberg REST catalog at this `URL`.")
	flags.StringVar(&f.inputsFrom, "inputs-from", "", "Read more inputs from this `FILE`, one on each line. - is standard input.")
	flags.Float64Var(&f.SkipBad, "skip-bad", 0, "Skip unreadable records, up to this `SHARE` of all.")
	flags.done()
	oneOf(cmd, "format", input.Formats()...)
}

func addVerdictFlags(cmd *cobra.Command, f *jobFlags) {
	flags := section(cmd, "Verdicts")
	flags.StringSliceVar(&f.Keep, "keep", nil,
		"Choose which duplicate stays by these `RULES`: first, longest, shortest, canonical, indexable, COLUMN:asc, COLUMN:desc, "+
			"COLUMN:version or COLUMN=GLOB (default: indexable and canonical pages, then the first).")
	addRuleFlags(flags, &f.Settings)
	flags.StringVar(&f.Scope, "scope", "", "Compare only documents with the same values in these `COLUMNS`, or the same url:host or url:folder "+
		"(default: a search engine's index and routing, and a dataset's config and label; none compares all).")
	flags.StringVar(&f.Protect, "protect", "", "Never drop the ids in this `FILE`, which has one on each line. With --index, they are remembered.")
	flags.StringArrayVar(&f.ProtectWhere, "protect-where", nil, "Never drop the rows where `COLUMN=VALUE`. May be repeated. An index remembers it, until you give none.")
	flags.Var(shareFlag(&f.MaxDrop), "max-drop", "Publish nothing, and exit with 3, if more than this `SHARE` would be dropped.")
	flags.done()
	oneOf(cmd, "drop", dropModes...)
	oneOf(cmd, "keep", "first", "longest", "shortest", "canonical", "indexable")
}

func addJobFlags(cmd *cobra.Command, f *jobFlags) {
	addInputFlags(cmd, f)
	addVectorFlag(cmd, &f.Settings)
	addMatchingFlags(cmd, &f.Settings.Config)
	addVerdictFlags(cmd, f)

	flags := section(cmd, "Index")
	flags.StringVar(&f.Index, "index", "", "Compare with earlier runs too, and add this input to their index in `FOLDER`.")
	flags.StringVar(&f.Deleted, "deleted", "", "Remove from the index the ids in this `FILE`, which has one on each line.")
	flags.BoolVar(&f.Snapshot, "snapshot", false, "Remove from the index each kept id that this input lacks.")
	flags.BoolVar(&f.SnapshotAll, "snapshot-all", false, "Remove each id that this input lacks, kept or dropped. Use it for a whole crawl.")
	flags.BoolVar(&f.Partial, "partial", false, "Take the input for only a part of the site, even if it has nearly every id.")
	flags.StringVar(&f.Unprotect, "unprotect", "", "Stop protecting the ids in this `FILE`, which has one on each line.")
	flags.BoolVar(&f.ForceSnapshot, "force-snapshot", false, "Take a snapshot even if some records have no readable id.")
	flags.StringVar(&f.Date, "date", "", "Record the input as seen at this `DATE`, time or column (default: now).")
	addMaxChangeFlag(flags, &f.Config)
	addDryRunFlag(flags, &f.Config)
	addAgainstFlags(flags, f)
	flags.done()
	oneOf(cmd, "measure", "jaccard", "containment")

	flags = section(cmd, "Output")
	addResultFlags(flags, f)
	flags.BoolVar(&f.WriteKept, "write-kept", false, "Also write kept/, the input without the dropped rows.")
	flags.BoolVar(&f.WritePairs, "write-pairs", false, "Also write pairs/, the similar pairs.")
	flags.done()
	addRunningFlags(cmd, f)
	listFirst(cmd, "out", "text", "id", "threshold", "keep")
}

func addAgainstFlags(flags flagSection, f *jobFlags) {
	flags.StringArrayVar(&f.Against, "against", nil, "Drop the copies of any document of this `INDEX`, which is only read. May be repeated.")
	flags.StringVar(&f.Measure, "measure", "", "Use this `MEASURE` for --against: jaccard (default) or containment.")
}

func addResultFlags(flags flagSection, f *jobFlags) {
	flags.StringVar(&f.Out, "out", "", "Write the result to this `FOLDER`.")
	flags.BoolVar(&f.Overwrite, "overwrite", false, "Replace a finished result.")
	flags.BoolVar(&f.SkipDone, "skip-done", false, "Do nothing if --out holds a finished result of the same inputs and settings.")
	flags.BoolVar(&f.json, "json", false, "Print one line of JSON.")
}

func addRunningFlags(cmd *cobra.Command, f *jobFlags) {
	flags := section(cmd, "Running")
	addResourceFlags(flags, &f.Memory, &f.Workers)
	addWorkFlag(flags, &f.Work)
	flags.StringVar(&f.engine, "engine", "local", "Run the tasks on this `ENGINE`: local or spark. With tasks, only plan them.")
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
	if f.engine != "local" {
		f.Workers = cmp.Or(f.Workers, clusterWorkers)
	}
	if dash := cmd.ArgsLenAtDash(); dash >= 0 && f.engine == "spark" {
		args, f.submit = args[:dash], args[dash:]
	}
	f.Inputs = args
	if f.inputsFrom != "" {
		err := input.ReadLines(cmd.Context(), f.inputsFrom, cmd.InOrStdin(), input.LongestListLine, func(line []byte, _ int) error {
			if location := strings.TrimSpace(string(line)); location != "" {
				f.Inputs = append(f.Inputs, location)
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("--inputs-from: %w", err)
		}
	}
	return nil
}

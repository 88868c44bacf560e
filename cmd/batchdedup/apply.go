package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/batchdedup/batchdedup/internal/consume/search"
	"github.com/batchdedup/batchdedup/internal/consume/worklist"
	"github.com/batchdedup/batchdedup/io/corpus"
)

// applyFlags are the flags of apply.
type applyFlags struct {
	dryRun, asJSON bool

	server search.Server
	work   search.ApplyOptions
}

func newApply() *cobra.Command {
	var f applyFlags
	cmd := &cobra.Command{
		Use:   "apply DIR [--to URL]",
		Short: "Remove the dropped rows from the table that was read, or from a search engine",
		Long: `Apply removes the rows that a result or an index drops from their Delta or Iceberg table, in one commit.
It refuses if a keeper may have left the table since, and a second call does nothing.

With --to, it sends deletes or updates to Elasticsearch, OpenSearch or Solr. It deletes a duplicate only if
the engine has its keeper and the two are still copies. It saves each document first, puts it back
if its keeper goes, and with --undo puts back all that it last deleted.
After a failure, the same command finishes the work.

` + credentialsHelp,
		Example: `  batchdedup apply result/
  batchdedup apply index/
  batchdedup apply result/ --to https://search.example:9200/pages --dry-run
  batchdedup apply index/ --to https://search.example:9200/pages
  batchdedup apply index/ --to https://search.example:9200/pages --undo
  batchdedup apply index/ --to http://localhost:8983/solr/pages --action group`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !cmd.Flags().Changed("to") {
				return f.applyToTable(cmd, args[0])
			}
			return f.applyToEngine(cmd, args[0])
		},
	}
	flags := section(cmd, "Flags")
	flags.BoolVar(&f.dryRun, "dry-run", false, "Say what would change, and change nothing.")
	addMemoryFlag(flags, new(int64))
	flags.BoolVar(&f.asJSON, "json", false, "Print one line of JSON.")
	flags.done()
	flags = section(cmd, "Search engine")
	flags.StringVar(&f.server.URL, "to", "", "Change the index or collection at this `URL`.")
	flags.BoolVar(&f.work.Undo, "undo", false, "Put back what the last apply deleted. Repeat it to undo the one before.")
	flags.StringVar(&f.work.Action, "action", worklist.Delete, "The `ACTION` is delete, or cluster or group to set a field instead.")
	flags.StringVar(&f.work.Missing, "missing", "", "List in this `FILE` the kept documents that you must feed, as none is saved.")
	flags.BoolVar(&f.work.NoSave, "no-save", false, "Delete documents without saving them, so that only you can feed them again.")
	addWorkFlags(flags, &f.work.Options)
	addServerFlags(flags, &f.server)
	oneOf(cmd, "action", worklist.Delete, worklist.Cluster, worklist.Group)
	return cmd
}

func (f *applyFlags) checkEngineFlags(cmd *cobra.Command) error {
	switch {
	case f.work.Undo:
		return onlyFlags(cmd, "with --undo", "undo", "to", "collection", "dry-run", "json", "memory", "key", "api", "timeout", "retries")
	case f.work.Action == worklist.Restore:
		return corpus.BadInputf("apply puts documents back by itself, and --missing FILE lists those that it cannot")
	case f.work.NoSave && f.work.IsUpdate():
		return corpus.BadInputf("--no-save is for deletes, not --action %s", f.work.Action)
	}
	return nil
}

func (f *applyFlags) applyToEngine(cmd *cobra.Command, from string) error {
	if err := f.checkEngineFlags(cmd); err != nil {
		return err
	}
	f.work.From = from
	f.work.DryRun = f.dryRun
	f.work.Fail = func(id, reason string) {
		printError(cmd.ErrOrStderr(), "failed", fmt.Sprintf("%q: %s", id, reason), "id", id)
	}
	applied, err := f.server.Apply(cmd.Context(), f.work)
	if applied == nil {
		return err
	}
	warnOfWork(cmd.ErrOrStderr(), &applied.Counts)
	warnOfTally(cmd.ErrOrStderr(), applied.NoKeeper, "duplicate", "left until the engine has the keeper")
	warnOfTally(cmd.ErrOrStderr(), applied.Filtered, "duplicate", "left, as the filter of an alias may hide the keeper")
	warnOfTally(cmd.ErrOrStderr(), applied.NoIndex, "saved document", "not put back, as the index has gone")
	warnOfTally(cmd.ErrOrStderr(), applied.Changed, "document", "left, as the document or its keeper has changed since the job read it")
	switch {
	case f.asJSON && err != nil:
		return &partialFailure{err, applied}
	case f.asJSON:
		return printJSON(cmd.OutOrStdout(), applied)
	}
	return cmp.Or(err, f.printApplied(cmd.OutOrStdout(), applied))
}

func warnOfTally(w io.Writer, t search.Tally, noun, what string) {
	warnOfCount(w, t.Count, noun, fmt.Sprintf("%s, first %q", what, t.IDs[:min(len(t.IDs), 5)]))
}

func (f *applyFlags) printApplied(w io.Writer, a *search.Applied) error {
	var text strings.Builder
	n := humanize.Comma
	did := func(verb string) string {
		if f.dryRun {
			return "Would have " + strings.ToLower(verb)
		}
		return verb
	}
	if a.Restored.Count > 0 || f.work.Undo {
		fmt.Fprintf(&text, "%s %s from the saved copies\n", did("Put back"), counted(a.Restored.Count, "document"))
	}
	if !f.work.Undo {
		verb := "Deleted"
		if f.work.IsUpdate() {
			verb = "Updated"
		}
		fmt.Fprintf(&text, "%s %s; %s not in the engine, %s left and %s failed\n",
			did(verb), counted(a.Done, "document"), n(a.Absent), n(a.Changed.Count+a.NoKeeper.Count+a.Filtered.Count), n(a.Failed.Count))
	}
	if f.work.Missing != "" {
		fmt.Fprintf(&text, "The engine must be fed %s, listed in %s\n", counted(a.Missing, "kept document"), f.work.Missing)
	} else if a.Missing > 0 {
		fmt.Fprintf(&text, "The engine must be fed %s; --missing FILE lists them\n", counted(a.Missing, "kept document"))
	}
	if a.Saved != "" {
		fmt.Fprintf(&text, "The saved copies and the log are in %s\n", a.Saved)
	}
	_, err := io.WriteString(w, text.String())
	return err
}

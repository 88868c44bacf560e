package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/batchdedup/batchdedup/internal/consume/export"
	"github.com/batchdedup/batchdedup/internal/consume/search"
	"github.com/batchdedup/batchdedup/internal/consume/worklist"
	"github.com/batchdedup/batchdedup/io/corpus"
)

// applyFlags are the flags of apply.
type applyFlags struct {
	dryRun, asJSON bool
	memory         int64

	server  search.Server
	work    worklist.Options
	missing string
}

func newApply() *cobra.Command {
	var f applyFlags
	cmd := &cobra.Command{
		Use:   "apply DIR [--to URL]",
		Short: "Remove the dropped rows from the table that was read, or from a search engine",
		Long: `Apply removes a result's dropped rows from the Delta or Iceberg table that it was read from, in one commit.
It refuses if the table has lost or changed a row since, and a second call does nothing.

With --to, it sends deletes or updates to Elasticsearch, OpenSearch or Solr. It deletes a duplicate only if
the engine has its keeper, and leaves a document that has changed since it was pulled.
After a failure, the same command finishes the work.

` + credentialsHelp,
		Example: `  batchdedup apply result/
  batchdedup apply result/ --to https://search.example:9200/pages --dry-run
  batchdedup apply index/ --to https://search.example:9200/pages --missing feed.txt
  batchdedup apply index/ --to http://localhost:8983/solr/pages --action group`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !cmd.Flags().Changed("to") {
				return f.applyToTable(cmd, args[0])
			}
			if cmd.Flags().Changed("memory") {
				return corpus.BadInputf("--memory does not apply with --to")
			}
			return f.applyToEngine(cmd, args[0])
		},
	}
	flags := section(cmd, "Flags")
	flags.BoolVar(&f.dryRun, "dry-run", false, "say what would change, and change nothing")
	flags.BoolVar(&f.asJSON, "json", false, "print one line of JSON")
	flags.done()
	flags = section(cmd, "Table")
	flags.Var(memoryFlag(&f.memory), "memory", "most resident memory, a `size` such as 256MiB (default: half of what there is)")
	flags.done()
	flags = section(cmd, "Search engine")
	flags.StringVar(&f.server.URL, "to", "", "`URL` of the index or collection")
	flags.StringVar(&f.work.Action, "action", worklist.Delete, "`what` to do: delete, or set a field to the cluster or the group")
	flags.StringVar(&f.missing, "missing", "",
		"write to this `file` the ids to feed: those of the restore list that the engine lacks")
	addWorkFlags(flags, &f.work)
	addServerFlags(flags, &f.server)
	oneOf(cmd, "action", worklist.Delete, worklist.Cluster, worklist.Group)
	return cmd
}

// An engineOutcome is what apply --to prints with --json.
type engineOutcome struct {
	*search.Applied
	Missing *int64 `json:"missing,omitempty"`
}

func (f *applyFlags) applyToEngine(cmd *cobra.Command, from string) error {
	if f.work.Action == worklist.Restore {
		return corpus.BadInputf("batchdedup has no texts to feed a search engine with; list their ids with --missing FILE")
	}
	fail := func(id, reason string) {
		printError(cmd.ErrOrStderr(), "failed", fmt.Sprintf("%q: %s", id, reason), "id", id)
	}
	f.work.From = from
	f.work.DryRun = f.dryRun
	target, err := f.server.Target(search.ApplyOptions{Options: f.work, Fail: fail})
	if err != nil {
		return err
	}
	if cmd.Flags().Changed("field") && !f.work.IsUpdate() || cmd.Flags().Changed("key") && !target.IsSolr() {
		return corpus.BadInputf("--field is for --action cluster or group, and --key for Solr")
	}
	var outcome engineOutcome
	if f.missing != "" { // first, so that no page is deleted before its stand-in is on the list
		list := export.Options{Out: f.missing, Overwrite: true}
		err := list.Create(cmd.Context(), func(file io.Writer) error {
			count, err := target.WriteMissing(cmd.Context(), file)
			outcome.Missing = &count
			return err
		})
		if err != nil {
			return err
		}
	}
	var summary *worklist.Counts
	outcome.Applied, summary, err = target.Apply(cmd.Context())
	if f.missing != "" {
		summary.Restored = 0
	}
	warnOfWork(cmd.ErrOrStderr(), f.work, summary)
	warnOfTally(cmd.ErrOrStderr(), outcome.NoKeeper, "duplicates are left until the engine has their keeper")
	warnOfTally(cmd.ErrOrStderr(), outcome.Changed, "documents are left, as they or their keepers have changed since the pull")
	if err != nil && outcome.Failed.Count == 0 {
		return err
	}
	if f.asJSON && err != nil {
		return &partialFailure{err, outcome}
	}
	if f.asJSON {
		return printJSON(cmd.OutOrStdout(), outcome)
	}
	return cmp.Or(err, f.printOutcome(cmd.OutOrStdout(), outcome))
}

func warnOfTally(w io.Writer, t search.Tally, what string) {
	if t.Count > 0 {
		printWarning(w, fmt.Sprintf("%s %s, first %q", humanize.Comma(t.Count), what, t.IDs[:min(len(t.IDs), 5)]))
	}
}

func (f *applyFlags) printOutcome(w io.Writer, o engineOutcome) error {
	verb := "Deleted"
	if f.work.IsUpdate() {
		verb = "Updated"
	}
	if f.dryRun {
		verb = "Would have " + strings.ToLower(verb)
	}
	text := fmt.Sprintf("%s %s documents; %s were not in the engine, %s were left and %s failed\n", verb, humanize.Comma(o.Done),
		humanize.Comma(o.Absent), humanize.Comma(o.Changed.Count+o.NoKeeper.Count), humanize.Comma(o.Failed.Count))
	if o.Missing != nil {
		text += fmt.Sprintf("The engine lacks %s kept documents, listed in %s\n", humanize.Comma(*o.Missing), f.missing)
	}
	_, err := io.WriteString(w, text)
	return err
}

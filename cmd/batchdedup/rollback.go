package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/sketch"
	"github.com/batchdedup/batchdedup/stages"
)

func addMaxChangeFlag(flags flagSection, c *stages.Config) {
	flags.Var(shareFlag(&c.MaxChange), "max-change",
		"Exit with 3 if more than this `SHARE` of the kept documents would newly go (default: 0.2, of 100 or more). 1 allows any night.")
}

func addDryRunFlag(flags flagSection, c *stages.Config) {
	flags.BoolVar(&c.DryRun, "dry-run", false, "Write the result, and leave the index as it was.")
}

func newRollback() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollback DIR --out OUT",
		Short: "Undo an index's last night, and write the work list that undoes it in the search engine",
		Example: `  batchdedup index rollback index/ --out undone/
  batchdedup export undone/ --to ids --action restore`,
	}
	addOperation(cmd, new(stages.Config), stages.Rollback)
	return cmd
}

func newRebuild() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rebuild DIR --out OUT",
		Short: "Judge an index's documents again under new matching flags, without the input",
		Long: `Rebuild counts as a night, so it writes a work list and can be undone. A flag that is not given keeps the index's
value, and not the default that is shown here. Of the features, only --width can change, as the index holds
each document's words and not its text.`,
		Example: `  batchdedup index rebuild index/ --threshold 0.9 --out retuned/`,
	}
	config := new(stages.Config)
	addOperation(cmd, config, stages.Rebuild)
	addMatchingFlags(cmd, &config.Config)
	for _, name := range []string{"features", "html", "whole-urls", "boilerplate", "radius", "step", "weights"} {
		cmd.Flags().Lookup(name).Hidden = true // a change is refused with its reason, and the index's own value is accepted
	}
	flags := section(cmd, "Verdicts")
	addRuleFlags(flags, &config.Settings)
	flags.Lookup("drop").Usage = "Drop in this `MODE`: copies of a kept document, whatever is similar to one, or all but one of each cluster."
	flags.StringSliceVar(&config.Keep, "keep", nil, "Choose which duplicate stays by these `RULES`, which may use the id and the carried columns.")
	flags.StringVar(&config.Scope, "scope", "", "Compare only documents with the same values in these `COLUMNS`, which are the id or carried ones.")
	addMaxChangeFlag(flags, config)
	flags.done()
	oneOf(cmd, "drop", sketch.DropCopies, sketch.DropSimilar, sketch.DropCluster)
	return cmd
}

// addOperation makes a command change an index without input.
func addOperation(cmd *cobra.Command, config *stages.Config, do func(context.Context, stages.Config) (*stages.Summary, error)) {
	var asJSON bool
	flags := section(cmd, "Flags")
	flags.StringVar(&config.Out, "out", "", "Write the work list to this `FOLDER`.")
	flags.BoolVar(&config.Overwrite, "overwrite", false, "Replace a finished result, and take its work list over.")
	addDryRunFlag(flags, config)
	flags.BoolVar(&asJSON, "json", false, "Print one line of JSON.")
	addWorkFlag(flags, &config.Work)
	addResourceFlags(flags, &config.Memory, &config.Workers)
	flags.done()
	cmd.Args = cobra.ExactArgs(1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		screen := newDisplay()
		config.Index = args[0]
		config.Progress, config.Warn = screen.progress, screen.warn
		summary, err := do(cmd.Context(), *config)
		screen.close()
		if err != nil {
			return err
		}
		if asJSON {
			err = printJSON(cmd.OutOrStdout(), summary)
		} else {
			err = printOperation(cmd.OutOrStdout(), summary.Index, config.Out)
		}
		if err != nil {
			return errors.Join(err, stages.KeepWorkList(cmd.Context(), *config))
		}
		return nil
	}
}

func printOperation(w io.Writer, s *result.IndexSummary, out string) error {
	what := fmt.Sprintf("Rebuilt, as night %d", s.Night)
	if s.Undone > 0 {
		what = fmt.Sprintf("Night %d is undone", s.Undone)
	}
	if s.DryRun {
		what += " (in a dry run, so the index is unchanged)"
	}
	n := humanize.Comma
	_, err := fmt.Fprintf(w, `%s: %s, %s to feed again; the index keeps %s of %s. Next:
  batchdedup export %[6]s --to ids --action restore   # list the ids to feed
  batchdedup export %[6]s --to ids   # list the ids to delete
`, what, counted(s.Changes, "change"), n(s.Restored), n(s.Live-s.Dropped), counted(s.Live, "document"), shellWord(out))
	return err
}

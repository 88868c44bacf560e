package main

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/batchdedup/batchdedup/internal/consume/prune"
	"github.com/batchdedup/batchdedup/io/table"
)

// applyToTable removes a result's dropped rows from the table that it was read from.
func (f *applyFlags) applyToTable(cmd *cobra.Command, from string) error {
	if err := onlyFlags(cmd, "without --to", "dry-run", "json", "memory"); err != nil {
		return err
	}
	if err := limitHeap(f.memory); err != nil {
		return err
	}
	mode := prune.Commit
	if f.dryRun {
		mode = prune.DryRun
	}
	s, err := prune.Apply(cmd.Context(), from, mode)
	if err != nil {
		return err
	}
	if s.Left > 0 {
		printWarning(cmd.ErrOrStderr(), humanize.Comma(s.Left)+" rows of earlier nights are duplicates by now, and stay; "+
			"to remove those too, apply a run without --index")
	}
	if f.asJSON {
		return printJSON(cmd.OutOrStdout(), s)
	}
	rows := fmt.Sprintf("%s rows in %s files of %s", humanize.Comma(s.Rows), humanize.Comma(int64(s.Files)), s.Table)
	_, err = fmt.Fprintln(cmd.OutOrStdout(), map[table.Outcome]string{
		table.Committed:      fmt.Sprintf("Removed %s, as version %d", rows, s.Version),
		table.WouldCommit:    "Would remove " + rows,
		table.AlreadyApplied: "This result has been applied already, so " + s.Table + " is unchanged",
		table.NothingToDo:    "This result drops no rows, so the table is unchanged",
	}[s.Outcome])
	return err
}

package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/batchdedup/batchdedup/internal/consume/prune"
	"github.com/batchdedup/batchdedup/io/table"
)

// applyToTable removes the rows that a result or an index drops from the table that they were read from.
func (f *applyFlags) applyToTable(cmd *cobra.Command, from string) error {
	if err := onlyFlags(cmd, "without --to", "dry-run", "json", "memory"); err != nil {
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
	rows := fmt.Sprintf("%s in %s of %s", counted(s.Rows, "row"), counted(s.Files, "file"), s.Table)
	return printOutcome(cmd, f.asJSON, s, map[table.Outcome]string{
		table.Committed:      fmt.Sprintf("Removed %s, as version %d", rows, s.Version),
		table.WouldCommit:    "Would remove " + rows,
		table.AlreadyApplied: "These verdicts have been applied already, so " + s.Table + " is unchanged",
		table.NothingToDo:    "No row is dropped, so the table is unchanged",
	}[s.Outcome]+"\n")
}

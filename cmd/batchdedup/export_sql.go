package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/batchdedup/batchdedup/internal/consume/export"
	"github.com/batchdedup/batchdedup/internal/consume/prune"
	"github.com/batchdedup/batchdedup/io/corpus"
)

// exportSQL writes the statement that deletes from a table the rows that a result or an index drops.
func exportSQL(cmd *cobra.Command, o export.Options, table string, asJSON bool) error {
	if err := onlyFlags(cmd, "to --to sql", "to", "table", "out", "overwrite", "json", "memory"); err != nil {
		return err
	}
	statement, err := prune.PrepareSQL(cmd.Context(), o.From, table)
	if err != nil {
		return err
	}
	defer statement.Close()
	write := func(w io.Writer) error { return statement.Write(cmd.Context(), w) }
	if o.Out == "" {
		return write(o.Stdout)
	}
	if err := o.Create(cmd.Context(), write); err != nil {
		return err
	}
	return printOutcome(cmd, asJSON, statement, fmt.Sprintf("Wrote a statement that deletes %s to %s\n", counted(statement.Rows, "row"), o.Out))
}

// onlyFlags refuses any of a command's own flags that was given and is not among the allowed.
func onlyFlags(cmd *cobra.Command, when string, allowed ...string) (err error) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && !slices.Contains(allowed, flag.Name) {
			err = corpus.BadInputf("--%s does not apply %s", flag.Name, when)
		}
	})
	return err
}

package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/batchdedup/batchdedup/internal/consume/export"
	"github.com/batchdedup/batchdedup/internal/consume/prune"
	"github.com/batchdedup/batchdedup/io/corpus"
)

// exportSQL writes the statement that deletes a result's dropped rows from a table.
func exportSQL(cmd *cobra.Command, o export.Options, table string, asJSON bool) error {
	if err := onlyFlags(cmd, "to --to sql", "to", "table", "out", "overwrite", "json"); err != nil {
		return err
	}
	statement, err := prune.PrepareSQL(cmd.Context(), o.From, table)
	if err != nil {
		return err
	}
	write := func(w io.Writer) error { return statement.Write(cmd.Context(), w) }
	if o.Out == "" {
		return write(o.Stdout)
	}
	if err := o.Create(cmd.Context(), write); err != nil {
		return err
	}
	if asJSON {
		return printJSON(o.Stdout, statement)
	}
	_, err = fmt.Fprintf(o.Stdout, "Wrote a statement that deletes %s rows to %s\n", humanize.Comma(statement.Rows), o.Out)
	return err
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

package main

import (
	"github.com/spf13/cobra"

	"github.com/batchdedup/batchdedup/internal/consume/compare"
	"github.com/batchdedup/batchdedup/stages"
)

func newCompare() *cobra.Command {
	var settings stages.Settings
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "compare FILE FILE",
		Short: "Show how similar two documents are",
		Long: `Compare shows the exact similarity of two documents, whether the second is a copy of the
first, and the passages that differ. Each file is one document of at most 64 MiB; - is
standard input.

Two .html files are read as HTML. For --features set a file has one item a line, and for
numeric, a JSON array or numbers separated by spaces or lines.`,
		Example: `  batchdedup compare draft.txt final.txt
  batchdedup compare a.txt b.txt --features chars --width 3 --json`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, names []string) error {
			comparison, err := compare.Files(cmd.Context(), [2]string(names), settings, cmd.InOrStdin())
			if err != nil {
				return err
			}
			return printOutcome(cmd, asJSON, comparison, comparison.String())
		},
	}
	flags := section(cmd, "Output")
	flags.BoolVar(&asJSON, "json", false, "Print one line of JSON.")
	flags.done()
	flags = section(cmd, "Verdicts")
	addRuleFlags(flags, &settings)
	flags.done()
	oneOf(cmd, "drop", dropModes...)
	addMatchingFlags(cmd, &settings.Config)
	return cmd
}

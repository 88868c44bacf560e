package main

import (
	"github.com/spf13/cobra"

	"github.com/batchdedup/batchdedup/internal/consume/explain"
)

func newExplain() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "explain DIR ID",
		Short:   "Say why a document is kept or dropped, and in an index since when",
		Example: `  batchdedup explain index/ https://shop.example/help`,
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			explanation, err := explain.Explain(cmd.Context(), args[0], args[1])
			if err != nil {
				return err
			}
			return printOutcome(cmd, asJSON, explanation, explanation.String())
		},
	}
	flags := section(cmd, "Flags")
	addMemoryFlag(flags, new(int64))
	flags.BoolVar(&asJSON, "json", false, "Print one line of JSON.")
	flags.done()
	return cmd
}

package main

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/batchdedup/batchdedup/internal/consume/report"
)

func newReport() *cobra.Command {
	var config report.Config
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "report DIR",
		Short: "Write DIR/report.html: what would be dropped, and why",
		Long: `Report shows a result of run or moves as one HTML page, which works offline and can be mailed.
It has the figures, the borderline pairs with their differences marked, and what other
thresholds would drop. The page quotes the input, so share it as you would the input.`,
		Example: `  batchdedup report result/
  batchdedup report result/ --id https://shop.example/help
  batchdedup report s3://lake/result --out report.html`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			config.Result = args[0]
			outcome, err := report.Write(cmd.Context(), config)
			if err != nil {
				return err
			}
			for _, warning := range outcome.Warnings {
				printWarning(cmd.ErrOrStderr(), "the report lacks some text: "+warning)
			}
			text := fmt.Sprintf("Wrote %s (%s). Open it in a browser.\n", outcome.File, humanize.Bytes(uint64(outcome.Bytes)))
			return printOutcome(cmd, asJSON, outcome, text)
		},
	}
	flags := section(cmd, "Flags")
	flags.StringVar(&config.Out, "out", "", "Write the page to this `FILE` (default: DIR/"+report.Name+").")
	flags.StringArrayVar(&config.IDs, "id", nil, "Also show the document with this `ID`, or for moves this old URL. May be repeated.")
	addResourceFlags(flags, &config.Memory, &config.Workers)
	flags.BoolVar(&asJSON, "json", false, "Print one line of JSON.")
	flags.done()
	return cmd
}

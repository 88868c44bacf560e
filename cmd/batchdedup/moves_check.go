package main

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/batchdedup/batchdedup/internal/consume/redirect"
)

func newMovesCheck() *cobra.Command {
	var options redirect.Options
	var site string
	var rate float64
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "check DIR --site URL",
		Short: "Ask a site for each old URL, and list those that miss their target",
		Long: `Check asks the site for each old URL that has a rule, and lists those that do not reach their
target in one hop. It sends one request at a time, to that site only, and exits with 1 if any URL fails.
Give it the same --target, --gone and --gone-to as export.`,
		Example: "  batchdedup moves check result/ --site https://example.org",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			rules, err := redirect.Read(cmd.Context(), args[0], options)
			if err != nil {
				return err
			}
			report, err := rules.Check(cmd.Context(), site, rate)
			if err != nil {
				return err
			}
			for _, message := range report.Warnings {
				printWarning(cmd.ErrOrStderr(), message)
			}
			return printCheck(cmd, report, asJSON)
		},
	}
	flags := section(cmd, "Flags")
	flags.StringVar(&site, "site", "", "Ask the site at this `URL`, which is a scheme and a host.")
	flags.Float64Var(&rate, "rate", 20, "Send at most `N` requests a second.")
	addTargetFlags(flags, &options)
	flags.BoolVar(&asJSON, "json", false, "Print one line of JSON.")
	flags.done()
	_ = cmd.MarkFlagRequired("site")
	return cmd
}

// addTargetFlags adds the flags that say where old URLs lead, which export and moves check share.
func addTargetFlags(flags flagSection, o *redirect.Options) {
	flags.BoolVar(&o.Gone, "gone", false, "Also answer 410 for the pages that have no successor.")
	flags.StringVar(&o.GoneTo, "gone-to", "", "Send a page with no successor to this `PLACE`: parent is the nearest live folder above it.")
	flags.StringVar(&o.Target, "target", "", "Point the rules to the site at this `URL` (default: the one crawled).")
}

func printCheck(cmd *cobra.Command, report *redirect.Report, asJSON bool) error {
	checked := humanize.Comma(int64(report.Checked))
	if !asJSON {
		var text strings.Builder
		for _, failure := range report.Failures {
			fmt.Fprintf(&text, "%q %s", failure.OldURL, failure.Problem)
			if failure.NewURL != "" {
				fmt.Fprintf(&text, "; it should reach %q", failure.NewURL)
			}
			text.WriteString("\n")
		}
		if report.Failed == 0 {
			fmt.Fprintf(&text, "All %s old URLs answer as they should.\n", checked)
		}
		if _, err := fmt.Fprint(cmd.OutOrStdout(), text.String()); err != nil {
			return err
		}
	}
	if report.Failed > 0 {
		err := fmt.Errorf("%s of %s old URLs do not answer as they should", humanize.Comma(int64(report.Failed)), checked)
		return &partialFailure{error: err, outcome: report}
	}
	if asJSON {
		return printJSON(cmd.OutOrStdout(), report)
	}
	return nil
}

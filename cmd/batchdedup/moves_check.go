package main

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/batchdedup/batchdedup/internal/base/budget"
	"github.com/batchdedup/batchdedup/internal/consume/redirect"
)

func newMovesCheck() *cobra.Command {
	var options redirect.Options
	var check redirect.CheckOptions
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "check DIR --site URL",
		Short: "Ask a site for each old URL, and list those that miss their target",
		Long: `Check asks the site for each old URL that has a rule, and lists those that do not reach their
target in one hop. With --all it asks for every old URL. It sends one request at a time, and exits with 1
if any URL fails. Give it the same --target, --gone, --gone-to and --allow-unknown-targets as export.`,
		Example: "  batchdedup moves check result/ --site https://example.org --all",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			rules, err := readRules(cmd, args[0], options)
			if err != nil {
				return err
			}
			report, err := rules.Check(cmd.Context(), check)
			if err != nil {
				return err
			}
			for _, message := range report.Warnings {
				printWarning(cmd.ErrOrStderr(), message)
			}
			return printCheck(cmd, report, check.All, asJSON)
		},
	}
	flags := section(cmd, "Flags")
	flags.StringVar(&check.Site, "site", "", "Ask the site at this `URL`, which is a scheme and a host.")
	flags.Float64Var(&check.Rate, "rate", 20, "Send at most `N` requests a second.")
	flags.BoolVar(&check.All, "all", false, "Ask for every old URL, with or without a rule.")
	addTargetFlags(flags, &options)
	addMemoryFlag(flags, new(int64))
	flags.BoolVar(&asJSON, "json", false, "Print one line of JSON.")
	flags.done()
	_ = cmd.MarkFlagRequired("site")
	return cmd
}

// readRules builds a result's rules within the heap that --memory has set.
func readRules(cmd *cobra.Command, dir string, o redirect.Options) (*redirect.Rules, error) {
	o.HeapLimit = budget.Heap()
	return redirect.Read(cmd.Context(), dir, o)
}

// addTargetFlags adds the flags that say where old URLs lead, which export and moves check share.
func addTargetFlags(flags flagSection, o *redirect.Options) {
	flags.BoolVar(&o.Gone, "gone", false, "Also answer 410 for the pages that have no successor.")
	flags.StringVar(&o.GoneTo, "gone-to", "", "Send a page with no successor to this `PLACE`: parent is the nearest live folder above it.")
	flags.StringVar(&o.Target, "target", "", "Point the rules to the site at this `URL` (needed if the crawls are of different hosts).")
	flags.BoolVar(&o.AllowUnknownTargets, "allow-unknown-targets", false, "Redirect to a target in review.csv even if the new crawl lacks it.")
}

func printCheck(cmd *cobra.Command, report *redirect.Report, all, asJSON bool) error {
	checked := counted(report.Checked, "old URL")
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
			fmt.Fprintf(&text, "Asked for %s, and every answer is as it should be.\n", checked)
		}
		if report.Gone > 0 {
			fmt.Fprintf(&text, "%s without a successor answered 404 or 410.\n", humanize.Comma(int64(report.Gone)))
		}
		if report.Unasked > 0 && all {
			fmt.Fprintf(&text, "Left out %s more on other hosts.\n", humanize.Comma(int64(report.Unasked)))
		} else if report.Unasked > 0 {
			fmt.Fprintf(&text, "%s more without a rule may answer 404; --all asks for them too.\n", humanize.Comma(int64(report.Unasked)))
		}
		if _, err := fmt.Fprint(cmd.OutOrStdout(), text.String()); err != nil {
			return err
		}
	}
	if report.Failed > 0 {
		err := fmt.Errorf("%s of %s did not answer as expected", humanize.Comma(int64(report.Failed)), checked)
		return &partialFailure{error: err, outcome: report}
	}
	if asJSON {
		return printJSON(cmd.OutOrStdout(), report)
	}
	return nil
}

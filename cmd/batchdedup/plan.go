package main

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/batchdedup/batchdedup/stages"
)

func newPlan() *cobra.Command {
	var f jobFlags
	cmd := &cobra.Command{
		Use:   "plan [INPUT...]",
		Short: "Show what run would do with the same flags",
		Long: `Plan shows the bands and rows that run would use, and how likely it is to find a pair of
each similarity. Given inputs, it reads a sample and predicts scratch space and time.`,
		Example: `  batchdedup plan --threshold 0.7
  batchdedup plan crawl/ --memory 2GiB`,
		Args: cobra.ArbitraryArgs,
		RunE: f.forecast,
	}
	addJobFlags(cmd, &f)
	cmd.AddCommand(newPlanOf("spans", addSpansFlags), newPlanOf("leaks", addLeaksFlags))
	return cmd
}

func newPlanOf(job string, addFlags func(*cobra.Command, *jobFlags)) *cobra.Command {
	var f jobFlags
	cmd := &cobra.Command{Use: job + " INPUT...", Short: "Predict the scratch space and time of " + job, RunE: f.forecast}
	addFlags(cmd, &f)
	return cmd
}

func (f *jobFlags) forecast(cmd *cobra.Command, args []string) error {
	if err := f.complete(cmd, args); err != nil {
		return err
	}
	f.Warn = func(message string) { printWarning(cmd.ErrOrStderr(), message) }
	forecast, err := stages.Plan(cmd.Context(), f.Config)
	if err != nil {
		return err
	}
	text := describeCost(forecast)
	if f.Spans == nil && f.Leaks == nil {
		text = describeMatching(forecast) + "\n" + text
	}
	return printOutcome(cmd, f.json, forecast, text)
}

func describeMatching(f *stages.Forecast) string {
	var text strings.Builder
	s := f.Settings
	fmt.Fprintf(&text, "Features  %s", s.Features)
	if s.Width > 0 {
		fmt.Fprintf(&text, ", %d in a shingle", s.Width)
	}
	if s.Dimension > 0 {
		fmt.Fprintf(&text, ", of %s", counted(s.Dimension, "number"))
	}
	fmt.Fprintf(&text, "\nSketch    %s, %s of %s, at least %d matching\n", s.Sketch, counted(s.Bands, "band"), counted(s.Rows, "row"), s.MinMatches)
	fmt.Fprintf(&text, "Recall    %.2f%% at the threshold of %v; verification is %s\n\n", 100*f.Recall, s.Threshold, s.Verify)
	text.WriteString("similarity  chance that a pair is compared\n")
	for _, point := range f.Curve {
		const width = 50
		filled, mark := int(math.Round(point.Recall*width)), ""
		if point.Similarity == s.Threshold {
			mark = "  <- threshold"
		}
		fmt.Fprintf(&text, "%10.2f  %s%s %6.2f%%%s\n", point.Similarity, strings.Repeat("#", filled), strings.Repeat(".", width-filled), 100*point.Recall, mark)
	}
	return text.String()
}

func describeCost(f *stages.Forecast) string {
	var text strings.Builder
	fmt.Fprintf(&text, "Memory    %s for %s\n", humanize.IBytes(uint64(f.Memory)), counted(f.Workers, "worker"))
	if f.Files > 0 {
		fmt.Fprintf(&text, "Input     %s in %s, about %s\n", counted(f.Files, "file"), counted(f.Splits, "split"), counted(f.Documents, "document"))
		fmt.Fprintf(&text, "Scratch   about %s\n", humanize.Bytes(uint64(f.ScratchBytes)))
		fmt.Fprintf(&text, "Time      about %s\n", time.Duration(f.Seconds*float64(time.Second)).Round(100*time.Millisecond))
	}
	return text.String()
}

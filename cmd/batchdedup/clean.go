package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/batchdedup/batchdedup/internal/consume/report"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/stages"
)

func newClean() *cobra.Command {
	var f jobFlags
	cmd := &cobra.Command{
		Use:   "clean INPUT... --out DIR",
		Short: "Write a copy of a training corpus without leaks, duplicates and repeated passages",
		Long: `Clean drops the documents that hold an item of a benchmark, then the duplicates, and then cuts the passages
that still repeat. It writes one copy to DIR/kept, with a table that accounts for every row, a data card and a report.
Test and validation splits stay whole. After a crash or Ctrl-C, the same command goes on from where it was.`,
		Example: `  batchdedup clean corpus/ --out clean/
  batchdedup clean corpus/ --reference gsm8k.jsonl --reference mmlu/ --out clean/
  batchdedup clean chats/ --reference gsm8k.jsonl --steps leaks,duplicates --out clean/`,
		RunE: f.execute,
	}
	f.Clean = new(stages.CleanConfig)
	flags := section(cmd, "Output")
	flags.StringSliceVar(&f.Clean.Steps, "steps", nil, "Take only these `STEPS`: leaks, duplicates or passages (default: all that apply).")
	addResultFlags(flags, &f)
	flags.done()
	oneOf(cmd, "steps", "leaks", "duplicates", "passages")
	addInputFlags(cmd, &f)
	addReferenceFlags(cmd, &f)
	addVectorFlag(cmd, &f.Settings)
	addMatchingFlags(cmd, &f.Settings.Config)
	addVerdictFlags(cmd, &f)
	flags = section(cmd, "Verdicts")
	addAgainstFlags(flags, &f)
	flags.done()
	flags = repeatFlags(cmd, &f)
	addCutFlags(flags, &f.Clean.CutConfig)
	flags.done()
	completeRepeatFlags(cmd)
	addRunningFlags(cmd, &f)
	listFirst(cmd, "out", "reference", "steps", "text")
	return cmd
}

// addReport writes the report of a result of clean. Other jobs leave that to the command report.
func addReport(ctx context.Context, s *stages.Summary, out string, memory int64) error {
	if s.Clean == nil {
		return nil
	}
	if _, err := report.Write(ctx, report.Config{Result: out, Memory: memory}); err != nil {
		return fmt.Errorf("the copy is complete, but its report is not; write that with batchdedup report %s: %w", shellWord(out), err)
	}
	return nil
}

func printCleaning(w io.Writer, s *stages.Summary, out string) error {
	var text strings.Builder
	fmt.Fprintf(&text, "Kept %s of %s, in %.1f s\n", humanize.Comma(s.Kept), counted(s.Documents, "document"), s.Seconds)
	for _, line := range s.Clean.Lines(s.Clean.All) {
		count, noun, _ := strings.Cut(counted(line.Rows, "row"), " ")
		fmt.Fprintf(&text, "  %-18s %11s %-4s %8s\n", strings.ToLower(line.Label), count, noun, humanize.Bytes(uint64(line.Bytes)))
	}
	if s.Clean.NotCut != "" {
		fmt.Fprintf(&text, "No passages were cut: %s\n", s.Clean.NotCut)
	}
	if s.Clean.Leaks != nil {
		text.WriteString("Leaks by benchmark:\n")
		describeLeaks(&text, s.Clean.Leaks)
	}
	fmt.Fprintf(&text, "The copy is in %s, and its data card in %s.\n", store.Join(out, "kept"), store.Join(out, "card.md"))
	fmt.Fprintf(&text, "To see what went, and why, open %s.\n", store.Join(out, report.Name))
	_, err := io.WriteString(w, text.String())
	return err
}

package main

import (
	"github.com/spf13/cobra"

	"github.com/batchdedup/batchdedup/stages"
)

func newSpans() *cobra.Command {
	var f jobFlags
	cmd := &cobra.Command{
		Use:   "spans INPUT... --out DIR",
		Short: "Find the passages that repeat across documents",
		Long: `Spans writes DIR/spans, with a row for each passage that stands earlier in the corpus too.
Given a result as its INPUT, it works on the kept rows. Filter then cuts the passages out.`,
		Example: `  batchdedup spans corpus/ --out spans/
  batchdedup spans result/ --out menus/ --unit line --min-count 10 --cut all`,
		RunE: f.execute,
	}
	addSpansFlags(cmd, &f)
	return cmd
}

// repeatFlags returns the flags that say what a repeated passage is, for the caller to add to.
func repeatFlags(cmd *cobra.Command, f *jobFlags) flagSection {
	f.Spans = new(stages.SpansConfig)
	flags := section(cmd, "Passages")
	flags.StringVar(&f.Spans.Unit, "unit", "", "Look for repeats of this `UNIT`: window (default), line or paragraph.")
	flags.Var(positive(&f.Spans.MinWords), "min-words", "Put `N` words in a window (default 50), or ask as many of a line or paragraph (default 5).")
	flags.Var(positive(&f.Spans.MinCount), "min-count", "Mark a passage only if it occurs `N` times (default 2).")
	flags.StringVar(&f.Spans.Cut, "cut", "", "Mark these `COPIES` of a passage: later (default) or all.")
	return flags
}

func completeRepeatFlags(cmd *cobra.Command) {
	oneOf(cmd, "unit", "window", "line", "paragraph")
	oneOf(cmd, "cut", "later", "all")
}

func addSpansFlags(cmd *cobra.Command, f *jobFlags) {
	flags := repeatFlags(cmd, f)
	flags.StringSliceVar(&f.Keep, "keep", nil, "Choose whose copy comes first by these `RULES`, as for run (default: first).")
	flags.StringVar(&f.Scope, "scope", "", "Compare only documents with the same values in these `COLUMNS`, or the same url:host or url:folder.")
	flags.StringVar(&f.Protect, "protect", "", "Never cut the ids in this `FILE`, which has one on each line. Their copies come first.")
	flags.StringArrayVar(&f.ProtectWhere, "protect-where", nil, "Never cut the rows where `COLUMN=VALUE`. May be repeated.")
	flags.done()
	completeRepeatFlags(cmd)
	addPassageJobFlags(cmd, f)
}

func newLeaks() *cobra.Command {
	var f jobFlags
	cmd := &cobra.Command{
		Use:   "leaks INPUT... --reference INPUT --out DIR",
		Short: "Find the items of benchmarks in documents",
		Long: `Leaks writes DIR/leaks, with a row for each item in each document, and DIR/items, with each item's count.
Given a result as its INPUT, it works on the kept rows. Filter then drops the documents, or cuts the items out.`,
		Example: `  batchdedup leaks corpus/ --reference gsm8k.jsonl --reference mmlu/ --out leaks/
  batchdedup leaks corpus/ --reference test.csv --reference-text question --ngram 13 --out leaks/`,
		RunE: f.execute,
	}
	addLeaksFlags(cmd, &f)
	return cmd
}

func addLeaksFlags(cmd *cobra.Command, f *jobFlags) {
	addReferenceFlags(cmd, f)
	flags := section(cmd, "Protection")
	flags.StringVar(&f.Protect, "protect", "", "List the leaks of the ids in this `FILE`, but never drop or cut them.")
	flags.StringArrayVar(&f.ProtectWhere, "protect-where", nil, "Do likewise for the rows where `COLUMN=VALUE`. May be repeated.")
	flags.done()
	addPassageJobFlags(cmd, f)
}

func addReferenceFlags(cmd *cobra.Command, f *jobFlags) {
	f.Leaks = new(stages.LeaksConfig)
	flags := section(cmd, "Reference")
	flags.StringArrayVar(&f.Leaks.Reference, "reference", nil, "Read a benchmark's items from this `FILE`, folder or glob. May be repeated.")
	flags.StringSliceVar(&f.Leaks.ReferenceText, "reference-text", nil, "Take an item's text from those of these `COLUMNS` that a reference has "+
		"(default: its usual passage, question and choices). REFERENCE=COLUMN is for one reference alone.")
	flags.StringVar(&f.Leaks.ReferenceID, "reference-id", "", "Name each item by this `COLUMN` (default: id, _id or task_id; else its row).")
	flags.Var(positive(&f.Leaks.MinShare), "min-share", "Report a document that holds this `SHARE` of an item (default 0.7).")
	flags.Var(positive(&f.Leaks.Ngram), "ngram", "Instead, report a document that holds any `N` words in a row of an item.")
	flags.done()
}

func addPassageJobFlags(cmd *cobra.Command, f *jobFlags) {
	addInputFlags(cmd, f)
	flags := section(cmd, "Output")
	addResultFlags(flags, f)
	flags.done()
	addRunningFlags(cmd, f)
}

package main

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/stages"
)

func newFilter() *cobra.Command {
	var config stages.Config
	var options stages.FilterOptions
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "filter DIR",
		Short: "Write DIR/kept: the input of a finished result, without the dropped rows",
		Long: `Filter copies each input file of a finished result to DIR/kept, in its own format and
layout, without the dropped rows. It refuses if an input has changed since the run.
For a result of spans, it cuts the whole sentences, lines and blocks that lie inside a passage.`,
		Example: `  batchdedup filter result/
  batchdedup filter result/ --out clean/ --add weight
  batchdedup filter result/ --out marked/ --all --add keep,duplicate_of`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			screen := newDisplay()
			config.Out = args[0]
			config.Progress = screen.progress
			summary, err := stages.Filter(cmd.Context(), config, options)
			screen.close()
			if err != nil {
				return err
			}
			kept := cmp.Or(options.Out, store.Join(args[0], "kept"))
			written := summary.Kept
			if options.All {
				written = summary.Documents
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), map[string]any{"folder": kept, "kept": summary.Kept, "dropped": summary.Dropped})
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s of %s to %s\n",
				humanize.Comma(written), counted(summary.Documents, "row"), kept)
			return err
		},
	}
	flags := section(cmd, "Flags")
	flags.StringVar(&options.Out, "out", "", "Write the copy to this new or empty `FOLDER` (default: DIR/kept).")
	flags.BoolVar(&config.Overwrite, "overwrite", false, "Replace an earlier copy of the same input in --out.")
	flags.StringSliceVar(&options.Add, "add", nil, "Add these `COLUMNS` of the result, or weight. COLUMN=NAME renames one.")
	flags.BoolVar(&options.All, "all", false, "Copy the dropped rows too. Use it with --add.")
	flags.BoolVar(&options.Cut, "cut", false, "For a result of leaks, cut the passages out, rather than drop their rows.")
	addCutFlags(flags, &options.CutConfig)
	addResourceFlags(flags, &config.Memory, &config.Workers)
	flags.BoolVar(&asJSON, "json", false, "Print one line of JSON.")
	flags.done()
	return cmd
}

func addCutFlags(flags flagSection, c *stages.CutConfig) {
	flags.StringVar(&c.CutAt, "cut-at", "", "Start and end a cut at this `BOUNDARY`: sentence (default), which includes lines and blocks of code, or word.")
	flags.Var(parsed(func(text string) error {
		words, err := strconv.Atoi(text)
		if err != nil {
			return errors.New("want a whole number")
		}
		c.MinLeft = &words
		return nil
	}), "min-left", "Leave out a row that has fewer than `N` words after cutting (default 10).")
}

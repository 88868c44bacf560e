package main

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/batchdedup/batchdedup/internal/base/weburl"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/stages/moves"
)

func newMoves() *cobra.Command {
	var config moves.Config
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "moves --old INPUT --new INPUT --out DIR",
		Short: "Find where each vanished URL went",
		Long: `Moves compares two crawls of a site, and writes DIR/moves, with a verdict for each URL that
the old one has and the new one lacks: moved, review or gone. Correct DIR/review.csv in a
spreadsheet, and export turns the result into redirects. A crawl needs only URLs: a crawler's
export, a sitemap, a list or an access log will do. Titles and text make it surer.`,
		Example: `  batchdedup moves --old before.warc.gz --new after.warc.gz --out result/
  batchdedup moves --old old-site/ --new public/ --base-url https://example.org --out result/
  batchdedup moves --old 404s.xlsx --new sitemap.xml --traffic clicks.csv --out result/
  batchdedup moves --index index/ --out result/`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if config.Out == "" {
				return corpus.BadInputf("--out is missing: name a folder for the result")
			}
			screen := newDisplay()
			config.Progress = screen.progress
			config.Warn = screen.warn
			summary, err := moves.Run(cmd.Context(), config)
			screen.close()
			if err != nil {
				return err
			}
			return printOutcome(cmd, asJSON, summary, describeMoves(summary, config.Out))
		},
	}
	flags := section(cmd, "Input")
	flags.StringArrayVar(&config.Old, "old", nil, "Read the earlier crawl from this `PATH` or glob. May be repeated.")
	flags.StringArrayVar(&config.New, "new", nil, "Read the later crawl from this `PATH` or glob. May be repeated.")
	flags.StringVar(&config.Index, "index", "", "Take both crawls from the index of dated crawls in this `FOLDER`.")
	flags.StringVar(&config.BaseURL, "base-url", "", "Take a folder of pages to be served at this `URL`.")
	flags.Var(parsed(func(text string) error {
		mapping, err := weburl.ParseMapping(text)
		config.MapURL = append(config.MapURL, mapping)
		return err
	}), "map-url", "Say that a host or prefix has moved, as `OLD=NEW`. May be repeated.")
	flags.StringArrayVar(&config.Redirects, "redirects", nil,
		"Read the redirects that exist from this `FILE` of old URLs and targets. May be repeated.")
	flags.StringArrayVar(&config.Traffic, "traffic", nil, "Read each URL's visits from this `FILE`, which may be an access log. May be repeated.")
	flags.StringVar(&config.URLColumn, "url", "", "Take the URLs from this `COLUMN` (default: found by name or values).")
	flags.StringVar(&config.TitleColumn, "title", "", "Take the titles from this `COLUMN` (default: found by name or values).")
	flags.StringVar(&config.TextColumn, "text", "", "Take the text or HTML from this `COLUMN` (default: found by name).")
	flags.Float64Var(&config.SkipBad, "skip-bad", 0, "Skip unreadable records, up to this `SHARE` of all.")
	flags.Var(shareFlag(&config.MaxGone), "max-gone",
		"Stop if the new crawl is short of more than this `SHARE` of the old pages, as one that was cut short is (default 0.2).")
	flags.done()

	flags = section(cmd, "Output")
	flags.StringVar(&config.Out, "out", "", "Write the result to this `FOLDER`.")
	flags.BoolVar(&config.Overwrite, "overwrite", false, "Replace a finished result, but not an edited review.csv.")
	flags.BoolVar(&asJSON, "json", false, "Print one line of JSON.")
	flags.done()

	flags = section(cmd, "Running")
	addResourceFlags(flags, &config.Memory, &config.Workers)
	addWorkFlag(flags, &config.Work)
	flags.done()
	cmd.AddCommand(newMovesCheck())
	cmd.MarkFlagsRequiredTogether("old", "new")
	cmd.MarkFlagsOneRequired("old", "index")
	for _, flag := range []string{"old", "url", "title", "text"} {
		cmd.MarkFlagsMutuallyExclusive(flag, "index")
	}
	return cmd
}

func describeMoves(s *moves.Summary, out string) string {
	var text strings.Builder
	n := humanize.Comma
	vanished := s.Moved + s.Review + s.Gone
	fmt.Fprintf(&text, "%s of %s vanished; found in %.1f s\n", n(vanished), counted(max(s.OldPages, vanished), "old page"), s.Seconds)
	fmt.Fprintf(&text, "  moved   %s\n  review  %s\n  gone    %s\n", n(s.Moved), n(s.Review), n(s.Gone))
	if s.Replaced > 0 {
		fmt.Fprintf(&text, "%s of those to review still answered, but with different content.\n", n(s.Replaced))
	}
	if v := s.Visits; v != nil {
		fmt.Fprintf(&text, "The moved pages cover %.1f%% of the %s to vanished URLs.\n", 100*v.Covered,
			counted(v.Moved+v.Review+v.Gone, "visit"))
	}
	fmt.Fprintf(&text, "The verdicts are in %s.", store.Join(out, "moves"))
	if s.Review+s.Gone > 0 {
		fmt.Fprintf(&text, " Settle the doubtful ones in %s.", store.Join(out, "review.csv"))
	}
	fmt.Fprintf(&text, " Next:\n  batchdedup report %s   # see each page beside its best guess\n", shellWord(out))
	fmt.Fprintf(&text, "  batchdedup export %s --to nginx   # or apache, caddy and others\n", shellWord(out))
	return text.String()
}

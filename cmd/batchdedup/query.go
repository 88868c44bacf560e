package main

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/batchdedup/batchdedup/internal/consume/compare"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
)

type queryFlags struct {
	index.Query
	location, id, measure, scope string
	lines, json                  bool
}

func newQuery() *cobra.Command {
	f := queryFlags{Query: index.Query{Limit: 10}}
	cmd := &cobra.Command{
		Use:   "query --index DIR [FILE]",
		Short: "List the indexed documents most like one document",
		Long: `Query lists the documents of an index that are most like a file, standard input or an
indexed id, with exact scores. By containment it finds those that quote the query.`,
		Example: `  batchdedup query --index index/ page.txt
  echo 'the words of a post' | batchdedup query --index index/ --measure containment
  batchdedup query --index index/ --id https://example.com/a --threshold 0.5
  batchdedup query --index index/ --lines posts.txt --json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			f.Containment = f.measure == "containment"
			if !f.Containment && f.measure != "jaccard" {
				return corpus.BadInputf("--measure is jaccard or containment, not %q", f.measure)
			}
			if f.Threshold > 1 {
				return corpus.BadInputf("--threshold is at most 1, not %v", f.Threshold)
			}
			if cmd.Flags().Changed("id") && len(args) > 0 {
				return corpus.BadInputf("give either --id or a file")
			}
			reader, err := index.Open(cmd.Context(), f.location)
			if err != nil {
				return err
			}
			return errors.Join(f.answer(cmd, reader, append(args, "-")[0]), reader.Close())
		},
	}
	flags := section(cmd, "Flags")
	flags.StringVar(&f.location, "index", "", "Ask the index in this `FOLDER`.")
	flags.StringVar(&f.id, "id", "", "Ask about the indexed document with this `ID`.")
	flags.BoolVar(&f.lines, "lines", false, "Take each line as a query of its own.")
	flags.StringVar(&f.measure, "measure", "jaccard", "Rank and cut by this `MEASURE`: jaccard or containment.")
	flags.Var(positive(&f.Threshold), "threshold", "List only matches with at least this `SCORE` (default: the index's threshold).")
	flags.Var(positive(&f.Limit), "limit", "List at most `N` matches (default: 10).")
	flags.StringVar(&f.scope, "scope", "", "Search only the documents whose scope has this `VALUE`.")
	addMemoryFlag(flags, new(int64))
	flags.BoolVar(&f.json, "json", false, "Print one line of JSON for each query.")
	flags.done()
	_ = cmd.MarkFlagRequired("index")
	cmd.MarkFlagsMutuallyExclusive("id", "lines")
	oneOf(cmd, "measure", "jaccard", "containment")
	return cmd
}

func (f *queryFlags) answer(cmd *cobra.Command, reader *index.Reader, name string) error {
	searcher, err := reader.Searcher()
	if err != nil {
		return err
	}
	if reader.Matching.Kind().IsVector {
		if cmd.Flags().Changed("measure") {
			return corpus.BadInputf("--measure does not apply to an index of vectors, which are compared by cosine")
		}
		f.measure = "cosine"
	}
	f.Threshold = cmp.Or(f.Threshold, reader.Matching.Threshold)
	if cmd.Flags().Changed("scope") {
		f.Scope = []byte("=" + f.scope)
	}
	ask := func(data []byte, line int) error {
		field, err := compare.ParseField(data, reader.Matching.Features)
		if err == nil {
			err = searcher.AskByField(&f.Query, field)
		}
		if err != nil {
			return corpus.BadInputf("%s: line %d: %w", name, max(line, 1), err)
		}
		return f.search(cmd, searcher, line)
	}
	switch {
	case cmd.Flags().Changed("id"):
		if err := searcher.AskByID(&f.Query, f.id); err != nil {
			return err
		}
		return f.search(cmd, searcher, 0)
	case f.lines:
		return input.ReadLines(cmd.Context(), name, cmd.InOrStdin(), compare.MaxDocumentBytes(), ask)
	}
	data, err := compare.ReadDocument(cmd.Context(), cmd.InOrStdin(), name)
	if err != nil {
		return corpus.BadInputf("%s: %w", name, err)
	}
	return ask(data, 0)
}

// An answer is what query --json prints.
type answer struct {
	Line     int           `json:"line,omitempty"`
	Matches  []index.Match `json:"matches"`
	Complete bool          `json:"complete"` // every candidate was scored
}

func (f *queryFlags) search(cmd *cobra.Command, searcher *index.Searcher, line int) error {
	found, complete, err := searcher.Search(f.Query)
	if err != nil {
		return err
	}
	a := answer{line, append([]index.Match{}, found...), complete}
	if f.json {
		return printJSON(cmd.OutOrStdout(), a)
	}
	w := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	if line > 0 {
		fmt.Fprintf(w, "Line %d\n", line)
	}
	printRow := func(similarity, containment string, rest ...string) {
		if f.measure != "cosine" {
			similarity += "\t" + containment
		}
		fmt.Fprintf(w, "%s\t%s\n", similarity, strings.Join(rest, "\t"))
	}
	if len(found) == 0 {
		fmt.Fprintf(w, "No document reaches %v by %s; --threshold lowers that.\n", f.Threshold, f.measure)
	} else {
		printRow("similarity", "containment", "kept", "last seen", "id")
	}
	for _, m := range a.Matches {
		id := fmt.Sprint(m.ID)
		if strings.ContainsFunc(id, func(r rune) bool { return !strconv.IsPrint(r) }) {
			id = strconv.Quote(id)
		}
		printRow(fmt.Sprintf("%.3f", m.Similarity), fmt.Sprintf("%.3f", m.Containment), fmt.Sprint(m.Keep), m.LastSeen.Format(time.DateOnly), id)
	}
	if !complete {
		fmt.Fprintln(w, "The query has very many candidates; only the likeliest were scored.")
	}
	return w.Flush()
}

package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/batchdedup/batchdedup/internal/consume/compare"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/sketch"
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
	flags.StringVar(&f.location, "index", "", "`folder` of the index")
	flags.StringVar(&f.id, "id", "", "ask about the indexed document with this `id`")
	flags.BoolVar(&f.lines, "lines", false, "take each line as a query of its own")
	flags.StringVar(&f.measure, "measure", "jaccard", "`name` of the score to rank and cut by: jaccard or containment")
	flags.Var(positive(&f.Threshold), "threshold", "least `score` (default: the index's threshold)")
	flags.Var(positive(&f.Limit), "limit", "most matches, a `number` (default 10)")
	flags.StringVar(&f.scope, "scope", "", "only documents with this `value` in the index's scope column")
	flags.BoolVar(&f.json, "json", false, "print one line of JSON for each query")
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
	f.Threshold = cmp.Or(f.Threshold, reader.Matching.Threshold)
	if cmd.Flags().Changed("scope") {
		f.Scope = []byte("=" + f.scope)
	}
	ask := func(data []byte, line int) error {
		field, err := compare.ParseField(data, reader.Matching.Features)
		var document sketch.Document
		if err == nil {
			fields := append([]sketch.Field{field}, make([]sketch.Field, max(len(reader.Matching.Weights)-1, 0))...)
			document, err = searcher.Sketch(fields, f.Scope)
		}
		if err != nil {
			return corpus.BadInputf("%s: line %d: %w", name, max(line, 1), err)
		}
		f.Features = slices.Clone(document.Features)
		return f.search(cmd, searcher, line)
	}
	switch {
	case cmd.Flags().Changed("id"):
		if err := f.takeIndexed(reader); err != nil {
			return err
		}
		return f.search(cmd, searcher, 0)
	case f.lines:
		return eachLine(cmd.InOrStdin(), name, ask)
	}
	data, err := compare.ReadDocument(cmd.Context(), cmd.InOrStdin(), name)
	if err != nil {
		return corpus.BadInputf("%s: %w", name, err)
	}
	return ask(data, 0)
}

// takeIndexed makes the query that of --id.
func (f *queryFlags) takeIndexed(reader *index.Reader) error {
	entry, found, err := reader.Entry([]byte(f.id))
	var d *index.Document
	if found {
		d, err = reader.Document(entry.Position)
	}
	if d == nil {
		return cmp.Or(err, corpus.BadInputf("the index has no document with the id %q", f.id))
	}
	f.Features, f.Except = slices.Clone(d.Features), slices.Clone(d.ID)
	if f.Scope == nil {
		f.Scope = append([]byte{}, d.Scope...)
	}
	return nil
}

func eachLine(in io.Reader, name string, each func(data []byte, line int) error) error {
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return corpus.BadInputf("%w", err)
		}
		defer file.Close()
		in = file
	}
	lines := bufio.NewScanner(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, compare.MaxDocumentBytes)
	line := 1
	for ; lines.Scan(); line++ {
		if err := each(lines.Bytes(), line); err != nil {
			return err
		}
	}
	if lines.Err() != nil {
		return corpus.BadInputf("%s: line %d: %w", name, line, lines.Err())
	}
	return nil
}

// An answer is what query --json prints.
type answer struct {
	Line     int     `json:"line,omitempty"`
	Matches  []match `json:"matches"`
	Complete bool    `json:"complete"` // every candidate was scored
}

type match struct {
	ID          any       `json:"id"`
	Similarity  float64   `json:"similarity"`
	Containment float64   `json:"containment"`
	ClusterID   int64     `json:"cluster_id"`
	Keep        bool      `json:"keep"`
	DuplicateOf any       `json:"duplicate_of"`
	FirstSeen   time.Time `json:"first_seen"`
	LastSeen    time.Time `json:"last_seen"`
}

func jsonID(v corpus.Value) any {
	switch v.Kind {
	case corpus.KindNull:
		return nil
	case corpus.KindInt, corpus.KindUint:
		return json.Number(v.AppendText(nil))
	}
	return string(v.AppendText(nil))
}

func (f *queryFlags) search(cmd *cobra.Command, searcher *index.Searcher, line int) error {
	found, complete, err := searcher.Search(f.Query)
	if err != nil {
		return err
	}
	a := answer{line, []match{}, complete}
	for _, m := range found {
		a.Matches = append(a.Matches, match{jsonID(m.ID), m.Similarity, m.Containment, m.Cluster, m.Keep, jsonID(m.DuplicateOf), m.FirstSeen, m.LastSeen})
	}
	if f.json {
		return printJSON(cmd.OutOrStdout(), a)
	}
	w := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	if line > 0 {
		fmt.Fprintf(w, "Line %d\n", line)
	}
	if len(found) == 0 {
		fmt.Fprintf(w, "No document reaches %v by %s; --threshold lowers that.\n", f.Threshold, f.measure)
	} else {
		fmt.Fprintln(w, "similarity\tcontainment\tkept\tlast seen\tid")
	}
	for _, m := range a.Matches {
		id := fmt.Sprint(m.ID)
		if strings.ContainsFunc(id, func(r rune) bool { return !strconv.IsPrint(r) }) {
			id = strconv.Quote(id)
		}
		fmt.Fprintf(w, "%.3f\t%.3f\t%t\t%s\t%s\n", m.Similarity, m.Containment, m.Keep, m.LastSeen.Format(time.DateOnly), id)
	}
	if !complete {
		fmt.Fprintln(w, "Very many documents share passages with the query; only the likeliest were scored.")
	}
	return w.Flush()
}

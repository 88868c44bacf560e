package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/fileio"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/sketch"
)

const (
	maxDocumentBytes = 64 << 20
	// So many passages of so many characters are shown to people; JSON has them all.
	shownPassages, shownCharacters = 10, 200
)

// A comparison is what compare --json prints.
type comparison struct {
	Jaccard            float64     `json:"jaccard"`
	Dice               float64     `json:"dice"`
	Containment        float64     `json:"containment"`
	ReverseContainment float64     `json:"reverse_containment"`
	Estimate           float64     `json:"estimate"`
	StandardError      float64     `json:"standard_error"`
	Shingles           [2]int      `json:"shingles"`
	Shared             int         `json:"shared"`
	Passages           [2][]string `json:"passages"`
}

func newCompare() *cobra.Command {
	var config sketch.Config
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "compare FILE FILE",
		Short: "Show how similar two documents are",
		Long: `Compare shows the exact similarity of two documents, what the sketch estimates, and the
passages that differ. Each file is one document of at most 64 MiB; - is standard input.

Two .html files are read as HTML. For --features set a file has one item a line, and for
numeric, a JSON array or numbers separated by spaces or lines.`,
		Example: `  batchdedup compare draft.txt final.txt
  batchdedup compare a.txt b.txt --features chars --width 3 --json`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, names []string) error {
			if config.Features == "" && isHTML(names[0]) && isHTML(names[1]) {
				config.Features = "html"
			}
			if config.Boilerplate != 0 {
				return corpus.BadInputf("--boilerplate is counted over a corpus, so compare cannot use it")
			}
			if names[0] == "-" && names[1] == "-" {
				return corpus.BadInputf("only one of the two documents can be standard input")
			}
			scheme, err := sketch.New(config)
			if err != nil {
				return &corpus.InputError{Err: err}
			}
			var features [2][]byte
			for i, name := range names {
				if features[i], err = readFeatures(cmd, scheme, name); err != nil {
					return corpus.BadInputf("%s: %w", name, err)
				}
			}
			c := scheme.Compare(features[0], features[1])
			if asJSON {
				return printJSON(cmd.OutOrStdout(), comparison{
					c.Jaccard, c.Dice, c.Containment[0], c.Containment[1], c.Estimate, c.StandardError, c.Shingles, c.Shared,
					[2][]string{append([]string{}, c.Passages[0]...), append([]string{}, c.Passages[1]...)},
				})
			}
			_, err = io.WriteString(cmd.OutOrStdout(), describeComparison(c, scheme, names))
			return err
		},
	}
	flags := section(cmd, "Output")
	flags.BoolVar(&asJSON, "json", false, "print one line of JSON")
	flags.done()
	addMatchingFlags(cmd, &config)
	return cmd
}

func isHTML(name string) bool {
	return slices.Contains([]string{".html", ".htm", ".xhtml"}, strings.ToLower(filepath.Ext(name)))
}

// readFeatures returns the stored features of a file that is one document.
func readFeatures(cmd *cobra.Command, scheme *sketch.Scheme, name string) ([]byte, error) {
	data, err := readDocument(cmd.Context(), cmd.InOrStdin(), name)
	if err != nil {
		return nil, err
	}
	field, err := parseField(data, scheme.Config().Features)
	if err != nil {
		return nil, err
	}
	document, err := scheme.NewSketcher().Sketch([]sketch.Field{field}, nil)
	if document.InvalidUTF8 {
		printWarning(cmd.ErrOrStderr(), name+" is not valid UTF-8; convert it, or use --features bytes")
	}
	return document.Features, err
}

var errDocumentSize = fmt.Errorf("larger than the limit of %d MiB for one document", maxDocumentBytes>>20)

func readDocument(ctx context.Context, stdin io.Reader, name string) ([]byte, error) {
	if store.IsURL(name) {
		return readObject(ctx, name)
	}
	source := stdin
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		source = file
	}
	data, err := io.ReadAll(io.LimitReader(source, maxDocumentBytes+1))
	if len(data) > maxDocumentBytes {
		return nil, errDocumentSize
	}
	return data, err
}

func readObject(ctx context.Context, url string) ([]byte, error) {
	folder, name := path.Split(url)
	bucket, err := store.Open(ctx, folder)
	if err != nil {
		return nil, err
	}
	entry, err := bucket.Stat(ctx, name)
	if err != nil {
		return nil, err
	}
	if entry.Size > maxDocumentBytes {
		return nil, errDocumentSize
	}
	return store.ReadFile(ctx, bucket, name)
}

// parseField reads a file as the column that a kind of feature takes.
func parseField(data []byte, features string) (field sketch.Field, err error) {
	kind := cmp.Or(map[string]fileio.Kind{"html": fileio.Page, "bytes": fileio.Bytes}[features], fileio.Text)
	text, err := kind.Decode(data, corpus.Limits{Memory: 4 * maxDocumentBytes, Document: maxDocumentBytes})
	if err != nil {
		return field, err
	}
	switch features {
	case "set":
		for line := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
			if item := bytes.TrimSpace(line); len(item) > 0 {
				field.Items = append(field.Items, item)
			}
		}
	case "numeric":
		if bytes.HasPrefix(bytes.TrimSpace(text), []byte("[")) {
			err = json.Unmarshal(text, &field.Numbers)
			return field, err
		}
		for number := range bytes.FieldsSeq(text) {
			value, err := strconv.ParseFloat(string(number), 64)
			if err != nil {
				return field, fmt.Errorf("value %d is %.40q, not a number such as 1.5; separate values by spaces or lines", len(field.Numbers)+1, number)
			}
			field.Numbers = append(field.Numbers, value)
		}
	default:
		field.Text = text
	}
	return field, nil
}

func describeComparison(c sketch.Comparison, scheme *sketch.Scheme, names []string) string {
	var text strings.Builder
	config, verdict := scheme.Config(), "similar"
	if c.Jaccard < config.Threshold {
		verdict = "not similar"
	}
	// Rounded down, so that a pair just short of the threshold or of 1 is not shown at it.
	fmt.Fprintf(&text, "Jaccard      %.4f  %s at the threshold of %v\n", math.Floor(c.Jaccard*1e4+1e-9)/1e4, verdict, config.Threshold)
	fmt.Fprintf(&text, "Dice         %.4f\n", c.Dice)
	fmt.Fprintf(&text, "Containment  %.4f  of %s in %s\n", c.Containment[0], names[0], names[1])
	fmt.Fprintf(&text, "             %.4f  of %s in %s\n", c.Containment[1], names[1], names[0])
	fmt.Fprintf(&text, "Estimate     %.4f  by the %s sketch, with a standard error of %.4f\n", c.Estimate, config.Sketch, c.StandardError)
	fmt.Fprintf(&text, "Shingles     %d and %d, of which %d are shared\n", c.Shingles[0], c.Shingles[1], c.Shared)
	for i, passages := range c.Passages {
		if len(passages) > 0 {
			fmt.Fprintf(&text, "\nOnly in %s:\n", names[i])
		}
		for _, passage := range passages[:min(len(passages), shownPassages)] {
			if shown := fmt.Sprintf("%.*s", shownCharacters, passage); len(shown) < len(passage) {
				passage = shown + "..."
			}
			fmt.Fprintf(&text, "  %q\n", passage)
		}
		if more := len(passages) - shownPassages; more > 0 {
			fmt.Fprintf(&text, "  and %d more; --json has them all\n", more)
		}
	}
	return text.String()
}

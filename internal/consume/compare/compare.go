// Package compare tells how similar two files are, each read as one document.
package compare

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/sketch"
)

// People are shown so many passages, of so many characters. JSON has them all.
const shownPassages, shownCharacters = 10, 200

// A Comparison is what compare --json prints.
type Comparison struct {
	Jaccard            float64     `json:"jaccard"`
	Dice               float64     `json:"dice"`
	Containment        float64     `json:"containment"`
	ReverseContainment float64     `json:"reverse_containment"`
	Estimate           float64     `json:"estimate"`
	StandardError      float64     `json:"standard_error"`
	Shingles           [2]int      `json:"shingles"`
	Shared             int         `json:"shared"`
	Passages           [2][]string `json:"passages"`
	// Copy says whether a run would drop the second for the first. Reason says why not, if they are similar.
	Copy   bool   `json:"copy"`
	Reason string `json:"reason,omitempty"`

	names  [2]string
	config sketch.Config
}

// Files compares two files. One of the names may be "-", for stdin.
func Files(ctx context.Context, names [2]string, settings result.Settings, stdin io.Reader) (*Comparison, error) {
	config := settings.Config
	if config.Features == "" && isHTML(names[0]) && isHTML(names[1]) {
		config.Features = "html"
	}
	if config.Boilerplate != 0 {
		return nil, corpus.BadInputf("--boilerplate is counted over a corpus, so compare cannot use it")
	}
	if config.Kind().IsVector {
		return nil, corpus.BadInputf("compare takes no vectors; query --index does")
	}
	if names == [2]string{"-", "-"} {
		return nil, corpus.BadInputf("only one of the two documents can be standard input")
	}
	scheme, err := sketch.New(config)
	if err != nil {
		return nil, &corpus.InputError{Err: err}
	}
	rule, err := scheme.Resolve(settings.Rule())
	if err != nil {
		return nil, &corpus.InputError{Err: err}
	}
	var features [2][]byte
	for i, name := range names {
		data, err := ReadDocument(ctx, stdin, name)
		if err == nil {
			features[i], err = featuresOf(data, scheme, rule)
		}
		if err != nil {
			return nil, corpus.BadInputf("%s: %w", name, err)
		}
	}
	c := scheme.Compare(features[0], features[1])
	passages := [2][]string{append([]string{}, c.Passages[0]...), append([]string{}, c.Passages[1]...)} // never null in JSON
	isCopy, reason := c.Jaccard >= scheme.Config().Threshold, ""
	if difference := scheme.NewCopyTest(rule).Compare(features[1], features[0]); isCopy && !difference.IsCopy() {
		isCopy, reason = false, difference.String()
	}
	return &Comparison{
		c.Jaccard, c.Dice, c.Containment[0], c.Containment[1], c.Estimate, c.StandardError, c.Shingles, c.Shared,
		passages, isCopy, reason, names, scheme.Config(),
	}, nil
}

func featuresOf(data []byte, scheme *sketch.Scheme, rule sketch.Rule) ([]byte, error) {
	field, err := ParseField(data, scheme.Config().Features)
	if err != nil {
		return nil, err
	}
	document, err := scheme.NewSketcherFor(rule).Sketch([]sketch.Field{field}, nil)
	if document.InvalidUTF8 {
		return nil, errors.New("it is not UTF-8; convert it, or use --features bytes")
	}
	return document.Features, err
}

func isHTML(name string) bool {
	return slices.Contains([]string{".html", ".htm", ".xhtml"}, strings.ToLower(filepath.Ext(name)))
}

func (c *Comparison) String() string {
	var text strings.Builder
	config, names, verdict := c.config, c.names, "similar"
	if c.Jaccard < config.Threshold {
		verdict = "not similar"
	}
	// Rounded down, so that a pair just short of the threshold or of 1 is not shown at it.
	fmt.Fprintf(&text, "Jaccard      %.4f  %s at the threshold of %v\n", math.Floor(c.Jaccard*1e4+1e-9)/1e4, verdict, config.Threshold)
	switch {
	case c.Copy:
		fmt.Fprintf(&text, "Verdict      %s would be dropped for %s\n", names[1], names[0])
	case c.Reason != "":
		fmt.Fprintf(&text, "Verdict      %s would stay, because %s\n", names[1], c.Reason)
	}
	fmt.Fprintf(&text, "Dice         %.4f\n", c.Dice)
	fmt.Fprintf(&text, "Containment  %.4f  of %s in %s\n", c.Containment, names[0], names[1])
	fmt.Fprintf(&text, "             %.4f  of %s in %s\n", c.ReverseContainment, names[1], names[0])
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

package plan

// This file plans a job with --vector.

import (
	"context"
	"slices"

	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/sketch"
)

// takeVector lets --vector stand for its kind of features.
func takeVector(s *result.Settings) error {
	switch {
	case s.Vector == "":
	case s.Features == "":
		s.Features = sketch.VectorFeatures
	case !s.Kind().IsVector:
		return corpus.BadInputf("--vector and --features %s are two ways to compare rows; give one", s.Features)
	}
	return nil
}

// chooseVector finds the column of --vector, and before it any text, which is only shown.
func (c *Columns) chooseVector(choose *chooser, kind Kind, s *result.Settings) {
	if hasText := len(s.Text) > 0 || len(choose.readable(choose.usual...)) > 0; hasText {
		s.Text = c.chooseText(choose, kind, s.Text)
	}
	vector := choose.one("--vector", s.Vector, anyShape)
	rules, _ := parseKeepRules(s.Keep) // they have been checked
	switch {
	case s.Vector == "":
		choose.err = corpus.BadInputf("--features vector needs a column; name it with --vector")
	case vector.Type != corpus.List && vector.Type != corpus.Null && !vector.AllNull:
		choose.fail("--vector needs a list of numbers in each row, but column %q has the type %s", vector.Name, vector.Type)
	case corpus.Find(c.Text, vector.Name) >= 0:
		choose.fail("column %q cannot be both --vector and --text", vector.Name)
	case len(c.Text) == 0 && len(choose.offered) > 0 && slices.ContainsFunc(rules, func(rule keepRule) bool { return rule.by == byLength }):
		choose.fail("--keep longest and shortest need a text; name its column with --text")
	}
	vector.Type = corpus.List
	vector.Use = corpus.Vector
	s.Vector = vector.Name
	c.Text = append(c.Text, vector)
}

// findDimension takes the length of the vectors from the input, unless an index has set it.
func (c *Columns) findDimension(ctx context.Context, files []corpus.File) error {
	s := &c.Settings
	found := input.Dimension(ctx, files, c.Text[len(c.Text)-1])
	switch {
	case s.Dimension == 0:
		s.Dimension = found
	case found != 0 && found != s.Dimension:
		return corpus.BadInputf("column %q has vectors of %d numbers, but those of the index have %d; "+
			"embed the rows with the index's model, or %w", s.Vector, found, s.Dimension, ErrAnotherIndex)
	}
	return nil
}

// refuseVectorAsText refuses a column of embeddings whose digits would be compared as words.
func (c *Columns) refuseVectorAsText(ctx context.Context, files []corpus.File) error {
	fewest := 1
	if len(c.Settings.Text) > 1 {
		fewest = 16 // since a few numbers may well be a part of a record, such as the choices of a question
	}
	for _, column := range c.Text {
		if input.HoldsFractions(ctx, files, column, fewest) {
			return corpus.BadInputf("column %q holds numbers, and no text; to compare them by cosine, give --vector %[1]s to run or clean", column.Name)
		}
	}
	return nil
}

package search

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/internal/consume/worklist"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/sketch"
)

// A copyTest tells whether two documents of an engine are copies, by the settings of the job that found them to be.
type copyTest struct {
	columns  []string // none if the job does not promise that a document resembles its keeper
	sketcher *sketch.Sketcher
	verifier *sketch.Verifier
}

func newCopyTest(list *worklist.List) (*copyTest, error) {
	scheme, err := sketch.New(list.Settings.Config)
	if err == nil && list.Index != nil && list.Settings.Boilerplate > 0 {
		scheme, err = list.Index.Scheme() // which knows the boilerplate
	}
	if err != nil {
		return nil, err
	}
	t := &copyTest{sketcher: scheme.NewSketcher(), verifier: scheme.NewVerifier()}
	if list.Settings.Drop != "cluster" {
		for _, name := range list.Settings.Text {
			t.columns = append(t.columns, strings.TrimPrefix(name, "_source.")) // as in a saved reply
		}
	}
	return t, nil
}

// passes reports whether a document is a copy of its keeper. It is taken to be if neither has a compared field.
func (t *copyTest) passes(source, keeperSource json.RawMessage) bool {
	own, hasField := t.featuresOf(source)
	keeper, keeperHasField := t.featuresOf(keeperSource)
	if !hasField && !keeperHasField {
		return true
	}
	if len(own) == 0 || len(keeper) == 0 {
		return false
	}
	t.verifier.Hold(t.verifier.Expand(keeper))
	_, isSimilar := t.verifier.Against(t.verifier.Expand(own))
	return isSimilar
}

// featuresOf returns no features for a document that cannot be read.
func (t *copyTest) featuresOf(source json.RawMessage) (features []byte, hasField bool) {
	if len(source) == 0 {
		return nil, false
	}
	values, err := input.ReadRecord(source, t.columns)
	if err != nil {
		return nil, true
	}
	fields := make([]sketch.Field, len(values))
	for i, v := range values {
		hasField = hasField || !v.IsNull()
		fields[i] = sketch.Field{Text: v.Bytes, Items: v.Items, Numbers: v.Numbers}
	}
	if !hasField {
		return nil, false
	}
	document, _ := t.sketcher.Sketch(fields, nil)
	return slices.Clone(document.Features), true
}

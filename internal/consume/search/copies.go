package search

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/consume/worklist"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/sketch"
)

// A copyTest tells whether two documents of an engine are copies, by the settings of the job that found them to be.
type copyTest struct {
	columns  []string // that are compared: the vector, or else the texts
	texts    []string
	vector   string
	settings *result.Settings
	sketcher *sketch.Sketcher
	verifier *sketch.Verifier
	copies   *sketch.CopyTest
}

func newCopyTest(list *worklist.List) (*copyTest, error) {
	scheme, err := sketch.New(list.Settings.Config)
	if err == nil && list.Index != nil && list.Settings.Boilerplate > 0 {
		scheme, err = list.Index.Scheme() // which knows the boilerplate
	}
	if err != nil {
		return nil, err
	}
	rule := list.Settings.Rule()
	t := &copyTest{
		settings: &list.Settings, sketcher: scheme.NewSketcherFor(rule), verifier: scheme.NewVerifier(), copies: scheme.NewCopyTest(rule),
	}
	const prefix = "_source." // as in a saved reply
	for _, name := range list.Settings.Text {
		t.texts = append(t.texts, strings.TrimPrefix(name, prefix))
	}
	t.columns = t.texts
	if t.vector = strings.TrimPrefix(list.Settings.Vector, prefix); t.vector != "" {
		t.columns = []string{t.vector}
	}
	return t, nil
}

// passes reports whether a document is a copy of its keeper. It is taken to be if neither has a compared field.
func (t *copyTest) passes(source, keeperSource json.RawMessage) bool {
	if t.settings.Drop == sketch.DropCluster { // which does not promise that a document resembles its keeper
		return true
	}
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
	return isSimilar && t.copies.Compare(own, keeper).IsCopy()
}

// featuresOf returns no features for a document that cannot be read.
func (t *copyTest) featuresOf(source json.RawMessage) (features []byte, hasField bool) {
	if len(source) == 0 {
		return nil, false
	}
	kind := t.settings.Kind()
	columns, values, err := input.ReadRecord(source, t.columns, t.settings.Rule().TestsCopies() && kind.StoresText)
	if err != nil {
		return nil, true
	}
	if !slices.ContainsFunc(values[:len(t.columns)], func(v corpus.Value) bool { return !v.IsNull() }) {
		return nil, false
	}
	document, _ := t.sketcher.Sketch(input.NewFields(columns, kind).Of(values), nil)
	return slices.Clone(document.Features), true
}

// digestOf sums up what is compared of a document.
func (t *copyTest) digestOf(source json.RawMessage) uint64 {
	features, _ := t.featuresOf(source)
	if len(features) == 0 {
		return 0
	}
	return xxh3.Hash(t.settings.Kind().Compared(features))
}

// isSameText leaves the evidence aside, since an index may have been fed without the titles that the engine has.
func (t *copyTest) isSameText(a, b []byte) bool {
	kind := t.settings.Kind()
	return bytes.Equal(kind.Compared(a), kind.Compared(b))
}

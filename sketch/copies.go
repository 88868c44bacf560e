package sketch

import (
	"bytes"
	"cmp"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/sketch/internal/copies"
	"github.com/batchdedup/batchdedup/sketch/internal/feature"
)

// The values of --drop.
const (
	DropCopies    = "copies"    // a similar document goes if it is a copy of one that is kept
	DropIdentical = "identical" // if it has the same text, apart from spacing
	DropSimilar   = "similar"   // in any case
	DropCluster   = "cluster"   // and so does every other of its cluster
)

// A Rule says what a similar document must also be, to be dropped for one that is kept.
type Rule struct {
	Drop        string
	SameNumbers bool // documents whose numbers differ are no copies
}

// TestsCopies reports whether the rule asks for more than similarity.
func (r Rule) TestsCopies() bool { return r.Drop == DropCopies || r.Drop == DropIdentical }

// Resolve checks a rule, and fills in its default. That is copies, except where the config is for studying
// resemblance, or its features are no text.
func (s *Scheme) Resolve(r Rule) (Rule, error) {
	c := &s.config
	isForResemblance := c.Preset != "" || c.Verify != "exact" || !c.Kind().StoresText
	if r.Drop == "" && isForResemblance && !r.SameNumbers {
		r.Drop = DropSimilar
	}
	if err := oneOf("drop", &r.Drop, []string{DropCopies, DropIdentical, DropSimilar, DropCluster}); err != nil {
		return r, err
	}
	return r, cmp.Or(
		needs("same-numbers", r.SameNumbers, r.TestsCopies(), "--drop copies"),
		needs("same-numbers", r.SameNumbers, !c.Kind().IsVector, "text, and does not apply to --vector"),
		needs("drop identical", r.Drop == DropIdentical, !c.Kind().IsVector, "text; for vectors that are the same, give --threshold 1"),
		needs("drop copies", r.Drop == DropCopies, c.Kind().StoresText, "text: --features words, chars, code or html"),
	)
}

// A Use says what a [Field] is to the test for copies.
type Use = feature.Use

// The uses of a field.
const (
	AsText      = feature.AsText
	AsChat      = feature.AsChat      // each item is a turn
	AsRequest   = feature.AsRequest   // a question or a prompt, which is a record even without other columns
	AsTitle     = feature.AsTitle     // the title, which is compared too
	AsTitleOnly = feature.AsTitleOnly // the title, which gives no features
)

// NewSketcherFor returns a Sketcher whose Features also hold the evidence that a rule needs, such as symbols and titles.
// Their keys and similarities are the same as without it.
func (s *Scheme) NewSketcherFor(rule Rule) *Sketcher {
	sketcher := s.NewSketcher()
	if text, isText := sketcher.extractor.(*feature.Text); isText && rule.TestsCopies() {
		text.Evidence = &feature.Evidence{DigestsAll: rule.Drop == DropIdentical}
	}
	return sketcher
}

// Words returns the normalised text in the Features of a kind that [Kind.StoresText].
func Words(features []byte) []byte { return feature.WordsOf(features) }

// A Difference says why a document is no copy of another. It is zero for a copy.
type Difference = copies.Difference

// A Reason is the kind of a Difference.
type Reason = copies.Reason

// A CopyTest applies a [Rule] to pairs of documents. It is for one goroutine.
type CopyTest struct {
	rule       Rule
	storesText bool
	test       copies.Test
}

// NewCopyTest returns a test for the Features of [Scheme.NewSketcherFor]. Of others it can compare only the words.
func (s *Scheme) NewCopyTest(rule Rule) *CopyTest {
	kind := s.config.Kind()
	test := copies.Test{Identical: rule.Drop == DropIdentical, SameNumbers: rule.SameNumbers, IsCode: !kind.IsProse}
	return &CopyTest{rule: rule, storesText: kind.StoresText, test: test}
}

// Compare says whether the rule lets a document go for a similar one that is kept, given their Features.
// The words of the answer are valid until the next call.
func (t *CopyTest) Compare(document, kept []byte) Difference {
	switch {
	case !t.rule.TestsCopies() || bytes.Equal(document, kept):
		return Difference{}
	case !t.storesText:
		return Difference{Reason: copies.Text}
	}
	return t.test.Compare(document, kept)
}

// Label returns a hash that a document shares with most of its copies, and with few of the look-alikes that
// only its evidence tells it from.
func (t *CopyTest) Label(features []byte) uint64 {
	if !t.storesText {
		return xxh3.Hash(features)
	}
	return t.test.Label(features)
}

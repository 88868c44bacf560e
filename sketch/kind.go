package sketch

import (
	"github.com/batchdedup/batchdedup/sketch/internal/cosine"
	"github.com/batchdedup/batchdedup/sketch/internal/feature"
	"github.com/batchdedup/batchdedup/sketch/internal/markup"
)

// A Kind describes one value of --features. Code outside this package asks for its properties, and not for its name.
type Kind struct {
	Name string
	// Unit is what a shingle is made of, or what a feature is if there are no shingles.
	Unit string

	StoresText bool // the stored form is normalised text, which a person can read
	IsProse    bool // that text is the words of a human language
	IsMarkup   bool // the input is HTML
	IsBinary   bool // the input is bytes, so a file is read whole and is not decoded
	TakesItems bool // the input is a list or a map, whose order makes no difference
	IsNumeric  bool // the input is a list of numbers
	IsWeighted bool // features have weights, and are stored as hashes
	IsVector   bool // the input is a vector, which is compared by cosine, after any text that is only shown
	// IsDense is set if each character starts a shingle, which makes about five times as many as words do.
	IsDense bool

	width        int  // the default; 0 if there are no shingles
	keepsURLs    bool // it heeds WholeURLs
	newExtractor func(*Config) feature.Extractor
}

// kinds lists the kinds of feature. The first is the default.
var kinds = []Kind{
	{Name: "words", Unit: "words", StoresText: true, IsProse: true, width: 5, keepsURLs: true, newExtractor: newWords},
	{Name: "chars", Unit: "characters", StoresText: true, IsProse: true, IsDense: true, width: 9, newExtractor: newChars},
	{Name: "code", Unit: "tokens", StoresText: true, width: 5, newExtractor: newCode},
	{Name: "bytes", Unit: "bytes", IsBinary: true, IsDense: true, width: 8, newExtractor: newBytes},
	{Name: "html", Unit: "words", StoresText: true, IsProse: true, IsMarkup: true, width: 6, keepsURLs: true, newExtractor: newHTML},
	{Name: "set", Unit: "items", TakesItems: true, newExtractor: newSet},
	{Name: "weighted", Unit: "weighted terms", TakesItems: true, IsWeighted: true, width: 1, keepsURLs: true, newExtractor: newWeighted},
	{Name: "numeric", Unit: "values", IsNumeric: true, newExtractor: newNumeric},
	{Name: VectorFeatures, Unit: "numbers", IsVector: true, newExtractor: newVector},
}

// Kind returns the kind of the config's features. That is the default kind if it names none that exists.
func (c *Config) Kind() *Kind {
	for i := range kinds {
		if kinds[i].Name == c.Features {
			return &kinds[i]
		}
	}
	return &kinds[0]
}

// TextOf returns what a person can read in some Features, if anything: the words of a text, or the start of a vector's text.
func (k *Kind) TextOf(features []byte) []byte {
	switch {
	case k.StoresText:
		return Words(features)
	case k.IsVector:
		_, excerpt := cosine.Cut(features)
		return excerpt
	}
	return nil
}

// Compared returns the part of some Features that similarity depends on.
func (k *Kind) Compared(features []byte) []byte {
	switch {
	case k.StoresText:
		return Words(features)
	case k.IsVector:
		features, _ = cosine.Cut(features)
	}
	return features
}

func kindNames() (names []string) {
	for _, kind := range kinds {
		names = append(names, kind.Name)
	}
	return names
}

func newWords(c *Config) feature.Extractor { return &feature.Text{Width: c.Width, URLs: c.WholeURLs} }
func newChars(c *Config) feature.Extractor { return &feature.Text{Width: c.Width, Chars: true} }
func newCode(c *Config) feature.Extractor  { return &feature.Text{Width: c.Width, Code: true} }
func newBytes(c *Config) feature.Extractor { return feature.Bytes{Width: c.Width} }
func newSet(*Config) feature.Extractor     { return &feature.Set{} }

func newHTML(c *Config) feature.Extractor {
	scanner := &markup.Scanner{Links: c.HTML == "all", MainOnly: c.HTML == "main"}
	return &feature.Text{Width: c.Width, URLs: c.WholeURLs, Markup: scanner}
}

func newWeighted(c *Config) feature.Extractor {
	return &feature.Weighted{Terms: &feature.Text{Width: c.Width, URLs: c.WholeURLs}, Factors: c.Weights}
}

func newNumeric(c *Config) feature.Extractor { return feature.Numeric{Radius: c.Radius, Step: c.Step} }

func newVector(c *Config) feature.Extractor { return &cosine.Extractor{Dimension: c.Dimension} }

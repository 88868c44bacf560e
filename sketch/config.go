package sketch

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// A Config says what is compared and how. Each field is the flag of that name,
// and its zero value is the default. The manual's page on matching has the details.
type Config struct {
	// Preset fills the fields left zero from a published scheme: altavista or bing.
	Preset string `json:"preset,omitempty"`
	// Threshold is the least Jaccard similarity of two similar documents or, for vectors, the least cosine.
	Threshold float64 `json:"threshold"`

	// Features is words, chars, code, bytes, html, set, weighted, numeric or vector.
	Features string `json:"features"`
	// Width is the number of words, tokens, characters or bytes in a shingle.
	Width int `json:"width,omitempty"`
	// HTML is the part of a page that html features use: main, visible or all.
	HTML string `json:"html,omitempty"`
	// WholeURLs keeps a URL in text as one word.
	WholeURLs bool `json:"whole_urls,omitempty"`
	// Weights has a factor for each field, for weighted features.
	Weights []float64 `json:"weights,omitempty"`
	// Radius and Step make a numeric value the multiples of Step within Radius of it.
	Radius float64 `json:"radius,omitempty"`
	Step   float64 `json:"step,omitempty"`
	// Dimension is how many numbers each vector must have. It is no flag: a job takes it from the input.
	Dimension int `json:"dimension,omitempty"`
	// Boilerplate is the share of documents above which a shingle is ignored.
	// The caller counts them, and passes them to Scheme.Ignoring.
	Boilerplate float64 `json:"boilerplate,omitempty"`

	// Sketch is fast, minhash, oph, bottom-k or mod-m.
	Sketch string `json:"sketch"`
	// Selector is how minhash picks a feature for each sample: multiply, rabin,
	// prefix8, prefix4, geometric or biased.
	Selector string `json:"selector,omitempty"`
	// Samples is the length of a signature; for mod-m, its least length.
	Samples int `json:"samples"`
	// Modulus makes mod-m sample one shingle in so many.
	Modulus int `json:"modulus,omitempty"`

	// Recall is the least chance of finding a pair at exactly Threshold. It
	// chooses Bands and Rows where they are zero.
	Recall float64 `json:"recall"`
	// A pair is a candidate when MinMatches of its Bands agree in all their Rows.
	Bands      int `json:"bands"`
	Rows       int `json:"rows"`
	MinMatches int `json:"min_matches"`

	// Verify is the test that a candidate must pass: exact, estimate or none.
	Verify string `json:"verify"`
	// Bits is how much of each sample an estimate uses: 1, 2, 4, 8, 16 or 32.
	Bits int `json:"bits,omitempty"`
}

const (
	maxWidth   = 64
	maxSamples = 16384
	maxModulus = 1 << 20
	// maxGridPoints bounds the features of one numeric value.
	maxGridPoints = 256
)

// The first of each list is the default.
var (
	htmlParts   = []string{"main", "visible", "all"}
	sketchKinds = []string{"fast", "minhash", "oph", "bottom-k", "mod-m"}
	selectors   = []string{"multiply", "rabin", "prefix8", "prefix4", "geometric", "biased"}
	verifyModes = []string{"exact", "estimate", "none"}

	presets = map[string]Config{
		"":          {},
		"altavista": {Features: "html", Sketch: "minhash", Bands: 6, Rows: 14, MinMatches: 2},
		"bing":      {Sketch: "minhash", Bands: 6, Rows: 5, MinMatches: 4},
	}
)

// resolve checks c and fills in its defaults.
func (c *Config) resolve() error {
	steps := []func() error{c.applyPreset, c.checkRanges, c.resolveFeatures, c.resolveSketch, c.resolveBands}
	if c.Kind().IsVector {
		c.Threshold = cmp.Or(c.Threshold, vectorThreshold)
		steps = []func() error{c.applyPreset, c.checkRanges, c.resolveFeatures, c.resolveVectors}
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (c *Config) applyPreset() error {
	preset, known := presets[c.Preset]
	if !known {
		return fmt.Errorf("--preset is %q; use altavista or bing", c.Preset)
	}
	c.Features = cmp.Or(c.Features, preset.Features)
	if c.Features != "weighted" {
		c.Sketch = cmp.Or(c.Sketch, preset.Sketch)
	}
	if !c.ranked() {
		c.Rows = cmp.Or(c.Rows, preset.Rows)
	}
	c.Bands = cmp.Or(c.Bands, preset.Bands)
	c.MinMatches = cmp.Or(c.MinMatches, preset.MinMatches, 1)
	c.Threshold = cmp.Or(c.Threshold, 0.8)
	c.Recall = cmp.Or(c.Recall, 0.99)
	return nil
}

func (c *Config) checkRanges() error {
	switch {
	case !(c.Threshold > 0 && c.Threshold <= 1):
		return fmt.Errorf("--threshold is %v; it must be above 0 and at most 1, such as 0.8", c.Threshold)
	case !(c.Recall > 0 && c.Recall < 1):
		return fmt.Errorf("--recall is %v; it must be above 0 and below 1, such as 0.99", c.Recall)
	case !(c.Boilerplate >= 0 && c.Boilerplate < 1):
		return fmt.Errorf("--boilerplate is %v; it must be a share of the documents below 1, such as 0.01", c.Boilerplate)
	}
	return cmp.Or(
		within("width", c.Width, maxWidth),
		within("samples", c.Samples, maxSamples),
		within("bands", c.Bands, maxSamples),
		within("rows", c.Rows, maxSamples),
		within("min-matches", c.MinMatches, cmp.Or(c.Bands, maxSamples)),
		within("modulus", c.Modulus, maxModulus),
	)
}

func (c *Config) resolveFeatures() error {
	if err := oneOf("features", &c.Features, kindNames()); err != nil {
		return err
	}
	kind := c.Kind()
	if err := cmp.Or(
		needs("width", c.Width != 0, kind.width != 0, "--features words, chars, code, bytes, html or weighted"),
		needs("html", c.HTML != "", c.Features == "html", "--features html"),
		needs("whole-urls", c.WholeURLs, kind.keepsURLs, "--features words, html or weighted"),
		needs("weights", len(c.Weights) > 0, c.Features == "weighted", "--features weighted"),
		needs("radius", c.Radius != 0, c.Features == "numeric", "--features numeric"),
		needs("step", c.Step != 0, c.Features == "numeric", "--features numeric"),
	); err != nil {
		return err
	}
	c.Width = cmp.Or(c.Width, kind.width)
	for _, weight := range c.Weights {
		if !(weight >= 0) || math.IsInf(weight, 0) {
			return fmt.Errorf("--weights has %v; each must be 0 or more", weight)
		}
	}
	switch c.Features {
	case "html":
		if c.Preset == "altavista" { // which read the whole page
			c.HTML = cmp.Or(c.HTML, "all")
		}
		return oneOf("html", &c.HTML, htmlParts)
	case "numeric":
		if !(c.Radius > 0) || math.IsInf(c.Radius, 0) {
			return errors.New("--features numeric needs a --radius above 0, in the unit of the values: " +
				"values twice that far apart share nothing")
		}
		c.Step = cmp.Or(c.Step, c.Radius/8)
		if points := c.Radius / c.Step * 2; !(points >= 1 && points <= maxGridPoints) {
			return fmt.Errorf("--step is %v; with --radius %v it must be from %v to %v",
				c.Step, c.Radius, 2*c.Radius/maxGridPoints, 2*c.Radius)
		}
	}
	return nil
}

func (c *Config) resolveSketch() error {
	if err := cmp.Or(
		oneOf("sketch", &c.Sketch, sketchKinds),
		oneOf("verify", &c.Verify, verifyModes),
		needs("selector", c.Selector != "", c.Sketch == "minhash", "--sketch minhash"),
		needs("modulus", c.Modulus != 0, c.Sketch == "mod-m", "--sketch mod-m"),
		needs("rows", c.Rows > 1, !c.ranked(), "--sketch fast, minhash or oph"),
		needs("bits", c.Bits != 0, c.Verify == "estimate" && !c.ranked(), "--verify estimate and --sketch fast, minhash or oph"),
	); err != nil {
		return err
	}
	if c.Features == "weighted" && c.Sketch != "fast" {
		return fmt.Errorf("--sketch %s cannot sample by weight; leave it out with --features weighted", c.Sketch)
	}
	if c.Verify == "estimate" && !c.ranked() {
		c.Bits = cmp.Or(c.Bits, 32)
		if !slices.Contains([]int{1, 2, 4, 8, 16, 32}, c.Bits) {
			return fmt.Errorf("--bits is %d; use 1, 2, 4, 8, 16 or 32", c.Bits)
		}
	}
	switch c.Sketch {
	case "minhash":
		return oneOf("selector", &c.Selector, selectors)
	case "mod-m":
		c.Modulus = cmp.Or(c.Modulus, 25)
	}
	return nil
}

// ranked reports whether a signature is the first features in one random order,
// rather than one sample for each position.
func (c *Config) ranked() bool { return c.Sketch == "bottom-k" || c.Sketch == "mod-m" }

// oneOf checks a choice, and makes an empty one the first.
func oneOf(flag string, value *string, choices []string) error {
	*value = cmp.Or(*value, choices[0])
	if !slices.Contains(choices, *value) {
		return fmt.Errorf("--%s is %q; use one of %s", flag, *value, strings.Join(choices, ", "))
	}
	return nil
}

func within(flag string, value, most int) error {
	if value < 0 || value > most {
		return fmt.Errorf("--%s is %d; it must be from 1 to %d", flag, value, most)
	}
	return nil
}

// needs refuses a flag that would have no effect.
func needs(flag string, given, applies bool, what string) error {
	if given && !applies {
		return fmt.Errorf("--%s needs %s", flag, what)
	}
	return nil
}

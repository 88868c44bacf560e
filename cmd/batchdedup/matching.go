package main

import (
	"github.com/spf13/cobra"

	"github.com/batchdedup/batchdedup/sketch"
	"github.com/batchdedup/batchdedup/stages"
)

// addMatchingFlags adds the flags that say what is compared and how. A flag that is not given leaves
// its field zero, so that a preset or an index can fill it in.
func addMatchingFlags(cmd *cobra.Command, c *sketch.Config) {
	flags := section(cmd, "Matching")
	flags.Var(positive(&c.Threshold), "threshold",
		"Take two documents for similar from this `SIMILARITY` up (default: a Jaccard similarity of 0.8, or a cosine of 0.9 with --vector).")
	flags.Var(positive(&c.Recall), "recall", "Find a pair at the threshold with at least this `CHANCE` (default 0.99).")
	flags.StringVar(&c.Features, "features", "", "Compare this `KIND` of feature: words (default), chars, code, bytes, html, set, weighted or numeric.")
	flags.Var(positive(&c.Width), "width", "Put `N` features in a shingle (default: 5 words or tokens, 9 chars, 8 bytes, 6 for html, 1 for weighted).")
	flags.StringVar(&c.HTML, "html", "",
		"Compare this `PART` of a page: main (default) is its text without navigation, header and footer, visible is all its text, and all adds links.")
	flags.BoolVar(&c.WholeURLs, "whole-urls", false, "Keep a URL in the text as one word.")
	flags.Var(positive(&c.Boilerplate), "boilerplate", "Ignore the shingles that more than this `SHARE` of the documents have.")
	flags.Var(positive(&c.Radius), "radius", "Let a numeric value overlap others up to this `DISTANCE` on each side.")
	flags.Var(positive(&c.Step), "step", "Put numeric values on a grid of this `SPACING` (default: an eighth of --radius).")
	flags.Float64SliceVar(&c.Weights, "weights", nil, "Weigh the features of each --text column by one of these `FACTORS`.")
	flags.Lookup("weights").DefValue = ""
	flags.done()

	flags = section(cmd, studyHeading)
	flags.StringVar(&c.Preset, "preset", "", "Use a published `SCHEME`: altavista or bing.")
	flags.StringVar(&c.Sketch, "sketch", "", "Use this `KIND` of sketch: fast (default), minhash, oph, bottom-k or mod-m.")
	flags.Var(positive(&c.Bands), "bands", "Use `N` bands, in place of --recall.")
	flags.Var(positive(&c.Rows), "rows", "Put `N` samples in a band, in place of --recall.")
	flags.Var(positive(&c.MinMatches), "min-matches", "Compare a pair only if `N` of its bands agree (default 1).")
	flags.Var(positive(&c.Samples), "samples", "Put `N` samples in a signature (default: bands times rows).")
	flags.StringVar(&c.Selector, "selector", "",
		"Take minhash's hashes from this `FAMILY`: multiply (default), rabin, prefix8, prefix4, geometric or biased.")
	flags.Var(positive(&c.Modulus), "modulus", "Have mod-m sample one shingle in `N` (default 25).")
	flags.StringVar(&c.Verify, "verify", "", "Put each candidate pair to this `TEST`: exact (default), estimate or none.")
	flags.Var(positive(&c.Bits), "bits", "Estimate from `N` bits of each sample: 1, 2, 4, 8, 16 or 32 (default).")
	flags.done()

	oneOf(cmd, "features", "words", "chars", "code", "bytes", "html", "set", "weighted", "numeric")
	oneOf(cmd, "html", "main", "visible", "all")
	oneOf(cmd, "sketch", "fast", "minhash", "oph", "bottom-k", "mod-m")
	oneOf(cmd, "selector", "multiply", "rabin", "prefix8", "prefix4", "geometric", "biased")
	oneOf(cmd, "verify", "exact", "estimate", "none")
	oneOf(cmd, "preset", "altavista", "bing")
}

func addVectorFlag(cmd *cobra.Command, s *stages.Settings) {
	flags := section(cmd, "Matching")
	flags.StringVar(&s.Vector, "vector", "", "Compare the embeddings in this `COLUMN` by cosine, in place of the text.")
	flags.done()
}

var dropModes = []string{sketch.DropCopies, sketch.DropIdentical, sketch.DropSimilar, sketch.DropCluster}

// addRuleFlags adds the flags that say what a drop needs beside similarity.
func addRuleFlags(flags flagSection, s *stages.Settings) {
	flags.StringVar(&s.Drop, "drop", "", "Drop in this `MODE`: copies (default) of a kept document, only identical text, "+
		"whatever is similar to a kept document, or all but one of each cluster.")
	flags.BoolVar(&s.SameNumbers, "same-numbers", false, "Take documents for copies only if they have the same numbers.")
}

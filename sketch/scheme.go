// Package sketch decides which documents are alike. It reads no files.
//
// A document is a set of features, by default its runs of five words. A
// [Sketcher] samples the set and hashes bands of the samples into keys, so that
// similar documents very likely share a key and others very likely do not. A
// [Verifier] then measures the pairs that share one. Both come from a [Scheme].
//
// Features and keys are a stored format: the same Config gives the same bits on
// every machine.
package sketch

import (
	"fmt"
	"slices"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
	"github.com/batchdedup/batchdedup/sketch/internal/cosine"
)

// A Scheme is a checked Config. It never changes, so goroutines may share it.
type Scheme struct {
	config  Config
	ignored *hashSet // boilerplate; nil if there is none
}

// New checks a Config and resolves its defaults. An error names the flag at fault.
func New(config Config) (*Scheme, error) {
	config.Weights = slices.Clone(config.Weights)
	if err := config.resolve(); err != nil {
		return nil, err
	}
	return &Scheme{config: config}, nil
}

// Config returns the settings with every default filled in. New makes the same
// Scheme of them, apart from what it is Ignoring.
func (s *Scheme) Config() Config {
	config := s.config
	config.Weights = slices.Clone(config.Weights)
	return config
}

// Ignoring returns a Scheme that leaves the given results of Sketcher.Shingles
// out of every document, except one that has no others. It keeps at most 40
// bytes for each.
func (s *Scheme) Ignoring(shingles []uint64) *Scheme {
	if len(shingles) == 0 {
		return &Scheme{config: s.config}
	}
	ignored := new(hashSet)
	ignored.build(slices.Clone(shingles))
	return &Scheme{config: s.config, ignored: ignored}
}

// Recall is the chance that a pair of the given similarity becomes a candidate.
// For bottom-k and mod-m it is a lower bound.
func (s *Scheme) Recall(similarity float64) float64 {
	if c := &s.config; c.Kind().IsVector {
		return cosine.ChanceFound(similarity, c.Bands, c.Rows, c.mostDiffering())
	}
	return chanceFound(similarity, s.config.Bands, s.config.Rows, s.config.MinMatches)
}

// Warnings describes settings that are allowed but likely to disappoint.
func (s *Scheme) Warnings() []string {
	c := &s.config
	var warnings []string
	if recall := s.Recall(c.Threshold); recall < c.Recall {
		warnings = append(warnings, fmt.Sprintf(
			"%d bands of %d rows, %d to match, find only %.1f%% of the pairs at the threshold %v; "+
				"use more bands or fewer rows to find more",
			c.Bands, c.Rows, c.MinMatches, 100*recall, c.Threshold))
	}
	if c.Features == "chars" && c.Width < 5 {
		warnings = append(warnings, fmt.Sprintf(
			"with shingles of %d characters, long unrelated texts will look alike; "+
				"use --width 9 unless the texts are short", c.Width))
	}
	if c.ranked() && c.Verify == "none" && c.MinMatches == 1 {
		warnings = append(warnings, fmt.Sprintf(
			"with --sketch %s and --verify none, one shared shingle can make two documents duplicates; "+
				"use --verify estimate", c.Sketch))
	}
	return warnings
}

// Instructions names the code that this CPU runs: "avx512", "avx2" or "go".
// All give the same results.
func Instructions() string { return kernel.Tier() }

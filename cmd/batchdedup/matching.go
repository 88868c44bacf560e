package main

import (
	"github.com/spf13/cobra"

	"github.com/batchdedup/batchdedup/sketch"
)

// addMatchingFlags adds the flags that say what is compared and how. A flag that is not given leaves
// its field zero, so that a preset or an index can fill it in.
func addMatchingFlags(cmd *cobra.Command, c *sketch.Config) {
	flags := section(cmd, "Matching")
	flags.Var(positive(&c.Threshold), "threshold", "least Jaccard `similarity` of duplicates (default 0.8)")
	flags.Var(positive(&c.Width), "width", "`number` of words in a shingle (default 5)")
	flags.Var(positive(&c.Recall), "recall", "least `chance` of finding a pair at the threshold (default 0.99)")
	flags.Var(positive(&c.Bands), "bands", "`number` of bands, in place of --recall")
	flags.Var(positive(&c.Rows), "rows", "`number` of samples in a band, in place of --recall")
	flags.Var(positive(&c.Boilerplate), "boilerplate", "ignore shingles found in more than this `share` of documents")
	flags.done()
}

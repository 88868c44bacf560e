// Package leaks finds the items of benchmarks in a corpus.
//
// A benchmark is small, so nothing of the corpus is shuffled: each document is passed by a table of the items.
//
//	items    read the references
//	sift     with a large reference, list the phrases of the corpus that its items may have
//	stock    find the phrases that many items share, which are no evidence of any one of them
//	select   after sifting, leave out the items that cannot be found
//	probe    read the corpus, look its phrases up in the table, and align around the hits
//	write    add ids, and stage the tables
//
// The table takes about 24 bytes for a word, and all tasks of a process share it. A reference that outgrows its
// part of the memory is taken in batches, with one pass over the corpus for each. For how sifting saves those, see sift.go.
package leaks

import (
	"context"
	"slices"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/stages/internal/mapper"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// The files of this package's tasks. Pairs are written (key, value), and records key: value.
// An item is numbered as a row is, by its split and its place there.
const (
	itemsFile      task.RecordFile = "items"      // item's number: item
	phrasesFile    task.PairFile   = "phrases"    // (hash of a phrase, hash of an item that has it)
	stockFile      task.PairFile   = "stock"      // (hash of a phrase, 0)
	seenFile       task.PairFile   = "seen"       // (hash of a phrase of the corpus, 0)
	presentFile    task.PairFile   = "present"    // (hash of a phrase that an item and the corpus have, 0); see asStock
	unsearchedFile task.PairFile   = "unsearched" // (item's number, 0)
	hitsFile       task.RecordFile = "hits"       // row's number: hit
	protectedFile  task.PairFile   = "protected"  // (row's number, 0)
	leakedFile     task.PairFile   = "leaked"     // (item's number, row's number)
)

// Stages are all of this package's.
var Stages = []task.Handler[*plan.Env]{itemsStage, siftStage, stockStage, selectStage, probeStage, writeStage, writeItemsStage}

// Items are the references, read.
type Items struct {
	records  task.Records
	searched task.Records // those that may be found
	stock    task.Pairs
	batches  []batch // of the searched
	splits   int
}

// Hits are the items that stand in documents.
type Hits struct {
	records    task.Records
	unsearched task.Pairs
}

// Probe catalogues the rows, and looks for the items in them.
func Probe(ctx context.Context, env *plan.Env, in *plan.Inputs, items *Items) (rows *mapper.Rows, hits *Hits, _ error) {
	hits = new(Hits)
	for i, batch := range items.batches {
		var specs []task.Spec[probeArgs]
		for _, source := range mapper.Sources(in, nil) {
			source.Add(itemsFile.From(items.searched).Whole())
			source.Add(stockFile.From(items.stock).Whole())
			specs = append(specs, task.Spec[probeArgs]{Part: source.Part, Args: probeArgs{source.Args, batch.Items}})
		}
		probed, err := probeStage.Suffixed(suffixOf(i)).Run(ctx, env, specs)
		if err == nil && i == 0 {
			rows, err = mapper.Catalogued(env, in, probed)
		}
		if err != nil {
			return nil, nil, err
		}
		hits.records = slices.Concat(hits.records, probed.Records(hitsFile))
		hits.unsearched = slices.Concat(hits.unsearched, probed.Pairs(unsearchedFile))
	}
	return rows, hits, nil
}

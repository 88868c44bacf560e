// Package vectors finds the buckets of vectors that are worth verifying.
//
// Nearly all vectors that share a band do so by chance. To link them, as the band keys of texts are linked, would make one
// group of the whole corpus. So each bucket is first thinned: it is divided into the sets of vectors whose signatures are
// near each other, directly or through others. Those sets are the buckets that package cluster then takes.
//
//	sign    send each vector's signature to its cell in each family of bands (sign.go)
//	sample  measure how alike unrelated vectors are, and stop if the threshold is too low for that (sample.go, placeholder.go)
//	thin    divide each cell into buckets, and thin those (thin.go)
//
// Only signatures travel, and never the vectors' numbers. A night thins its hits in the index likewise: see near.go.
package vectors

import (
	"context"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// The files of this package's tasks. Pairs are written (key, value), and records key: value.
const (
	bodiesFile task.RecordFile = "bodies" // document: body
	cellsFile  task.RecordFile = "cells"  // cell's key: some of its entries
	drawsFile  task.PairFile   = "draws"  // (hash of signature, document)
	keysFile   task.PairFile   = "keys"   // (bucket's key, document)

	earlierBodiesFile task.RecordFile = "earlier-bodies" // position: body, of an index

	newBodiesFile task.RecordFile = "new"  // document: body
	hitsFile      task.PairFile   = "hits" // (position, new document), and then (position, mark)
)

// Stages are all of this package's.
var Stages = []task.Handler[*plan.Env]{signStage, sampleStage, thinStage, nearStage}

// ReadsEveryVector reports whether a stage's cost depends on the input alone, and not on its duplicates.
func ReadsEveryVector(stage string) bool {
	return stage == signStage.Name() || stage == thinStage.Name()
}

// Buckets returns pairs (key, document) for some bodies, whose numbers lie in a space. Two documents that share a band, and
// whose signatures are near each other, share a key. The suffix tells these stages from the job's others.
// It checks the threshold on the bodies from some number on. The others were selected for being alike, and so say nothing about unrelated ones.
func Buckets(ctx context.Context, env *plan.Env, suffix string, bodies task.Records, space task.Space, unselected uint64) (task.Pairs, error) {
	signed, err := signStage.Suffixed(suffix).RunPartitioned(ctx, env, space, task.None{}, bodiesFile.From(bodies))
	if err != nil {
		return nil, err
	}
	if err := checkVectors(ctx, env, signed.Pairs(drawsFile), bodies, unselected); err != nil {
		return nil, err
	}
	thinned, err := thinStage.Suffixed(suffix).RunPartitioned(ctx, env, task.Hashes, task.None{}, cellsFile.From(signed.Records(cellsFile)))
	return thinned.Pairs(keysFile), err
}

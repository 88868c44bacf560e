package vectors

// Some models, such as E5, put all texts close together, so that unrelated ones have a cosine of 0.7 or more. A usual threshold
// would then drop rows that are no duplicates, and make most pairs candidates. A sample shows that before any time is spent.
// It is drawn by the hashes of the signatures, so it does not depend on the order of the rows, and has each vector once.

import (
	"context"
	"math"
	"slices"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/sketch"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

var sampleStage = task.NewStage("sample", sampleTask)

const (
	sampleSize = 100
	// fewestPairs is how many the sample must have, to tell anything.
	fewestPairs = 400
	// surelyCopies is the cosine from which a pair says nothing about unrelated ones, unless all pairs reach it.
	surelyCopies = 0.98
	// crowded is the background from which the threshold is checked.
	crowded = 0.5

	// A threshold is measured by how far it lies on the way from the background to 1.
	leastWay = 0.7
	usualWay = 0.9
)

// checkThreshold stops a job whose threshold is too near the cosine of unrelated vectors, unless --max-drop bounds its loss.
func checkThreshold(ctx context.Context, env *plan.Env, draws task.Pairs, bodies task.Records) error {
	if env.MaxDrop != nil || len(draws) == 0 {
		return nil
	}
	whole := task.Part{Keys: shuffle.All()}
	whole.Add(drawsFile.From(draws))
	whole.Add(bodiesFile.From(bodies).LookedUp())
	sampled, err := sampleStage.Run(ctx, env, []task.Spec[task.None]{{Part: whole}})
	if err != nil {
		return err
	}
	background, threshold := sampled.Notes[0], env.Columns.Settings.Threshold
	at := func(way float64) float64 { return background + way*(1-background) }
	if background < crowded || threshold >= at(leastWay) {
		return nil
	}
	step := 100.0
	for step < 1e6 && at(usualWay) > 1-1/step {
		step *= 10
	}
	return plan.Stopf("nine in ten pairs of these vectors have a cosine of %v or more, as with a model such as E5, so --threshold %v "+
		"would drop rows that are no duplicates; give --threshold %v, or keep your threshold and bound the loss with --max-drop",
		math.Floor(background*step)/step, threshold, math.Round(at(usualWay)*step)/step)
}

// sampleTask returns the background: the cosine that nine in ten pairs reach. It is 0 if there are too few vectors.
func sampleTask(_ *plan.Env, t *task.Task, _ task.None) (background float64, _ error) {
	draws := t.ReadPairs(drawsFile, t.Reserve(50))
	var documents []uint64
	for range draws.Keys() {
		if documents = append(documents, draws.Value); len(documents) == sampleSize {
			break
		}
	}
	slices.Sort(documents)
	bodies := t.FindRecords(bodiesFile)
	var earlier [][]byte
	var cosines []float64
	for _, document := range documents {
		body := bodies.First(document, nil)
		if body == nil {
			break // reading has failed, and with it the task
		}
		features := slices.Clone(record.DecodeBody(body).Features)
		for _, other := range earlier {
			cosines = append(cosines, sketch.Cosine(features, other))
		}
		earlier = append(earlier, features)
	}
	if len(cosines) < fewestPairs {
		return 0, nil
	}
	slices.Sort(cosines)
	unrelated, _ := slices.BinarySearch(cosines, surelyCopies)
	return cosines[unrelated/10], nil
}

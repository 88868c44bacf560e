package vectors

// Some models, such as E5, put all texts close together, so that unrelated ones have a cosine of 0.7 or more. A usual threshold
// would then drop rows that are no duplicates, and make most pairs candidates. A sample shows that before any time is spent.
// It is drawn by the hashes of the signatures, so it does not depend on the order of the rows, and has each vector once.
//
// A few vectors that are all alike may come from such a model, or be paraphrases under any other. Where there is an index,
// its vectors settle that. Otherwise the job is stopped only if the answer would matter.

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/sketch"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

var sampleStage = task.NewStage("sample", sampleTask)

const (
	sampleSize = 100
	// fewestTelling is how many vectors a sample must have to speak for their model.
	fewestTelling = 29
	// surelyCopies is the cosine from which a pair says nothing about unrelated ones, unless all pairs reach it.
	surelyCopies = 0.98
	// crowded is the background from which the threshold is checked.
	crowded = 0.5
	// mostCrowded is more than E5 gives to different texts on one subject. A few vectors that all reach it are duplicates.
	mostCrowded = 0.95

	// A threshold is measured by how far it lies on the way from the background to 1.
	leastWay = 0.7
	usualWay = 0.9
)

// A sample is what some of a job's vectors show.
type sample struct {
	Background  float64     `json:"background"` // the cosine that nine in ten pairs reach; 0 if it is no cause for concern
	IsSmall     bool        `json:"is_small"`
	Placeholder placeholder `json:"placeholder"`
}

// at returns the cosine that lies some way from the background to 1.
func (s sample) at(way float64) float64 { return s.Background + way*(1-s.Background) }

// checkVectors stops a job whose vectors would have it drop unrelated rows, unless --max-drop bounds its loss.
func checkVectors(ctx context.Context, env *plan.Env, draws task.Pairs, bodies task.Records, unselected uint64) error {
	if env.MaxDrop != nil || len(draws) == 0 || unselected == math.MaxUint64 {
		return nil
	}
	whole := task.Part{Keys: shuffle.All()}
	whole.Add(drawsFile.From(draws))
	whole.Add(bodiesFile.From(bodies).LookedUp())
	if x := env.Earlier; x != nil {
		whole.Add(index.IDs.From(x.Records(index.IDs)).LookedUp())
		whole.Add(earlierBodiesFile.From(x.Records(index.Bodies)).LookedUp())
	}
	sampled, err := sampleStage.Run(ctx, env, task.Specs([]task.Part{whole}, unselected))
	if err != nil {
		return err
	}
	if err := checkThreshold(env, sampled.Notes[0]); err != nil {
		return err
	}
	return sampled.Notes[0].Placeholder.check()
}

// checkThreshold stops a job whose threshold is too near the cosine of unrelated vectors.
func checkThreshold(env *plan.Env, s sample) error {
	threshold := env.Columns.Settings.Threshold
	if s.Background < crowded || threshold >= s.at(leastWay) {
		return nil
	}
	step := 100.0
	for step < 1e6 && s.at(usualWay) > 1-1/step {
		step *= 10
	}
	background := math.Floor(s.Background*step) / step
	advice := fmt.Sprint("give --threshold ", math.Round(s.at(usualWay)*step)/step)
	if env.Earlier != nil && env.Kind != plan.Rebuild {
		advice += " to index rebuild"
	}
	if s.IsSmall {
		return plan.Stopf("these few vectors all resemble each other, most with a cosine of %v or more; if they are from a model such as E5, "+
			"--threshold %v would drop rows that are no duplicates, so %s; if the rows really are that much alike, give --max-drop 1",
			background, threshold, advice)
	}
	return plan.Stopf("nine in ten pairs of these vectors have a cosine of %v or more, as with a model such as E5, so --threshold %v "+
		"would drop rows that are no duplicates; %s, or keep your threshold and bound the loss with --max-drop",
		background, threshold, advice)
}

func sampleTask(env *plan.Env, t *task.Task, unselected uint64) (s sample, _ error) {
	documents, crowds := readDraws(t.ReadPairs(drawsFile, t.Reserve(40)), unselected)
	if len(documents) == 0 {
		return s, nil
	}
	bodies := t.FindRecords(bodiesFile)
	s.Placeholder = findPlaceholder(bodies, crowds, env.Columns.Settings.Kind())
	vectors := addVectors(nil, bodies, documents)
	if len(vectors) < fewestTelling && len(task.Runs(t, index.IDs)) > 0 {
		positions := somePositions(t.ReadRecords(index.IDs, t.Reserve(30)))
		vectors = addVectors(vectors, t.FindRecords(earlierBodiesFile), positions)
	}
	var cosines []float64
	for i, vector := range vectors {
		for _, other := range vectors[:i] {
			cosines = append(cosines, sketch.Cosine(vector, other))
		}
	}
	if len(cosines) == 0 {
		return s, nil
	}
	slices.Sort(cosines)
	unrelated, _ := slices.BinarySearch(cosines, surelyCopies)
	s.Background = cosines[unrelated/10]
	s.IsSmall = len(vectors) < fewestTelling
	if s.IsSmall && !s.isInDoubt(cosines, env.Columns.Settings.Threshold) {
		s.Background = 0
	}
	return s, nil
}

// isInDoubt is given the sorted cosines of all pairs of a small job. It reports whether those may come from a model
// such as E5, and a row would be dropped that should then stay.
func (s sample) isInDoubt(cosines []float64, threshold float64) bool {
	mayBeUnrelated := func(cosine float64) bool { return cosine >= threshold && cosine < min(s.at(usualWay), surelyCopies) }
	return cosines[0] >= crowded && cosines[0] < mostCrowded && slices.ContainsFunc(cosines, mayBeUnrelated)
}

// readDraws returns a document for each of the first signatures, and the crowds of those that most documents have.
// It passes over a signature that only selected documents have.
func readDraws(draws *shuffle.PairCursor, unselected uint64) (documents []uint64, crowds []crowd) {
	var same crowd
	for range draws.Keys() {
		same.reset()
		var last uint64
		for last = range draws.Values() {
			same.add(last)
		}
		if last < unselected {
			continue
		}
		if len(documents) < sampleSize {
			documents = append(documents, last)
		}
		crowds = keepLargest(crowds, same)
	}
	return documents, crowds
}

// somePositions returns the positions of an index's first live ids, which are in the order of their hashes.
func somePositions(ids *shuffle.RecordCursor) (positions []uint64) {
	for range ids.Keys() {
		if _, entry := index.DecodeEntry(ids.Value); entry.Live {
			positions = append(positions, uint64(entry.Position))
		}
		if len(positions) == sampleSize {
			break
		}
	}
	return positions
}

// addVectors appends the features of some documents, except for a signature that is there already.
func addVectors(vectors [][]byte, bodies *shuffle.Finder, documents []uint64) [][]byte {
	slices.Sort(documents)
	for _, document := range documents {
		features := featuresAt(bodies, document)
		isSame := func(other []byte) bool { return drawOf(other) == drawOf(features) }
		if len(features) > 0 && !slices.ContainsFunc(vectors, isSame) {
			vectors = append(vectors, slices.Clone(features))
		}
	}
	return vectors
}

// featuresAt returns features that are valid until the finder is next used. There are none if reading fails, which fails the task.
func featuresAt(bodies *shuffle.Finder, document uint64) []byte {
	body := bodies.First(document, nil)
	if body == nil {
		return nil
	}
	return record.DecodeBody(body).Features
}

// drawOf returns the hash of a vector's signature.
func drawOf(features []byte) uint64 { return xxh3.Hash(features[:signatureSize]) }

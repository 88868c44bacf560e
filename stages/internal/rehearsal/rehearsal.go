// Package rehearsal predicts what a job will cost by running it on a sample.
//
// Reading and sketching scale with the input. The later stages scale with the candidates, whose share
// grows with the sample, as more documents find their partner in it. Two samples of different size show
// how fast.
package rehearsal

import (
	"context"
	"errors"
	"math"
	"os"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/stages/internal/cluster"
	"github.com/batchdedup/batchdedup/stages/internal/mapper"
	"github.com/batchdedup/batchdedup/stages/internal/output"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
	"github.com/batchdedup/batchdedup/stages/internal/vectors"
)

const (
	sampleSplits    = 16
	sampleSplitSize = 4 << 20
)

// A Pipeline is the job to rehearse.
type Pipeline func(context.Context, *plan.Env, *plan.Inputs) (Counts, error)

// Counts are what a pipeline has met.
type Counts struct {
	Rows       mapper.Counts
	Candidates int64
}

// A Cost is that of a whole job.
type Cost struct {
	Documents    int64
	ScratchBytes int64
	Seconds      float64
}

// A trial is what a job on a sample has cost.
type trial struct {
	share          float64 // of the input that it read
	documents      float64
	candidates     float64 // as a share of those
	bytes, seconds amount
}

// An amount is divided by what it scales with.
type amount struct{ ofInput, ofCandidates float64 }

// scaled returns the amount for the whole input, in which the share of candidates is so many times larger.
func (a amount) scaled(share, growth float64) float64 {
	return (a.ofInput + growth*a.ofCandidates) / share
}

// partners returns a document's mean number of partners, if those are spread at random.
func (t *trial) partners() float64 { return -math.Log1p(-t.candidates) }

// Predict rehearses a planned job, without its indexes, in a temporary folder.
func Predict(ctx context.Context, p *plan.Plan, in *plan.Inputs, resources task.Resources, pipeline Pipeline) (Cost, error) {
	splits, err := input.Splits(ctx, in.Files, p.Columns.All(), func(total int64) int64 { return max(sampleSplitSize, total>>16) })
	if err != nil || len(splits) == 0 {
		return Cost{}, err
	}
	r := &rehearser{pipeline: pipeline, resources: resources, splits: splits, items: in.Items}
	r.plan.Identity = plan.Identity{
		Kind: p.Kind, Columns: p.Columns, SkipBad: math.Ceil(p.SkipBad), WritePairs: p.WritePairs,
		Spans: p.Spans, Leaks: p.Leaks,
	}
	if p.Kind == plan.Night { // the index is left out
		r.plan.Kind = plan.Duplicates
	}
	r.plan.Sizes = p.Sizes
	if p.MaxDrop != nil { // which lifts the guard on the threshold of vectors, but says nothing of a sample
		r.plan.MaxDrop = new(1.0)
	}
	larger, err := r.run(ctx, sampleSplits)
	if err != nil {
		return Cost{}, err
	}
	growth, bulk := 1.0, 1.0
	if larger.share < 1 && larger.candidates > 0 && larger.candidates < 1 {
		smaller, err := r.run(ctx, sampleSplits/4)
		if err != nil {
			return Cost{}, err
		}
		growth = growthOfCandidates(smaller, larger)
		bulk = growthOfEach(smaller, larger)
	}
	return Cost{
		Documents:    int64(math.Round(larger.documents / larger.share)),
		ScratchBytes: int64(larger.bytes.scaled(larger.share, growth*bulk)),
		Seconds:      larger.seconds.scaled(larger.share, growth),
	}, nil
}

// growthOfCandidates returns how many times larger their share is in the whole input than in the larger trial.
// A document's partners grow as a power of the sample: at most the first.
func growthOfCandidates(smaller, larger *trial) float64 {
	power := 0.5
	if smaller.share < larger.share {
		power = math.Log(larger.partners()/smaller.partners()) / math.Log(larger.share/smaller.share)
		power = min(max(power, 0), 1)
	}
	partners := larger.partners() * math.Pow(larger.share, -power)
	return -math.Expm1(-partners) / larger.candidates
}

// growthOfEach returns how many times more bytes a candidate takes in the whole input than in the larger trial,
// as more of its band keys become buckets.
func growthOfEach(smaller, larger *trial) float64 {
	const most = 2 // since a document has only so many keys
	if smaller.share >= larger.share || smaller.candidates == 0 {
		return 1
	}
	each := func(t *trial) float64 { return t.bytes.ofCandidates / (t.candidates * t.documents) }
	power := math.Log(each(larger)/each(smaller)) / math.Log(larger.share/smaller.share)
	return min(max(math.Pow(larger.share, -power), 1), most)
}

type rehearser struct {
	pipeline  Pipeline
	plan      plan.Plan
	resources task.Resources
	splits    []corpus.Split
	items     []plan.ItemSplit
}

// run runs the job on up to n splits from all over the input.
func (r *rehearser) run(ctx context.Context, n int) (_ *trial, err error) {
	folder, err := os.MkdirTemp("", "batchdedup-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	session, err := result.Open(ctx, folder, "", r.resources)
	if err != nil {
		return nil, err
	}
	env, err := plan.NewEnv(ctx, r.plan, session)
	if err != nil {
		return nil, err
	}
	taken := min(n, len(r.splits))
	in := &plan.Inputs{Items: r.items, Sample: int64(2 * n * sampleSplitSize / taken)}
	var total, read int64
	for i, split := range r.splits {
		total += split.Bytes
		if i*taken%len(r.splits) < taken {
			in.Splits = append(in.Splits, split)
			read += split.Bytes
		}
	}
	in.WholeBytes = total
	counts, err := r.pipeline(ctx, env, in)
	if err != nil {
		return nil, err
	}
	t := &trial{share: float64(max(read-counts.Rows.Unread, 1)) / float64(max(total, 1)), documents: float64(counts.Rows.Documents)}
	t.candidates = float64(counts.Candidates) / max(t.documents, 1)
	for _, report := range session.Runner.Reports {
		t.add(report)
	}
	return t, nil
}

func (t *trial) add(stage task.Report) {
	switch {
	case mapper.ScalesWithInput(stage.Name) || vectors.ReadsEveryVector(stage.Name) || output.ScalesWithInput(stage.Name):
		t.bytes.ofInput += float64(stage.BytesWritten)
		t.seconds.ofInput += stage.Seconds
	case cluster.ReadsEveryKey(stage.Name):
		t.bytes.ofCandidates += float64(stage.BytesWritten)
		t.seconds.ofInput += stage.Seconds
	default:
		t.bytes.ofCandidates += float64(stage.BytesWritten)
		t.seconds.ofCandidates += stage.Seconds
	}
}

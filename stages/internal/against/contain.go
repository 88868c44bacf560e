package against

// Matching by containment is exact. A document that holds the share t of a quotation lacks at most
// 1-t of it, so it has one of any few more of its shingles than that. Each task takes as much of the
// index as fits in its memory, indexes those few of each, rarest first, and passes its documents
// by. An index that is larger takes more passes: this is meant for lists of known texts, such as spam.

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/sketch"
	"github.com/batchdedup/batchdedup/stages/internal/cluster"
	"github.com/batchdedup/batchdedup/stages/internal/lookup"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

const (
	documentsFile task.RecordFile = "documents" // document: body
	protectedFile task.PairFile   = "protected" // (document, 0)
	matchesFile   task.RecordFile = "matches"   // document: match
)

var containStage = task.NewStage("contain", containTask)

func byContainment(ctx context.Context, env *plan.Env, in target, documents cluster.Documents) (task.Records, error) {
	stage := containStage.Suffixed(in.suffix)
	parts, err := env.Runner().Partition(ctx, stage.Name(), documents.Space, documents.KeyRanges(),
		protectedFile.From(documents.Protected), documentsFile.From(documents.Bodies).LookedUp(),
		lookup.States(in.Index).Whole(), lookup.Bodies(in.Index).Whole(), plan.Ignoring(documents.Boilerplate))
	if err != nil {
		return nil, err
	}
	contained, err := stage.Run(ctx, env, task.Specs(parts, in.rank))
	return contained.Records(matchesFile), err
}

// A quotation is a document of the index.
type quotation struct {
	position  uint64
	id, scope []byte
	shingles  []uint64
}

// quotationCost is the most memory that a quotation takes for each of its shingles.
const quotationCost = 64

// A containment is the state of one task.
type containment struct {
	task      *task.Task
	sketcher  *sketch.Sketcher
	threshold float64
	rank      uint64
	window    int // the memory for each of two cursors
	out       *shuffle.RecordSorter
}

func containTask(env *plan.Env, t *task.Task, rank uint64) (task.None, error) {
	scheme, err := env.SchemeFor(t)
	if err != nil {
		return task.None{}, err
	}
	c := &containment{
		task: t, sketcher: scheme.NewSketcher(), threshold: env.Columns.Settings.Threshold, rank: rank,
		window: t.Reserve(20) / 2, out: t.SortRecords(matchesFile, t.Reserve(10)),
	}
	states := t.FindRecords(index.States)
	stored := t.Shuffler().Records(task.Runs(t, index.Bodies), shuffle.All(), t.Reserve(10))
	room := t.Reserve(50)
	var batch []quotation
	size := 0
	for position := range stored.Keys() {
		body := record.DecodeBody(stored.Value)
		if v, found := index.StateOf(states, position); !found || !v.Status.HasFeatures() {
			continue
		}
		shingles := slices.Clone(c.sketcher.Shingles(body.Features))
		batch = append(batch, quotation{position, slices.Clone(body.ID), slices.Clone(body.Scope), shingles})
		size += quotationCost*(len(shingles)+2) + len(body.ID)
		if size >= room {
			if err := c.pass(batch); err != nil {
				return task.None{}, err
			}
			batch = nil
			size = 0
		}
	}
	return task.None{}, cmp.Or(stored.Err(), c.pass(batch))
}

// pass reads the task's documents once, and looks for some quotations in them.
func (c *containment) pass(quotations []quotation) error {
	if len(quotations) == 0 {
		return nil
	}
	t := c.task
	finder := newQuotationFinder(quotations, c.threshold)
	documents := t.Shuffler().Records(task.Runs(t, documentsFile), t.Keys, c.window)
	protected := t.Shuffler().Pairs(task.Runs(t, protectedFile), t.Keys, c.window)
	for documents.Next() {
		body := record.DecodeBody(documents.Value)
		if len(body.Features) == 0 || protected.Seek(documents.Key) {
			continue
		}
		if q, share := finder.first(c.sketcher.Shingles(body.Features), body.Scope); q != nil {
			match := record.Match{Rank: c.rank | q.position, Similarity: share, Of: q.id}
			c.out.Add(documents.Key, match.Append(nil))
		}
	}
	return cmp.Or(documents.Err(), protected.Err())
}

type quotationFinder struct {
	known      []quotation
	threshold  float64
	byShingle  map[uint64][]int32
	candidates []int32
}

func newQuotationFinder(known []quotation, threshold float64) *quotationFinder {
	counts := map[uint64]int32{}
	for _, q := range known {
		for _, shingle := range q.shingles {
			counts[shingle]++
		}
	}
	f := &quotationFinder{known: known, threshold: threshold, byShingle: map[uint64][]int32{}}
	for i, q := range known {
		slices.SortFunc(q.shingles, func(a, b uint64) int { return cmp.Compare(counts[a], counts[b]) })
		few := min(len(q.shingles)-int(threshold*float64(len(q.shingles)))+1, len(q.shingles))
		for _, shingle := range q.shingles[:few] {
			f.byShingle[shingle] = append(f.byShingle[shingle], int32(i))
		}
	}
	return f
}

// first returns the first quotation that a document contains, if any, and how much of it. It sorts shingles.
func (f *quotationFinder) first(shingles []uint64, scope []byte) (*quotation, float64) {
	f.candidates = f.candidates[:0]
	for _, shingle := range shingles {
		f.candidates = append(f.candidates, f.byShingle[shingle]...)
	}
	if len(f.candidates) == 0 {
		return nil, 0
	}
	slices.Sort(shingles)
	slices.Sort(f.candidates)
	for _, i := range slices.Compact(f.candidates) {
		q, held := &f.known[i], 0
		for _, shingle := range q.shingles {
			if _, found := slices.BinarySearch(shingles, shingle); found {
				held++
			}
		}
		if share := float64(held) / float64(len(q.shingles)); share >= f.threshold && bytes.Equal(scope, q.scope) {
			return q, share
		}
	}
	return nil, 0
}

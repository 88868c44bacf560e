package stages

// Screening against a reference comes before clustering, and leaves matches. A matched document still
// belongs to its cluster, but is never kept, so nothing is dropped in its favour.
//
// By Jaccard similarity it is the core of the job once more, on just the band keys that the reference
// has too, and the reference documents behind them.

import (
	"context"
	"encoding/binary"
	"math"
	"slices"

	"github.com/batchdedup/batchdedup/internal/index"
	"github.com/batchdedup/batchdedup/internal/record"
	"github.com/batchdedup/batchdedup/internal/task"
	"github.com/batchdedup/batchdedup/shuffle"
)

const (
	// against ends the names of the stages that screen.
	against = "-against"
	// referenceBit is set in the numbers of a reference's documents, beside their positions.
	referenceBit uint64 = 1 << 63
)

// screen returns the matches of those documents that resemble one of the reference.
func (j *Job) screen(ctx context.Context, set *documentSet) ([]shuffle.Run, error) {
	m := j.inputs.Against
	if m == nil || len(set.bodies) == 0 {
		return nil, nil
	}
	if j.plan.Identity.Measure == containment {
		return j.screenByContainment(ctx, set)
	}
	probed, err := j.overSpace(ctx, "probe"+against, task.Hashes, true, tablesOf(inReference, m, index.Bands), pairs(bandKeys, set.bands))
	if err != nil {
		return nil, err
	}
	tables := tablesOf(inReference, m, index.States, index.Bodies)
	tables[boilerplate] = set.boilerplate
	positions := byPosition(0, m.Next)
	fetched, err := j.overSpace(ctx, "recall"+against, positions, true, tables, pairs(news, probed.Runs(news)))
	if err != nil {
		return nil, err
	}
	both := *set
	both.bands, both.ranges, both.origins = probed.Runs(bandKeys), slices.Clone(set.ranges), slices.Clone(set.origins)
	both.add(fetched)
	references := func(n int) []shuffle.Range {
		ranges := positions(n)
		for i := range ranges {
			ranges[i].First, ranges[i].Last = ranges[i].First|referenceBit, ranges[i].Last|referenceBit
		}
		return ranges
	}
	for _, keys := range references(j.plan.Sizes.Tasks(task.Size(fetched.Runs(bodies)))) {
		both.ranges, both.origins = append(both.ranges, keys), append(both.origins, origin{Position: int64(keys.First &^ referenceBit)})
	}
	both.space = func(n int) []shuffle.Range {
		if n == 1 {
			return []shuffle.Range{{Last: math.MaxUint64}}
		}
		return append(set.space(n/2), references(n-n/2)...)
	}
	matched, err := j.cluster(ctx, &both, against)
	return matched.Runs(matches), err
}

// appendMatch appends the record of a match. Of several for one document, the least rank counts.
func appendMatch(dst []byte, rank uint64, reference []byte, similarity float64) []byte {
	return append(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, rank), math.Float64bits(similarity)), reference...)
}

// applyMatch overrules a document's verdict if it has a match.
func applyMatch(v *record.Verdict, matched *shuffle.RecordCursor, number uint64) {
	if matched.NextWith(number) {
		f := record.Fields(matched.Value[8:])
		v.Status, v.Similarity = record.Matched, math.Float64frombits(f.Uint64())
		v.Of = f
	}
}

package task

// Tasks that read one compressed file form a chain, along which they pass its decoder. That only saves time:
// a task that is given none starts its own, as every task on a cluster does.

import (
	"cmp"
	"slices"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// Relay returns the channels by which the task takes the decoder and passes it on. The decoder may use several
// processors, since the other workers are waiting for it.
func (t *Task) Relay() *corpus.Relay {
	return &corpus.Relay{From: t.spec.from, To: t.spec.to, Stop: t.ctx.Done(), Processors: t.runner.Workers / 2}
}

// schedule puts tasks in the order in which they start, and links those of each chain.
//
// The heaviest come first, so that the workers finish at about the same time. A chain keeps its own order, so
// no task waits for one that has not started. It is spread evenly among the rest, so that few wait at all.
func schedule(pending []*storedSpec) {
	order := func(spec *storedSpec) int64 {
		if spec.Chain != "" {
			return 0
		}
		return -spec.Weight
	}
	slices.SortStableFunc(pending, func(a, b *storedSpec) int { return cmp.Compare(order(a), order(b)) })

	total := map[string]int64{} // the tasks of no chain count as one here
	before := make(map[*storedSpec]int64, len(pending))
	last := map[string]*storedSpec{}
	for _, spec := range pending {
		before[spec] = total[spec.Chain]
		total[spec.Chain] += max(spec.Weight, 1)
		if previous := last[spec.Chain]; previous != nil && spec.Chain != "" {
			previous.to = make(chan any, 1)
			spec.from = previous.to
		}
		last[spec.Chain] = spec
	}
	progress := func(spec *storedSpec) float64 { return float64(before[spec]) / float64(total[spec.Chain]) }
	slices.SortStableFunc(pending, func(a, b *storedSpec) int { return cmp.Compare(progress(a), progress(b)) })
}

// unlink tells the next task of a chain that nothing more will come from this one.
func (s *storedSpec) unlink() {
	if s.to != nil {
		close(s.to)
	}
}

// Processors returns how many the task may keep busy, each with a task's memory: its own, and its share by
// weight of those for which the stage has no task.
func (t *Task) Processors() int {
	share := float64(t.spec.Weight) / float64(max(t.runner.progress.Total, 1))
	return 1 + int(float64(t.runner.idle)*share)
}

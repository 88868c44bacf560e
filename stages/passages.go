package stages

import (
	"context"

	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/stages/internal/leaks"
	"github.com/batchdedup/batchdedup/stages/internal/mapper"
	"github.com/batchdedup/batchdedup/stages/internal/output"
	"github.com/batchdedup/batchdedup/stages/internal/passage"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
	"github.com/batchdedup/batchdedup/stages/internal/spans"
)

// findSpans is the job with Config.Spans. It finds the passages that stand earlier in the corpus too.
func findSpans(ctx context.Context, env *plan.Env, in *plan.Inputs) (*draft, error) {
	measured, err := spans.Measure(ctx, env, in, nil)
	if err != nil {
		return nil, err
	}
	rows := measured.Rows
	so, err := begin(ctx, env, in, rows)
	if err != nil {
		return nil, err
	}
	written, err := writeSpans(ctx, env, in, measured, so)
	if err != nil {
		return nil, err
	}
	return passagesDraft(rows, so, written, spansSummary(env, written)), nil
}

// writeSpans stages the spans of the rows that have not been dropped so far.
func writeSpans(ctx context.Context, env *plan.Env, in *plan.Inputs, m *spans.Measured, so progress) (*passage.Written, error) {
	layout, err := spans.Rank(ctx, env, m, so.ids.Protected, so.drops.Rows)
	if err != nil {
		return nil, err
	}
	marks, err := spans.Mark(ctx, env, in, m, layout)
	if err != nil {
		return nil, err
	}
	located, err := spans.Locate(ctx, env, in, m.Rows, layout, marks)
	if err != nil {
		return nil, err
	}
	return spans.Write(ctx, env, in, m.Rows, located, so.drops.Rows)
}

// findLeaks is the job with Config.Leaks. It finds the items of benchmarks in the corpus.
func findLeaks(ctx context.Context, env *plan.Env, in *plan.Inputs) (*draft, error) {
	d, _, err := writeLeaks(ctx, env, in)
	return d, err
}

// writeLeaks stages the leaks. It is always a job's first step, and returns the progress after it.
func writeLeaks(ctx context.Context, env *plan.Env, in *plan.Inputs) (_ *draft, so progress, _ error) {
	items, err := leaks.ReadItems(ctx, env, in)
	if err != nil {
		return nil, so, err
	}
	rows, hits, err := leaks.Probe(ctx, env, in, items)
	if err != nil {
		return nil, so, err
	}
	if so, err = begin(ctx, env, in, rows); err != nil {
		return nil, so, err
	}
	written, references, err := leaks.Write(ctx, env, in, rows, items, hits, so.ids.Protected, so.drops.Rows)
	if err != nil {
		return nil, so, err
	}
	so.drops = so.drops.And(written.Drops)
	found := passagesSummary(written)
	found.Leaks = &env.Leaks.LeaksConfig
	found.References = references
	return passagesDraft(rows, so, written, found), so, nil
}

func passagesSummary(w *passage.Written) *result.PassagesSummary {
	return &result.PassagesSummary{
		Found: w.Passages, Documents: w.Documents, Words: w.Words, Bytes: w.PassageBytes, Protected: w.Protected, AlreadyDropped: w.Dropped,
	}
}

func spansSummary(env *plan.Env, w *passage.Written) *result.PassagesSummary {
	found := passagesSummary(w)
	found.Spans = env.Spans
	return found
}

func passagesDraft(rows *mapper.Rows, so progress, w *passage.Written, found *result.PassagesSummary) *draft {
	counted := counts{rows: rows.Counts, ids: so.ids.IDCounts, written: output.Tally{DroppedBytes: w.DroppedBytes}}
	return &draft{files: w.Files, counts: counted, passages: found, rows: rows}
}

package stages

import (
	"context"

	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/stages/internal/leaks"
	"github.com/batchdedup/batchdedup/stages/internal/mapper"
	"github.com/batchdedup/batchdedup/stages/internal/passage"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
	"github.com/batchdedup/batchdedup/stages/internal/spans"
)

// findSpans is the job with Config.Spans. It finds the passages that stand earlier in the corpus too.
func findSpans(ctx context.Context, env *plan.Env, in *plan.Inputs) (*draft, error) {
	rows, sizes, err := spans.Measure(ctx, env, in)
	if err != nil {
		return nil, err
	}
	ids, err := identify(ctx, env, in, rows)
	if err != nil {
		return nil, err
	}
	dropped, err := passage.FindDropped(ctx, env, in, rows)
	if err != nil {
		return nil, err
	}
	layout, err := spans.Rank(ctx, env, sizes, ids.Protected, dropped)
	if err != nil {
		return nil, err
	}
	marks, err := spans.Mark(ctx, env, in, rows, layout)
	if err != nil {
		return nil, err
	}
	located, err := spans.Locate(ctx, env, in, rows, layout, marks)
	if err != nil {
		return nil, err
	}
	written, err := spans.Write(ctx, env, in, rows, located, dropped)
	if err != nil {
		return nil, err
	}
	d := passagesDraft(rows, ids, written)
	d.passages.Spans = env.Spans
	return d, nil
}

// findLeaks is the job with Config.Leaks. It finds the items of benchmarks in the corpus.
func findLeaks(ctx context.Context, env *plan.Env, in *plan.Inputs) (*draft, error) {
	items, err := leaks.ReadItems(ctx, env, in)
	if err != nil {
		return nil, err
	}
	rows, hits, err := leaks.Probe(ctx, env, in, items)
	if err != nil {
		return nil, err
	}
	ids, err := identify(ctx, env, in, rows)
	if err != nil {
		return nil, err
	}
	dropped, err := passage.FindDropped(ctx, env, in, rows)
	if err != nil {
		return nil, err
	}
	written, references, err := leaks.Write(ctx, env, in, rows, items, hits, dropped)
	if err != nil {
		return nil, err
	}
	d := passagesDraft(rows, ids, written)
	d.passages.Leaks = &env.Leaks.LeaksConfig
	d.passages.References = references
	return d, nil
}

func passagesDraft(rows *mapper.Rows, ids *mapper.Identities, w *passage.Written) *draft {
	return &draft{
		files:  w.Files,
		counts: counts{rows: rows.Counts, ids: ids.IDCounts},
		passages: &result.PassagesSummary{
			Found: w.Passages, Documents: w.Documents, Words: w.Words, Bytes: w.PassageBytes, AlreadyDropped: w.Dropped,
		},
	}
}

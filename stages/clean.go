package stages

// The order of the steps matters. Leaks go first, while each page still has its question: once that was cut as a
// repeat, its solution would stay. Duplicates go before passages, so that a copy goes whole and leaves no scraps.

import (
	"context"
	"io"
	"slices"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/stages/internal/account"
	"github.com/batchdedup/batchdedup/stages/internal/mapper"
	"github.com/batchdedup/batchdedup/stages/internal/output"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
	"github.com/batchdedup/batchdedup/stages/internal/spans"
)

// A cleaning is the job with Config.Clean, as far as it has come.
type cleaning struct {
	env *plan.Env
	in  *plan.Inputs
	draft
	progress
	cuts task.Records
}

// clean removes leaks, duplicates and repeated passages, and stages one copy.
func clean(ctx context.Context, env *plan.Env, in *plan.Inputs) (*draft, error) {
	c := &cleaning{env: env, in: in}
	c.clean = &result.CleanSummary{CleanConfig: env.Clean.CleanConfig, NotCut: env.Clean.NotCut}
	for _, step := range []func(context.Context) error{c.dropLeaks, c.dropDuplicates, c.findPassages, c.write} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return &c.draft, nil
}

// dropLeaks also catalogues the rows, even if there is no reference.
func (c *cleaning) dropLeaks(ctx context.Context) (err error) {
	if c.env.Leaks == nil {
		if c.rows, err = mapper.Catalogue(ctx, c.env, c.in); err == nil {
			c.progress, err = begin(ctx, c.env, c.in, c.rows)
		}
		return err
	}
	found, so, err := writeLeaks(ctx, c.env, c.in)
	if err != nil {
		return err
	}
	c.progress = so
	c.rows = found.rows
	c.files = found.files
	c.clean.Leaks = found.passages
	return nil
}

func (c *cleaning) dropDuplicates(ctx context.Context) error {
	if !c.clean.Takes(result.StepDuplicates) {
		c.counts = counts{rows: c.rows.Counts, ids: c.ids.IDCounts}
		return nil
	}
	found, err := judge(ctx, c.env, c.in, c.progress)
	if err != nil {
		return err
	}
	c.counts = found.counts
	c.drops = c.drops.And(found.clusters.Drops)
	for _, part := range found.clusters.Parts {
		c.files = append(c.files, part.File)
	}
	spared, err := output.WriteSpared(ctx, c.env, found.verdicts)
	c.files = append(c.files, spared...)
	return err
}

func (c *cleaning) findPassages(ctx context.Context) error {
	if c.env.Spans == nil {
		return nil
	}
	measured, err := spans.Measure(ctx, c.env, c.in, c.drops.Rows)
	if err != nil {
		return err
	}
	written, err := writeSpans(ctx, c.env, c.in, measured, c.progress)
	if err != nil {
		return err
	}
	c.cuts = written.Cuts
	c.files = append(c.files, written.Files...)
	c.clean.Spans = spansSummary(c.env, written)
	return nil
}

// write stages the table that accounts for every row, the copy that it describes, and the card.
func (c *cleaning) write(ctx context.Context) error {
	env := c.env
	parts, err := account.Write(ctx, env, c.in, c.rows, c.drops.Reasons, c.cuts, c.clean)
	if err != nil {
		return err
	}
	all := c.clean.All
	if err := checkMaxDrop(env, all.In.Rows-all.Kept.Rows, all.In.Rows, "of the input would be dropped"); err != nil {
		return err
	}
	sources := output.SourcesOf(env, c.in, c.rows, parts)
	kept := output.KeptCopy(env, output.Staged)
	kept.Passages = finalCuts(c.clean, sources)
	copied, err := output.Filter(ctx, env, sources, kept)
	if err != nil {
		return err
	}
	sourcesFile, err := env.Result.Stage(ctx, result.SourcesFile, sources.Write)
	if err != nil {
		return err
	}
	card, err := env.Result.Stage(ctx, output.CardFile, func(w io.Writer) error { return account.WriteCard(w, &env.Plan, c.clean) })
	for _, part := range parts {
		c.files = append(c.files, part.File)
	}
	c.files = slices.Concat(c.files, copied.Files, []result.File{sourcesFile, card})
	return err
}

// finalCuts returns how to copy a result of clean, whose table has the cuts as they are to be made, and drops the stubs.
func finalCuts(s *result.CleanSummary, sources *result.Sources) *output.Passages {
	if s.All.Cut.Rows == 0 {
		return nil
	}
	return &output.Passages{Cut: true, AtWords: true, Text: sources.Searched[0]}
}

package stages

import (
	"context"
	"fmt"

	"github.com/batchdedup/batchdedup/stages/internal/against"
	"github.com/batchdedup/batchdedup/stages/internal/cluster"
	"github.com/batchdedup/batchdedup/stages/internal/mapper"
	"github.com/batchdedup/batchdedup/stages/internal/nightly"
	"github.com/batchdedup/batchdedup/stages/internal/output"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// runNight is a night: one run with --index, which adds its input to what earlier runs stored. It clusters
// the new and edited documents with the earlier ones that they affect: see package nightly.
func runNight(ctx context.Context, env *plan.Env, in *plan.Inputs) (*draft, error) {
	boilerplate, err := mapper.FindBoilerplate(ctx, env, in)
	if err != nil {
		return nil, err
	}
	rows, err := mapper.Scan(ctx, env, in)
	if err != nil {
		return nil, err
	}
	night, ids, err := nightly.JoinIDs(ctx, env, in.Index, rows)
	if err != nil {
		return nil, err
	}
	sketches, err := mapper.MapSelected(ctx, env, in, rows, ids.Selected, boilerplate)
	if err != nil {
		return nil, err
	}
	affected, err := night.FetchAffected(ctx, env, ids, sketches, boilerplate)
	if err != nil {
		return nil, err
	}
	documents := night.Documents(env, ids, sketches, affected, boilerplate)
	documents.Matches, err = against.Match(ctx, env, in.Against, documents)
	if err != nil {
		return nil, err
	}
	documents = affected.AddTo(documents)
	verdicts, err := cluster.Judge(ctx, env, documents)
	if err != nil {
		return nil, err
	}
	update, err := night.Update(ctx, env, nightly.Findings{
		JoinedIDs: ids, Sketches: sketches, Affected: affected, Verdicts: verdicts.Records, Matches: documents.Matches,
	})
	if err != nil {
		return nil, err
	}
	d, err := writeNight(ctx, env, in, rows, night, update, verdicts)
	if err != nil {
		return nil, err
	}
	d.counts.invalidUTF8 = sketches.InvalidUTF8
	d.counts.ids = ids.IDCounts
	if env.Protect == nil && ids.Unprotected > 0 {
		d.warnings = append(d.warnings, fmt.Sprintf("the last night protected %d documents, but tonight has no --protect, "+
			"so they may be dropped", ids.Unprotected))
	}
	d.index, err = night.AddSegment(ctx, env, update, boilerplate)
	return d, err
}

// writeNight writes a night's result, unless a guard stops it.
func writeNight(
	ctx context.Context, env *plan.Env, in *plan.Inputs,
	rows *mapper.Rows, night *nightly.Night, update *nightly.Update, verdicts *cluster.Verdicts,
) (*draft, error) {
	if err := guardIndex(env, in.Index, rows, update); err != nil {
		return nil, err
	}
	clusters, err := output.WriteClusters(ctx, env, rows, update.Answers, nil)
	if err != nil {
		return nil, err
	}
	if err := checkMaxDropOfInput(env, rows, clusters); err != nil {
		return nil, withLikelyCause(err, update)
	}
	files, err := output.WriteExtras(ctx, env, in, rows, clusters, verdicts.Pairs)
	if err != nil {
		return nil, err
	}
	changes, err := output.WriteChanges(ctx, env, night.Positions(), update.Changes, update.Clusters)
	if err != nil {
		return nil, err
	}
	d := &draft{files: append(files, changes.Files...), repeated: night.Repeated}
	d.counts = counts{rows: rows.Counts, reduce: verdicts.Counts, written: clusters.Tally}
	d.counts.written.Clusters += changes.Clusters // a night's clusters span old rows, so that stage counts them
	if warning := update.Losses.SharedText.Warning(); warning != "" {
		d.warnings = append(d.warnings, warning)
	}
	return d, nil
}

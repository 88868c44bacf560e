package stages

import (
	"context"
	"fmt"

	"github.com/batchdedup/batchdedup/internal/runner/task"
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
	night, err := nightly.Start(ctx, env, in.Index, rows)
	if err != nil {
		return nil, err
	}
	j, err := judgeWithoutWalls(ctx, env, in, rows, night, boilerplate)
	if err != nil {
		return nil, err
	}
	if err := guardInput(env, in, rows, night, j); err != nil {
		return nil, plan.MindSaved(ctx, env.Index.Location, err)
	}
	d, err := writeNight(ctx, env, in, rows, night, j.update, j.verdicts)
	if err != nil {
		return nil, err
	}
	d.counts.invalidUTF8 = j.Sketches.InvalidUTF8
	d.counts.ids = j.JoinedIDs.IDCounts
	for _, wall := range night.Walls {
		if !in.Index.IsEmpty() {
			d.warnings = append(d.warnings, wall.String()+", which may be a cookie wall or an error page; they are skipped, and stay as they were")
		}
	}
	d.index, err = night.AddSegment(ctx, env, j.update, boilerplate)
	return d, err
}

// A judgement is what a night makes of its rows.
type judgement struct {
	nightly.Findings
	verdicts *cluster.Verdicts
	update   *nightly.Update
}

// judgeWithoutWalls judges the night's rows, and again for as long as that shows a wall whose rows must be skipped.
func judgeWithoutWalls(
	ctx context.Context, env *plan.Env, in *plan.Inputs, rows *mapper.Rows, night *nightly.Night, boilerplate task.Pairs,
) (*judgement, error) {
	defer func() { env.Runner().Round = "" }()
	for round := 2; ; round++ {
		j, err := judgeNight(ctx, env, in, rows, night, boilerplate)
		if err != nil {
			return nil, err
		}
		if again, err := night.FindWalls(ctx, env, j.update); err != nil || !again {
			return j, err
		}
		env.Runner().Round = fmt.Sprint("-round", round)
	}
}

func judgeNight(
	ctx context.Context, env *plan.Env, in *plan.Inputs, rows *mapper.Rows, night *nightly.Night, boilerplate task.Pairs,
) (j *judgement, err error) {
	j = new(judgement)
	if j.JoinedIDs, err = night.JoinIDs(ctx, env); err != nil {
		return nil, err
	}
	if j.Sketches, err = mapper.MapSelected(ctx, env, in, rows, j.JoinedIDs.Selected, boilerplate); err != nil {
		return nil, err
	}
	if j.Affected, err = night.FetchAffected(ctx, env, j.JoinedIDs, j.Sketches, boilerplate); err != nil {
		return nil, err
	}
	documents := night.Documents(env, j.JoinedIDs, j.Sketches, j.Affected, boilerplate)
	if documents.Matches, err = against.Match(ctx, env, in.Against, documents); err != nil {
		return nil, err
	}
	documents = j.Affected.AddTo(documents)
	if j.verdicts, err = cluster.Judge(ctx, env, documents); err != nil {
		return nil, err
	}
	j.Verdicts, j.Matches = j.verdicts.Records, documents.Matches
	j.update, err = night.Update(ctx, env, j.Findings)
	return j, err
}

// writeNight writes a night's result, unless a guard stops it.
func writeNight(
	ctx context.Context, env *plan.Env, in *plan.Inputs,
	rows *mapper.Rows, night *nightly.Night, update *nightly.Update, verdicts *cluster.Verdicts,
) (*draft, error) {
	if err := guardIndex(env, in.Index, update); err != nil {
		return nil, err
	}
	clusters, err := output.WriteClusters(ctx, env, rows, update.Answers, nil)
	if err != nil {
		return nil, err
	}
	if err := checkMaxDropOfInput(env, rows, clusters); err != nil {
		return nil, err
	}
	files, err := output.WriteExtras(ctx, env, in, rows, clusters, verdicts)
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
	return d, nil
}

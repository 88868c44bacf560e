// Package stages runs the job that finds near-duplicate documents.
//
//	mapper.FindBoilerplate  with --boilerplate, count the shingles that are to be ignored
//	mapper.Map              read each split; write its documents' normalised words, band keys and ids
//	mapper.Identify         sort the ids, to count repeats and to find the rows that --protect lists
//	against.Match           with --against, find the documents that another index already has
//	cluster.Judge           sort the band keys into buckets, verify their pairs, and choose who is kept
//	output.WriteClusters    give every row its verdict, in input order
//
// With an index, a job is called a night: see night.go. Two more jobs, in passages.go, look inside documents.
//
// Each stage is a set of tasks that share nothing but a store, so a job resumes after any crash, and
// runs unchanged on one machine or many.
package stages

import (
	"context"
	"slices"

	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/stages/internal/against"
	"github.com/batchdedup/batchdedup/stages/internal/cluster"
	"github.com/batchdedup/batchdedup/stages/internal/leaks"
	"github.com/batchdedup/batchdedup/stages/internal/lookup"
	"github.com/batchdedup/batchdedup/stages/internal/mapper"
	"github.com/batchdedup/batchdedup/stages/internal/nightly"
	"github.com/batchdedup/batchdedup/stages/internal/output"
	"github.com/batchdedup/batchdedup/stages/internal/passage"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
	"github.com/batchdedup/batchdedup/stages/internal/spans"
)

// findDuplicates is the default job. Like every pipeline, it runs the tasks that have not been finished,
// and may be called again. It returns a result that is ready to be published.
func findDuplicates(ctx context.Context, env *plan.Env, in *plan.Inputs) (*draft, error) {
	boilerplate, err := mapper.FindBoilerplate(ctx, env, in)
	if err != nil {
		return nil, err
	}
	rows, sketches, err := mapper.Map(ctx, env, in, boilerplate)
	if err != nil {
		return nil, err
	}
	ids, err := identify(ctx, env, in, rows)
	if err != nil {
		return nil, err
	}
	documents := cluster.Documents{
		Keys: sketches.Keys, Bodies: sketches.Bodies, Heads: sketches.Heads, Features: sketches.Features,
		Protected: ids.Protected, Boilerplate: boilerplate, Space: rows.Space(), Ranges: cluster.SplitRanges(rows.Origins()),
	}
	documents.Matches, err = against.Match(ctx, env, in.Against, documents)
	if err != nil {
		return nil, err
	}
	verdicts, err := cluster.Judge(ctx, env, documents)
	if err != nil {
		return nil, err
	}
	clusters, err := output.WriteClusters(ctx, env, rows, verdicts.Records, documents.Matches)
	if err != nil {
		return nil, err
	}
	if err := checkMaxDropOfInput(env, rows, clusters); err != nil {
		return nil, err
	}
	files, err := output.WriteExtras(ctx, env, in, rows, clusters, verdicts)
	counted := counts{
		rows: rows.Counts, invalidUTF8: sketches.InvalidUTF8, ids: ids.IDCounts, reduce: verdicts.Counts, written: clusters.Tally,
	}
	return &draft{files: files, counts: counted}, err
}

// A draft is a result whose files have been written out of sight, but not yet published.
type draft struct {
	files    []result.File
	counts   counts
	warnings []string
	passages *result.PassagesSummary

	index    *index.Manifest // the state that a night is to commit
	repeated bool            // the night's input is that of the last night, so nothing is committed
}

// allStages is where a worker on a cluster finds the function of a task.
var allStages = slices.Concat(
	mapper.Stages, lookup.Stages, against.Stages, cluster.Stages, nightly.Stages, output.Stages,
	passage.Stages, spans.Stages, leaks.Stages,
)

// A pipeline takes a job from its plan to its staged result.
type pipeline func(context.Context, *plan.Env, *plan.Inputs) (*draft, error)

var pipelines = map[plan.Kind]pipeline{
	plan.Duplicates: findDuplicates,
	plan.Night:      runNight,
	plan.Spans:      findSpans,
	plan.Leaks:      findLeaks,
	plan.Rollback:   rollBack,
	plan.Rebuild:    rebuild,
}

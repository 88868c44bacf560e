// Package stages runs the job that finds near-duplicate documents.
//
//	mapper.FindBoilerplate  with --boilerplate, count the shingles that are to be ignored
//	mapper.Map              read each split; write its documents' normalised words, band keys and ids
//	mapper.Identify         sort the ids, to count repeats and to find the rows that --protect lists
//	against.Match           with --against, find the documents that another index already has
//	cluster.Judge           sort the band keys into buckets, verify their pairs, and choose who is kept
//	output.WriteClusters    give every row its verdict, in input order
//
// With an index, a job is called a night: see night.go. Two more jobs, in passages.go, look inside documents, and
// clean.go joins all three.
//
// Each stage is a set of tasks that share nothing but a store, so a job resumes after any crash, and
// runs unchanged on one machine or many.
package stages

import (
	"context"
	"slices"

	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/stages/internal/account"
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
	"github.com/batchdedup/batchdedup/stages/internal/vectors"
)

// findDuplicates is the default job. Like every pipeline, it runs the tasks that have not been finished,
// and may be called again. It returns a result that is ready to be published.
func findDuplicates(ctx context.Context, env *plan.Env, in *plan.Inputs) (*draft, error) {
	var so progress
	if env.After != nil { // whose dropped rows can be told only once the rows have been counted
		rows, err := mapper.Catalogue(ctx, env, in)
		if err == nil {
			so, err = begin(ctx, env, in, rows)
		}
		if err != nil {
			return nil, err
		}
	}
	found, err := judge(ctx, env, in, so)
	if err != nil {
		return nil, err
	}
	if err := checkMaxDropOfInput(env, found.rows, found.clusters); err != nil {
		return nil, err
	}
	files, err := output.WriteExtras(ctx, env, in, found.rows, found.clusters, found.verdicts)
	return &draft{files: files, counts: found.counts}, err
}

// A progress is what a job knows of its rows before one of its steps.
type progress struct {
	ids   *mapper.Identities // nil until the rows have been catalogued
	drops output.Drops
}

// begin finds the rows that are protected, and those that a result which is the job's input has dropped.
func begin(ctx context.Context, env *plan.Env, in *plan.Inputs, rows *mapper.Rows) (so progress, err error) {
	if so.ids, err = identify(ctx, env, in, rows); err == nil {
		so.drops, err = passage.FindDropped(ctx, env, in, rows)
	}
	return so, err
}

// duplicates are the staged table of clusters, and what that was made from.
type duplicates struct {
	rows     *mapper.Rows
	verdicts *cluster.Verdicts
	clusters *output.Clusters
	counts   counts
}

// judge finds the duplicates among the rows that have not been dropped so far.
func judge(ctx context.Context, env *plan.Env, in *plan.Inputs, so progress) (*duplicates, error) {
	boilerplate, err := mapper.FindBoilerplate(ctx, env, in)
	if err != nil {
		return nil, err
	}
	rows, sketches, err := mapper.Map(ctx, env, in, boilerplate, so.drops.Rows)
	if err == nil && so.ids == nil {
		so.ids, err = identify(ctx, env, in, rows)
	}
	if err != nil {
		return nil, err
	}
	documents := cluster.Documents{
		Keys: sketches.Keys, Bodies: sketches.Bodies, Heads: sketches.Heads, Features: sketches.Features,
		Protected: so.ids.Protected, Boilerplate: boilerplate, Space: rows.Space(), Ranges: cluster.SplitRanges(rows.Origins()),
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
	counted := counts{
		rows: rows.Counts, invalidUTF8: sketches.InvalidUTF8, ids: so.ids.IDCounts, reduce: verdicts.Counts, written: clusters.Tally,
	}
	return &duplicates{rows, verdicts, clusters, counted}, nil
}

// A draft is a result whose files have been written out of sight, but not yet published.
type draft struct {
	files    []result.File
	counts   counts
	rows     *mapper.Rows // of a job for passages
	warnings []string
	passages *result.PassagesSummary
	clean    *result.CleanSummary

	index    *index.Manifest // the state that a night is to commit
	repeated bool            // the night's input is that of the last night, so nothing is committed
}

// allStages is where a worker on a cluster finds the function of a task.
var allStages = slices.Concat(
	mapper.Stages, lookup.Stages, against.Stages, vectors.Stages, cluster.Stages, nightly.Stages, output.Stages,
	passage.Stages, spans.Stages, leaks.Stages, account.Stages,
)

// A pipeline takes a job from its plan to its staged result.
type pipeline func(context.Context, *plan.Env, *plan.Inputs) (*draft, error)

var pipelines = map[plan.Kind]pipeline{
	plan.Duplicates: findDuplicates,
	plan.Night:      runNight,
	plan.Spans:      findSpans,
	plan.Leaks:      findLeaks,
	plan.Clean:      clean,
	plan.Rollback:   rollBack,
	plan.Rebuild:    rebuild,
}

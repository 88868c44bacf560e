package stages

import (
	"cmp"
	"context"

	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/stages/internal/cluster"
	"github.com/batchdedup/batchdedup/stages/internal/mapper"
	"github.com/batchdedup/batchdedup/stages/internal/nightly"
	"github.com/batchdedup/batchdedup/stages/internal/output"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// Rollback undoes the last night of config.Index, and writes to config.Out the work list that undoes it in a
// search engine. It also heeds DryRun, Overwrite, Work, Memory, Workers, Progress and Warn.
func Rollback(ctx context.Context, config Config) (*Summary, error) {
	return run(ctx, config, plan.Rollback)
}

// Rebuild judges the documents of config.Index again under the Settings that are not zero, and writes the work list
// to config.Out. It counts as a night, and heeds MaxChange and all that [Rollback] does.
func Rebuild(ctx context.Context, config Config) (*Summary, error) {
	return run(ctx, config, plan.Rebuild)
}

func rollBack(ctx context.Context, env *plan.Env, in *plan.Inputs) (*draft, error) {
	rollback, err := nightly.RollBack(ctx, env, in.Index)
	if err != nil {
		return nil, err
	}
	noRows, err := mapper.Scan(ctx, env, in)
	if err != nil {
		return nil, err
	}
	clusters, err := output.WriteClusters(ctx, env, noRows, nil, nil)
	if err != nil {
		return nil, err
	}
	files, err := output.WriteExtras(ctx, env, in, noRows, clusters, &cluster.Verdicts{})
	if err != nil {
		return nil, err
	}
	changes, err := output.WriteChanges(ctx, env, rollback.Space, rollback.Changes, nil)
	if err != nil {
		return nil, err
	}
	return &draft{files: append(files, changes.Files...), index: rollback.After, repeated: rollback.Repeated}, nil
}

func rebuild(ctx context.Context, env *plan.Env, in *plan.Inputs) (*draft, error) {
	noRows, err := mapper.Scan(ctx, env, in)
	if err != nil {
		return nil, err
	}
	boilerplate := plan.Locate(in.Index, in.Index.Boilerplate)
	night, found, err := nightly.FetchAll(ctx, env, in.Index, boilerplate)
	if err != nil {
		return nil, err
	}
	documents := found.Affected.AddTo(night.Documents(env, found.JoinedIDs, found.Sketches, found.Affected, boilerplate))
	verdicts, err := cluster.Judge(ctx, env, documents)
	if err != nil {
		return nil, err
	}
	found.Verdicts = verdicts.Records
	found.Matches = documents.Matches
	update, err := night.Update(ctx, env, found)
	if err != nil {
		return nil, err
	}
	d, err := writeNight(ctx, env, in, noRows, night, update, verdicts)
	if err != nil {
		return nil, err
	}
	d.index, err = night.AddSegment(ctx, env, update, boilerplate)
	return d, err
}

// Compact merges the segments of config.Index into one. It also heeds Work, Memory, Workers and
// Progress. An index remembers removed documents for a year, to say where their content went;
// forget erases them now.
func Compact(ctx context.Context, config Config, forget bool) (err error) {
	session, err := openSession(ctx, &config, cmp.Or(config.Work, config.Index), "")
	if err != nil {
		return err
	}
	p, inputs, err := plan.ForIndex(ctx, &config, session.Runner.Sizes)
	if err != nil {
		return err
	}
	env, err := plan.NewEnv(ctx, *p, session)
	if err != nil {
		return err
	}
	if err := session.Lock(ctx, env.IndexStore); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, session.Close()) }()
	if _, err := nightly.LoadUnchanged(ctx, env.IndexStore, env.Index); err != nil {
		return err
	}
	compaction := &nightly.Compaction{Erase: forget}
	return session.CompleteAfresh(ctx, result.Steps{
		Stage:   func(ctx context.Context) ([]result.File, error) { return nil, compaction.Write(ctx, env, inputs.Index) },
		Publish: func(ctx context.Context, _ []result.File) error { return compaction.Commit(ctx, env) },
	})
}

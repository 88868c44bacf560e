package stages

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/stages/internal/output"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// FilterOptions are the flags of filter. Their zero value is the default.
type FilterOptions struct {
	Out string   // a new or empty folder for the copy, in place of kept in the result
	Add []string // columns of the result, or "weight", each as COLUMN or COLUMN=NAME
	All bool     // copy the dropped rows too

	Cut bool // cut the passages of a result of leaks, as those of spans are, rather than drop their rows
	CutConfig
}

// Filter copies the input of the finished result in config.Out without the dropped rows. It also heeds Memory, Workers,
// Overwrite and Progress. It returns the result's summary, which for spans or leaks counts the rows of the copy as kept.
func Filter(ctx context.Context, config Config, options FilterOptions) (_ *Summary, err error) {
	from, err := store.Open(ctx, config.Out)
	if err != nil {
		return nil, err
	}
	summary := new(Summary)
	sources, err := result.Folder{Store: from}.ReadAnySources(ctx, summary)
	if err != nil {
		return nil, err
	}
	if err := options.check(summary); err != nil {
		return nil, err
	}
	if options.Out != "" && len(sources.Files) > 0 {
		if err := result.CheckOutsideInput(ctx, config.Out, store.Join(options.Out, sources.Files[0].Relative)); err != nil {
			return nil, err
		}
	}
	session, err := openSession(ctx, &config, cmp.Or(options.Out, config.Out), "")
	if err != nil {
		return nil, err
	}
	session.Runner.SetAside(corpus.SizeOf(sources.All()).Bytes())
	env, err := plan.NewEnv(ctx, plan.ForResult(summary.Settings, session.Runner.Sizes), session)
	if err != nil {
		return nil, err
	}
	c := output.Copy{Result: from.URL(""), Place: output.Published, Add: options.Add, All: options.All}
	if c.Passages, err = options.passages(summary, sources); err != nil {
		return nil, err
	}
	var earlier []string
	publish := func(ctx context.Context, files []result.File) error { return session.Out.Deliver(ctx, files, earlier) }
	if options.Out == "" {
		c.Folder = output.KeptFolder
		publish = func(ctx context.Context, files []result.File) error {
			return session.Out.Replace(ctx, c.Folder+"/", files)
		}
		err = cmp.Or(session.Out.CheckFree(ctx, c.Folder), session.Out.CheckUnedited(ctx, c.Folder+"/"))
	} else {
		earlier, err = session.Out.CheckDeliverable(ctx, sources, config.Overwrite)
	}
	if err != nil {
		return nil, err
	}
	if err := session.Lock(ctx); err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, session.Close()) }()
	return summary, session.CompleteAfresh(ctx, result.Steps{
		Stage: func(ctx context.Context) ([]result.File, error) {
			copied, err := output.Filter(ctx, env, sources, c)
			if c.Passages != nil && !c.All {
				summary.Kept = copied.Rows
				summary.Dropped = summary.Documents - copied.Rows
			}
			return copied.Files, err
		},
		Publish: publish,
	})
}

func (o FilterOptions) check(of *Summary) error {
	isWeight := func(column string) bool { return strings.HasPrefix(column+"=", output.WeightColumn+"=") }
	switch {
	case o.All && len(o.Add) == 0:
		return corpus.BadInputf("--all without --add would copy the input as it is; mark the rows, as with --add keep,duplicate_of")
	case of.Command != "" && slices.ContainsFunc(o.Add, isWeight):
		return corpus.BadInputf("--add weight needs a result of run")
	case of.Index != nil && slices.ContainsFunc(o.Add, isWeight):
		return corpus.BadInputf("--add weight needs the result of a run without --index, as a night lacks the rows of earlier ones")
	}
	return nil
}

// passages returns what is to become of a result's passages, or nil if it is a result of run.
func (o FilterOptions) passages(of *Summary, sources *result.Sources) (*output.Passages, error) {
	if of.Clean != nil && !o.Cut && o.CutConfig == (CutConfig{}) {
		return finalCuts(of.Clean, sources), nil
	}
	cuts, err := plan.ResolveCuts(o.CutConfig)
	if err != nil {
		return nil, err
	}
	p := &output.Passages{Cut: o.Cut || sources.Command == "spans", AtWords: o.Cut && sources.Command == "leaks", MinLeft: *cuts.MinLeft}
	p.AtWords = p.AtWords || cuts.CutAt == plan.CutAtWord
	switch {
	case of.Passages == nil && (o.Cut || o.CutConfig != CutConfig{}):
		return nil, corpus.BadInputf("--cut, --cut-at and --min-left need a result of spans or leaks")
	case sources.Command == "":
		return nil, nil
	case o.CutAt != "" && sources.Command == "leaks":
		return nil, corpus.BadInputf("--cut-at is for a result of spans; all of a leak must go, wherever it starts and ends")
	case o.MinLeft != nil && !p.Cut:
		return nil, corpus.BadInputf("--min-left needs --cut for a result of leaks")
	case !p.Cut:
		return p, nil
	case of.Settings.Features != "":
		return nil, corpus.BadInputf("the input is HTML, from which leaks cannot be cut; leave out --cut, and their pages are dropped")
	}
	p.Text = sources.Text[0]
	p.HasTitle = len(sources.Text) > 1
	return p, cmp.Or(plan.CheckCuttable(sources.All(), sources.Text), plan.CheckNotRequest(of.Settings.Text, sources.HasUsualText && !o.Cut))
}

// copyInput writes the copy in a result that is a job's input, if the job needs that and it is not there.
func copyInput(ctx context.Context, c *Config) error {
	lacks, err := plan.LacksCopy(ctx, c)
	if lacks && err == nil {
		_, err = Filter(ctx, Config{Out: c.Inputs[0], Memory: c.Memory, Workers: c.Workers, Progress: c.Progress}, FilterOptions{})
	}
	return err
}

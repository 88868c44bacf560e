package plan

// A finished result may be the input of a job. It stands for the rows that it keeps, and passes its columns, its
// protections, its scope and its keep order on.

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/io/store"
)

// KeptFolder is where a result has the copy of its input.
const KeptFolder = "kept"

// An InputResult is the finished result whose kept rows are a job's input.
type InputResult struct {
	Location string `json:"location"`
	Job      string `json:"job"`
	Command  string `json:"command,omitempty"`
}

type finished struct {
	folder  result.Folder
	summary result.Summary
	sources *result.Sources
	hasCopy bool
}

// openResult returns the result that is a job's one input, or nil if it has some other input.
func openResult(ctx context.Context, c *Config) (*finished, error) {
	if len(c.Inputs) != 1 || c.Catalog != "" {
		return nil, nil
	}
	s, err := store.Open(ctx, c.Inputs[0])
	if err == nil {
		_, err = s.Stat(ctx, result.SourcesFile)
	}
	if err != nil {
		return nil, nil //nolint:nilerr // it is no result, and listing it will say if it is nothing else either
	}
	f := &finished{folder: result.Folder{Store: s}, sources: new(result.Sources)}
	if _, err := f.folder.ReadJSON(ctx, result.SourcesFile, f.sources); err != nil {
		return nil, err
	}
	inside := strings.TrimSuffix(s.URL("x"), "x")
	if slices.ContainsFunc(f.sources.Files, func(file result.Source) bool { return strings.HasPrefix(file.Path, inside) }) {
		return nil, nil // it is a folder of data, which has been given as --out too
	}
	if isFinished, err := f.folder.ReadSummary(ctx, &f.summary); err != nil || !isFinished {
		return nil, cmp.Or(err, corpus.BadInputf("%s holds a result that is not finished; run its job again", c.Inputs[0]))
	}
	names, err := f.folder.Files(ctx)
	f.hasCopy = slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, KeptFolder+"/") })
	return f, err
}

// needsCopy reports whether a job must read the result's copy, rather than its input less the dropped rows.
// Only a copy has the text without its cuts, and a night takes any row that it reads for live.
func (f *finished) needsCopy(c *Config) bool {
	return f.sources.Command == string(Spans) || f.sources.Command == string(Clean) || c.Index != ""
}

// LacksCopy reports whether a job's input is a result whose copy must be written first.
func LacksCopy(ctx context.Context, c *Config) (bool, error) {
	f, err := openResult(ctx, c)
	return f != nil && f.needsCopy(c) && !f.hasCopy, err
}

// takeResult returns the flags with the defaults that the input gives, if it is a result. Unless the job is to read that
// result's copy, it enters the result in the plan, and its files in the inputs.
func takeResult(ctx context.Context, c *Config, p *Plan, in *Inputs) (*Config, error) {
	f, err := openResult(ctx, c)
	if f == nil || err != nil {
		return c, err
	}
	if c.Format != "" || c.TableVersion != nil || c.Encoding != "" {
		return nil, corpus.BadInputf("%s is a result, whose input has been chosen: leave out --format, --encoding and --table-version", c.Inputs[0])
	}
	if out, err := store.Open(ctx, c.Out); err == nil && c.Out != "" && out.URL("") == f.folder.URL("") {
		return nil, corpus.BadInputf("%s is the job's input, so it cannot take its result; choose another --out", c.Out)
	}
	flags := f.passOn(*c, p.Kind)
	p.SkipBad = cmp.Or(p.SkipBad, f.summary.Options.SkipBad)
	p.Given.Format = flags.Format
	p.Given.Encoding = flags.Encoding
	if f.needsCopy(c) && f.hasCopy {
		flags.Inputs = []string{store.Join(c.Inputs[0], KeptFolder)}
		return flags, nil
	}
	p.After = &InputResult{f.folder.URL(""), f.summary.Job, f.sources.Command}
	in.Files = f.sources.List()
	in.Patterns = f.sources.Patterns
	in.Verdicts = f.sources.Parts
	return flags, nil
}

// passOn fills in the flags that are not given from those of the result.
func (f *finished) passOn(c Config, kind Kind) *Config {
	was, options := &f.summary.Settings, &f.summary.Options
	if len(c.Text) == 0 {
		if !f.sources.HasUsualText { // which this job will choose again
			c.Text = was.Text
		}
		if was.Features != "" && was.Kind().IsMarkup && c.Preset == "" {
			c.Features = cmp.Or(c.Features, was.Features)
		}
	}
	if len(c.Carry) == 0 {
		c.Carry = slices.DeleteFunc(was.Carry, input.IsEngineColumn) // those come by themselves
	}
	if len(c.Keep) == 0 {
		c.Keep = was.Keep
	}
	if !kind.FindsPassages() {
		c.Status = cmp.Or(c.Status, options.Status)
	}
	if !slices.Contains(c.ProtectWhere, None) {
		c.ProtectWhere = slices.Concat(options.ProtectWhere, c.ProtectWhere)
	}
	c.ID = cmp.Or(c.ID, was.ID)
	c.Scope = cmp.Or(c.Scope, was.Scope)
	c.Protect = cmp.Or(c.Protect, options.Protect)
	c.Format = options.Format
	c.Encoding = options.Encoding
	return &c
}

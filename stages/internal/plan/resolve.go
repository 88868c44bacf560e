package plan

import (
	"cmp"
	"context"
	"crypto/rand"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/io/store"
)

// Resolve lists the inputs and settles the settings. It writes nothing.
func Resolve(ctx context.Context, kind Kind, c *Config, sizes task.Sizes, warn func(string)) (*Plan, *Inputs, error) {
	if err := check(c); err != nil {
		return nil, nil, err
	}
	if !kind.readsInput() {
		return resolveWithoutInput(ctx, kind, c, sizes, warn)
	}
	p := newPlan(c, sizes)
	p.Kind = kind
	in := new(Inputs)
	if err := checkFlagsApply(kind, c); err != nil {
		return nil, nil, err
	}
	given := c
	if err := openIndexes(ctx, c, p, in); err != nil {
		return nil, nil, err
	}
	c, err := inheritEarlyFlags(c, p, in.Index)
	if err != nil {
		return nil, nil, err
	}
	c, err = takeResult(ctx, c, p, in)
	if err == nil && p.After == nil {
		in.Files, err = listFiles(ctx, c, p, warn)
		in.Patterns = input.FoldersAndGlobs(c.Inputs, in.Files)
	}
	if err != nil {
		return nil, nil, err
	}
	if c.Encoding != "" {
		if err := input.SetEncoding(in.Files, c.Encoding); err != nil {
			return nil, nil, err
		}
	}
	survey, err := input.NewSurvey(ctx, in.Files)
	if err != nil && p.After != nil { // the files could be read when that result was made
		err = cmp.Or(input.CheckUnchanged(ctx, in.Files), err)
	}
	if err != nil {
		return nil, nil, err
	}
	protectsHeldOut := !slices.Contains(c.ProtectWhere, None)
	c = inheritGuards(ctx, c, p, in, survey.Columns)
	if p.Columns, err = chooseColumns(ctx, kind, c, in, survey.Columns, warn); err != nil {
		return nil, nil, err
	}
	p.Given.HasNewConditions = p.Given.HasNewConditions && len(given.ProtectWhere) > 0
	if protectsHeldOut {
		p.findHeldOut(in.Files, survey.Columns)
	}
	if err := resolvePassages(ctx, c, p, in, warn); err != nil {
		return nil, nil, err
	}
	if err := resolveClean(ctx, c, p, in, survey.Columns, warn); err != nil {
		return nil, nil, err
	}
	if p.Protect, err = findList(ctx, "--protect", c.Protect); err != nil {
		return nil, nil, err
	}
	if p.Unprotect, err = findList(ctx, "--unprotect", c.Unprotect); err != nil {
		return nil, nil, err
	}
	if p.Deleted, err = findList(ctx, "--deleted", c.Deleted); err != nil {
		return nil, nil, err
	}
	p.Request = digestRequest(p, in.Files)
	if in.Index != nil {
		if err := follow(ctx, c, p, in, warn); err != nil {
			return nil, nil, err
		}
	}
	if in.Splits, err = split(ctx, survey, in.Files, p.Columns, sizes); err != nil {
		return nil, nil, err
	}
	return p, in, nil
}

func newPlan(c *Config, sizes task.Sizes) *Plan {
	p := &Plan{
		Identity: Identity{Version: version, SkipBad: c.SkipBad, WritePairs: c.WritePairs, DateFlag: c.Date, Measure: c.Measure},
		ID:       rand.Text(), Run: rand.Text(), Sizes: sizes, Started: time.Now(),
		MaxDrop: c.MaxDrop, ForceSnapshot: c.ForceSnapshot, WriteKept: c.WriteKept, MaxChange: c.MaxChange,
	}
	p.DryRun = c.DryRun
	p.Partial = c.Partial
	p.Given = givenOf(c)
	switch {
	case c.SnapshotAll:
		p.Snapshot = SnapshotAll
	case c.Snapshot:
		p.Snapshot = SnapshotKept
	}
	p.Date = p.Started.UTC().Truncate(time.Second)
	if date, ok := ParseDate(c.Date); ok {
		p.Date = date
	}
	return p
}

// ForResult returns the plan of a job that works on a finished result with the given settings.
func ForResult(settings result.Settings, sizes task.Sizes) Plan {
	p := newPlan(&Config{}, sizes)
	p.Columns = &Columns{Settings: settings}
	return *p
}

func listFiles(ctx context.Context, c *Config, p *Plan, warn func(string)) ([]corpus.File, error) {
	options := []input.Option{input.Warn(warn), input.Format(c.Format), input.TableVersion(c.TableVersion), input.Catalog(c.Catalog)}
	if c.Kind().IsBinary {
		options = append(options, input.WholeFiles())
	}
	if err := refuseIndexAsInput(ctx, c.Inputs); err != nil {
		return nil, err
	}
	ours := append([]string{c.Out, c.Work, c.Index}, c.Against...)
	ours = slices.DeleteFunc(ours, func(location string) bool { return location == "" })
	leftOut := map[FileKind]bool{}
	if p.Snapshot != NoSnapshot {
		options = append(options, input.LeftOut(func(file corpus.File) { leftOut[fileKindOf(file)] = true }))
	}
	files, err := input.List(ctx, c.Inputs, ours, options...)
	p.LeftOut = kindsWithout(leftOut, files)
	for _, file := range files {
		if index.IsFile(file.Path) {
			return nil, corpus.BadInputf("%s is part of an index, and no input; name the index with --index or --against", file.Name)
		}
	}
	return files, cmp.Or(err, checkOutsideTables(files, c.Out, c.Index))
}

// checkOutsideTables refuses a result or an index in the folder of a table, whose upkeep deletes the files that its log does not name.
func checkOutsideTables(files []corpus.File, ours ...string) error {
	for i, file := range files {
		if !file.Table.HasLog() || i > 0 && file.Table == files[i-1].Table {
			continue
		}
		for _, location := range ours {
			isPassedOver := location == "" || strings.HasPrefix(filepath.Base(location), "_")
			if !isPassedOver && input.Covers(file.Table.Name, store.Join(location, "file")) {
				return corpus.BadInputf("%s lies inside the table %s, where a vacuum would delete it; write somewhere else", location, file.Table.Name)
			}
		}
	}
	return nil
}

// split cuts the input so that each worker gets several splits, and a lost one is quickly redone.
func split(ctx context.Context, survey *input.Survey, files []corpus.File, columns *Columns, sizes task.Sizes) ([]corpus.Split, error) {
	target := func(total int64) int64 { return min(max(total/int64(8*sizes.Workers), sizes.Least), sizes.Most/2) }
	splits, err := survey.Splits(ctx, files, columns.All(), input.Cut{Target: target, Workers: sizes.Workers, Relayed: sizes.Relayed})
	switch {
	case err != nil:
		return nil, err
	case len(splits) > maxSplits:
		return nil, corpus.BadInputf("the input makes %d splits, and a job can have %d; divide it among several jobs", len(splits), maxSplits)
	case len(splits) == 0:
		return make([]corpus.Split, 1), nil // so that the result has a file, and with it a schema
	}
	return splits, nil
}

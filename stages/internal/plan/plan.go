// Package plan turns what the user asked for into what every task of a job knows.
//
// [Resolve] lists the input, opens any indexes and fills in every default. Its [Plan] is saved in the
// work folder, so that a later run can resume it and other processes can run its tasks. [NewEnv] then
// connects a plan to its stores, and the other stages take that [Env].
package plan

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/sketch"
	"github.com/batchdedup/batchdedup/stages/internal/schema"
)

// version changes whenever work files do, so that no other release's are reused.
const version = 4

// A Plan is what every task of a job knows. Tasks of an earlier run are reused only if its plan had
// the same Identity and inputs.
type Plan struct {
	Identity `json:"identity"`

	// These stay the same when the job is resumed.
	ID       string     `json:"id"`
	Sizes    task.Sizes `json:"sizes"`
	Date     time.Time  `json:"date"`      // of a night, unless a column has it
	TakeOver bool       `json:"take_over"` // a night takes over the last one's work list

	HeldOut map[string]string `json:"held_out,omitempty"` // the test or validation split of a dataset, by the names of its files

	// These may change from one run of the job to the next.
	Run           string    `json:"run"`
	Started       time.Time `json:"started"`
	Protect       *List     `json:"protect"`
	Deleted       *List     `json:"deleted"`
	MaxDrop       *float64  `json:"max_drop"`
	MaxChange     *float64  `json:"max_change"`
	ForceSnapshot bool      `json:"force_snapshot"`
	WriteKept     bool      `json:"write_kept"`
	Warnings      []string  `json:"warnings"`
	Request       string    `json:"request,omitempty"` // see digestRequest
	Given         Given     `json:"given,omitzero"`
}

// An Identity is what makes two runs the same job.
type Identity struct {
	Version    int      `json:"version"`
	Out        string   `json:"out"`
	Columns    *Columns `json:"columns"`
	SkipBad    float64  `json:"skip_bad"`
	WritePairs bool     `json:"write_pairs"`

	Spans *schema.SpansConfig `json:"spans,omitempty"`
	Leaks *Leaks              `json:"leaks,omitempty"`
	After *RunResult          `json:"after,omitempty"` // the result whose kept rows are the input

	Index      *IndexState      `json:"index"`
	Operation  Operation        `json:"operation,omitempty"`
	DryRun     bool             `json:"dry_run,omitempty"`
	Follows    *index.Following `json:"follows,omitempty"` // the table whose rows the index is to hold after tonight
	Snapshot   Snapshot         `json:"snapshot"`
	DateFlag   string           `json:"date"`
	References []IndexState     `json:"references"`
	Measure    string           `json:"measure"`
}

// A Snapshot says which of the ids that a night's input lacks are removed.
type Snapshot int

// The kinds of snapshot.
const (
	NoSnapshot   Snapshot = iota // none
	SnapshotKept                 // those that are kept
	SnapshotAll                  // all
)

// Inputs is the part of a plan that grows with the number of files, which tasks therefore do not load.
type Inputs struct {
	Files      []corpus.File  `json:"files"`
	Splits     []corpus.Split `json:"splits"`
	Lost       []corpus.Split `json:"lost,omitempty"` // what a table that the index follows no longer has
	Index      *Index         `json:"index"`          // as the night found it; nil without --index
	References []*Index       `json:"references"`
	Items      []ItemSplit    `json:"items,omitempty"`    // the reference of leaks
	Verdicts   []result.Part  `json:"verdicts,omitempty"` // of the result whose kept rows are the input

	// Sample, if set, cuts each split short after so many bytes, to rehearse the job.
	Sample int64 `json:"-"`
	// WholeBytes is then the size of the input that the splits are a sample of.
	WholeBytes int64 `json:"-"`
}

// TextBytes estimates the size of what is compared.
func (in *Inputs) TextBytes() (bytes int64) {
	for _, split := range in.Splits {
		bytes += split.Bytes
	}
	return max(bytes, in.WholeBytes)
}

// Resolve lists the inputs and settles the settings. It writes nothing.
func Resolve(ctx context.Context, c *schema.Config, sizes task.Sizes, warn func(string)) (*Plan, *Inputs, error) {
	if err := check(c); err != nil {
		return nil, nil, err
	}
	p := newPlan(c, sizes)
	in := new(Inputs)
	if err := openIndexes(ctx, c, p, in); err != nil {
		return nil, nil, err
	}
	c, err := takeRunResult(ctx, c, p, in)
	if err == nil && p.After == nil {
		in.Files, err = listFiles(ctx, c, warn)
	}
	if err != nil {
		return nil, nil, err
	}
	p.HeldOut = input.HeldOutSplits(in.Files)
	survey, err := input.NewSurvey(ctx, in.Files)
	if err != nil {
		return nil, nil, err
	}
	if p.Columns, err = chooseColumns(ctx, c, in, survey.Columns, warn); err != nil {
		return nil, nil, err
	}
	if err := resolvePassages(ctx, c, p, in, warn); err != nil {
		return nil, nil, err
	}
	if p.Protect, err = findList(ctx, "--protect", c.Protect); err != nil {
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

func newPlan(c *schema.Config, sizes task.Sizes) *Plan {
	p := &Plan{
		Identity: Identity{Version: version, SkipBad: c.SkipBad, WritePairs: c.WritePairs, DateFlag: c.Date, Measure: c.Measure},
		ID:       rand.Text(), Run: rand.Text(), Sizes: sizes, Started: time.Now(),
		MaxDrop: c.MaxDrop, ForceSnapshot: c.ForceSnapshot, WriteKept: c.WriteKept, MaxChange: c.MaxChange,
	}
	p.DryRun = c.DryRun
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
func ForResult(settings schema.Settings, sizes task.Sizes) Plan {
	p := newPlan(&schema.Config{}, sizes)
	p.Columns = &Columns{Settings: settings}
	return *p
}

// ParseDate reads a date or a time as ISO 8601 or SQL writes it. Without a zone it is UTC.
func ParseDate(text string) (time.Time, bool) {
	layouts := []string{time.RFC3339, time.DateOnly, "2006-01-02T15:04:05", time.DateTime, "2006-01-02 15:04:05Z07:00"}
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t.UTC(), true
		}
	}
	return time.Time{}, false
}

func listFiles(ctx context.Context, c *schema.Config, warn func(string)) ([]corpus.File, error) {
	options := []input.Option{input.Warn(warn), input.Format(c.Format), input.TableVersion(c.TableVersion), input.Catalog(c.Catalog)}
	if c.Features == "bytes" {
		options = append(options, input.WholeFiles())
	}
	if err := refuseIndexAsInput(ctx, c.Inputs); err != nil {
		return nil, err
	}
	ours := append([]string{c.Out, c.Work, c.Index}, references(c)...)
	ours = slices.DeleteFunc(ours, func(location string) bool { return location == "" })
	files, err := input.List(ctx, c.Inputs, ours, options...)
	for _, file := range files {
		if index.IsFile(file.Path) {
			return nil, corpus.BadInputf("%s is part of an index, and no input; name the index with --index or --against", file.Name)
		}
	}
	return files, err
}

// chooseColumns resolves the flags and the settings of any indexes against the columns of the input.
func chooseColumns(ctx context.Context, c *schema.Config, in *Inputs, offered []corpus.Column, warn func(string)) (*Columns, error) {
	columns, err := inherit(c, in, offered, warn)
	if err != nil {
		return nil, err
	}
	if len(c.Text) == 0 && (in.Index == nil || in.Index.IsEmpty()) {
		if err := input.CheckGuessedText(ctx, in.Files, columns.Text[0], offered); err != nil {
			return nil, err
		}
	}
	if c.Protect != "" && !columns.HasID() && len(offered) > 0 {
		return nil, corpus.BadInputf("--protect lists ids, but the input has no id column; name one with --id")
	}
	if columns.Protect, err = resolveConditions(c.ProtectWhere, offered); err != nil {
		return nil, err
	}
	for i := range columns.Carry {
		columns.Carry[i].Optional = i >= len(c.Carry) // only some files of an export may have _routing
	}
	for i, column := range columns.Keep {
		columns.Keep[i].Optional = true // a table may have gained it later
		if column.Stray != "" {
			warn(fmt.Sprintf("--keep orders %q as text, with 10 before 9, because %s", column.Name, column.Stray))
		}
	}
	scheme, err := sketch.New(columns.Settings.Config)
	if err != nil {
		return nil, err
	}
	for _, warning := range scheme.Warnings() {
		warn(warning)
	}
	return columns, nil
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

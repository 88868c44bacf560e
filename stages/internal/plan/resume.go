package plan

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/store"
)

// inputsFile starts as the plan's name does, so that it is cleared away last too.
const inputsFile = result.PlanFile + "-inputs"

// Save writes the plan to the work folder.
func (p *Plan) Save(ctx context.Context, work store.Store) error {
	return task.Save(ctx, work, result.PlanFile, p)
}

// Load reads the plan in a work folder, for a process that is to run its tasks.
func Load(ctx context.Context, work store.Store) (*Plan, error) {
	p := new(Plan)
	switch err := task.Load(ctx, work, result.PlanFile, p); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, corpus.BadInputf("%s holds no planned job; plan one with: batchdedup run --engine tasks", work.URL(""))
	case p.Version != version && !errors.Is(err, task.ErrDamaged) && p.ID != "":
		return nil, corpus.BadInputf("the job in %s was planned by another release of batchdedup", work.URL(""))
	default:
		return p, err
	}
}

// An Earlier is what a work folder holds of an earlier run.
type Earlier struct {
	SameJob    bool
	Difference string // why it is another job; empty if it is the same, or if there is none
}

// Resume takes over the plan in the work folder if that is for the same job, so that its tasks are reused.
// The job whose result is in the output folder, if any, is named by published.
func Resume(ctx context.Context, work store.Store, p *Plan, in *Inputs, published string) (Earlier, error) {
	var was Plan
	err := task.Load(ctx, work, result.PlanFile, &was)
	if was.ID != "" && was.Version != version {
		return Earlier{Difference: "it is from another release"}, nil
	}
	var read *Inputs
	if err == nil {
		read, err = loadInputs(ctx, work, in.Files)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Earlier{}, nil
	case errors.Is(err, task.ErrDamaged):
		return Earlier{Difference: err.Error()}, nil
	case err != nil:
		return Earlier{}, err
	}
	if was.Index != nil && p.Index != nil && p.Index.Name == was.ID && published == was.ID {
		// That job itself has changed the index, and then only failed to clear up.
		was.Index = p.Index
		was.Columns = p.Columns
		was.Follows = p.Follows
	}
	difference := was.differsFrom(p.Identity)
	if difference == "" {
		difference = filesDiffer(read.Files, in.Files)
	}
	if difference != "" {
		return Earlier{Difference: difference}, nil
	}
	p.ID = was.ID
	p.Sizes = was.Sizes
	p.Date = was.Date
	p.TakeOver = was.TakeOver
	in.Splits = read.Splits
	return Earlier{SameJob: true}, nil
}

// identityFlags is an Identity as the user gives it.
type identityFlags struct {
	result.Settings
	Out         string   `json:"out"`
	SkipBad     float64  `json:"skip_bad"`
	WritePairs  bool     `json:"write_pairs"`
	Index       string   `json:"index"`
	Snapshot    bool     `json:"snapshot"`
	SnapshotAll bool     `json:"snapshot_all"`
	Date        string   `json:"date"`
	Status      string   `json:"status"`
	DryRun      bool     `json:"dry_run"`
	Against     []string `json:"against"`
	Measure     string   `json:"measure"`
}

func (id Identity) flags() identityFlags {
	flags := identityFlags{
		Settings: id.Columns.Settings, Out: id.Out, SkipBad: id.SkipBad, WritePairs: id.WritePairs,
		Snapshot: id.Snapshot == SnapshotKept, SnapshotAll: id.Snapshot == SnapshotAll, Date: id.DateFlag, Measure: id.Measure,
		Status: id.Columns.Status.Name, DryRun: id.DryRun,
	}
	if id.Index != nil {
		flags.Index = id.Index.Location
	}
	for _, other := range id.Against {
		flags.Against = append(flags.Against, other.Location)
	}
	return flags
}

// differsFrom says how a later identity differs, or nothing if it does not.
func (id Identity) differsFrom(now Identity) string {
	if differences := differingFlags(id.flags(), now.flags()); len(differences) > 0 {
		return strings.Join(differences, ", ")
	}
	if task.Digest(id.Index) != task.Digest(now.Index) || task.Digest(id.Against) != task.Digest(now.Against) {
		return "an index has changed since"
	}
	if task.Digest(id.Follows) != task.Digest(now.Follows) {
		return "the table has changed since"
	}
	if task.Digest(id.Columns.Protect) != task.Digest(now.Columns.Protect) {
		return "--protect-where has changed"
	}
	if task.Digest([]any{id.Spans, id.Leaks, id.Clean, id.After}) != task.Digest([]any{now.Spans, now.Leaks, now.Clean, now.After}) {
		return "it looked for other passages"
	}
	if task.Digest(id) != task.Digest(now) {
		return "the types of the input's columns have changed"
	}
	return ""
}

func filesDiffer(was, now []corpus.File) string {
	for i := range min(len(was), len(now)) {
		switch {
		case was[i].Path != now[i].Path || was[i].Name != now[i].Name:
			return fmt.Sprintf("it read %s where this job reads %s", was[i].Name, now[i].Name)
		case was[i] != now[i]:
			return now[i].Name + " has changed"
		}
	}
	if len(was) != len(now) {
		return fmt.Sprintf("it read %d files, and this job reads %d", len(was), len(now))
	}
	return ""
}

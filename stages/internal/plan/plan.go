// Package plan turns what the user asked for into what every task of a job knows.
//
// [Resolve] lists the input, opens any indexes and fills in every default. Its [Plan] is saved in the
// work folder, so that a later run can resume it and other processes can run its tasks. [NewEnv] then
// connects a plan to its stores, and the other stages take that [Env].
package plan

import (
	"time"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/result"
)

// version changes whenever work files do, so that no other release's are reused.
const version = 8

// A Plan is what every task of a job knows. Tasks of an earlier run are reused only if its plan had
// the same Identity and inputs.
type Plan struct {
	Identity `json:"identity"`

	// These stay the same when the job is resumed.
	ID       string     `json:"id"`
	Sizes    task.Sizes `json:"sizes"`
	Date     time.Time  `json:"date"`      // of a night, unless a column has it
	TakeOver bool       `json:"take_over"` // a night takes over the last one's work list

	HeldOut map[string]bool `json:"held_out,omitempty"` // the names of the files of test and validation splits

	LeftOut []FileKind `json:"left_out,omitempty"` // the kinds of file that a snapshot has, but that are not read

	// These may change from one run of the job to the next.
	Run           string    `json:"run"`
	Started       time.Time `json:"started"`
	Protect       *List     `json:"protect"`
	Unprotect     *List     `json:"unprotect,omitempty"`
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
	Kind       Kind     `json:"kind"`
	Out        string   `json:"out"`
	Columns    *Columns `json:"columns"`
	SkipBad    float64  `json:"skip_bad"`
	WritePairs bool     `json:"write_pairs"`

	Spans *result.SpansConfig `json:"spans,omitempty"`
	Leaks *LeaksPlan          `json:"leaks,omitempty"`
	Clean *CleanPlan          `json:"clean,omitempty"`
	After *InputResult        `json:"after,omitempty"` // the result whose kept rows are the input

	Index    *IndexState      `json:"index"`
	DryRun   bool             `json:"dry_run,omitempty"`
	Follows  *index.Following `json:"follows,omitempty"` // the table whose rows the index is to hold after tonight
	Snapshot Snapshot         `json:"snapshot"`
	Partial  bool             `json:"partial,omitempty"`
	DateFlag string           `json:"date"`
	Against  []IndexState     `json:"against"`
	Measure  string           `json:"measure"`
}

// A Snapshot says which of the ids that a night's input lacks are removed.
type Snapshot int

// The kinds of snapshot.
const (
	NoSnapshot   Snapshot = iota // none
	SnapshotKept                 // those that are kept
	SnapshotAll                  // all
)

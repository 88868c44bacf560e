package stages

import (
	"errors"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// These types are declared below this package, since every stage needs them too.
type (
	// A Config describes a job. Each field is the flag of that name, and its zero value is the default.
	Config = plan.Config
	// Settings are the part of a Config that verdicts depend on.
	Settings = result.Settings
	// SpansConfig has the flags of the job that finds repeated passages.
	SpansConfig = result.SpansConfig
	// LeaksConfig has the flags of the job that finds the items of benchmarks.
	LeaksConfig = result.LeaksConfig
	// CleanConfig has the flags of the job that removes leaks, duplicates and repeated passages.
	CleanConfig = result.CleanConfig
	// CutConfig has the flags that say how passages are cut out.
	CutConfig = result.CutConfig
	// Progress says how far a stage has come, in bytes of its input.
	Progress = task.Progress
	// A Summary describes a finished job. It is the content of summary.json.
	Summary = result.Summary
)

// HeapLimit returns the value for [runtime/debug.SetMemoryLimit] that keeps a process within the
// given Memory, or within the default if that is zero.
func HeapLimit(memory int64) (int64, error) {
	resources, err := task.Share(memory, 1)
	return resources.Heap(), err
}

// IsBadInput reports whether err is a fault in the configuration or the input files, rather than a
// failure that running the job again might overcome.
func IsBadInput(err error) bool {
	_, bad := errors.AsType[*corpus.InputError](err)
	return bad
}

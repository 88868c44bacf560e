package plan

import (
	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
)

// A Config describes a job. Each field is the flag of that name, and its zero value is the default.
// Every path may be the URL of something in a bucket.
type Config struct {
	Inputs   []string // files, folders or globs
	Format   string   // what the files are, whatever their names
	Encoding string   // of files of text that are not UTF-8
	Status   string   // a column of HTTP statuses; a row without 200 is skipped. It is found by its usual names, unless this is "none"

	TableVersion *int64 // of the Delta table among the inputs, or the id of an Iceberg table's snapshot; the latest by default
	Catalog      string // the URL of an Iceberg REST catalog, whose tables the inputs name

	Out  string
	Work string // where scratch goes; Out by default
	result.Settings

	// With one of these, the job looks for passages in documents rather than for duplicates of them.
	Spans *result.SpansConfig
	Leaks *result.LeaksConfig
	// With this, the job is all three in turn. Spans and Leaks then hold the flags of its steps, and may be nil.
	Clean *result.CleanConfig

	Index         string   // match against the documents of earlier runs too, and add these to them
	Deleted       string   // a file of ids to remove from the index
	Snapshot      bool     // also remove each kept id that the input lacks
	SnapshotAll   bool     // also remove each id that the input lacks, kept or dropped
	Partial       bool     // the input is only a part of the site, however many of the ids it has
	ForceSnapshot bool     // remove those even if the input has records whose ids cannot be read
	Date          string   // when the input was seen: a date, a time or a column; now by default
	MaxChange     *float64 // the share of the index's kept documents that may newly go; 0.2 by default, and 1 allows any night
	DryRun        bool     // write the result, and leave the index as it was

	Against []string // indexes whose documents the input must not repeat
	Measure string   // how: "jaccard" or "containment"

	Protect      string   // a file of ids that are never dropped
	Unprotect    string   // a file of ids that an index is to protect no longer
	ProtectWhere []string // conditions such as "split=test", for rows that are never dropped
	SkipBad      float64  // the share of unreadable records to skip
	MaxDrop      *float64 // the share of documents above which nothing is published
	WriteKept    bool
	WritePairs   bool
	Overwrite    bool
	SkipDone     bool // return the summary in Out, if that is of the same inputs and settings

	// Memory bounds the peak resident size of the process, provided that the garbage collector
	// has been told: see stages.HeapLimit.
	Memory  int64
	Workers int

	// Progress and Warn, if set, are called one at a time while the job runs.
	Progress func(task.Progress)
	Warn     func(message string)
}

// The values of --measure.
const (
	MeasureJaccard     = "jaccard"
	MeasureContainment = "containment"
)

// check finds the mistakes that show without looking at any file.
func check(c *Config) error {
	switch {
	case !isShare(c.SkipBad):
		return corpus.BadInputf("--skip-bad is a share from 0 to 1, not %v", c.SkipBad)
	case c.MaxDrop != nil && !isShare(*c.MaxDrop):
		return corpus.BadInputf("--max-drop is a share from 0 to 1, not %v", *c.MaxDrop)
	case c.MaxChange != nil && !isShare(*c.MaxChange):
		return corpus.BadInputf("--max-change is a share from 0 to 1, not %v", *c.MaxChange)
	case c.Index == "" && (c.MaxChange != nil || c.DryRun):
		return corpus.BadInputf("--max-change and --dry-run guard an index; add --index")
	case c.Index == "" && (c.Deleted != "" || c.Snapshot || c.SnapshotAll || c.Date != ""):
		return corpus.BadInputf("--deleted, --snapshot, --snapshot-all and --date describe a night of an index; add --index")
	case c.Index == "" && (c.Partial || c.Unprotect != ""):
		return corpus.BadInputf("--partial and --unprotect describe a night of an index; add --index")
	case c.Partial && (c.Snapshot || c.SnapshotAll):
		return corpus.BadInputf("an input is either --partial or a snapshot")
	case c.ForceSnapshot && !c.Snapshot && !c.SnapshotAll:
		return corpus.BadInputf("--force-snapshot needs --snapshot or --snapshot-all")
	case c.Measure != "" && c.Measure != MeasureJaccard && c.Measure != MeasureContainment:
		return corpus.BadInputf("--measure is jaccard or containment, not %q", c.Measure)
	case c.Measure == MeasureContainment && len(c.Against) == 0:
		return corpus.BadInputf("--measure containment compares the input with an index; add --against")
	}
	_, err := parseKeepRules(c.Keep)
	return err
}

func isShare(x float64) bool { return x >= 0 && x <= 1 }

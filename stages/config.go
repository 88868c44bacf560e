package stages

import (
	"errors"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/sketch"
	"github.com/batchdedup/batchdedup/stages/internal/schema"
)

// A Config describes a job. Each field is the flag of that name, and its zero value is the default.
// Every path may be the URL of something in a bucket.
type Config struct {
	Inputs []string // files, folders or globs
	Format string   // what the files are, whatever their names
	Status string   // a column of HTTP statuses; a row without 200 is skipped

	TableVersion *int64 // of the Delta table among the inputs, or the id of an Iceberg table's snapshot; the latest by default
	Catalog      string // the URL of an Iceberg REST catalog, whose tables the inputs name

	Out  string
	Work string // where scratch goes; Out by default
	Settings

	// With one of these, the job looks for passages in documents rather than for duplicates of them.
	Spans *SpansConfig
	Leaks *LeaksConfig

	Index         string   // match against the documents of earlier runs too, and add these to them
	Deleted       string   // a file of ids to remove from the index
	Snapshot      bool     // also remove each kept id that the input lacks
	SnapshotAll   bool     // also remove each id that the input lacks, kept or dropped
	ForceSnapshot bool     // remove those even if the input has records whose ids cannot be read
	Date          string   // when the input was seen: a date, a time or a column; now by default
	MaxChange     *float64 // the share of the index's kept documents that may newly go
	DryRun        bool     // write the result, and leave the index as it was

	Against     string   // an index whose documents the input must not resemble
	AlsoAgainst []string // more such indexes
	Measure     string   // how: "jaccard" or "containment"

	Protect      string   // a file of ids that are never dropped
	ProtectWhere []string // conditions such as "split=test", for rows that are never dropped
	SkipBad      float64  // the share of unreadable records to skip
	MaxDrop      *float64 // the share of documents above which nothing is published
	WriteKept    bool
	WritePairs   bool
	Overwrite    bool
	SkipDone     bool // return the summary in Out, if that is of the same inputs and settings

	// Memory bounds the peak resident size of the process, provided that the garbage collector
	// has been told: see [HeapLimit].
	Memory  int64
	Workers int

	// Progress and Warn, if set, are called one at a time while the job runs.
	Progress func(Progress)
	Warn     func(message string)
}

// Settings are the part of a Config that verdicts and the columns of the result depend on.
type Settings struct {
	Text  []string `json:"text"`
	ID    string   `json:"id,omitempty"`
	Carry []string `json:"carry,omitempty"`
	Scope string   `json:"scope,omitempty"`
	Keep  []string `json:"keep"` // "first", "longest", "shortest", "canonical", "COLUMN:asc", ":desc", ":version" or "=GLOB"
	Drop  string   `json:"drop"` // "similar" or "cluster"
	sketch.Config
}

// SpansConfig has the flags of the job that finds repeated passages.
type SpansConfig struct {
	Unit     string `json:"unit"`      // "window", "line" or "paragraph"
	MinWords int    `json:"min_words"` // in a window, or at least in a line or paragraph
	MinCount int    `json:"min_count"` // how often a passage must occur
	Cut      string `json:"cut"`       // "later" copies, or "all"
}

// LeaksConfig has the flags of the job that finds the items of benchmarks.
type LeaksConfig struct {
	Reference     []string `json:"reference"` // files, folders or globs of items
	ReferenceText []string `json:"reference_text"`
	ReferenceID   string   `json:"reference_id,omitempty"`
	MinShare      float64  `json:"min_share,omitempty"` // how much of an item a document must hold
	Ngram         int      `json:"ngram,omitempty"`     // instead, any so many of its words in a row
}

// Progress says how far a stage has come, in bytes of its input.
type Progress struct {
	Stage       string
	Done, Total int64
}

// flags returns the config in the form that the stages take, since they cannot import this package.
func (c *Config) flags() *schema.Config {
	return &schema.Config{
		Settings: schema.Settings(c.Settings), Spans: (*schema.SpansConfig)(c.Spans), Leaks: (*schema.LeaksConfig)(c.Leaks),
		Inputs: c.Inputs, Format: c.Format, Out: c.Out, Work: c.Work,
		TableVersion: c.TableVersion, Catalog: c.Catalog, ProtectWhere: c.ProtectWhere,
		Index: c.Index, Deleted: c.Deleted, Snapshot: c.Snapshot, SnapshotAll: c.SnapshotAll,
		ForceSnapshot: c.ForceSnapshot, Date: c.Date, Against: c.Against, AlsoAgainst: c.AlsoAgainst,
		Measure: c.Measure, Protect: c.Protect, SkipBad: c.SkipBad, MaxDrop: c.MaxDrop,
		WriteKept: c.WriteKept, WritePairs: c.WritePairs, Status: c.Status, MaxChange: c.MaxChange, DryRun: c.DryRun,
	}
}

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

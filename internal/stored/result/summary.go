package result

import (
	"time"

	"github.com/batchdedup/batchdedup/internal/runner/task"
)

// Format is the version of a result's layout.
const Format = 1

// A Summary describes a finished job. It is the content of summary.json.
type Summary struct {
	Format int    `json:"format"` // the version of the result's layout
	Job    string `json:"job"`    // differs from that of every other result
	// Request is a digest of the input files and all settings, by which --skip-done knows the same job.
	Request string `json:"request,omitempty"`

	Documents      int64 `json:"documents"`
	Clusters       int64 `json:"clusters"` // those of one document too
	Kept           int64 `json:"kept"`
	Dropped        int64 `json:"dropped"`
	Duplicate      int64 `json:"duplicate"` // dropped for a kept document
	Matched        int64 `json:"matched"`   // dropped for a document of an --against index
	Spared         int64 `json:"spared"`    // found with an earlier kept document, but no copy of it
	LargestCluster int64 `json:"largest_cluster"`
	Bytes          int64 `json:"bytes"` // of the compared columns
	DroppedBytes   int64 `json:"dropped_bytes"`

	Empty       int64 `json:"empty"`
	Skipped     int64 `json:"skipped"`
	InvalidUTF8 int64 `json:"invalid_utf8"`
	RepeatedIDs int64 `json:"repeated_ids"` // rows whose id an earlier row has
	NullIDs     int64 `json:"null_ids"`

	Index *IndexSummary `json:"index,omitempty"`

	Command  string           `json:"command,omitempty"` // "spans", "leaks" or "clean"; empty for a job that finds duplicates
	Passages *PassagesSummary `json:"passages,omitempty"`
	Clean    *CleanSummary    `json:"clean,omitempty"`

	Settings     Settings      `json:"settings"`
	Options      Options       `json:"options"`
	Warnings     []string      `json:"warnings,omitempty"`
	Started      time.Time     `json:"started"`
	Seconds      float64       `json:"seconds"`
	Instructions string        `json:"instructions"` // see [sketch.Instructions]
	TasksReused  int           `json:"tasks_reused"` // from a broken run
	Stages       []task.Report `json:"stages"`
}

// An IndexSummary says what a night did to an index.
type IndexSummary struct {
	Table    string    `json:"table,omitempty"` // that the index follows
	Location string    `json:"location"`
	Night    int       `json:"night"` // counted from 1
	Date     time.Time `json:"date"`
	Repeated bool      `json:"repeated"`          // the input was that of the last night, so the index was left as it is
	DryRun   bool      `json:"dry_run,omitempty"` // the index was left as it was; the rest says what it would hold
	Undone   int       `json:"undone,omitempty"`  // the night that a rollback has undone
	Rebuild  bool      `json:"rebuild,omitempty"` // the documents were judged again under other settings
	Live     int64     `json:"live"`              // documents in the index now,
	Dropped  int64     `json:"dropped"`           // and how many of them are not kept

	Added     int64 `json:"added"`
	Edited    int64 `json:"edited"`
	Unchanged int64 `json:"unchanged"`
	Removed   int64 `json:"removed"`
	Changes   int64 `json:"changes"`  // rows of the folder changes
	Restored  int64 `json:"restored"` // documents that the search engine must be fed again
	Waiting   int64 `json:"waiting"`  // those of them that an earlier night has brought back
}

// A PassagesSummary says what a job for spans or leaks has found.
type PassagesSummary struct {
	Found     int64 `json:"found"`           // rows of the table of spans or leaks
	Documents int64 `json:"documents"`       // that have any
	Words     int64 `json:"words,omitempty"` // in spans
	Bytes     int64 `json:"bytes"`
	// Protected counts the documents that hold a leak, but stay as they are.
	Protected int64 `json:"protected,omitempty"`
	// AlreadyDropped counts the rows that the result which was the input does not keep.
	AlreadyDropped int64 `json:"already_dropped"`

	// One of these is set, with every default filled in.
	Spans *SpansConfig `json:"spans,omitempty"`
	Leaks *LeaksConfig `json:"leaks,omitempty"`

	References []ReferenceSummary `json:"references,omitempty"`
}

// A ReferenceSummary counts the items of one file of a benchmark.
type ReferenceSummary struct {
	File    string   `json:"file"`
	Columns []string `json:"columns"` // from which its items were read
	Items   int64    `json:"items"`
	Leaked  int64    `json:"leaked"` // items that some document holds
	// Unsearched counts the items that have no words.
	Unsearched int64 `json:"unsearched"`
}

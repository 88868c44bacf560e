package result

import "github.com/batchdedup/batchdedup/sketch"

// Settings are the flags that verdicts and the columns of the result depend on.
type Settings struct {
	Text []string `json:"text"`
	// Vector is a column of numbers to compare in place of the text, which is then only shown.
	Vector string   `json:"vector,omitempty"`
	ID     string   `json:"id,omitempty"`
	Carry  []string `json:"carry,omitempty"`
	Scope  string   `json:"scope,omitempty"` // columns, with commas between them
	Keep   []string `json:"keep"`            // "first", "longest", "shortest", "canonical", "indexable", "COLUMN:asc", ":desc", ":version" or "=GLOB"
	Drop   string   `json:"drop"`            // "copies", "identical", "similar" or "cluster"

	SameNumbers bool `json:"same_numbers,omitempty"`
	sketch.Config
}

// Rule returns what a drop needs beside similarity.
func (s *Settings) Rule() sketch.Rule { return sketch.Rule{Drop: s.Drop, SameNumbers: s.SameNumbers} }

// SpansConfig has the flags of the job that finds repeated passages.
type SpansConfig struct {
	Unit     string `json:"unit"`      // "window", "line" or "paragraph"
	MinWords int    `json:"min_words"` // in a window, or at least in a line or paragraph
	MinCount int    `json:"min_count"` // how often a passage must occur
	Cut      string `json:"cut"`       // "later" copies, or "all"
}

// CutConfig has the flags that say how passages are cut out.
type CutConfig struct {
	CutAt   string `json:"cut_at"`   // "sentence", which also stands for lines and blocks, or "word"
	MinLeft *int   `json:"min_left"` // a row that a cut leaves with fewer words is a stub, and is left out; 10 by default
}

// CleanConfig has the flags of clean, beside those of the jobs that are its steps.
type CleanConfig struct {
	Steps []string `json:"steps"` // among "leaks", "duplicates" and "passages"; by default all that apply
	CutConfig
}

// LeaksConfig has the flags of the job that finds the items of benchmarks.
type LeaksConfig struct {
	Reference     []string `json:"reference"` // files, folders or globs of items
	ReferenceText []string `json:"reference_text"`
	ReferenceID   string   `json:"reference_id,omitempty"`
	MinShare      float64  `json:"min_share,omitempty"` // how much of an item a document must hold
	Ngram         int      `json:"ngram,omitempty"`     // instead, any so many of its words in a row
}

// Options are the flags beside [Settings] that a result depends on. Those that were not given are zero.
type Options struct {
	Against []AgainstIndex `json:"against,omitempty"`
	Measure string         `json:"measure,omitempty"`

	Format       string  `json:"format,omitempty"`
	Encoding     string  `json:"encoding,omitempty"`
	Status       string  `json:"status,omitempty"`
	TableVersion *int64  `json:"table_version,omitempty"`
	Catalog      string  `json:"catalog,omitempty"`
	SkipBad      float64 `json:"skip_bad,omitempty"`

	Protect      string   `json:"protect,omitempty"`
	Unprotect    string   `json:"unprotect,omitempty"`
	ProtectWhere []string `json:"protect_where,omitempty"`
	MaxDrop      *float64 `json:"max_drop,omitempty"`
	MaxChange    *float64 `json:"max_change,omitempty"`

	Deleted       string `json:"deleted,omitempty"`
	Snapshot      bool   `json:"snapshot,omitempty"`
	SnapshotAll   bool   `json:"snapshot_all,omitempty"`
	Partial       bool   `json:"partial,omitempty"`
	ForceSnapshot bool   `json:"force_snapshot,omitempty"`
	Date          string `json:"date,omitempty"`

	WriteKept  bool `json:"write_kept,omitempty"`
	WritePairs bool `json:"write_pairs,omitempty"`
}

// An AgainstIndex is an index of --against, as the job found it.
type AgainstIndex struct {
	Location string `json:"location"`
	Nights   int    `json:"nights"`
}

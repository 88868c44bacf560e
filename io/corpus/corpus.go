// Package corpus holds the terms that the stages and the readers of every input format share:
// files, splits, columns, rows and values.
package corpus

import "cmp"

// A File is one input file as it was when the job was planned.
type File struct {
	Path        string `json:"path"`     // absolute path or URL, to open it from anywhere
	Name        string `json:"name"`     // as the result's file column and messages give it
	Relative    string `json:"relative"` // its place in a filtered copy, with slashes
	Format      string `json:"format"`
	Size        int64  `json:"size"`
	Fingerprint string `json:"fingerprint"`        // changes when the file does
	Encoding    string `json:"encoding,omitempty"` // of a text that is not UTF-8
	// Table is set if a table or a dataset names the file, and Entry is then what it says of this file,
	// such as its partition, in that format's own terms.
	Table Table  `json:"table,omitzero"`
	Entry string `json:"entry,omitempty"`
	// Origin is the path of the file that this one replaces in its table, if apply wrote it: see package table.
	Origin string    `json:"origin,omitempty"`
	CSV    CSVLayout `json:"csv,omitzero"`
}

// A CSVLayout is what a dataset's card says of a CSV file. Whatever is zero is found out from the file.
type CSVLayout struct {
	Names     string `json:"names,omitempty"` // of the columns, one on each line, if the file has no header
	Separator byte   `json:"separator,omitempty"`
	Skip      int    `json:"skip,omitempty"`     // how many lines come before the header, or else before the first row
	Unquoted  bool   `json:"unquoted,omitempty"` // quotes are plain text
}

// FirstPath gives the path of the file in which this one's rows entered their table.
func (f *File) FirstPath() string { return cmp.Or(f.Origin, f.Path) }

// A TableFormat is a way to make one table of many files. Its name is part of the stored formats.
type TableFormat string

// The table formats.
const (
	Delta       TableFormat = "delta"
	Iceberg     TableFormat = "iceberg"
	HuggingFace TableFormat = "huggingface"
)

// A Table is one version of a table or a dataset.
type Table struct {
	Format     TableFormat `json:"format"`
	Name       string      `json:"name"`                 // its absolute root, or its name in the catalog
	Catalog    string      `json:"catalog,omitempty"`    // the URL of an Iceberg REST catalog
	Version    int64       `json:"version,omitempty"`    // Delta's version, or Iceberg's snapshot id
	Definition string      `json:"definition,omitempty"` // the file that holds this version's schema
	// Guessed marks an Iceberg version that was taken for current by its file's name, though only a catalog knows.
	Guessed bool `json:"guessed,omitempty"`
}

// HasLog reports whether the table keeps a log, which says what rows of its files are live.
func (t Table) HasLog() bool { return t.Format == Delta || t.Format == Iceberg }

// A Part is a run of consecutive rows of one file. Start and End are in the format's own unit,
// such as row groups or bytes; the first part of a file starts at 0.
type Part struct {
	File  *File `json:"file"`
	Start int64 `json:"start"`
	End   int64 `json:"end"`
}

// A Split is what one map task reads: consecutive parts, in input order.
type Split struct {
	Parts []Part `json:"parts"`
	Bytes int64  `json:"bytes"` // roughly how much it holds once decoded
	// Relayed marks a split of one part, whose Start and End are offsets in the file's content: see [Relay].
	Relayed bool `json:"relayed,omitempty"`
}

// A Column is a field of the input, by its dotted name, with the one type that fits it in all files.
type Column struct {
	Name string `json:"name"`
	Type Type   `json:"type"`
	// Optional lets a file lack the column, and read as nulls.
	Optional bool `json:"optional,omitempty"`
	// Selects marks a name with a selector, such as messages[role=user].content.
	Selects bool `json:"selects,omitempty"`
	// Use says how the values are compared or ordered, unless that is as they stand.
	Use Use `json:"use,omitempty"`
	// Leaves names the lists from which a Chat is put together, one on each line.
	Leaves string `json:"leaves,omitempty"`
	// Places, if set, is where a reader notes the place of each item of the list, row by row.
	Places *Places `json:"-"`
	// Inferred marks a type that was told from how the values are written.
	Inferred bool `json:"-"`
	// AllNull marks a column that is called a String only because no value has shown its type.
	AllNull bool `json:"-"`
	// TextParts marks a list whose objects are read as their field "text", like the parts of a chat's turn.
	TextParts bool `json:"-"`
	// FieldID is the number that a Parquet file gives the column, or 0. It outlasts a change of name.
	FieldID int32 `json:"-"`
}

// A Use is a way to read a column. Results and indexes store its text.
type Use string

// The uses of a column.
const (
	Chat      Use = "chat"       // a list of messages, of which the turns are compared
	Turns     Use = "turns"      // a list of turns as it stands
	Request   Use = "request"    // a question or a prompt that is the only column compared
	Title     Use = "title"      // a title that is compared
	TitleOnly Use = "title-only" // a title that is only evidence for the test for copies
	Media     Use = "media"      // an image or a recording, of which a digest is compared
	Vector    Use = "vector"     // a list that is read as numbers alone
	Parsed    Use = "parsed"     // text that is ordered as the number or date that it may be
)

// A Row holds the values of the columns that were asked for, in that order.
type Row struct {
	Part   int // index in Split.Parts
	Values []Value
	// Position is set for a table with a log. It counts all the rows of the file, deleted or not, from 0.
	Position uint64
	// Skipped marks a record that is no document by design, such as a 404 in a crawl.
	Skipped bool
	// Gone marks a skipped record which says that its document is no longer there, as a 503 does not.
	Gone bool
	// Bad is set for an unreadable record that the reader can go on after. It names file and line.
	Bad error
}

// A RowFunc is called for each row that is read. The row and its bytes are valid during the call.
type RowFunc = func(*Row) error

// IsGoneStatus reports whether an HTTP status says that a page is no longer at its URL.
func IsGoneStatus(status int) bool {
	return status == 301 || status == 308 || status == 404 || status == 410
}

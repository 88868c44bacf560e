package corpus

import (
	"fmt"
	"io"
	"slices"

	"github.com/dustin/go-humanize"
)

// A Source is an input file, open for the reader of its format.
type Source struct {
	io.ReaderAt
	File
	Block int // the size of read that is worth a request
}

// ForHead gives the source with small reads, for a reader that needs only the file's first bytes.
func (s Source) ForHead() Source {
	s.Block = min(s.Block, 16<<10)
	return s
}

// ForSample gives the source with reads that suit a look at the file's first records.
func (s Source) ForSample() Source {
	s.Block = min(s.Block, 512<<10)
	return s
}

// A Probe says how hard to look at a file whose format declares no schema.
type Probe struct {
	Sample int64    // bytes from which to infer types
	Want   []string // if set, look for these columns instead, as far as needed, and cut the file
}

// A Layout is what the planner needs to know of a file.
type Layout struct {
	Columns []Column
	Pieces  []Piece // in order and without gaps; none if the file has no rows
	// Uncut says that the pieces are not known until the file is inspected with wanted columns.
	Uncut bool
	// Groups are those of a Parquet file, from which it can be cut for any columns.
	Groups []RowGroup
	// Measure is set if the file is one piece, but may be read in parts through a [Relay].
	Measure func(Source) (Content, error)
}

// A RowGroup is some rows whose columns are stored apart.
type RowGroup struct {
	Rows  int64
	Bytes []int64 // of each of the file's own columns, once decoded
}

// A Content describes a file once it is decompressed.
type Content struct {
	Size    int64 // roughly
	Decoder int64 // the memory that decompressing takes
}

// A Piece is the smallest Part into which a file is cut.
type Piece struct {
	Start, End int64
	Bytes      int64 // roughly, of the wanted columns once decoded
}

// Find gives the index of the named column, or -1.
func Find(columns []Column, name string) int {
	return slices.IndexFunc(columns, func(c Column) bool { return c.Name == name })
}

// Limits bound one reader, in bytes.
type Limits struct {
	Memory   int64 // all that it may hold at once
	Document int64 // the values of one row
	// Processors, if over 1, is how many a reader or a copy may keep busy, as the job would leave them idle.
	// They bring memory of their own: see Spare.
	Processors int
	// Relay is set for a part of a split that is Relayed.
	Relay *Relay
}

// Spare gives the memory for the work of all Processors together.
func (l Limits) Spare() int64 { return l.Memory / 3 * 2 * int64(l.Processors) }

// ProcessorsFor gives how many to use, at least 1, if each needs so much memory.
func (l Limits) ProcessorsFor(memory int64) int {
	return max(min(l.Processors, int(l.Spare()/memory)), 1)
}

// CheckDocument refuses a document of at least size bytes if that is past the limit.
func (l Limits) CheckDocument(size int64) error {
	if size <= l.Document {
		return nil
	}
	return tooLarge("the document", l.Document)
}

// CheckMemory refuses to hold size bytes, for the sake of what, if that is past the limit.
func (l Limits) CheckMemory(what string, size int64) error {
	if size <= l.Memory {
		return nil
	}
	return tooLarge(fmt.Sprintf("%s needs %s, which", what, humanize.IBytes(uint64(size))), l.Memory)
}

// Exceeded is the error for something of unknown size that has outgrown the memory.
func (l Limits) Exceeded(what string) error { return tooLarge(what, l.Memory) }

func tooLarge(what string, limit int64) error {
	return fmt.Errorf("%s is over the limit of %s for one worker: raise --memory or lower --workers",
		what, humanize.IBytes(uint64(limit)))
}

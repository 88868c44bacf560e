package corpus

import (
	"context"
	"io"
	"slices"
)

// A Source is an input file, open for the reader of its format.
type Source struct {
	io.ReaderAt
	File
	Block int // the size of read that is worth a request
	// Done, if set, is closed when the reader is to stop.
	Done <-chan struct{}
}

// Interruption returns an error if the reader is to stop. Every read of the file does so too.
func (s Source) Interruption() error {
	select {
	case <-s.Done:
		return context.Canceled
	default:
		return nil
	}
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
	Others int      // how many other probes share the memory
}

// Limits returns those of the probe's reader.
func (p Probe) Limits() Limits {
	all := ProcessLimits()
	return all.Within(all.Memory / int64(p.Others+1))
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

package corpus

// A job holds the list of its input files, which is the one thing in memory that grows with the input.

import (
	"iter"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/batchdedup/batchdedup/internal/base/budget"
)

// A ListSize counts the files of an input, so that one with too many can be refused before they are all held.
type ListSize struct {
	Files int
	bytes int64
}

// About so many bytes are held for each file. A table's have entries in its log, and apply lists them twice.
const fileMemory, tableFileMemory = 500, 1000

// SizeOf returns the size of a list.
func SizeOf(files iter.Seq[File]) (s ListSize) {
	for file := range files {
		s.Add(1, file.Table.HasLog())
	}
	return s
}

// Add counts some more files, and reports whether the list still fits in two thirds of the heap.
func (s *ListSize) Add(files int, areInTable bool) bool {
	each := int64(fileMemory)
	if areInTable {
		each = tableFileMemory
	}
	s.Files += files
	s.bytes += int64(files) * each
	return s.fits()
}

// Bytes returns the memory that the list takes.
func (s ListSize) Bytes() int64 { return s.bytes }

func (s ListSize) heapNeeded() int64 { return s.bytes * 3 / 2 }

func (s ListSize) fits() bool { return s.heapNeeded() <= budget.Heap() }

// Check refuses a list that does not fit.
func (s ListSize) Check(input string) error {
	if s.fits() {
		return nil
	}
	return BadInputf("%s has %s files, whose list needs --memory %dMiB; give that, or join them into larger files",
		input, humanize.Comma(int64(s.Files)), s.mebibytesNeeded())
}

// RefuseSoFar refuses a list that has ceased to fit, without a count of the rest.
func (s ListSize) RefuseSoFar(input string) error {
	tenTimes := ListSize{10 * s.Files, 10 * s.bytes}
	return BadInputf("%s has at least %s files, too many for this --memory (ten times as many need %dMiB); raise it, or join them into larger files",
		input, humanize.Comma(int64(s.Files)), tenTimes.mebibytesNeeded())
}

func (s ListSize) mebibytesNeeded() int64 { return budget.MemoryFor(s.heapNeeded())>>20 + 1 }

// Compact has a file's strings share their bytes with each other, and with those of the file before it, which may be nil.
func (f *File) Compact(before *File) {
	for _, name := range []*string{&f.Name, &f.Relative} {
		if strings.HasSuffix(f.Path, *name) {
			*name = f.Path[len(f.Path)-len(*name):]
		}
	}
	if before == nil {
		return
	}
	if f.Table == before.Table {
		f.Table = before.Table
	}
	if f.Format == before.Format {
		f.Format = before.Format
	}
}

package corpus

// A job holds the list of its input files, which is the one thing in memory that grows with the input.

import (
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/batchdedup/batchdedup/internal/base/budget"
)

// FileMemory is about how many bytes a job holds for each of its files.
const FileMemory = 500

// CheckFileCount refuses an input whose list would take over two thirds of the heap.
func CheckFileCount(input string, files int) error {
	const programMiB = 48
	heap := int64(files) * FileMemory * 3 / 2
	if budget.HeapShare(1, heap) == heap {
		return nil
	}
	return BadInputf("%s has %s files, whose list needs --memory %dMiB; give that, or join them into larger files",
		input, humanize.Comma(int64(files)), heap*10/9>>20+programMiB)
}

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

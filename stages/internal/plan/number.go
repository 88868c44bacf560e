package plan

// Stages know a document by a number. There are two ways to number:
//
//   - A row's number is its split, then its place there. Such numbers are in input order, and are known
//     before the earlier splits have been counted.
//   - A position counts the documents before it, in the input or in an index.

import (
	"strconv"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/shuffle"
)

const (
	placeBits = 40
	// maxSplits leaves the top four bits of a row's number free, for stages that pack more beside it.
	maxSplits = 1 << (64 - placeBits - 4)
)

// SplitOf divides a row's number into its split and its place there.
func SplitOf(number uint64) (split int, place int64) {
	return int(number >> placeBits), int64(number % (1 << placeBits))
}

// SplitRange returns the numbers of the rows of some splits.
func SplitRange(first, last int) shuffle.Range {
	return shuffle.Range{First: uint64(first) << placeBits, Last: uint64(last+1)<<placeBits - 1}
}

// BySplit returns the space of the numbers of the rows in so many splits.
func BySplit(splits int) task.Space {
	return func(n int) []shuffle.Range {
		n = min(n, splits)
		ranges := make([]shuffle.Range, n)
		for i := range ranges {
			ranges[i] = SplitRange(i*splits/n, (i+1)*splits/n-1)
		}
		return ranges
	}
}

// ByPosition returns the space of the positions below next. The work of a night is thin among the
// earlier ones, below base, and dense among its own, so each gets half of the ranges.
func ByPosition(base, next int64) task.Space {
	return func(n int) []shuffle.Range {
		if n == 1 || base == 0 || base == next {
			return evenRanges(0, next, n)
		}
		return append(evenRanges(0, base, n/2), evenRanges(base, next, n-n/2)...)
	}
}

func evenRanges(from, to int64, n int) (ranges []shuffle.Range) {
	step := (to-from)/int64(max(n, 1)) + 1
	for ; from < to; from += step {
		ranges = append(ranges, shuffle.Range{First: uint64(from), Last: uint64(min(from+step, to) - 1)})
	}
	return ranges
}

// An Origin places a split in the whole input.
type Origin struct {
	Position int64  `json:"position"` // of its first row
	File     string `json:"file"`     // its first file,
	Row      int64  `json:"row"`      // and how many rows of that earlier splits hold
}

// RowInFile returns the row in its file of the document at a place in the split, given its row within
// the split's part of that file. Only the split's first part can start in the middle of a file.
func (o *Origin) RowInFile(file []byte, rowInPart, place int64) int64 {
	if rowInPart == place && string(file) == o.File {
		return o.Row + rowInPart
	}
	return rowInPart
}

// AppendRowName appends the id of a row that has none.
func AppendRowName(dst, file []byte, row int64) []byte {
	dst = append(dst, file...)
	return strconv.AppendInt(append(dst, '#'), row, 10)
}

package stages

import (
	"strconv"

	"github.com/batchdedup/batchdedup/internal/task"
	"github.com/batchdedup/batchdedup/shuffle"
)

// A document's number is its split, then its place there. Numbers are in input order, and unlike
// positions they are known before the earlier splits have been counted.
const placeBits = 40

func splitRange(first, last int) shuffle.Range {
	return shuffle.Range{First: uint64(first) << placeBits, Last: uint64(last+1)<<placeBits - 1}
}

// bySplit returns the space of the numbers of documents in so many splits.
func bySplit(splits int) task.Space {
	return func(n int) []shuffle.Range {
		n = min(n, splits)
		ranges := make([]shuffle.Range, n)
		for i := range ranges {
			ranges[i] = splitRange(i*splits/n, (i+1)*splits/n-1)
		}
		return ranges
	}
}

// An origin places a split in the whole input.
type origin struct {
	Position int64  `json:"position"` // of its first document
	File     string `json:"file"`     // its first file,
	Row      int64  `json:"row"`      // and how many rows of that earlier splits hold
}

// row turns the row of the split's ith document, counted within its part, into its row in the file.
func (o *origin) row(file []byte, row, i int64) int64 {
	if row == i && string(file) == o.File {
		return o.Row + row
	}
	return row
}

// appendRowName appends the id of a row that has none.
func appendRowName(dst, file []byte, row int64) []byte {
	return strconv.AppendInt(append(append(dst, file...), '#'), row, 10)
}

// scatter is a bijection that spreads any numbers evenly.
func scatter(x uint64) uint64 {
	x *= 0x9e3779b97f4a7c15
	return (x ^ x>>32) * 0xd6e8feb86659fd93
}

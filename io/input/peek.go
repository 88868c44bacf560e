package input

// These functions read a few rows outside any task.

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/batchdedup/batchdedup/io/corpus"
)

var errEnough = errors.New("the sample is complete")

// listSampleRows is how many lists are read to learn what a column holds.
const listSampleRows = 25

// Dimension returns the commonest length among the first vectors of a column, or 0 if it has none.
func Dimension(ctx context.Context, files []corpus.File, column corpus.Column) int {
	counts, seen := map[int]int{}, 0
	readStart(ctx, files, column, func(v *corpus.Value) bool {
		if length := len(v.Numbers) + len(v.Items); length > 0 {
			counts[length]++
			seen++
		}
		return seen < listSampleRows
	})
	commonest := 0
	for _, length := range slices.Sorted(maps.Keys(counts)) {
		if counts[length] > counts[commonest] {
			commonest = length
		}
	}
	return commonest
}

// HoldsFractions reports whether the first lists of a column have at least so many numbers, and not only whole ones.
func HoldsFractions(ctx context.Context, files []corpus.File, column corpus.Column, fewest int) (found bool) {
	if column.Type != corpus.List || column.Use != "" {
		return false
	}
	seen := 0
	readStart(ctx, files[:min(len(files), listSampleRows)], column, func(v *corpus.Value) bool {
		seen++
		found = len(v.Numbers) >= fewest && slices.ContainsFunc(v.Numbers, func(x float64) bool { return math.Abs(x-math.Trunc(x)) > 0 })
		return !found && seen < listSampleRows
	})
	return found
}

// ReadRow gives one row of a file to a function. It reads the file from its start.
func ReadRow(ctx context.Context, file corpus.File, number int64, columns []corpus.Column, use func(*corpus.Row)) error {
	whole := corpus.Split{Parts: []corpus.Part{{File: &file, End: file.Size}}}
	err := Read(ctx, whole, columns, corpus.ProcessLimits(), func(row *corpus.Row) error {
		if number--; number >= 0 {
			return ctx.Err()
		}
		use(row)
		return errEnough
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// readStart gives the values of a column to a function, for as long as that wants more.
// It ignores errors, which the job itself reports when it gets there.
func readStart(ctx context.Context, files []corpus.File, column corpus.Column, wantsMore func(*corpus.Value) bool) {
	each := func(row *corpus.Row) error {
		if !wantsMore(&row.Values[0]) {
			return errEnough
		}
		return ctx.Err()
	}
	for _, file := range files {
		start := corpus.Split{Parts: []corpus.Part{{File: &file, End: file.Size}}}
		if Read(ctx, start, []corpus.Column{column}, corpus.ProcessLimits(), each) != nil {
			break
		}
	}
}

package table

// An index knows a table's row by its place: the file in which it entered the table, and its position there.
// Deleting by position leaves all places as they are. Writing a file again without some rows would move the others,
// so such a file of ours names the first one as its origin, and says which positions of that it leaves out.
// Any other writer's new file is its own origin, and its rows are new rows.

import (
	"context"
	"math"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// A Skipper counts upward through the numbers that a set lacks.
type Skipper struct {
	skipped roaring64.IntPeekable64
	passed  uint64
}

// NewSkipper returns a skipper of the set, which must not change while it is used.
func NewSkipper(set *roaring64.Bitmap) *Skipper { return &Skipper{skipped: set.Iterator()} }

// Nth gives the nth number that the set lacks, counted from 0. Calls must come in rising order.
func (s *Skipper) Nth(n uint64) uint64 {
	for s.skipped.HasNext() && s.skipped.PeekNext() <= n+s.passed {
		s.skipped.Next()
		s.passed++
	}
	return n + s.passed
}

// Spread gives the Nth number that skipped lacks, for each of some numbers.
func Spread(numbers, skipped *roaring64.Bitmap) *roaring64.Bitmap {
	if skipped.IsEmpty() {
		return numbers.Clone()
	}
	spread := roaring64.New()
	skipper := NewSkipper(skipped)
	for each := numbers.Iterator(); each.HasNext(); {
		spread.Add(skipper.Nth(each.Next()))
	}
	return spread
}

// Squeeze undoes Spread.
func Squeeze(spread, skipped *roaring64.Bitmap) *roaring64.Bitmap {
	numbers := roaring64.New()
	for each := spread.Iterator(); each.HasNext(); {
		number := each.Next()
		numbers.Add(number - skipped.Rank(number))
	}
	return numbers
}

// Positions gives the positions in a file of some of its live rows, which are numbered from 0.
func Positions(ctx context.Context, definition Definition, file corpus.File, rows *roaring64.Bitmap, limit corpus.Limits,
) (*roaring64.Bitmap, error) {
	deleted, err := definition.Deleted(ctx, file, 0, math.MaxInt64, limit)
	if err != nil {
		return nil, err
	}
	return Spread(rows, deleted), nil
}

// Gone gives the positions in a file's origin whose rows the file no longer has: those left out, and those deleted since.
func Gone(ctx context.Context, definition Definition, file corpus.File, limit corpus.Limits) (*roaring64.Bitmap, error) {
	leftOut, err := definition.LeftOut(ctx, file, limit)
	if err != nil {
		return nil, err
	}
	deleted, err := definition.Deleted(ctx, file, 0, math.MaxInt64, limit)
	if err != nil {
		return nil, err
	}
	return roaring64.Or(leftOut, Spread(deleted, leftOut)), nil
}

// Live gives the positions in a file's origin whose rows the file still has.
func Live(ctx context.Context, definition Definition, file corpus.File, limit corpus.Limits) (*roaring64.Bitmap, error) {
	leftOut, err := definition.LeftOut(ctx, file, limit)
	if err != nil {
		return nil, err
	}
	gone, err := Gone(ctx, definition, file, limit)
	if err != nil {
		return nil, err
	}
	live := roaring64.New()
	err = With(ctx, file.Path, func(src corpus.Source) error {
		rows, err := CountRows(src)
		live.AddRange(0, uint64(rows)+leftOut.GetCardinality())
		return err
	})
	live.AndNot(gone)
	return live, err
}

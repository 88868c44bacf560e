// Package budget divides a fixed amount of memory among the buffers that share it.
//
// Shares are constants in the code, so an overdraft does not depend on the data: it shows in the
// first test that runs the code.
package budget

import "fmt"

// A Budget hands out parts of some memory, and sums what it has handed out.
type Budget struct {
	bytes    int
	reserved int // percent
}

// New returns a budget of so many bytes.
func New(bytes int) *Budget { return &Budget{bytes: bytes} }

// Total returns the size of the whole budget.
func (b *Budget) Total() int { return b.bytes }

// Reserve sets so many percent of the budget aside, and returns their bytes.
func (b *Budget) Reserve(percent int) int {
	b.reserved += percent
	return int(int64(b.bytes) * int64(percent) / 100)
}

// ReserveRest sets aside all that is left.
func (b *Budget) ReserveRest() int { return b.Reserve(max(100-b.reserved, 1)) }

// Overdraft returns an error if more has been reserved than there is.
func (b *Budget) Overdraft() error {
	if b.reserved > 100 {
		return fmt.Errorf("internal error: buffers have reserved %d%% of their memory", b.reserved)
	}
	return nil
}

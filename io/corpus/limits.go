package corpus

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/batchdedup/batchdedup/internal/base/budget"
)

// Limits bound one reader, in bytes.
type Limits struct {
	Memory   int64 // all that it may hold at once
	Document int64 // the values of one row
	// Processors, if over 1, is how many a reader or a copy may keep busy, as the job would leave them idle.
	// They bring memory of their own: see Spare.
	Processors int
	// Relay is set for a part of a split that is Relayed.
	Relay *Relay

	isOutsideTask bool // so the number of workers has no bearing on the limits
}

// ProcessLimits bound a reader that is no part of a task, such as that of a table's log or of a result.
// They are the most that a worker's reader can get.
func ProcessLimits() Limits {
	memory := budget.HeapShare(3, int64(3<<30))
	return Limits{Memory: memory, Document: min(memory, 2<<30), isOutsideTask: true}
}

// Within returns the same limits with another amount of memory.
func (l Limits) Within(memory int64) Limits {
	l.Memory = memory
	return l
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
	return l.tooLarge("the document", l.Document)
}

// CheckMemory refuses to hold size bytes, for the sake of what, if that is past the limit.
func (l Limits) CheckMemory(what string, size int64) error {
	if size <= l.Memory {
		return nil
	}
	return l.tooLarge(fmt.Sprintf("%s needs %s, which", what, humanize.IBytes(uint64(size))), l.Memory)
}

// Exceeded is the error for something of unknown size that has outgrown the memory.
func (l Limits) Exceeded(what string) error { return l.tooLarge(what, l.Memory) }

// ErrTooLarge is in every error about a limit.
var ErrTooLarge = errors.New("over the limit")

func (l Limits) tooLarge(what string, limit int64) error {
	advice := " for one worker: raise --memory or lower --workers"
	if l.isOutsideTask {
		advice = ": raise --memory"
	}
	return fmt.Errorf("%s is %w of %s%s", what, ErrTooLarge, humanize.IBytes(uint64(limit)), advice)
}

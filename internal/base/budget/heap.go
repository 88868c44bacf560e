package budget

import "runtime/debug"

// Heap returns the limit that --memory has set for the heap.
func Heap() int64 { return debug.SetMemoryLimit(-1) }

// HeapShare returns one of so many parts of that limit, but no more than most.
// It is for work outside tasks, which have budgets of their own.
func HeapShare[T int | int64](parts int, most T) T {
	return T(min(Heap()/int64(parts), int64(most)))
}

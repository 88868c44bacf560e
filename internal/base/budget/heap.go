package budget

import "runtime/debug"

// HeapShare returns one of so many parts of the limit that --memory has set for the heap, but no more than most.
// It is for work outside tasks, which have budgets of their own.
func HeapShare[T int | int64](parts int, most T) T {
	return T(min(debug.SetMemoryLimit(-1)/int64(parts), int64(most)))
}

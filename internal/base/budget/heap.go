package budget

import "runtime/debug"

// Overhead is resident beside the Go heap: mostly the program itself.
const Overhead = 40 << 20

// HeapWithin returns the limit to give the garbage collector, so that a process stays within some memory.
func HeapWithin(memory int64) int64 { return (memory - Overhead) / 10 * 9 }

// MemoryFor returns the least memory within which the heap has so many bytes.
func MemoryFor(heap int64) int64 { return (heap+8)/9*10 + Overhead }

// Heap returns the limit that --memory has set for the heap.
func Heap() int64 { return debug.SetMemoryLimit(-1) }

// HeapShare returns one of so many parts of that limit, but no more than most.
// It is for work outside tasks, which have budgets of their own.
func HeapShare[T int | int64](parts int, most T) T {
	return T(min(Heap()/int64(parts), int64(most)))
}

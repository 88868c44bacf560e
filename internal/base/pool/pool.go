// Package pool passes large buffers from one task to the next.
//
// A fresh buffer costs a page fault and a clearing for every page, which adds up to as much as
// sorting it. Buffers that nobody takes go to the garbage collector, as in a sync.Pool.
package pool

import (
	"math/bits"
	"sync"
	"unsafe"

	"github.com/batchdedup/batchdedup/internal/base/budget"
)

// least is the size below which allocating is as cheap as pooling.
const least = 16 << 10

// classes has two sizes for each doubling, so a buffer is at most half again what was asked for.
var classes [2 * bits.UintSize]sync.Pool

func sizeOfClass(class int) int { return (2 + class%2) << (class/2 - 1) }

// classBelow returns the class of the largest size that is at most size.
func classBelow(size int) int {
	top := bits.Len(uint(size)) - 1
	return 2*top + size>>(top-1)&1
}

// Fit returns the greatest length up to n that Get can give without waste.
func Fit[T any](n int) int {
	each := int(unsafe.Sizeof(*new(T)))
	if n*each < least {
		return n
	}
	return sizeOfClass(classBelow(n*each)) / each
}

// Get returns n values of unknown content, with perhaps more capacity. T must hold no pointers.
func Get[T any](n int) []T {
	each := int(unsafe.Sizeof(*new(T)))
	if n*each < least {
		return make([]T, n)
	}
	class := classBelow(n*each-1) + 1
	size := sizeOfClass(class)
	first, ok := classes[class].Get().(unsafe.Pointer)
	if !ok {
		budget.MakeRoom(size)
		first = unsafe.Pointer(&make([]uint64, size/8)[0])
	}
	return unsafe.Slice((*T)(first), size/each)[:n]
}

// Put gives up a buffer that Get returned, which must not be used again.
func Put[T any](buffer []T) {
	each := int(unsafe.Sizeof(*new(T)))
	if size := cap(buffer) * each; size >= least {
		classes[classBelow(size-1)+1].Put(unsafe.Pointer(unsafe.SliceData(buffer)))
	}
}

// Grow returns a buffer with the same values and room for n in all, and gives up the old one if it has to.
func Grow[T any](buffer []T, n int) []T {
	if n <= cap(buffer) {
		return buffer
	}
	larger := Get[T](n)[:len(buffer)]
	copy(larger, buffer)
	Put(buffer)
	return larger
}

// Package paged provides arrays that move to disk when they outgrow their memory.
//
// An algorithm written against them has one form for inputs of every size. While an array fits it
// is a plain slice. After that the slice becomes a direct-mapped cache of pages of a temporary file,
// so access with any locality stays quick, and access without it costs a system call.
package paged

import (
	"math/bits"
	"os"
	"unsafe"

	"github.com/batchdedup/batchdedup/internal/base/pool"
)

// A Disk gives an array its temporary file.
type Disk func() (*os.File, error)

type diskError struct{ err error }

// Catch turns a failure of the disk into *err. Like a memory fault, such a failure unwinds the
// code that touched the array, so every entry point into such code must defer Catch.
func Catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case diskError:
		*err = cause.err
	default:
		panic(cause)
	}
}

// An Array is a growing sequence of values, which must hold no pointers.
type Array[T any] struct {
	data   []T
	length int
	limit  int // most values held in memory: a whole number of pages
	shift  int // log2 of the values in a page

	frames []frame // what each page-sized part of data holds; nil while everything fits
	disk   Disk
	file   *os.File
}

type frame struct {
	page  int
	dirty bool
}

// New returns an empty array that holds about memory bytes, in pages of about pageSize bytes.
func New[T any](disk Disk, memory, pageSize int) *Array[T] {
	size := int(unsafe.Sizeof(*new(T)))
	shift := bits.Len(uint(max(min(pageSize, memory/4)/size, 1))) - 1
	return &Array[T]{disk: disk, shift: shift, limit: max(pool.Fit[T](memory/size)>>shift, 2) << shift}
}

// Len returns the number of values.
func (a *Array[T]) Len() int { return a.length }

// Reset empties the array and keeps its memory.
func (a *Array[T]) Reset() { a.length, a.frames = 0, nil }

// Release empties the array and gives up its memory.
func (a *Array[T]) Release() {
	pool.Put(a.data)
	a.data, a.length, a.frames = nil, 0, nil
}

// At returns the address of value i for reading. It is valid until the array is next used.
func (a *Array[T]) At(i int) *T {
	if a.frames != nil {
		i = a.locate(i, false)
	}
	return &a.data[i]
}

// Edit is like At, for writing.
func (a *Array[T]) Edit(i int) *T {
	if a.frames != nil {
		i = a.locate(i, true)
	}
	return &a.data[i]
}

// Append adds values at the end, and returns the index of the first.
func (a *Array[T]) Append(values ...T) int {
	start := a.length
	if a.frames == nil && start+len(values) > len(a.data) {
		a.grow(start + len(values))
	}
	for len(values) > 0 {
		n := copy(a.span(a.length, true), values)
		a.length, values = a.length+n, values[n:]
	}
	return start
}

// Slice returns n values from start on, for reading. They are in the array's own memory, valid
// until it is next used, or else copied into *scratch.
func (a *Array[T]) Slice(start, n int, scratch *[]T) []T {
	if a.frames == nil {
		return a.data[start : start+n]
	}
	values := (*scratch)[:0]
	for len(values) < n {
		span := a.span(start+len(values), false)
		values = append(values, span[:min(len(span), n-len(values))]...)
	}
	*scratch = values
	return values
}

// InMemory returns all values, valid until the array next grows, or nil if some have moved to disk.
func (a *Array[T]) InMemory() []T {
	if a.frames != nil {
		return nil
	}
	return a.data[:a.length]
}

// span returns the values from i on that lie together in memory.
func (a *Array[T]) span(i int, write bool) []T {
	if a.frames == nil {
		return a.data[i:]
	}
	at := a.locate(i, write)
	return a.data[at : (at>>a.shift+1)<<a.shift]
}

func (a *Array[T]) grow(need int) {
	if len(a.data) < a.limit {
		size := max(1<<bits.Len(uint(need)), 4*len(a.data), 256)
		if size > a.limit/4 {
			size = a.limit
		}
		a.data = pool.Grow(a.data[:a.length], size)[:size]
	}
	if need > a.limit {
		a.frames = make([]frame, a.limit>>a.shift)
		for i := range a.frames {
			a.frames[i] = frame{page: i, dirty: true}
		}
	}
}

// locate brings value i into memory, and returns its index in data.
func (a *Array[T]) locate(i int, write bool) int {
	page := i >> a.shift
	slot := int(uint32(page) % uint32(len(a.frames)))
	f := &a.frames[slot]
	if f.page != page {
		a.swap(slot, page)
	}
	f.dirty = f.dirty || write
	return slot<<a.shift | i&(1<<a.shift-1)
}

func (a *Array[T]) swap(slot, page int) {
	first := &a.data[slot<<a.shift]
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(first)), int(unsafe.Sizeof(*first))<<a.shift)
	f := &a.frames[slot]
	var err error
	if a.file == nil {
		a.file, err = a.disk()
	}
	if err == nil && f.dirty {
		_, err = a.file.WriteAt(bytes, int64(f.page)*int64(len(bytes)))
	}
	if err == nil && page<<a.shift < a.length {
		_, err = a.file.ReadAt(bytes, int64(page)*int64(len(bytes)))
	}
	if err != nil {
		panic(diskError{err})
	}
	*f = frame{page: page}
}

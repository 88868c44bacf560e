package arrowio

import "github.com/batchdedup/batchdedup/internal/base/pool"

// pooled is an allocator that reuses the memory of each batch for the next.
type pooled struct{}

func (pooled) Allocate(size int) []byte {
	b := pool.Get[byte](size)
	clear(b)
	return b
}

func (pooled) Reallocate(size int, b []byte) []byte {
	resized := pool.Grow(b, size)[:size]
	clear(resized[min(len(b), size):])
	return resized
}

func (pooled) Free(b []byte) { pool.Put(b) }

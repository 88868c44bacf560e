package pool

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/batchdedup/batchdedup/internal/base/budget"
)

const hugePage = 2 << 20

// Lasting returns an empty buffer of at least the given capacity, which will be filled once and kept.
// Filling it would fault on every small page, which costs as much as writing a file, so it asks for huge ones,
// and for the small ones at its ends all at once.
func Lasting(capacity int) []byte {
	budget.MakeRoom(capacity)
	buffer := make([]byte, capacity)
	start := int(-uintptr(unsafe.Pointer(unsafe.SliceData(buffer))) % hugePage)
	if whole := (capacity - start) / hugePage * hugePage; whole > 0 {
		// All this is only advice.
		_ = unix.Madvise(buffer[start:start+whole], unix.MADV_HUGEPAGE)
		_ = unix.Madvise(buffer[:start], unix.MADV_POPULATE_WRITE)
		_ = unix.Madvise(buffer[start+whole:], unix.MADV_POPULATE_WRITE)
	}
	return buffer[:0]
}

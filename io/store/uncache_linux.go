package store

import (
	"os"

	"golang.org/x/sys/unix"
)

// uncache starts writing a file's dirty pages to disk, and frees the pages that are there already. It does not wait
// for the disk, and a write that fails is still reported by Sync.
func uncache(file *os.File) {
	_ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED) // only advice
}

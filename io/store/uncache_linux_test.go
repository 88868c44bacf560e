package store

import (
	"bytes"
	"crypto/rand"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// cachedPages returns how many pages of a file are in the cache.
func cachedPages(t *testing.T, path string) uint64 {
	file := must(os.Open(path))
	defer file.Close()
	var system unix.Statfs_t
	must(0, unix.Fstatfs(int(file.Fd()), &system))
	var stat unix.Cachestat_t
	err := unix.Cachestat(uint(file.Fd()), &unix.CachestatRange{}, &stat, 0)
	if err != nil || system.Type != unix.EXT4_SUPER_MAGIC && system.Type != unix.XFS_SUPER_MAGIC {
		t.Skip("this needs cachestat, of Linux 6.5, and a temporary folder on ext4 or XFS")
	}
	return stat.Cache
}

func TestALargeDurableFileLeavesTheCacheAndScratchStays(t *testing.T) {
	data := make([]byte, 3*uncacheStep+1)
	must(rand.Read(data))
	durable := must(Open(t.Context(), t.TempDir()))
	scratch := must(OpenScratch(t.Context(), t.TempDir()))
	must(0, WriteFile(t.Context(), durable, "file", data))
	must(0, WriteFile(t.Context(), scratch, "file", data))

	ofDurable, ofScratch := cachedPages(t, durable.URL("file")), cachedPages(t, scratch.URL("file"))
	if 2*ofDurable >= ofScratch {
		t.Errorf("the cache has %d pages of the durable file, and %d of the scratch", ofDurable, ofScratch)
	}
	if !bytes.Equal(must(ReadFile(t.Context(), durable, "file")), data) {
		t.Error("the durable file has other bytes than were written")
	}
}

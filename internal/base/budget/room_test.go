package budget

import (
	"runtime"
	"runtime/debug"
	"testing"
)

func TestGarbageGoesBeforeALargeBufferPassesTheLimit(t *testing.T) {
	const limit, size = 128 << 20, 80 << 20
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(limit))
	runtime.KeepAlive(make([]byte, size))
	MakeRoom(size)
	if inUse := heapInUse(); inUse+size > limit {
		t.Errorf("%d bytes are still in use", inUse)
	}
}

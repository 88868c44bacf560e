package budget

import (
	"runtime"
	"runtime/metrics"
)

// largeShare is how many large buffers would fill the heap.
const largeShare = 64

// MakeRoom collects garbage before a large buffer takes the heap past its limit. The collector itself would start only
// afterwards, so the process would hold the garbage and the buffer at once.
func MakeRoom(size int) {
	limit := Heap()
	if int64(size) < limit/largeShare {
		return
	}
	for range 2 { // an idle buffer outlives one collection
		if heapInUse()+int64(size) > limit {
			runtime.GC()
		}
	}
}

// heapInUse counts garbage too.
func heapInUse() int64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

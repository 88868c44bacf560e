package task

import (
	"runtime"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"
	"github.com/pbnjay/memory"

	"github.com/batchdedup/batchdedup/internal/base/budget"
	"github.com/batchdedup/batchdedup/io/corpus"
)

// leastShare is the part of the heap that one worker needs.
const leastShare = 40 << 20

// Resources are what one process may use.
type Resources struct {
	Memory  int64 // peak resident size
	Workers int
}

// Share fills in what is zero from the machine or its cgroup, and checks that the rest can work.
// By default a process takes half of the memory, and as many processors as that is enough for.
func Share(limit int64, workers int) (Resources, error) {
	if limit < 0 || workers < 0 {
		return Resources{}, corpus.BadInputf("--memory and --workers cannot be negative")
	}
	if limit == 0 {
		limit = max(machineMemory()/2, budget.Overhead+leastShare)
	}
	if workers == 0 {
		workers = int(max(min(int64(runtime.GOMAXPROCS(0)), (limit-budget.Overhead)/(2*leastShare)), 1))
	}
	if need := budget.Overhead + int64(workers)*leastShare; limit < need {
		return Resources{}, corpus.BadInputf("--memory %s is too little for --workers %d, which needs %s",
			humanize.IBytes(uint64(limit)), workers, humanize.IBytes(uint64(need)))
	}
	return Resources{limit, workers}, nil
}

// machineMemory returns that of the machine, or of the process's cgroup if that has less.
func machineMemory() int64 {
	total := memory.TotalMemory()
	if cgroup, err := memlimit.FromCgroup(); err == nil && cgroup > 0 {
		total = min(total, cgroup)
	}
	return int64(total)
}

// Heap is the limit to give the garbage collector, so that the process stays within Memory.
func (r Resources) Heap() int64 { return budget.HeapWithin(r.Memory) }

// TaskMemory is what each task may hold. The tasks share two thirds of the heap.
func (r Resources) TaskMemory() int { return int(r.Heap() / 3 * 2 / int64(r.Workers)) }

// Resident is what blobs may hold. What the tasks and they leave of the heap is room for garbage.
func (r Resources) Resident() int64 { return r.Heap() / 5 }

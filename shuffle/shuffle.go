// Package shuffle sorts more records than fit in memory.
//
// A sorter fills a buffer, sorts it, and appends it to a file as one run. A reader names the runs
// and the range of keys that it wants, and gets their merge. Writers thus know nothing of
// partitions: any number of readers can divide the keys among them afterwards, and each finds its
// share through the runs' sparse indexes.
//
// There are two kinds of record. A [Pair] is two 64-bit numbers, and is what band keys and graph
// edges travel as. A record proper is a 64-bit key with a value of any length.
//
// Errors are sticky, as in package bufio: hot loops add and read without checks, and the first
// failure comes back from Finish or Err.
package shuffle

import (
	"context"
	"errors"
	"math"
	"math/bits"
	"os"

	"golang.org/x/sync/semaphore"
)

// A Source reads parts of the files that hold runs.
type Source interface {
	ReadAt(ctx context.Context, name string, p []byte, offset int64) (int, error)
}

// A Run says where one sorted sequence of records is stored.
type Run struct {
	File    string `json:"file"`
	Start   int64  `json:"start"` // offset of the first block
	Index   int64  `json:"index"` // offset of the index block, which follows the last block
	End     int64  `json:"end"`
	First   uint64 `json:"first"` // least key
	Last    uint64 `json:"last"`  // greatest key
	Count   int64  `json:"count"`
	Bytes   int64  `json:"bytes"`   // size of all blocks, uncompressed
	Largest int    `json:"largest"` // size of the largest block, uncompressed
	Sum     uint64 `json:"sum"`     // digest of the blocks' checksums

	temp *os.File // set if the run is in a temporary file rather than in the Source
}

// A Range holds the keys from First to Last, both included.
type Range struct {
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
}

// All returns the range of every key.
func All() Range { return Range{0, math.MaxUint64} }

// Partition returns the ith of n equal ranges that together hold every key.
func Partition(i, n int) Range {
	start := func(i int) uint64 {
		q, _ := bits.Div64(uint64(i), 0, uint64(n))
		return q
	}
	if i == n-1 {
		return Range{start(i), math.MaxUint64}
	}
	return Range{start(i), start(i+1) - 1}
}

// A Shuffler reads runs for one goroutine, and owns the temporary files that this takes.
type Shuffler struct {
	ctx     context.Context
	source  Source
	tempDir string
	request int
	temps   []*os.File

	// These are set only if the source is remote.
	requests *semaphore.Weighted // those that are under way
	cancel   context.CancelFunc
}

// New returns a Shuffler that reads from source in requests of up to request bytes, and keeps
// temporary files in tempDir until Close. Requests of a mebibyte or more are taken to be for a source that
// is slow to answer, which is then read ahead, from several goroutines.
func New(ctx context.Context, source Source, request int, tempDir string) *Shuffler {
	s := &Shuffler{ctx: ctx, source: source, tempDir: tempDir, request: request}
	if request >= remoteRequest {
		s.ctx, s.cancel = context.WithCancel(ctx)
		s.requests = semaphore.NewWeighted(mostRequests)
	}
	return s
}

// TempFile creates a file that is gone after Close, and on Unix also after a crash.
func (s *Shuffler) TempFile() (*os.File, error) {
	if err := os.MkdirAll(s.tempDir, 0o777); err != nil {
		return nil, err
	}
	f, err := os.CreateTemp(s.tempDir, ".spill-*.tmp")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(f.Name()) // Windows refuses while it is open; Close tries again.
	s.temps = append(s.temps, f)
	return f, nil
}

// Close ends the requests that were sent ahead, and removes the temporary files.
func (s *Shuffler) Close() error {
	if s.isRemote() {
		s.cancel()
		_ = s.requests.Acquire(context.Background(), mostRequests) // it fails only if its context ends
		s.requests.Release(mostRequests)
	}
	var err error
	for _, f := range s.temps {
		err = errors.Join(err, f.Close())
		_ = os.Remove(f.Name())
	}
	s.temps = nil
	return err
}

// overlapping returns the runs that may hold keys of the range.
func overlapping(runs []Run, keys Range) []Run {
	var some []Run
	for _, run := range runs {
		if run.First <= keys.Last && run.Last >= keys.First {
			some = append(some, run)
		}
	}
	return some
}

// narrow bounds the fan-in of a merge. It merges runs into temporary ones until blocks of all that
// are left fit in memory together, and returns those with the bytes that each can afford to
// request. A reader holds those, and so many extra.
func (s *Shuffler) narrow(runs []Run, memory int, extra func(Run) int, merge func([]Run, int, *File) ([]Run, error)) ([]Run, int, error) {
	least := s.request / 8
	cost := func(runs ...Run) (sum int) {
		for _, run := range runs {
			sum += max(least, min(run.Largest, pairsInBlock*pairSize)) + extra(run)
		}
		return sum
	}
	var spill *File
	for total := cost(runs...); total > memory && len(runs) > 2; total = cost(runs...) {
		n, taken := 2, cost(runs[:2]...)
		for n < len(runs) && taken+cost(runs[n]) <= memory && total-taken+cost(runs[0]) > memory {
			taken += cost(runs[n])
			n++
		}
		if spill == nil {
			spill = s.Spill()
		}
		merged, err := merge(runs[:n], least, spill)
		if err != nil {
			return nil, 0, err
		}
		runs = append(runs[n:], merged...)
	}
	spare := max(memory-cost(runs...), 0) / max(len(runs), 1)
	return runs, min(least+spare, s.mostHeld()), nil
}

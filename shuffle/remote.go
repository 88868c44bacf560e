package shuffle

// A merge of many runs in a bucket would spend its time waiting, for each run's index and then for each of its
// requests in turn. So it opens the runs side by side, and each run's next bytes are fetched while the merge
// works. That takes no more memory: a reader keeps a small buffer, and lends the rest of its share to package ahead.

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/batchdedup/batchdedup/internal/base/ahead"
)

const (
	remoteRequest = 1 << 20 // see New
	mostRequests  = 16      // that one Shuffler has under way
	requestsAhead = 4       // of one run, if there is memory for them
)

func (s *Shuffler) isRemote() bool { return s.requests != nil }

// mostHeld returns the most bytes of one run that are worth holding.
func (s *Shuffler) mostHeld() int {
	if s.isRemote() {
		return requestsAhead*s.request + writeSize
	}
	return s.request
}

// openRuns returns a reader for each run, of the blocks that may hold keys of the range. Each holds memory bytes.
func (s *Shuffler) openRuns(runs []Run, keys Range, memory int) ([]*blockReader, error) {
	readers := make([]*blockReader, len(runs))
	var group errgroup.Group
	group.SetLimit(mostRequests)
	for i, run := range runs {
		open := func() (err error) {
			readers[i], err = s.blocks(run, keys, min(memory, s.request))
			return err
		}
		if s.isRemote() {
			group.Go(open)
		} else if err := open(); err != nil {
			return nil, err
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, r := range readers {
		r.readAhead(memory)
	}
	return readers, nil
}

// readAhead starts to fetch the reader's blocks, if they are remote and it has not done so yet.
// From then on, the reader holds memory bytes.
func (r *blockReader) readAhead(memory int) {
	s := r.shuffler
	if !s.isRemote() || r.run.temp != nil || r.remote != nil {
		return
	}
	read := func(ctx context.Context, p []byte, offset int64) (int, error) {
		if err := s.requests.Acquire(ctx, 1); err != nil {
			return 0, err
		}
		defer s.requests.Release(1)
		return s.source.ReadAt(ctx, r.run.File, p, offset)
	}
	r.request = min(memory/8, writeSize)
	r.remote = ahead.NewReader(s.ctx, read, memory-r.request)
	r.remote.Expect(r.offset, r.end)
}

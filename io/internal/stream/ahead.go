package stream

import (
	"io"
	"sync"
)

const (
	aheadBuffers = 4
	aheadMemory  = aheadBuffers << 18
)

// An aheadReader reads in a goroutine of its own, so that decompressing overlaps the work on what it gives.
type aheadReader struct {
	filled chan chunk
	free   chan []byte
	stop   func() // ends the goroutine, and waits for it

	current chunk
	unread  []byte
}

// A chunk is some bytes, and the error that followed them, if any.
type chunk struct {
	data []byte
	err  error
}

func newAheadReader(source io.Reader) *aheadReader {
	r := &aheadReader{filled: make(chan chunk, aheadBuffers+1), free: make(chan []byte, aheadBuffers)}
	for range aheadBuffers {
		r.free <- make([]byte, aheadMemory/aheadBuffers)
	}
	stopping := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() { r.fill(source, stopping) })
	r.stop = sync.OnceFunc(func() {
		close(stopping)
		running.Wait()
	})
	return r
}

func (r *aheadReader) fill(source io.Reader, stopping <-chan struct{}) {
	for err := error(nil); err == nil; {
		select {
		case <-stopping:
			err = io.ErrClosedPipe
			r.filled <- chunk{err: err}
		case buffer := <-r.free:
			var n int
			n, err = fill(source, buffer)
			r.filled <- chunk{buffer[:n], err}
		}
	}
}

func (r *aheadReader) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		if r.current.err != nil {
			return 0, r.current.err
		}
		if r.current.data != nil {
			r.free <- r.current.data
		}
		r.current = <-r.filled
		r.unread = r.current.data
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

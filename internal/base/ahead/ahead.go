// Package ahead fetches the next bytes of a file while the earlier ones are being used.
//
// A bucket takes tens of milliseconds to answer, and one answer comes more slowly than a task can work.
// So a reader keeps a queue of consecutive pieces on their way, each in a request of its own. It holds no
// more than the memory that it is given. A request that fails matters only once its bytes are asked for.
package ahead

import (
	"context"

	"github.com/batchdedup/batchdedup/internal/base/pool"
)

// mostPiece is large enough for a request's delay and price to count for little.
const mostPiece = 8 << 20

// A ReadFunc reads from one file as io.ReaderAt does. It is called from several goroutines at once.
type ReadFunc func(ctx context.Context, p []byte, offset int64) (int, error)

// A Reader reads a file for one goroutine, which says what it will read next.
type Reader struct {
	ctx    context.Context
	read   ReadFunc
	memory int
	pieces []*piece
}

// A piece is the bytes of one request.
type piece struct {
	offset int64
	buffer []byte
	cancel context.CancelFunc
	done   chan struct{} // closed once the rest is set
	got    int
	err    error
}

func (p *piece) end() int64 { return p.offset + int64(len(p.buffer)) }

// NewReader returns a reader that holds up to memory bytes.
func NewReader(ctx context.Context, read ReadFunc, memory int) *Reader {
	return &Reader{ctx: ctx, read: read, memory: memory}
}

// has reports whether the byte at an offset is here or on its way.
func (r *Reader) has(offset int64) bool {
	return len(r.pieces) > 0 && r.pieces[0].offset <= offset && offset < r.pieces[len(r.pieces)-1].end()
}

// Expect forgets the bytes before start, and requests as many of those from start up to end as there is room for.
func (r *Reader) Expect(start, end int64) {
	for len(r.pieces) > 0 && (start < r.pieces[0].offset || start >= r.pieces[0].end()) {
		r.dropFirst()
	}
	free := r.memory
	for _, p := range r.pieces {
		free -= cap(p.buffer)
		start = p.end()
	}
	for start < end {
		size := pool.Fit[byte](min(r.memory/2, mostPiece))
		if rest := end - start; rest <= int64(pool.Fit[byte](min(free, mostPiece))) {
			size = int(rest)
		}
		if size == 0 || size > free {
			return
		}
		p := r.request(start, size)
		r.pieces = append(r.pieces, p)
		free -= cap(p.buffer)
		start = p.end()
	}
}

func (r *Reader) request(offset int64, size int) *piece {
	ctx, cancel := context.WithCancel(r.ctx)
	p := &piece{offset: offset, buffer: pool.Get[byte](size), cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		defer cancel()
		p.got, p.err = r.read(ctx, p.buffer, offset)
	}()
	return p
}

func (r *Reader) dropFirst() {
	p := r.pieces[0]
	p.cancel()
	<-p.done
	pool.Put(p.buffer)
	r.pieces[0] = nil
	r.pieces = r.pieces[1:]
}

// ReadAt is that of io.ReaderAt. It takes what it can from the pieces, and requests the rest.
func (r *Reader) ReadAt(dst []byte, offset int64) (n int, err error) {
	for _, p := range r.pieces {
		at := offset + int64(n)
		if n == len(dst) || at < p.offset || at >= p.end() {
			continue
		}
		<-p.done
		n += copy(dst[n:], p.buffer[min(int(at-p.offset), p.got):p.got])
		if n < len(dst) && p.got < len(p.buffer) {
			return n, p.err
		}
	}
	if n == len(dst) {
		return n, nil
	}
	more, err := r.read(r.ctx, dst[n:], offset+int64(n))
	return n + more, err
}

// Close ends the requests that are under way, and gives up the memory.
func (r *Reader) Close() {
	for _, p := range r.pieces {
		p.cancel()
	}
	for len(r.pieces) > 0 {
		r.dropFirst()
	}
}

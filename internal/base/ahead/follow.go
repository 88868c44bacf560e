package ahead

// The library of an input format does not say what it will read next, so that is guessed from its reads so
// far. A streak is a series of reads that each start about where the last one ended. No more is requested
// ahead than twice the streak's length, which bounds what a wrong guess costs.

import (
	"context"
	"sync"
)

// A Follower is an io.ReaderAt that reads ahead while it is read in order.
type Follower struct {
	mutex    sync.Mutex
	reader   *Reader
	size     int64
	expected int64 // bytes that are still to be read
	position int64 // where the streak ends
	streak   int64 // its length, without its first read
	last     int64 // the size of its latest large read
}

// Follow returns a reader of a file of some size, of which about so many bytes are expected to be read.
func Follow(ctx context.Context, read ReadFunc, size, expected int64, memory int) *Follower {
	return &Follower{reader: NewReader(ctx, read, memory), size: size, expected: expected}
}

// ReadAt implements io.ReaderAt.
func (f *Follower) ReadAt(p []byte, offset int64) (int, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	n, err := f.reader.ReadAt(p, offset)
	size := int64(n)
	f.expected -= size
	gap := offset - f.position
	switch {
	case err != nil:
		return n, err
	case size < f.last/4:
		return n, nil // such as a narrow column beside the text, which does not end the text's streak
	case f.last > 0 && gap >= 0 && (gap <= size/4 || f.reader.has(offset)):
		f.streak += size
	default:
		f.streak = 0
	}
	f.last = size
	f.position = offset + size
	f.reader.Expect(f.position, min(f.position+min(2*f.streak, f.expected), f.size))
	return n, nil
}

// Close ends the requests that are under way.
func (f *Follower) Close() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.reader.Close()
}

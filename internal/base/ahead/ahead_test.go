package ahead

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"
)

// A file counts what is read from it.
type file struct {
	data            []byte
	requests, bytes atomic.Int64
}

func newFile(size int) *file {
	f := &file{data: make([]byte, size)}
	_, _ = rand.NewChaCha8([32]byte{}).Read(f.data)
	return f
}

func (f *file) read(_ context.Context, p []byte, offset int64) (int, error) {
	f.requests.Add(1)
	f.bytes.Add(int64(len(p)))
	return bytes.NewReader(f.data).ReadAt(p, offset)
}

func held(r *Reader) (bytes int) {
	for _, p := range r.pieces {
		bytes += cap(p.buffer)
	}
	return bytes
}

func TestAnyReadsGiveTheFileWithinTheMemory(t *testing.T) {
	f := newFile(1 << 20)
	rapid.Check(t, func(t *rapid.T) {
		memory := rapid.IntRange(0, 300_000).Draw(t, "memory")
		claimedSize := int64(len(f.data) + rapid.IntRange(0, 1000).Draw(t, "missing"))
		follower := Follow(t.Context(), f.read, claimedSize, 1<<30, memory)
		defer follower.Close()
		var offset int64
		for range 40 {
			if rapid.IntRange(0, 5).Draw(t, "jump") == 0 {
				offset = rapid.Int64Range(0, claimedSize).Draw(t, "offset")
			}
			got := make([]byte, rapid.IntRange(1, 100_000).Draw(t, "size"))
			want := make([]byte, len(got))
			wantN, wantErr := bytes.NewReader(f.data).ReadAt(want, offset)
			n, err := follower.ReadAt(got, offset)
			if n != wantN || !errors.Is(err, wantErr) || !bytes.Equal(got, want) || held(follower.reader) > memory {
				t.Fatalf("at %d, got %d bytes and %v, holding %d", offset, n, err, held(follower.reader))
			}
			offset += int64(n)
		}
	})
}

func TestAFileReadInOrderIsFetchedAheadAndOnce(t *testing.T) {
	const block, blocks, wanted = 64 << 10, 40, 30
	f := newFile(block * blocks)
	follower := Follow(t.Context(), f.read, block*blocks, block*wanted, 4*block)
	for i := range int64(wanted) {
		if i >= 2 && !follower.reader.has(i*block) {
			t.Errorf("block %d was not requested ahead", i)
		}
		if _, err := follower.ReadAt(make([]byte, block), i*block); err != nil {
			t.Fatal(err)
		}
	}
	follower.Close()
	if f.bytes.Load() != block*wanted || f.requests.Load() > wanted {
		t.Errorf("%d requests for %d bytes", f.requests.Load(), f.bytes.Load())
	}
}

func TestScatteredReadsFetchNothingAhead(t *testing.T) {
	const block = 16 << 10
	f := newFile(40 * block)
	follower := Follow(t.Context(), f.read, 40*block, 40*block, 8*block)
	for i := range int64(20) { // as two wide columns are read
		if _, err := follower.ReadAt(make([]byte, block), (i/2+i%2*20)*block); err != nil {
			t.Fatal(err)
		}
	}
	follower.Close()
	if f.requests.Load() != 20 {
		t.Errorf("%d requests for 20 reads", f.requests.Load())
	}
}

func TestAFailureShowsOnlyWhereItsBytesAreRead(t *testing.T) {
	r := NewReader(t.Context(), func(ctx context.Context, p []byte, offset int64) (int, error) {
		switch offset {
		case 0:
			return len(p), nil
		case 100:
			return 10, io.ErrClosedPipe
		}
		<-ctx.Done() // which Close must bring about
		return 0, ctx.Err()
	}, 200)
	defer r.Close()
	r.Expect(0, 1000)
	if n, err := r.ReadAt(make([]byte, 105), 0); n != 105 || err != nil {
		t.Errorf("got %d bytes and %v", n, err)
	}
	r.Expect(105, 1000)
	if n, err := r.ReadAt(make([]byte, 50), 105); n != 5 || !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %d bytes and %v", n, err)
	}
}

package shuffle

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// A remote is a Source with one file, which takes a second to answer. Its tests run on a fake clock.
type remote struct {
	bytes.Buffer
	underWay, mostUnderWay atomic.Int64
}

func (r *remote) ReadAt(_ context.Context, _ string, p []byte, offset int64) (int, error) {
	if n := r.underWay.Add(1); n > r.mostUnderWay.Load() {
		r.mostUnderWay.Store(n)
	}
	defer r.underWay.Add(-1)
	time.Sleep(time.Second)
	return bytes.NewReader(r.Bytes()).ReadAt(p, offset)
}

func TestRemoteRunsAreOpenedSideBySide(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var file remote
		sorter := NewPairSorter(NewFile("f", &file), 1<<20)
		keys := Partition(1, 3)
		var want []Pair
		for range 1_200_000 {
			p := Pair{rand.Uint64(), rand.Uint64()}
			sorter.Add(p.Key, p.Value)
			if p.Key >= keys.First && p.Key <= keys.Last {
				want = append(want, p)
			}
		}
		slices.SortFunc(want, comparePairs)
		runs, _ := sorter.Finish()
		for _, memory := range []int{64 << 20, 2 << 20} { // the second merges through temporary files
			start := time.Now()
			s := New(t.Context(), &file, remoteRequest, t.TempDir())
			var got []Pair
			cursor := s.Pairs(runs, keys, memory)
			for cursor.Next() {
				got = append(got, cursor.Pair)
			}
			if err := errors.Join(cursor.Err(), s.Close()); err != nil || !slices.Equal(got, want) {
				t.Fatalf("got %d pairs of %d, and %v", len(got), len(want), err)
			}
			// One after another, each run would take a wait for its index and one for its blocks.
			if waits := int(time.Since(start).Seconds()); waits > len(runs) || file.mostUnderWay.Load() > mostRequests {
				t.Errorf("%d waits for %d runs, with up to %d requests at once", waits, len(runs), file.mostUnderWay.Load())
			}
		}
	})
}

func TestARemoteStreamIsFetchedWhileItIsUsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var file remote
		data := make([]byte, 8*remoteRequest)
		_, _ = rand.NewChaCha8([32]byte{}).Read(data)
		w := NewStreamWriter(NewFile("f", &file))
		_, _ = w.Write(data)
		runs, _ := w.Finish()
		s := New(t.Context(), &file, remoteRequest, t.TempDir())
		stream := s.Stream(runs)
		var waited time.Duration
		for want := range slices.Chunk(data, remoteRequest/8) {
			got := make([]byte, len(want))
			start := time.Now()
			if _, err := io.ReadFull(stream, got); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("wrong bytes, or %v", err)
			}
			waited += time.Since(start)
			time.Sleep(time.Second)
		}
		if waited != time.Second {
			t.Errorf("waited %v, where only the first request should be waited for", waited)
		}
		file.Truncate(file.Len() / 2)
		if _, cut := errors.AsType[*CorruptError](s.Check(runs[0])); !cut {
			t.Error("a file that is cut short passes its check")
		}
	})
}

package pool

import (
	"testing"

	"pgregory.net/rapid"
)

// Under the race detector, a buffer that is smaller than its capacity claims also fails here.
func TestBuffersAreLargeEnoughForAnyType(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 20_000).Draw(t, "n")
		odd := Get[[17]uint64](n / 17)
		if len(odd) != n/17 || cap(odd) > n/17*3/2+1 {
			t.Fatalf("asked for %d, got %d of %d", n/17, len(odd), cap(odd))
		}
		clear(odd[:cap(odd)])
		Put(odd)
		words := Get[uint64](Fit[uint64](n))
		if cap(words) > n || cap(words) < n*2/3 {
			t.Fatalf("%d values fit as %d", n, cap(words))
		}
		words[0] = 7
		words = Grow(words[:1], 2*n)
		if cap(words) < 2*n || words[0] != 7 {
			t.Fatalf("grew to %d, starting with %d", cap(words), words[0])
		}
		Put(words)
	})
}

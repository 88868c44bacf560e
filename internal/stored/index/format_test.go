package index

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/batchdedup/batchdedup/sketch"
)

func TestSamplesArePinned(t *testing.T) {
	got := Winnow(nil, []uint64{7, 4, 4, 9, 8, 6, 1, 5, 5, 5}, 3)
	if want := []uint64{4, 6, 1, 5}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if SampleKey(0x0102) != 0x0201<<48 || Window(sketch.Config{}) != 6 || Window(sketch.Config{Features: "chars"}) != 32 {
		t.Error("stored samples would no longer be found")
	}
}

func TestSamplesAreTheLeastOfEachWindow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shingles, window := rapid.SliceOfN(rapid.Uint64(), 1, 100).Draw(t, "shingles"), rapid.IntRange(1, 10).Draw(t, "window")
		var want []uint64
		for start := range max(len(shingles)-window+1, 1) {
			want = append(want, slices.Min(shingles[start:min(start+window, len(shingles))]))
		}
		want = slices.Compact(want)
		if got := Winnow(nil, shingles, window); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestARemovalComesBeforeAnotherEntryOfItsNight(t *testing.T) {
	removed := Entry{Cause: WasNotInInput}
	removal := AppendEntry(nil, []byte("a"), 2, &removed)
	if string(removal) >= string(AppendEntry(nil, []byte("a"), 2, &Entry{Live: true})) {
		t.Error("the live entry would count")
	}
	if _, got := DecodeEntry(removal); got != removed {
		t.Errorf("got %+v, want %+v", got, removed)
	}
}

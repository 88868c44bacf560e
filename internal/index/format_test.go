package index

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestSamplesArePinned(t *testing.T) {
	got := Winnow(nil, []uint64{7, 4, 4, 9, 8, 6, 1, 5, 5, 5}, 3)
	if want := []uint64{4, 4, 6, 1, 5}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if SampleKey(0x0102) != 0x0201<<48 || Window("words") != 6 || Window("chars") != 32 {
		t.Error("stored samples would no longer be found")
	}
}

func TestEveryWindowHasASample(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shingles, window := rapid.SliceOfN(rapid.Uint64(), 1, 100).Draw(t, "shingles"), rapid.IntRange(1, 10).Draw(t, "window")
		samples := Winnow(nil, shingles, window)
		for start := range max(len(shingles)-window+1, 1) {
			if least := slices.Min(shingles[start:min(start+window, len(shingles))]); !slices.Contains(samples, least) {
				t.Fatalf("the window at %d has no sample in %v", start, samples)
			}
		}
	})
}

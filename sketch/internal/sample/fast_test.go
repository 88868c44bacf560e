package sample

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/batchdedup/batchdedup/sketch/internal/feature"
)

// A short document is scattered whole, so it shows what the shortcut must give for its features over and over.
func TestALongDocumentHasTheSamplesOfItsDistinctFeatures(t *testing.T) {
	random, sampler := rand.New(rand.NewPCG(1, 2)), NewFast(128)
	for _, distinct := range []int{1, 100, 500, 1000, 2000} {
		for _, repeats := range []int{2, 5, 40} {
			hashes := make([]uint64, distinct)
			for i := range hashes {
				hashes[i] = random.Uint64()
			}
			want := slices.Clone(sampler.Sample(&feature.Bag{Hashes: hashes}))
			if got := sampler.Sample(&feature.Bag{Hashes: slices.Repeat(hashes, repeats)}); !slices.Equal(got, want) {
				t.Errorf("%d features have other samples when each occurs %d times", distinct, repeats)
			}
		}
	}
}

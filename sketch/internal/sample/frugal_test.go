package sample

import (
	"math"
	"testing"

	"github.com/batchdedup/batchdedup/sketch/internal/feature"
)

// With -v this prints the figures in docs/methods.md.
func TestBitsDrawnForEachFeatureAndSample(t *testing.T) {
	const samples = 208
	for _, c := range []struct {
		name    string
		sampler *Frugal
		limit   float64
	}{
		{"prefix8", NewPrefix(samples, 8), 8 + 64.0/256},
		{"prefix4", NewPrefix(samples, 4), 4 + 64.0/16},
		{"geometric", NewGeometric(samples), 2},
		{"biased", NewBiased(samples), 0.36},
	} {
		for _, features := range []int{600, 50_000} {
			var bag feature.Bag
			for i := range features {
				bag.Hashes = append(bag.Hashes, Random(9, i))
			}
			c.sampler.Bits = 0
			c.sampler.Sample(&bag)
			bits := float64(c.sampler.Bits) / float64(features*samples)
			t.Logf("%s, %d features: %.2f bits", c.name, features, bits)
			if features > 10_000 && math.Abs(bits-c.limit) > 0.05 {
				t.Errorf("%s draws %.2f bits, want %.2f", c.name, bits, c.limit)
			}
		}
	}
}

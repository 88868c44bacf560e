// Package sample draws a signature from a document's features: a fixed number
// of samples, each of which agrees between two documents with a chance equal to
// their Jaccard similarity.
package sample

import (
	"slices"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
	"github.com/batchdedup/batchdedup/sketch/internal/feature"
)

// A Sampler is one way to draw signatures. It is for one goroutine.
type Sampler interface {
	// Sample returns the signature of a bag that is not empty. It is valid until the next call.
	Sample(bag *feature.Bag) []uint32
}

// Random returns the nth number of the stream that seed names.
func Random(seed uint64, n int) uint64 {
	return kernel.Mix(seed + uint64(n+1)*kernel.Golden)
}

func wholeLanes(n int) int { return (n + kernel.Lanes - 1) / kernel.Lanes * kernel.Lanes }

// reset makes every sample empty.
func reset(samples []uint32) {
	for len(samples) > 0 {
		samples = samples[copy(samples, emptySamples[:]):]
	}
}

var emptySamples = func() (samples [256]uint32) {
	for i := range samples {
		samples[i] = kernel.Empty
	}
	return samples
}()

// MinHash gives each sample a selector of its own: multiplication by a random
// odd number, which permutes the hashes. It costs features times samples.
type MinHash struct {
	n           int
	samples     []uint32 // padded to whole lanes
	multipliers []uint32
}

// NewMinHash returns a MinHash of n samples.
func NewMinHash(n int) *MinHash {
	m := &MinHash{n, make([]uint32, wholeLanes(n)), make([]uint32, wholeLanes(n))}
	for i := range m.multipliers {
		m.multipliers[i] = uint32(Random(0, i)) | 1
	}
	return m
}

// Sample implements Sampler.
func (m *MinHash) Sample(bag *feature.Bag) []uint32 {
	reset(m.samples)
	kernel.Fill(m.samples, m.multipliers, bag.Hashes)
	return m.samples[:m.n]
}

// Fast throws each feature into one bin, and gives the bins that stay empty a
// MinHash selector. This is the fast similarity sketch of Dahlgaard, Knudsen and
// Thorup (2017) with one round of throws in place of many: a vector unit runs 16
// selectors in the time of one throw. Every bin still ranks all features in one
// random order, so it is right on short documents, and a long one costs one
// step a feature.
type Fast struct {
	MinHash
	// The empty bins, packed together: their places, multipliers and samples.
	places, packedMultipliers, packed []uint32
	sifted                            [1024]uint64
}

// NewFast returns a Fast of n samples.
func NewFast(n int) *Fast {
	size := wholeLanes(n)
	return &Fast{
		MinHash: *NewMinHash(n),
		places:  make([]uint32, size), packedMultipliers: make([]uint32, size), packed: make([]uint32, size),
	}
}

// Sample implements Sampler.
func (f *Fast) Sample(bag *feature.Bag) []uint32 {
	reset(f.samples)
	bins := f.samples[:f.n]
	if f.scatterLeast(bins, bag.Hashes) {
		return bins
	}
	kernel.Scatter(bins, bag.Hashes)
	if 2*len(bag.Hashes) < f.n { // most are empty, so packing would not pay
		kernel.Fill(f.samples, f.multipliers, bag.Hashes)
		return bins
	}
	empty := 0
	for i, bin := range bins {
		f.places[empty] = uint32(i)
		empty += int((uint64(bin) + 1) >> 32)
	}
	places := f.places[:empty]
	packed := f.packed[:wholeLanes(empty)]
	for i, place := range places {
		f.packedMultipliers[i] = f.multipliers[place]
	}
	reset(packed)
	kernel.Fill(packed, f.packedMultipliers, bag.Hashes)
	for i, place := range places {
		bins[place] = packed[i]
	}
	return bins
}

// scatterLeast scatters only the least hashes of a long document, and reports whether those have reached every bin.
// If so, none of the others could have changed one.
func (f *Fast) scatterLeast(bins []uint32, hashes []uint64) bool {
	const enough = 12 // for each bin, to leave none empty as a rule; more are needed where features repeat
	for wanted := enough * len(bins); 3*wanted < 2*len(hashes); wanted *= 3 {
		limit := uint32(uint64(wanted) << 32 / uint64(len(hashes)))
		for chunk := range slices.Chunk(hashes, len(f.sifted)) {
			kernel.Scatter(bins, kernel.Sift(f.sifted[:], chunk, limit))
		}
		if !slices.Contains(bins, kernel.Empty) {
			return true
		}
	}
	return false
}

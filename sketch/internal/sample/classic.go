package sample

import (
	"encoding/binary"
	"hash/crc64"
	"math/bits"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
	"github.com/batchdedup/batchdedup/sketch/internal/feature"
)

// prime is the modulus of the classic permutations.
const prime = 1<<61 - 1

// Rabin is the classic MinHash family: each feature's Rabin fingerprint, its
// remainder by the irreducible polynomial x^64+x^4+x^3+x+1, goes through a linear
// congruential permutation for each sample.
type Rabin struct {
	samples []uint32
	least   []uint64
	lines   []struct{ slope, offset uint64 }
	table   *crc64.Table
	feature [8]byte
}

// NewRabin returns a Rabin of n samples.
func NewRabin(n int) *Rabin {
	r := &Rabin{samples: make([]uint32, n), least: make([]uint64, n), table: crc64.MakeTable(crc64.ISO)}
	for i := range n {
		r.lines = append(r.lines, struct{ slope, offset uint64 }{1 + Random(2, i)%(prime-1), Random(3, i) % prime})
	}
	return r
}

// Sample implements Sampler.
func (r *Rabin) Sample(bag *feature.Bag) []uint32 {
	for i := range r.least {
		r.least[i] = prime
	}
	for _, h := range bag.Hashes {
		binary.LittleEndian.PutUint64(r.feature[:], h)
		fingerprint := crc64.Checksum(r.feature[:], r.table) % prime
		for i, line := range r.lines {
			high, low := bits.Mul64(line.slope, fingerprint)
			x := (high<<3 | low>>61) + low&prime + line.offset
			x = x&prime + x>>61
			r.least[i] = min(r.least[i], x, x-prime)
		}
	}
	for i, least := range r.least {
		r.samples[i] = uint32(least)
	}
	return r.samples
}

// OnePermutation throws each feature into one bin. An empty bin copies a full
// one that it finds by its own random probes (Shrivastava's optimal
// densification, 2017), so that short documents can be banded.
type OnePermutation struct{ bins, samples []uint32 }

// NewOnePermutation returns a OnePermutation of n bins.
func NewOnePermutation(n int) *OnePermutation {
	return &OnePermutation{make([]uint32, n), make([]uint32, n)}
}

// Bins is Sample with empty bins left as kernel.Empty.
func (o *OnePermutation) Bins(bag *feature.Bag) []uint32 {
	reset(o.bins)
	kernel.Scatter(o.bins, bag.Hashes)
	return o.bins
}

// Sample implements Sampler.
func (o *OnePermutation) Sample(bag *feature.Bag) []uint32 {
	bins := o.Bins(bag)
	// Probing needs a full bin, and the only feature may look like Empty.
	first := &bins[(bag.Hashes[0]>>32)*uint64(len(bins))>>32]
	*first = min(*first, kernel.Empty-1)
	for i, value := range bins {
		for probe := 0; value == kernel.Empty; probe++ {
			from, _ := bits.Mul64(Random(uint64(i), probe), uint64(len(bins)))
			value = bins[from]
		}
		o.samples[i] = value
	}
	return o.samples
}

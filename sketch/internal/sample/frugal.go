package sample

import (
	"math"
	"math/bits"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
	"github.com/batchdedup/batchdedup/sketch/internal/feature"
)

// Frugal is MinHash that spends little randomness, in the ways of Manasse's "On
// the Efficient Determination of Most Near Neighbors". Nearly every feature loses
// a sample on the first few bits of its rank, so only those are drawn, from a
// stream that the feature seeds. The rest is drawn for a contender alone.
type Frugal struct {
	// Bits counts the random bits drawn so far.
	Bits int

	draw    func(f *Frugal, hashes []uint64)
	leaders []leader
	samples []uint32
	lacking []int // samples that the biased draw left without a feature
}

// A leader is the feature that ranks first for a sample so far.
type leader struct {
	prefix   uint32
	extended bool
	feature  uint64
	rest     uint64 // of its rank, once extended
}

func newFrugal(n int, draw func(*Frugal, []uint64)) *Frugal {
	return &Frugal{draw: draw, leaders: make([]leader, n), samples: make([]uint32, n), lacking: make([]int, 0, n)}
}

// Sample implements Sampler.
func (f *Frugal) Sample(bag *feature.Bag) []uint32 {
	for i := range f.leaders {
		f.leaders[i] = leader{prefix: kernel.Empty}
	}
	f.draw(f, bag.Hashes)
	for i := range f.leaders {
		f.samples[i] = uint32(f.leaders[i].feature)
	}
	return f.samples
}

// contend enters a feature whose prefix is no greater than the leader's.
func (f *Frugal) contend(i int, h uint64, prefix uint32) {
	l := &f.leaders[i]
	if prefix < l.prefix {
		*l = leader{prefix: prefix, feature: h}
		return
	}
	if !l.extended {
		l.extended = true
		l.rest = Random(^l.feature, i)
		f.Bits += 64
	}
	f.Bits += 64
	if rest := Random(^h, i); rest < l.rest {
		l.feature = h
		l.rest = rest
	}
}

// NewPrefix returns a Frugal that draws a prefix of 4 or 8 bits for each feature and sample.
func NewPrefix(n, size int) *Frugal {
	return newFrugal(n, func(f *Frugal, hashes []uint64) {
		for _, h := range hashes {
			for i, word := 0, 0; i < n; word++ {
				random := Random(h, word)
				for end := min(n, i+64/size); i < end; i++ {
					if prefix := uint32(random & (1<<(size&63) - 1)); prefix <= f.leaders[i].prefix {
						f.contend(i, h, prefix)
					}
					random >>= size & 63
				}
			}
		}
		f.Bits += len(hashes) * n * size
	})
}

// A bitStream hands out the random bits of one feature.
type bitStream struct {
	seed, word  uint64
	left, words int
}

func (s *bitStream) refill() {
	s.word = Random(s.seed, s.words)
	s.left = 64
	s.words++
}

func (s *bitStream) used() int { return 64*s.words - s.left }

// zeros counts the 0 bits before the next 1. It uses 2 bits on average.
func (s *bitStream) zeros() (n int) {
	for s.word == 0 {
		n += s.left
		s.refill()
	}
	run := bits.TrailingZeros64(s.word)
	s.word = s.word >> run >> 1
	s.left = s.left - run - 1
	return n + run
}

func (s *bitStream) nibble() int {
	if s.left < 4 {
		s.refill()
	}
	n := int(s.word & 15)
	s.word >>= 4
	s.left -= 4
	return n
}

// geometric draws a prefix: the more zeros a rank starts with, the less it is.
func (s *bitStream) geometric() uint32 { return uint32(math.MaxInt32 - s.zeros()) }

// NewGeometric returns a Frugal that draws each rank only up to its first 1 bit.
func NewGeometric(n int) *Frugal {
	return newFrugal(n, func(f *Frugal, hashes []uint64) {
		for _, h := range hashes {
			stream := bitStream{seed: h}
			for i := range f.leaders {
				if prefix := stream.geometric(); prefix <= f.leaders[i].prefix {
					f.contend(i, h, prefix)
				}
			}
			f.Bits += stream.used()
		}
	})
}

// NewBiased returns a Frugal in which a feature enters only one sample in about
// 24. It draws 6 bits for the gap to the next and 2 for its rank there, a third
// of a bit for each sample. A sample that none entered falls back to NewGeometric's way.
func NewBiased(n int) *Frugal {
	return newFrugal(n, func(f *Frugal, hashes []uint64) {
		for _, h := range hashes {
			stream := bitStream{seed: h}
			for i := -1; ; {
				i += 1 + 16*stream.zeros() + stream.nibble()
				if i >= n {
					break
				}
				if prefix := stream.geometric(); prefix <= f.leaders[i].prefix {
					f.contend(i, h, prefix)
				}
			}
			f.Bits += stream.used()
		}
		f.lacking = f.lacking[:0]
		for i := range f.leaders {
			if f.leaders[i].prefix == kernel.Empty {
				f.lacking = append(f.lacking, i)
			}
		}
		// Each has a stream of its own, as other documents lack other samples.
		for _, i := range f.lacking {
			for _, h := range hashes {
				stream := bitStream{seed: h + uint64(i+1)}
				if prefix := stream.geometric(); prefix <= f.leaders[i].prefix {
					f.contend(i, h, prefix)
				}
				f.Bits += stream.used()
			}
		}
	})
}

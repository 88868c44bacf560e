package sketch

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
	"github.com/batchdedup/batchdedup/sketch/internal/feature"
	"github.com/batchdedup/batchdedup/sketch/internal/sample"
)

func (c *Config) newEstimator() measure {
	if c.ranked() {
		return &rankedMeasure{threshold: c.Threshold, sampler: sample.NewRanked(c.Samples, c.Modulus)}
	}
	m := &packedMeasure{threshold: c.Threshold, bits: cmp.Or(c.Bits, 32), samples: c.Samples}
	m.words = (m.samples*m.bits + 63) / 64
	m.lowBits = math.MaxUint64 / (1<<m.bits - 1)
	m.chance = chanceOfBits(m.bits)
	sampler := c.newSampler()
	m.sample = sampler.Sample
	if oph, is := sampler.(*sample.OnePermutation); is {
		m.sample = oph.Bins
		m.sparse = true
	}
	return m
}

// chanceOfBits is how often two different samples agree in so many bits. All 32
// are taken to tell them apart.
func chanceOfBits(n int) float64 {
	if n == 0 || n == 32 {
		return 0
	}
	return math.Ldexp(1, -n)
}

// packedMeasure estimates similarity as the share of samples that agree, less
// what a few bits do by chance (Li and König, "b-Bit Minwise Hashing", 2010).
// Its set is the samples' bits, packed. If bins can be empty, as many words again
// mark the full ones, and bins empty in both are ignored (Li, Owen and Zhang,
// "One Permutation Hashing", 2012).
type packedMeasure struct {
	threshold, chance    float64
	sample               func(*feature.Bag) []uint32
	sparse               bool
	bits, samples, words int
	lowBits              uint64 // the lowest bit of each sample in a word
	set, held, hashes    []uint64
}

func (m *packedMeasure) expand(d *decoder, features []byte) []uint64 {
	bag := d.decode(features)
	if len(bag.Hashes) == 0 {
		return nil
	}
	size := m.words
	if m.sparse {
		size *= 2
	}
	m.set = slices.Grow(m.set[:0], size)[:size]
	clear(m.set)
	for i, value := range m.sample(bag) {
		word := i * m.bits / 64
		shift := i * m.bits % 64
		if m.sparse {
			if value == kernel.Empty {
				continue
			}
			m.set[m.words+word] |= 1 << shift
		}
		m.set[word] |= sample.Random(uint64(value), i) >> (64 - m.bits) << shift
	}
	return m.set
}

func (m *packedMeasure) hold(set []uint64) { m.held = copyTo(m.held, set) }

func (m *packedMeasure) against(set []uint64) (float64, bool) {
	if len(set) == 0 || len(m.held) == 0 {
		return 0, false
	}
	differing := 0
	inBoth := m.samples
	inEither := m.samples
	if m.sparse {
		inBoth, inEither = 0, 0
	}
	for i := range m.words {
		x := set[i] ^ m.held[i]
		compared := m.lowBits
		for shift := 1; shift < m.bits; shift *= 2 {
			x |= x >> shift
		}
		if m.sparse {
			a := set[m.words+i]
			b := m.held[m.words+i]
			compared = a & b
			inBoth += bits.OnesCount64(a & b)
			inEither += bits.OnesCount64(a | b)
		}
		differing += bits.OnesCount64(x & compared)
	}
	// The products are exact, since chance is a power of two.
	estimate := max(0, (float64(inBoth-differing)-m.chance*float64(inBoth))/((1-m.chance)*float64(max(inEither, 1))))
	return estimate, estimate >= m.threshold
}

func (m *packedMeasure) elements(set []uint64) ([]uint64, []float64) {
	m.hashes = m.hashes[:0]
	for i := 0; i < m.samples && len(set) > 0; i++ {
		word := i * m.bits / 64
		shift := i * m.bits % 64
		if !m.sparse || set[m.words+word]>>shift&1 != 0 {
			m.hashes = append(m.hashes, sample.Random(set[word]>>shift&(1<<m.bits-1), i))
		}
	}
	return m.hashes, nil
}

func (m *packedMeasure) floor() float64 {
	agreeing := m.threshold * (1 - m.chance)
	if !m.sparse {
		agreeing += m.chance
	}
	return floorOfShare(agreeing)
}

// floorOfShare is the least Jaccard similarity of two sets of at most n elements
// that have share*n in common, rounded down.
func floorOfShare(share float64) float64 { return share / (2 - share) * (1 - 1e-12) }

// rankedMeasure estimates similarity as the shared part of the sample of the
// union, which follows from the two samples. Its set is the ascending ranks.
type rankedMeasure struct {
	threshold    float64
	sampler      *sample.Ranked
	held, hashes []uint64
}

func (m *rankedMeasure) expand(d *decoder, features []byte) []uint64 {
	return m.sampler.Sample(d.decode(features))
}

func (m *rankedMeasure) hold(set []uint64) { m.held = copyTo(m.held, set) }

func (m *rankedMeasure) against(set []uint64) (float64, bool) {
	a := m.held
	b := set
	common, union := 0, 0
	for ; len(a)+len(b) > 0; union++ {
		if len(a) == 0 || len(b) > 0 && b[0] < a[0] {
			a, b = b, a
		}
		if union >= m.sampler.K && a[0] >= m.sampler.Cut {
			break
		}
		if len(b) > 0 && a[0] == b[0] {
			common++
			b = b[1:]
		}
		a = a[1:]
	}
	estimate := float64(common) / float64(max(union, 1))
	return estimate, estimate >= m.threshold
}

func (m *rankedMeasure) elements(set []uint64) ([]uint64, []float64) {
	m.hashes = feature.Reuse(m.hashes)
	for _, rank := range set {
		m.hashes = append(m.hashes, kernel.Mix(rank)) // ranks are small, and callers expect uniform hashes
	}
	return m.hashes, nil
}

func (m *rankedMeasure) floor() float64 { return floorOfShare(m.threshold) }

package sketch

import (
	"math/bits"
	"slices"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
	"github.com/batchdedup/batchdedup/sketch/internal/feature"
	"github.com/batchdedup/batchdedup/sketch/internal/sample"
)

// A keyer makes the keys under which a document is looked up.
type keyer interface {
	appendKeys(keys []uint64, bag *feature.Bag, scope uint64) []uint64
}

func (c *Config) newKeyer() keyer {
	if c.Kind().IsVector {
		return c.banding()
	}
	if c.ranked() {
		return &rankedKeyer{sampler: sample.NewRanked(c.Bands, c.Modulus), minMatches: c.MinMatches}
	}
	b := &bander{sampler: c.newSampler(), bands: make([]uint64, c.Bands), combinations: c.combinations()}
	for band := range c.Bands {
		b.seeds = append(b.seeds, uint64(band)*kernel.Golden)
	}
	for row := range c.Rows {
		b.factors = append(b.factors, sample.Random(1, row)|1)
	}
	return b
}

func (c *Config) newSampler() sample.Sampler {
	switch {
	case c.Features == "weighted":
		return sample.NewWeighted(c.Samples)
	case c.Sketch == "fast":
		return sample.NewFast(c.Samples)
	case c.Sketch == "oph":
		return sample.NewOnePermutation(c.Samples)
	}
	switch c.Selector {
	case "rabin":
		return sample.NewRabin(c.Samples)
	case "prefix8":
		return sample.NewPrefix(c.Samples, 8)
	case "prefix4":
		return sample.NewPrefix(c.Samples, 4)
	case "geometric":
		return sample.NewGeometric(c.Samples)
	case "biased":
		return sample.NewBiased(c.Samples)
	}
	return sample.NewMinHash(c.Samples)
}

// A rankedKeyer makes each sampled feature a key, as in an inverted index. Each
// of the first Bands features of two documents' union is shared with a chance
// equal to their similarity, so these keys find at least what bands of one row would.
type rankedKeyer struct {
	sampler    *sample.Ranked
	minMatches int
}

func (r *rankedKeyer) appendKeys(keys []uint64, bag *feature.Bag, scope uint64) []uint64 {
	whole := scope
	for _, rank := range r.sampler.Sample(bag) {
		keys = append(keys, kernel.Mix(rank^scope))
		whole += keys[len(keys)-1]
	}
	// A document with too few features must still match its own copies.
	for len(keys) < r.minMatches {
		keys = append(keys, sample.Random(whole, len(keys)))
	}
	return keys
}

// A bander hashes each band of a signature into one key, a supershingle. Band b
// takes samples b, b+bands, b+2*bands and so on.
type bander struct {
	sampler      sample.Sampler
	seeds        []uint64 // one for each band
	factors      []uint64 // one for each row
	bands        []uint64
	combinations []uint64
}

func (b *bander) appendKeys(keys []uint64, bag *feature.Bag, scope uint64) []uint64 {
	bands := b.bands
	if b.combinations == nil {
		keys = slices.Grow(keys, len(bands))[:len(keys)+len(bands)]
		bands = keys[len(keys)-len(bands):]
	}
	kernel.Band(bands, b.seeds, b.sampler.Sample(bag), b.factors, scope)
	for _, members := range b.combinations {
		var sum uint64
		for ; members != 0; members &= members - 1 {
			sum += bands[bits.TrailingZeros64(members)]
		}
		keys = append(keys, kernel.Mix(sum))
	}
	return keys
}

// maxCombinations is the most keys that are spent to fold MinMatches into them.
const maxCombinations = 64

// combinations lists, as bit sets, every choice of MinMatches bands. A key for
// each, a megashingle, turns "so many bands agree" into "one key is shared". It
// is nil where keys are single bands.
func (c *Config) combinations() []uint64 {
	if c.MinMatches == 1 || c.ranked() || c.Bands >= 64 {
		return nil
	}
	var all []uint64
	for set := uint64(1)<<c.MinMatches - 1; set < 1<<c.Bands; {
		all = append(all, set)
		if len(all) > maxCombinations {
			return nil
		}
		carried := set + set&-set // the next number with as many bits set
		set = carried | (set^carried)>>(2+bits.TrailingZeros64(set))
	}
	return all
}

// MinSharedKeys is how many keys two documents must share to be a candidate pair.
func (s *Scheme) MinSharedKeys() int {
	if s.config.combinations() != nil {
		return 1
	}
	return s.config.MinMatches
}

// SharedBands is how many bands agree between two candidates that share so many keys.
func (s *Scheme) SharedBands(sharedKeys int) int {
	combinations := s.config.combinations()
	if combinations == nil || sharedKeys <= 0 {
		return sharedKeys
	}
	// The choices among the first n bands come first, for every n.
	return bits.Len64(combinations[min(sharedKeys, len(combinations))-1])
}

package sketch

// Vectors are compared by their cosine, and not as sets of features. This file fits package cosine to the rest.

import (
	"cmp"
	"fmt"
	"sort"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
	"github.com/batchdedup/batchdedup/sketch/internal/cosine"
	"github.com/batchdedup/batchdedup/sketch/internal/feature"
)

const (
	// VectorFeatures is the value of Config.Features for vectors.
	VectorFeatures = "vector"

	vectorSketch    = "hyperplanes"
	vectorThreshold = 0.9
	// bandBudget bounds the default number of bands. It does not depend on the size of the corpus, so that an index
	// gives the answer of a fresh run however much it grows.
	bandBudget = 256
)

// resolveVectors takes the place of resolveSketch and resolveBands.
func (c *Config) resolveVectors() error {
	c.Sketch = cmp.Or(c.Sketch, vectorSketch)
	c.Samples = cmp.Or(c.Samples, cosine.Bits)
	c.Verify = cmp.Or(c.Verify, "exact")
	const other = "shingles, and does not apply to --vector"
	if err := cmp.Or(
		needs("preset", c.Preset != "", false, other),
		needs("sketch", c.Sketch != vectorSketch, false, other),
		needs("samples", c.Samples != cosine.Bits, false, other),
		needs("verify "+c.Verify, c.Verify != "exact", false, other),
		needs("min-matches", c.MinMatches > 1, false, other),
		needs("selector", c.Selector != "", false, other),
		needs("modulus", c.Modulus != 0, false, other),
		needs("bits", c.Bits != 0, false, other),
		needs("boilerplate", c.Boilerplate != 0, false, other),
		within("rows", c.Rows, cosine.MaxRows),
	); err != nil {
		return err
	}
	if c.Dimension < 0 || c.Dimension > cosine.MaxDimension {
		return fmt.Errorf("the vectors have %d numbers, and the limit is %d", c.Dimension, cosine.MaxDimension)
	}
	most := c.mostDiffering()
	reaches := func(bands, rows int) bool { return cosine.ChanceFound(c.Threshold, bands, rows, most) >= c.Recall }
	if c.Rows == 0 {
		c.Rows = max(1, sort.Search(cosine.MaxRows, func(fewer int) bool { return !reaches(cmp.Or(c.Bands, bandBudget), fewer+1) }))
	}
	if c.Bands == 0 {
		c.Bands = sort.Search(maxSamples, func(bands int) bool { return reaches(bands, c.Rows) })
	}
	return nil
}

func (c *Config) mostDiffering() int { return cosine.MostDiffering(c.Threshold, c.Recall) }

// A Signature says on which side of each of some hyperplanes a vector lies. Similar vectors differ in few bits.
type Signature = cosine.Signature

// SignatureOf returns the signature in the Features of a vector.
func SignatureOf(features []byte) Signature { return cosine.SignatureOf(features) }

// A Family is some bands that share half of their bits. The vectors that agree in those form a cell.
type Family = cosine.Family

// A Banding gives the keys of vectors, family by family.
type Banding struct {
	Families []Family
	// MostDiffering is the most bits in which the signatures of a pair may differ, for the pair to be found.
	MostDiffering int
}

// Banding returns that of a scheme for vectors.
func (s *Scheme) Banding() *Banding { return s.config.banding() }

func (c *Config) banding() *Banding {
	return &Banding{cosine.NewFamilies(c.Bands, c.Rows), c.mostDiffering()}
}

func (b *Banding) appendKeys(keys []uint64, bag *feature.Bag, scope uint64) []uint64 {
	signature := (*Signature)(bag.Hashes)
	for i := range b.Families {
		family := &b.Families[i]
		cell := family.CellKey(signature, scope)
		for band := range family.Bands() {
			keys = append(keys, family.BandKey(band, signature, cell))
		}
	}
	return keys
}

// cosineMeasure is the exact cosine. Its set is a cosine.Expanded.
type cosineMeasure struct {
	threshold     float64
	mostDiffering int
	set, held     cosine.Expanded
}

func (m *cosineMeasure) expand(_ *decoder, features []byte) []uint64 {
	m.set = cosine.Expand(m.set, features)
	return m.set
}

func (m *cosineMeasure) hold(set []uint64) { m.held = copyTo(m.held, set) }

// against also fails a pair whose signatures are far apart. Whether a pair is found then depends on the two alone, and not
// on the others in their bucket.
func (m *cosineMeasure) against(set []uint64) (float64, bool) {
	similarity := cosine.Between(m.held, set)
	if similarity < m.threshold {
		return similarity, false
	}
	return similarity, kernel.Distance(m.held.Signature(), cosine.Expanded(set).Signature()) <= m.mostDiffering
}

func (m *cosineMeasure) elements([]uint64) ([]uint64, []float64) { return nil, nil }

func (m *cosineMeasure) floor() float64 { return 0 }

// Cosine returns that of two vectors, given their Features. It is 0 if either has none.
func Cosine(a, b []byte) float64 { return cosine.Between(cosine.Expand(nil, a), cosine.Expand(nil, b)) }

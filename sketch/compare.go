package sketch

import (
	"math"
	"slices"

	"github.com/batchdedup/batchdedup/sketch/internal/feature"
)

// A Comparison says how alike two documents are. Pairs are in the order of the
// arguments. With weighted features, overlaps and sizes are sums of weights.
type Comparison struct {
	// Shingles is the number of distinct features of each, and Shared of both.
	Shingles [2]int
	Shared   int
	// Jaccard is the overlap over the union, and Dice over the mean size.
	Jaccard, Dice float64
	// Containment is the share of each that is in the other.
	Containment [2]float64
	// Estimate is Jaccard as the sketch sees it. StandardError is its typical
	// error with independent samples; most sketches do better on short documents.
	Estimate, StandardError float64
	// Passages is the normalised text of each that no shared shingle covers. It
	// is nil for features that are not shingles of text.
	Passages [2][]string
}

// A Comparer measures the overlap of one document with many others. It is for one goroutine.
type Comparer struct {
	decoder decoder
	sets    [2]hashSet
	weights [2][]float64
	sizes   [2]float64
}

// NewComparer returns a Comparer for the document with these stored features.
func (s *Scheme) NewComparer(features []byte) *Comparer {
	p := &Comparer{decoder: s.newDecoder()}
	p.load(0, features)
	return p
}

func (p *Comparer) load(side int, features []byte) {
	bag := p.decoder.decode(features)
	p.weights[side] = slices.Clone(bag.Weights)
	p.sizes[side] = 0
	for i := range p.sets[side].build(slices.Clone(bag.Hashes)) {
		p.sizes[side] += p.weight(side, i)
	}
}

func (p *Comparer) weight(side, i int) float64 {
	if len(p.weights[side]) == 0 {
		return 1
	}
	return p.weights[side][i]
}

// Overlap compares the document with another, leaving out the estimate and the passages.
func (p *Comparer) Overlap(features []byte) (c Comparison) {
	p.load(1, features)
	c.Shingles = [2]int{len(p.sets[0].hashes), len(p.sets[1].hashes)}
	var overlap float64
	for i, h := range p.sets[1].hashes {
		if after := p.sets[0].after(h); after > 0 {
			c.Shared++
			overlap += min(p.weight(0, after-1), p.weight(1, i))
		}
	}
	if overlap > 0 {
		c.Jaccard = overlap / (p.sizes[0] + p.sizes[1] - overlap)
		c.Dice = 2 * overlap / (p.sizes[0] + p.sizes[1])
		c.Containment = [2]float64{overlap / p.sizes[0], overlap / p.sizes[1]}
	}
	return c
}

// Compare measures two documents, given their stored features. An empty document
// is like nothing. To test many pairs, use a Verifier.
func (s *Scheme) Compare(a, b []byte) Comparison {
	p := s.NewComparer(a)
	c := p.Overlap(b)
	estimator := s.config.newEstimator()
	estimator.hold(estimator.expand(&p.decoder, a))
	c.Estimate, _ = estimator.against(estimator.expand(&p.decoder, b))
	c.StandardError = s.config.standardError(c.Jaccard, c.Shingles[0]+c.Shingles[1]-c.Shared)

	if text, is := p.decoder.extractor.(*feature.Text); is {
		for i, features := range [][]byte{a, b} {
			c.Passages[i] = text.Passages(features, func(h uint64) bool {
				return p.sets[1-i].after(h) > 0 || p.sets[i].after(h) == 0 // boilerplate is no difference
			})
		}
	}
	return c
}

func (c *Config) standardError(jaccard float64, union int) float64 {
	samples := float64(c.Samples)
	chance := chanceOfBits(c.Bits)
	if c.Modulus > 0 {
		samples = max(samples, float64(union)/float64(c.Modulus))
	}
	agreeing := chance + (1-chance)*jaccard
	return math.Sqrt(max(0, agreeing*(1-agreeing))/samples) / (1 - chance)
}

package sketch

import "math"

// A measure is one way to judge a pair: see the methods of Verifier.
type measure interface {
	expand(d *decoder, features []byte) []uint64
	hold(set []uint64)
	against(set []uint64) (similarity float64, ok bool)
	elements(set []uint64) (hashes []uint64, weights []float64)
	floor() float64
}

// A Verifier tests candidate pairs. It is for one goroutine, and allocates
// nothing once its buffers have grown.
//
// Expand needs at most 20 bytes for each shingle, of which 8 are its result, and
// Hold as much again. For words each is at most 3.3 times the size of English
// features, and 10 times when every word is one letter; for chars and bytes, 20
// times. The buffers of a huge document are let go at the next.
type Verifier struct {
	decoder decoder
	measure measure
}

// NewVerifier returns a Verifier for one goroutine.
func (s *Scheme) NewVerifier() *Verifier {
	return &Verifier{decoder: s.newDecoder(), measure: s.config.newMeasure()}
}

func (c *Config) newMeasure() measure {
	switch {
	case c.Kind().IsVector:
		return &cosineMeasure{threshold: c.Threshold, mostDiffering: c.mostDiffering()}
	case c.Verify == "none":
		return noMeasure{}
	case c.Verify == "estimate":
		return c.newEstimator()
	case c.Features == "weighted":
		return &weightedMeasure{threshold: c.Threshold}
	}
	return &exactMeasure{threshold: c.Threshold}
}

// Expand turns stored features into the set that the other methods take. It is
// opaque, and valid until the next Expand.
func (v *Verifier) Expand(features []byte) []uint64 { return v.measure.expand(&v.decoder, features) }

// Hold copies one set, to compare many Against it.
func (v *Verifier) Hold(set []uint64) { v.measure.hold(set) }

// Against returns the similarity of a set to the one held, and whether the pair
// passes. It may give up early on a pair that fails, and the similarity is then
// 0. When nothing is verified, every pair passes with a similarity of NaN.
func (v *Verifier) Against(set []uint64) (similarity float64, ok bool) { return v.measure.against(set) }

// Elements returns the distinct members of a set and their weights; nil weights
// are all 1. They are valid as long as set is, until the next Elements.
func (v *Verifier) Elements(set []uint64) (hashes []uint64, weights []float64) {
	return v.measure.elements(set)
}

// Floor is the least weighted Jaccard similarity of the Elements of a pair that
// passes, or 0 if there is no such bound.
func (v *Verifier) Floor() float64 { return v.measure.floor() }

// noMeasure passes every candidate.
type noMeasure struct{}

func (noMeasure) expand(*decoder, []byte) []uint64        { return nil }
func (noMeasure) hold([]uint64)                           {}
func (noMeasure) against([]uint64) (float64, bool)        { return math.NaN(), true }
func (noMeasure) elements([]uint64) ([]uint64, []float64) { return nil, nil }
func (noMeasure) floor() float64                          { return 0 }

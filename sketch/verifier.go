package sketch

import (
	"math"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
)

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
	// The bounds of MayMatch, loosened so that rounding never rejects a pair.
	sizeRatio, differing float64
}

// NewVerifier returns a Verifier for one goroutine.
func (s *Scheme) NewVerifier() *Verifier {
	m := s.config.newMeasure()
	floor := m.floor() * (1 - 1e-6)
	return &Verifier{decoder: s.newDecoder(), measure: m, sizeRatio: floor, differing: (1 - floor) / (1 + floor)}
}

func (c *Config) newMeasure() measure {
	switch {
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
// are all 1. They are valid as long as set is, until the next Elements or Outline.
func (v *Verifier) Elements(set []uint64) (hashes []uint64, weights []float64) {
	return v.measure.elements(set)
}

// Floor is the least weighted Jaccard similarity of the Elements of a pair that
// passes, or 0 if there is no such bound.
func (v *Verifier) Floor() float64 { return v.measure.floor() }

// An Outline is enough of a set to rule out most pairs.
type Outline struct {
	// Size is the summed weight of the set's Elements.
	Size float64
	// Each element flips one bit, so two outlines differ in no more bits than
	// their sets differ in elements. Weighted sets leave it zero.
	parity [16]uint64
}

// Outline returns the outline of a set.
func (v *Verifier) Outline(set []uint64) (outline Outline) {
	hashes, weights := v.measure.elements(set)
	if weights != nil {
		for _, weight := range weights {
			outline.Size += weight
		}
		return outline
	}
	outline.Size = float64(len(hashes))
	for _, h := range hashes {
		outline.parity[h>>60] ^= 1 << (h & 63)
	}
	return outline
}

// MayMatch is false only for a pair that cannot pass.
func (v *Verifier) MayMatch(a, b *Outline) bool {
	if a.Size < v.sizeRatio*b.Size || b.Size < v.sizeRatio*a.Size {
		return false
	}
	differing := kernel.WideDistance(&a.parity, &b.parity)
	return float64(differing) <= v.differing*(a.Size+b.Size)
}

// noMeasure passes every candidate.
type noMeasure struct{}

func (noMeasure) expand(*decoder, []byte) []uint64        { return nil }
func (noMeasure) hold([]uint64)                           {}
func (noMeasure) against([]uint64) (float64, bool)        { return math.NaN(), true }
func (noMeasure) elements([]uint64) ([]uint64, []float64) { return nil, nil }
func (noMeasure) floor() float64                          { return 0 }

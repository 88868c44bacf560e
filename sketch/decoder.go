package sketch

import (
	"slices"

	"github.com/batchdedup/batchdedup/sketch/internal/feature"
)

// A decoder turns stored features back into hashes.
type decoder struct {
	extractor feature.Extractor
	ignored   *hashSet
	bag       feature.Bag
	seen      hashSet
}

func (s *Scheme) newDecoder() decoder {
	return decoder{extractor: s.config.Kind().newExtractor(&s.config), ignored: s.ignored}
}

// decode returns the features without boilerplate, valid until the next call.
func (d *decoder) decode(features []byte) *feature.Bag {
	bag := &d.bag
	d.extractor.Decode(bag, features)
	if d.ignored == nil {
		return bag
	}
	if n := d.ignored.removeFrom(bag); n > 0 { // else nothing was moved, and the document keeps all
		bag.Hashes = bag.Hashes[:n]
		if len(bag.Weights) > 0 {
			bag.Weights = bag.Weights[:n]
		}
	}
	return bag
}

// distinct is decode without repeats.
func (d *decoder) distinct(features []byte) *feature.Bag {
	d.decode(features)
	return d.removeRepeats()
}

func (d *decoder) removeRepeats() *feature.Bag {
	d.bag.Hashes = d.seen.build(d.bag.Hashes)
	d.seen.forget()
	return &d.bag
}

// copyTo returns a copy of values that reuses buf.
func copyTo[T any](buf, values []T) []T {
	return append(slices.Grow(feature.Reuse(buf), len(values)), values...)
}

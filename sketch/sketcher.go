package sketch

import (
	"bytes"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/sketch/internal/feature"
)

// A Field is one compared column of one row. Null is the zero value. Weighted
// features take Items with Numbers as a map, count Items alone, and take Numbers
// alone as weights by position. Vector features take the Numbers of the last field.
type Field struct {
	Text    []byte    // a text or binary value
	Items   [][]byte  // a list's items, or a map's keys
	Numbers []float64 // a numeric vector, or a map's weights
	Use     Use
}

// A Document is what a Sketcher makes of a row. Its slices are valid until the
// Sketcher's next call.
type Document struct {
	// Features is the stored form, from which keys and similarities follow. For
	// text it is the normalised words joined by one space or, if there are none,
	// "#" and the text's bytes. [Scheme.NewSketcherFor] may add evidence: see [Words].
	Features []byte
	// Keys are distinct and uniformly distributed. An empty document has none.
	Keys []uint64
	// InvalidUTF8 is set if bad bytes were taken as separators.
	InvalidUTF8 bool
}

// A Sketcher turns rows into keys. It is for one goroutine, and allocates
// nothing once its buffers have grown.
//
// It holds a row's stored form and 8 bytes for each shingle. For words that is
// about 2.3 times the size of English text, 5 times that of Chinese, and 6 times
// when every word is one letter; for chars and bytes, 9 times. A weighted
// feature takes 60 bytes, and a numeric value 8 for each grid point. NFKC makes a
// few rare characters up to 11 times as long. The buffers of a huge row are let
// go at the next.
type Sketcher struct {
	decoder
	keyer  keyer
	fields []feature.Field
	stored []byte
	keys   []uint64
	// decoded is set while the decoder's bag has the hashes of stored.
	decoded bool
}

// NewSketcher returns a Sketcher for one goroutine.
func (s *Scheme) NewSketcher() *Sketcher {
	return &Sketcher{decoder: s.newDecoder(), keyer: s.config.newKeyer()}
}

// Sketch returns the features and keys of a row. Rows of different scopes share
// no keys. It fails on values that the kind of feature cannot take, such as a
// negative weight.
func (s *Sketcher) Sketch(fields []Field, scope []byte) (Document, error) {
	document, err := s.Encode(fields)
	if err != nil {
		return Document{}, err
	}
	document.Keys = s.Keys(document.Features, scope)
	s.decoded = len(document.Features) > 0
	return document, nil
}

// Encode is Sketch without the keys.
func (s *Sketcher) Encode(fields []Field) (Document, error) {
	s.decoded = false
	s.fields = slices.Grow(s.fields[:0], len(fields))[:len(fields)]
	for i := range fields {
		to, from := &s.fields[i], &fields[i] // copying one whole would wait for the caller's stores to it
		to.Text = from.Text
		to.Items = from.Items
		to.Numbers = from.Numbers
		to.Use = from.Use
	}
	stored, valid, err := s.extractor.Encode(feature.Reuse(s.stored), s.fields)
	clear(s.fields)
	if err != nil {
		return Document{}, err
	}
	s.stored = stored
	return Document{Features: stored, InvalidUTF8: !valid}, nil
}

// Keys returns the keys that Sketch gave with these features, valid until the next call.
func (s *Sketcher) Keys(features, scope []byte) []uint64 {
	s.decoded = false
	bag := s.decode(features)
	if len(bag.Hashes) == 0 {
		return nil
	}
	s.keys = s.keyer.appendKeys(feature.Reuse(s.keys), bag, HashScope(scope))
	return s.keys
}

// HashScope returns the form in which a scope goes into keys.
func HashScope(scope []byte) uint64 { return xxh3.Hash(scope) }

// Shingles returns the distinct hashes of stored features, less those that the
// Scheme is Ignoring. They are valid until the next call.
func (s *Sketcher) Shingles(features []byte) []uint64 {
	if !s.decoded || !bytes.Equal(features, s.stored) {
		s.decode(features)
	}
	s.decoded = false
	return s.removeRepeats().Hashes
}

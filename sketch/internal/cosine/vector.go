// Package cosine sketches vectors, such as the embeddings of texts, so that those at a small angle can be found.
//
// A random hyperplane through the origin separates two vectors with a chance of their angle over π (Charikar, "Similarity
// Estimation Techniques from Rounding Algorithms", 2002). A vector's signature says on which side of 512 hyperplanes it lies.
// The hyperplanes do not depend on the data, so a vector has the same signature in every job.
package cosine

// The stored form of a vector is
//
//	signature:8×u64 count:u32 value:f32... excerpt
//
// in little-endian order. The excerpt is the start of the row's text, if it has any, and decides no verdict.

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
	"github.com/batchdedup/batchdedup/sketch/internal/feature"
	"github.com/batchdedup/batchdedup/sketch/internal/sample"
)

// A Signature has one bit for each hyperplane.
type Signature = kernel.Bitmap

const (
	// Bits is the length of a signature.
	Bits = 64 * signatureWords
	// MaxDimension bounds the numbers in a vector.
	MaxDimension = 1 << 14

	signatureWords = len(Signature{})
	headerSize     = Bits/8 + 4
	excerptSize    = 300
	// rotations is how many make the hyperplanes as good as random ones, at a fraction of the cost (Andoni and
	// others, "Practical and Optimal LSH for Angular Distance", 2015).
	rotations = 3
)

// An Extractor takes a row's last field for its vector, and any others for its text. It is for one goroutine.
type Extractor struct {
	Dimension int // that every vector must have; 0 allows any

	values []float32
	signs  []float32 // for each rotation in turn
}

// Encode implements feature.Extractor. A vector that is null, empty or all zeros has no direction, and so no features.
func (e *Extractor) Encode(buf []byte, fields []feature.Field) ([]byte, bool, error) {
	vector := &fields[len(fields)-1]
	numbers := vector.Numbers
	switch {
	case len(vector.Text) > 0 || len(vector.Items) > len(numbers):
		return nil, false, errors.New("the vector holds something other than numbers")
	case len(numbers) == 0:
		return buf[:0], true, nil
	case e.Dimension > 0 && len(numbers) != e.Dimension:
		return nil, false, fmt.Errorf("the vector has %d numbers, but the others have %d", len(numbers), e.Dimension)
	case len(numbers) > MaxDimension:
		return nil, false, fmt.Errorf("the vector has %d numbers, and the limit is %d", len(numbers), MaxDimension)
	}
	size := headerSize + 4*len(numbers)
	stored := slices.Grow(buf[:0], size)[:size]
	values := e.round(numbers, stored[headerSize:])
	length := math.Sqrt(kernel.Dot(values, values))
	if length == 0 {
		return buf[:0], true, nil
	}
	if math.IsNaN(length) || math.IsInf(length, 0) {
		return nil, false, errNotFinite(numbers)
	}
	for i, word := range e.sign(values, length) {
		binary.LittleEndian.PutUint64(stored[8*i:], word)
	}
	binary.LittleEndian.PutUint32(stored[Bits/8:], uint32(len(numbers)))
	return appendExcerpt(stored, fields[:len(fields)-1]), true, nil
}

// round stores the numbers as 32-bit floats, and returns those with as many zeros as a rotation needs. A float that was
// written as text thus gets its own bits back, and every format gives the same vector.
func (e *Extractor) round(numbers []float64, stored []byte) []float32 {
	padded := max(Bits, 1<<bits.Len(uint(len(numbers)-1)))
	e.values = slices.Grow(e.values[:0], padded)[:padded]
	values := e.values
	for i, number := range numbers {
		values[i] = float32(number)
		binary.LittleEndian.PutUint32(stored[4*i:], math.Float32bits(values[i]))
	}
	clear(values[len(numbers):])
	return values
}

func errNotFinite(numbers []float64) error {
	at := slices.IndexFunc(numbers, func(x float64) bool { return !(math.Abs(x) <= math.MaxFloat32) })
	if math.IsNaN(numbers[at]) {
		return fmt.Errorf("number %d of the vector is NaN or null", at+1)
	}
	return fmt.Errorf("number %d of the vector is %v, which no 32-bit float can hold", at+1, numbers[at])
}

// sign returns the signature of a vector of the given length, and overwrites the vector.
func (e *Extractor) sign(values []float32, length float64) (signature Signature) {
	for len(e.signs) < rotations*len(values) {
		e.signs = append(e.signs, float32(int(sample.Random(2, len(e.signs))&2)-1))
	}
	if length < 1e-9 || length > 1e9 { // so that no sum underflows or overflows
		_, exponent := math.Frexp(length)
		for i := range values {
			values[i] = float32(math.Ldexp(float64(values[i]), -exponent))
		}
	}
	for round := range rotations {
		kernel.Rotate(values, e.signs[round*len(values):])
	}
	for i := range signature {
		var word uint64
		for rest := values[64*i:][:64]; len(rest) >= 4; rest = rest[4:] { // as each step waits for the one before
			word = word<<4 | uint64(signOf(rest[0])<<3|signOf(rest[1])<<2|signOf(rest[2])<<1|signOf(rest[3]))
		}
		signature[i] = word
	}
	return signature
}

func signOf(value float32) uint32 { return math.Float32bits(value) >> 31 }

func appendExcerpt(stored []byte, fields []feature.Field) []byte {
	start := len(stored)
	add := func(text []byte) {
		if len(text) > 0 && len(stored) > start {
			stored = append(stored, ' ')
		}
		stored = append(stored, text[:min(len(text), excerptSize)]...)
		stored = stored[:min(len(stored), start+excerptSize)]
	}
	for _, field := range fields {
		add(field.Text)
		for _, item := range field.Items {
			add(item)
		}
	}
	return stored
}

// Decode implements feature.Extractor. The bag gets the words of the signature.
func (*Extractor) Decode(bag *feature.Bag, stored []byte) {
	bag.Hashes = bag.Hashes[:0]
	if len(stored) > 0 {
		signature := SignatureOf(stored)
		bag.Hashes = append(bag.Hashes, signature[:]...)
	}
}

// SignatureOf returns the signature in a stored form.
func SignatureOf(stored []byte) (signature Signature) {
	for i := range signature {
		signature[i] = binary.LittleEndian.Uint64(stored[8*i:])
	}
	return signature
}

// Cut divides a stored form into what is compared, and the excerpt.
func Cut(stored []byte) (compared, excerpt []byte) {
	if len(stored) == 0 {
		return nil, nil
	}
	end := headerSize + 4*int(binary.LittleEndian.Uint32(stored[Bits/8:]))
	return stored[:end], stored[end:]
}

package cosine

import (
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
)

// An Expanded is a vector that is ready to be compared. It holds the signature, the squared length, and then the values,
// two in each word, with as many zeros as the kernel needs. That of a row without a vector is empty.
type Expanded []uint64

// Expand returns the vector in a stored form. It reuses buf.
func Expand(buf Expanded, stored []byte) Expanded {
	if len(stored) == 0 {
		return buf[:0]
	}
	compared, _ := Cut(stored)
	raw := compared[headerSize:]
	padded := (len(raw)/4 + kernel.FloatLanes - 1) / kernel.FloatLanes * kernel.FloatLanes
	size := signatureWords + 1 + padded/2
	v := slices.Grow(buf[:0], size)[:size]
	*v.Signature() = SignatureOf(stored)
	values := v.values()
	clear(values[len(raw)/4:])
	for i := range len(raw) / 4 {
		values[i] = math.Float32frombits(binary.LittleEndian.Uint32(raw[4*i:]))
	}
	v[signatureWords] = math.Float64bits(kernel.Dot(values, values))
	return v
}

// Signature returns the signature of a vector that is not empty.
func (v Expanded) Signature() *Signature { return (*Signature)(v) }

func (v Expanded) squaredLength() float64 { return math.Float64frombits(v[signatureWords]) }

func (v Expanded) values() []float32 {
	words := v[signatureWords+1:]
	return unsafe.Slice((*float32)(unsafe.Pointer(&words[0])), 2*len(words))
}

// Between returns the cosine of two vectors. It is exactly 1 for equal ones, and 0 if they cannot be compared.
func Between(a, b Expanded) float64 {
	if len(a) == 0 || len(a) != len(b) {
		return 0
	}
	cosine := kernel.Dot(a.values(), b.values()) / math.Sqrt(a.squaredLength()*b.squaredLength())
	return min(max(cosine, -1), 1)
}

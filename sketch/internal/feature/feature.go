// Package feature turns the columns of a row into the set of features that is
// compared. Each kind has a compact stored form, from which its hashes follow.
package feature

import "unsafe"

// A Field is one column of one row.
type Field struct {
	Text    []byte
	Items   [][]byte
	Numbers []float64
	Use     Use
}

// A Use says what a field is to the test for copies.
type Use byte

// The uses of a field.
const (
	AsText      Use = iota
	AsChat          // each item is a turn
	AsRequest       // a question or a prompt, which is a record even without other columns
	AsTitle         // the title, which is compared too
	AsTitleOnly     // the title, which is only evidence
)

func (f *Field) isRecord() bool { return f.Use == AsChat || f.Use == AsRequest }

// A Bag is a document's feature hashes. Without weights they may repeat; with
// weights they are distinct and ascending, and each weight is above 0.
type Bag struct {
	Hashes  []uint64
	Weights []float64
}

// An Extractor is one kind of feature. It is for one goroutine.
type Extractor interface {
	// Encode returns the stored form of a row, which is empty if the row has no
	// features, and whether its text was valid UTF-8. It reuses buf.
	Encode(buf []byte, fields []Field) (stored []byte, valid bool, err error)
	// Decode replaces the contents of bag by the features of a stored form.
	Decode(bag *Bag, stored []byte)
}

// keptBytes is the largest buffer that is kept from one document to the next.
const keptBytes = 16 << 20

// Reuse empties a buffer, or lets go of one that a huge document left behind.
func Reuse[T any](buf []T) []T {
	if uintptr(cap(buf))*unsafe.Sizeof(buf[0]) > keptBytes {
		return nil
	}
	return buf[:0]
}

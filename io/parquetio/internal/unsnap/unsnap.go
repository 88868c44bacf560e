// Package unsnap decodes blocks of Snappy, the usual codec of Parquet.
//
// Text compresses to literals and copies of a few bytes each, in no order that a processor can
// predict, and a decoder that branches on them is the largest single cost of a job. With AVX2, this one
// moves 32 bytes for either and chooses their source without a branch, which is about twice as fast.
// Elsewhere the library decodes; it is also the oracle of the tests.
package unsnap

import "github.com/klauspost/compress/snappy"

// Decode decodes src into dst if that is of the right length, and returns the right length.
func Decode(dst, src []byte) (int, error) {
	n, err := snappy.DecodedLen(src)
	if err == nil && n == len(dst) && !decodeFast(dst, src) {
		_, err = snappy.Decode(dst, src)
	}
	return n, err
}

package leaks

import "math/bits"

// A filter is a set of hashes that may claim one which it lacks: a Bloom filter that keeps each hash in one word.
// With bitsForPhrase bits for each, it does so for about one hash in 30.
type filter []uint64

const bitsForPhrase = 8

func newFilter(bytes int64) filter { return make(filter, bytes/8+1) }

// locate returns the word of a hash, which its high bits choose, and four bits in that.
func (f filter) locate(hash uint64) (word *uint64, mask uint64) {
	at, _ := bits.Mul64(hash, uint64(len(f)))
	return &f[at], 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) | 1<<(hash>>18&63)
}

func (f filter) add(hash uint64) {
	word, mask := f.locate(hash)
	*word |= mask
}

func (f filter) has(hash uint64) bool {
	word, mask := f.locate(hash)
	return *word&mask == mask
}

// keep removes the hashes that the filter lacks, in place.
func (f filter) keep(hashes []uint64) []uint64 {
	n := 0
	for _, hash := range hashes {
		if f.has(hash) {
			hashes[n] = hash
			n++
		}
	}
	return hashes[:n]
}

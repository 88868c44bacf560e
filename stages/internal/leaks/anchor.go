package leaks

// Four words tell an item of prose from most text. They do not tell a grid of digits from any other, and a document of
// such grids would have an anchor at every word. So an item with few distinct words gets longer anchors.

import (
	"math"
	"slices"
)

const (
	// anchorBits is how unlikely an anchor must be to stand somewhere by chance.
	anchorBits    = 24
	longestAnchor = 64
	// An item shows how varied its words are only if it uses each so many times, on average.
	leastUses = 4
)

// anchorLength returns that for an item which may stand in a document with changes. It is a power of two, since each
// length costs a look at every word. The scratch is reused.
func anchorLength(item []uint32, scratch *[]uint32) int {
	*scratch = append((*scratch)[:0], item...)
	entropy, distinct := entropyOf(*scratch)
	length := phraseWords
	for len(item) >= leastUses*distinct && float64(length)*entropy < anchorBits && 2*length <= min(longestAnchor, len(item)/2) {
		length *= 2
	}
	return length
}

// entropyOf returns the bits for each of some words, and how many of them are distinct. It sorts them.
func entropyOf(words []uint32) (bits float64, distinct int) {
	slices.Sort(words)
	for start, end := 0, 0; start < len(words); start = end {
		for end < len(words) && words[end] == words[start] {
			end++
		}
		share := float64(end-start) / float64(len(words))
		bits -= float64(share * math.Log2(share)) // the conversion keeps one answer on processors that would fuse these
		distinct++
	}
	return bits, distinct
}

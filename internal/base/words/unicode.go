package words

//go:generate go run gen.go

import (
	"cmp"
	"slices"
	"sync"
	"unicode/utf8"
)

// The tables are our own, so that a newer toolchain cannot change a word. Only
// NFKC comes from x/text, and it sees only code points that our tables know:
// Unicode promises never to change how those normalise.

// A code point's properties are one class and any of the flags.
const (
	separator = iota
	spaced    // a letter or number of a script that puts spaces between words
	unspaced  // a letter or number that is a word alone
	mark
	classMask = 3

	changes    = 4  // NFKC or case folding replaces it
	attaches   = 8  // NFKC may combine or reorder it with what comes before
	invisible  = 16 // removed before anything else
	unassigned = 32 // unknown to the tables, or for private use
)

// denseLimit ends the planes that hold letters.
const denseLimit = 0x40000

type propertyTable [denseLimit]uint8

var denseProperties = sync.OnceValue(func() *propertyTable {
	table := new(propertyTable)
	for i := 0; runs[i]>>8 < denseLimit; i++ {
		for r := runs[i] >> 8; r < min(runs[i+1]>>8, denseLimit); r++ {
			table[r] = uint8(runs[i])
		}
	}
	return table
})

func (t *propertyTable) of(r rune) uint8 {
	if uint32(r) < denseLimit {
		return t[r]
	}
	return sparseProperties(r)
}

func sparseProperties(r rune) uint8 {
	after, _ := slices.BinarySearch(runs[:], uint32(r+1)<<8)
	return uint8(runs[after-1])
}

// IsUnspaced reports whether a word is one character of a script that puts no spaces between words, such as Chinese.
func IsUnspaced(word []byte) bool {
	if word[0] < utf8.RuneSelf {
		return false
	}
	r, _ := utf8.DecodeRune(word)
	return denseProperties().of(r)&classMask == unspaced
}

type folding struct {
	from rune
	to   string
}

func appendFolded(dst []byte, r rune) []byte {
	i, found := slices.BinarySearchFunc(folds[:], r, func(f folding, r rune) int { return cmp.Compare(f.from, r) })
	if found {
		return append(dst, folds[i].to...)
	}
	return utf8.AppendRune(dst, r)
}

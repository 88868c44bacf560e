// Package kernel holds the hot loops of sketching and filtering. This file defines each in
// plain Go; the assembly twins for AVX-512 and AVX2 give the same bits. The
// hashes are a stored format: indexes depend on every constant here.
//
// A kernel may load the bytes between the length of a text and its capacity, but ignores them.
//
// With these loops in assembly, profile-guided optimisation gains under 2% on a job, and so is not used.
package kernel

import (
	"encoding/binary"
	"math"
	"math/bits"
)

const (
	// Slack is how many bytes or elements past its result a kernel may overwrite.
	Slack = 64
	// Empty marks a sample that no feature has reached.
	Empty = math.MaxUint32
	// Golden is 2^64 over the golden ratio: the step between seeds of one stream.
	Golden = 0x9e3779b97f4a7c15

	mixA, mixB = 0xbf58476d1ce4e5b9, 0x94d049bb133111eb
	shortWord  = 16 // the bytes of a word that are hashed without a loop
	rotation   = 23 // of a shingle's hash, for each token
)

// Mix is the SplitMix64 finaliser: a bijection in which every bit of x moves
// every bit of the result.
func Mix(x uint64) uint64 {
	x = (x ^ x>>30) * mixA
	x = (x ^ x>>27) * mixB
	return x ^ x>>31
}

// lower maps ASCII letters and digits to lower case, and all else to a space.
var lower = func() (table [128]byte) {
	for c := range byte(128) {
		switch {
		case 'a' <= c|0x20 && c|0x20 <= 'z', '0' <= c && c <= '9':
			table[c] = c | 0x20
		default:
			table[c] = ' '
		}
	}
	return table
}()

func foldGo(dst, src []byte, inWord bool) (written, read int) {
	var before int
	if inWord {
		before = 1
	}
	for ; read < len(src) && src[read] < 0x80; read++ {
		c := lower[src[read]&0x7f]
		word := int(c+0x5f) >> 7 // 0 for a space alone
		dst[written] = c
		written += word | before
		before = word
	}
	return written, read
}

func spacesGo(dst []uint32, text []byte) (n int) {
	for i, c := range text {
		dst[n] = uint32(i)
		n += int((uint32(c^' ') - 1) >> 31)
	}
	return n
}

// Classes are four sets of bytes, in the two forms that the kernels read.
type Classes struct {
	table [256]byte   // for each byte, a bit for each class
	rows  [4][32]byte // for the bytes below 0x80 and then the others: by a byte's low half, a bit for its high half
}

// ClassBits has, for each class, a bit for each of 64 bytes.
type ClassBits = [4]uint64

// NewClasses returns the classes that have the bytes of some strings.
func NewClasses(members [4]string) *Classes {
	classes := new(Classes)
	for class, text := range members {
		for _, c := range []byte(text) {
			classes.table[c] |= 1 << class
			classes.rows[class][c>>7<<4|c&15] |= 1 << (c >> 4 & 7)
		}
	}
	return classes
}

func classifyGo(dst []ClassBits, blocks []byte, classes *Classes) {
	for i := range dst {
		classifyLast(&dst[i], blocks[64*i:][:64], classes)
	}
}

// classifyLast classifies up to 64 bytes, eight at a time: a multiplication gathers one bit of each into the top byte.
func classifyLast(dst *ClassBits, text []byte, classes *Classes) {
	const lowBits, gather = 0x0101010101010101, 0x0102040810204080
	*dst = ClassBits{}
	for at := 0; at < len(text); at += 8 {
		var found uint64
		for i, c := range text[at:min(at+8, len(text))] {
			found |= uint64(classes.table[c]) << (8 * i & 63)
		}
		for class := range dst {
			dst[class] |= (found >> class & lowBits) * gather >> 56 << at
		}
	}
}

// absorb folds 16 bytes of a word into its hash.
func absorb(h, first, second uint64) uint64 {
	h = (h + first) * mixA
	h = (h ^ h>>32) * mixB
	h = ((h ^ h>>32) + second) * mixA
	h = (h ^ h>>32) * mixB
	return h ^ h>>32
}

// HashWord hashes a word, which holds no zero byte.
func HashWord(word []byte) uint64 {
	h := uint64(Golden)
	for ; len(word) > shortWord; word = word[shortWord:] {
		h = absorb(h, binary.LittleEndian.Uint64(word), binary.LittleEndian.Uint64(word[8:]))
	}
	var last [shortWord]byte
	copy(last[:], word)
	return absorb(h, binary.LittleEndian.Uint64(last[:]), binary.LittleEndian.Uint64(last[8:]))
}

// wordMasks[n] keeps the first n of 16 bytes.
var wordMasks = func() (masks [shortWord + 1][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

func hashWordsGo(dst []uint64, text []byte, edges []uint32) {
	start := int(edges[0] + 1)
	for i, end := range edges[1 : len(dst)+1] {
		if size := uint(int(end) - start); size <= shortWord && start+shortWord <= cap(text) {
			word, mask := text[start:start+shortWord], &wordMasks[size]
			dst[i] = absorb(Golden, binary.LittleEndian.Uint64(word)&mask[0], binary.LittleEndian.Uint64(word[8:])&mask[1])
		} else {
			dst[i] = HashWord(text[start:end])
		}
		start = int(end) + 1
	}
}

func shingleGo(tokens []uint64, width int) {
	for i := range len(tokens) - width + 1 {
		var h uint64
		for _, token := range tokens[i : i+width] {
			h = bits.RotateLeft64(h, rotation) + token
		}
		tokens[i] = Mix(h)
	}
}

// Scatter throws each hash into the bin that its high half chooses, and keeps
// the least low half in each. It is bound by its stores, so it has no vector twin.
func Scatter(bins []uint32, hashes []uint64) {
	n := uint64(len(bins))
	throw := func(h uint64) {
		bin := &bins[(h>>32)*n>>32]
		*bin = min(*bin, uint32(h))
	}
	for ; len(hashes) >= 4; hashes = hashes[4:] {
		throw(hashes[0])
		throw(hashes[1])
		throw(hashes[2])
		throw(hashes[3])
	}
	for _, h := range hashes {
		throw(h)
	}
}

func siftGo(dst, hashes []uint64, limit uint32) (n int) {
	for _, h := range hashes {
		if uint32(h) < limit {
			dst[n] = h
			n++
		}
	}
	return n
}

func fillGo(samples, multipliers []uint32, hashes []uint64) {
	for i := 0; i < len(samples); i += 4 {
		group, by := samples[i:i+4], [4]uint32(multipliers[i:])
		var a, b, c, d uint32 = Empty, Empty, Empty, Empty
		for _, h := range hashes {
			x := uint32(h) | 1
			a, b, c, d = min(a, x*by[0]), min(b, x*by[1]), min(c, x*by[2]), min(d, x*by[3])
		}
		for j, least := range [...]uint32{a, b, c, d} {
			if group[j] == Empty {
				group[j] = least
			}
		}
	}
}

func bandGo(keys, seeds []uint64, signature []uint32, factors []uint64, scope uint64) {
	for band, seed := range seeds {
		sum := scope + seed
		for row, factor := range factors {
			sum += uint64(signature[row*len(seeds)+band]) * factor
		}
		keys[band] = Mix(sum)
	}
}

// A Bitmap is 512 bits.
type Bitmap = [8]uint64

// Distance returns the number of bits in which two bitmaps differ.
func Distance(a, b *Bitmap) int {
	differ := func(i int) int { return bits.OnesCount64(a[i] ^ b[i]) }
	return differ(0) + differ(1) + differ(2) + differ(3) + differ(4) + differ(5) + differ(6) + differ(7)
}

// A WideBitmap is twice as long.
type WideBitmap = [16]uint64

// WideDistance is Distance for those.
func WideDistance(a, b *WideBitmap) int {
	return Distance((*Bitmap)(a[:8]), (*Bitmap)(b[:8])) + Distance((*Bitmap)(a[8:]), (*Bitmap)(b[8:]))
}

func firstNearGo(bitmaps []Bitmap, probe *Bitmap, most int) int {
	for i := range bitmaps {
		if Distance(&bitmaps[i], probe) <= most {
			return i
		}
	}
	return len(bitmaps)
}

// A Pair is the indexes of two bitmaps.
type Pair = [2]uint32

func firstNearPairGo(bitmaps []Bitmap, pairs []Pair, most int) int {
	for i, pair := range pairs {
		if Distance(&bitmaps[pair[0]], &bitmaps[pair[1]]) <= most {
			return i
		}
	}
	return len(pairs)
}

//go:build !purego

package kernel

//go:generate go run -C _generate . -out ../kernels_amd64.s -stubs ../kernels_amd64.go -pkg kernel

import (
	"math/bits"

	"golang.org/x/sys/cpu"
)

func vectorTiers() (found []tier) {
	x86 := &cpu.X86
	if !x86.HasAVX2 || !x86.HasBMI1 || !x86.HasBMI2 || !x86.HasPOPCNT {
		return nil
	}
	wide := x86.HasAVX512F && x86.HasAVX512BW && x86.HasAVX512DQ && x86.HasAVX512VL
	wideSift := byBlocks(siftBlocksAVX512).sift
	if wide && x86.HasAVX512VBMI && x86.HasAVX512VBMI2 && x86.HasAVX512VPOPCNTDQ {
		found = append(found, tier{
			"avx512", foldAVX512, spacesAVX512, classifyAVX512, hashWordsAVX512, shingleAVX512, wideSift, fillAVX512, bandAVX512,
			firstNearAVX512, firstNearPairAVX2, dotAVX512, rotateAVX512,
		})
	}
	if wide { // without the byte permutes, as on Skylake and Cascade Lake
		hashWords := byGroups(hashShortWordsAVX512DQ).hashWords
		found = append(found, tier{
			"avx512", foldAVX2, spacesAVX2, classifyAVX2, hashWords, shingleAVX512, wideSift, fillAVX512, bandAVX512,
			firstNearAVX2, firstNearPairAVX2, dotAVX512, rotateAVX512,
		})
	}
	hashWords := byGroups(hashShortWordsAVX2).hashWords
	sift := byBlocks(siftBlocksAVX2).sift
	return append(found, tier{
		"avx2", foldAVX2, spacesAVX2, classifyAVX2, hashWords, shingleAVX2, sift, fillAVX2, bandAVX2,
		firstNearAVX2, firstNearPairAVX2, dotAVX2, rotateAVX2,
	})
}

func hashWordsAVX512(dst []uint64, text []byte, edges []uint32) {
	for len(dst) > 0 {
		n := min(len(dst), 64)
		hashMissed(dst, text, edges, hashShortWordsAVX512(dst[:n], text, edges))
		dst, edges = dst[n:], edges[n:]
	}
}

// hashMissed hashes the words whose bits are set.
func hashMissed(dst []uint64, text []byte, edges []uint32, missed uint64) {
	for ; missed != 0; missed &= missed - 1 {
		i := bits.TrailingZeros64(missed)
		dst[i] = HashWord(text[edges[i]+1 : edges[i+1]])
	}
}

// setBits[b] lists the positions of the bits of b. The AVX2 kernels read it.
//
//nolint:unused // used from assembly
var setBits = func() (positions [256][8]byte) {
	for b := range positions {
		for n, rest := 0, uint8(b); rest != 0; n, rest = n+1, rest&(rest-1) {
			positions[b][n] = byte(bits.TrailingZeros8(rest))
		}
	}
	return positions
}()

// inVectors returns how much of a text lies in whole vectors. The last may reach past its end, within its capacity.
func inVectors(text []byte) int { return min(len(text), cap(text)&^31) }

func foldAVX2(dst, src []byte, inWord bool) (written, read int) {
	if whole := inVectors(src); whole > 0 {
		written, read = foldBlocksAVX2(dst, src[:whole], inWord)
		if read < whole || read == len(src) {
			return written, read
		}
		inWord = lower[src[read-1]] != ' '
	}
	moreWritten, moreRead := foldGo(dst[written:], src[read:], inWord)
	return written + moreWritten, read + moreRead
}

func spacesAVX2(dst []uint32, text []byte) (n int) {
	whole := inVectors(text)
	if whole > 0 {
		n = spaceBlocksAVX2(dst, text[:whole])
	}
	tail := dst[n:][:spacesGo(dst[n:], text[whole:])]
	for i := range tail {
		tail[i] += uint32(whole)
	}
	return n + len(tail)
}

func classifyAVX512(dst []ClassBits, blocks []byte, classes *Classes) {
	classifyBlocksAVX512(dst, blocks, &classes.table)
}

func classifyAVX2(dst []ClassBits, blocks []byte, classes *Classes) {
	classifyBlocksAVX2(dst, blocks, &classes.rows)
}

// byGroups is a kernel that hashes whole groups of short words, and loads 16 bytes for each.
type byGroups func(dst []uint64, text []byte, edges []uint32) (missed uint64)

func (hashShort byGroups) hashWords(dst []uint64, text []byte, edges []uint32) {
	const group, longestText = 8, 1 << 27 // the kernel counts a word's bits in an int32
	loadable := len(dst)                  // words that have 16 bytes from their start on, within the text's capacity
	for loadable > 0 && int(edges[loadable-1]+1)+shortWord > cap(text) {
		loadable--
	}
	if loadable < group || edges[loadable] > longestText {
		loadable = 0
	}
	for at := 0; at < loadable; {
		at = min(at, loadable-group) // the last group may overlap the one before
		n := min(loadable-at, 64) &^ (group - 1)
		hashMissed(dst[at:], text, edges[at:], hashShort(dst[at:at+n], text, edges[at:]))
		at += n
	}
	hashWordsGo(dst[loadable:], text, edges[loadable:])
}

func shingleAVX2(tokens []uint64, width int) {
	const group = 16
	count := len(tokens) - width + 1
	if count < group {
		shingleGo(tokens, width)
		return
	}
	// The last group may overlap the one before, so it is made before its tokens are overwritten.
	var last [group]uint64
	shingleBlocksAVX2(last[:], tokens[count-group:], width)
	if whole := (count - 1) &^ (group - 1); whole > 0 {
		shingleBlocksAVX2(tokens[:whole], tokens, width)
	}
	copy(tokens[count-group:], last[:])
}

// byBlocks is a kernel that sifts a multiple of eight hashes.
type byBlocks func(dst, hashes []uint64, limit uint32) int

func (siftBlocks byBlocks) sift(dst, hashes []uint64, limit uint32) (n int) {
	whole := len(hashes) &^ 7
	if whole > 0 {
		n = siftBlocks(dst, hashes[:whole], limit)
	}
	return n + siftGo(dst[n:], hashes[whole:], limit)
}

func bandAVX2(keys, seeds []uint64, signature []uint32, factors []uint64, scope uint64) {
	if len(keys) < 4 || len(factors) == 0 {
		bandGo(keys, seeds, signature, factors, scope)
		return
	}
	bandBlocksAVX2(keys, seeds, signature, factors, scope)
}

func dotAVX512(a, b []float32) (sums [FloatLanes]float64) {
	sumProductsAVX512(&sums, a, b)
	return sums
}

func dotAVX2(a, b []float32) (sums [FloatLanes]float64) {
	sumProductsAVX2(&sums, a, b)
	return sums
}

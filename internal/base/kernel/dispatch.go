package kernel

import "math"

// Lanes is the multiple of samples that Fill works on.
const Lanes = 32

// A tier is one implementation of every kernel.
type tier struct {
	name      string
	fold      func(dst, src []byte, inWord bool) (written, read int)
	spaces    func(dst []uint32, text []byte) int
	classify  func(dst []ClassBits, blocks []byte, classes *Classes)
	hashWords func(dst []uint64, text []byte, edges []uint32)
	shingle   func(tokens []uint64, width int)
	sift      func(dst, hashes []uint64, limit uint32) int
	fill      func(samples, multipliers []uint32, hashes []uint64)
	band      func(keys, seeds []uint64, signature []uint32, factors []uint64, scope uint64)
	firstNear func(bitmaps []Bitmap, probe *Bitmap, most int) int
	nearPair  func(bitmaps []Bitmap, pairs []Pair, most int) int
	dot       func(a, b []float32) [FloatLanes]float64
	rotate    func(values, signs []float32)
}

var (
	// tiers lists what this CPU can run, fastest first.
	tiers = append(vectorTiers(), tier{
		"go", foldGo, spacesGo, classifyGo, hashWordsGo, shingleGo, siftGo, fillGo, bandGo, firstNearGo, firstNearPairGo, dotGo, rotateGo,
	})
	best = tiers[0]
)

// Tier names the instructions in use: "avx512", "avx2" or "go".
func Tier() string { return best.name }

// Fold copies the leading ASCII of src to dst in lower case, with one space in
// place of whatever follows a word up to the next. inWord says whether the byte
// before dst belongs to a word. dst must hold len(src)+Slack bytes.
func Fold(dst, src []byte, inWord bool) (written, read int) {
	return best.fold(dst[:len(src)+Slack], src, inWord)
}

// Spaces writes the offset of each space in text to dst, and returns how many
// there are. dst must hold len(text)+Slack offsets.
func Spaces(dst []uint32, text []byte) int {
	return best.spaces(dst[:len(text)+Slack], text)
}

// Classify gives each 64 bytes of text their bits, which are clear past its end. dst must hold them all.
func Classify(dst []ClassBits, text []byte, classes *Classes) {
	whole := min(len(text)+63, cap(text)) / 64 // of which the last may reach past the end
	if whole > 0 {
		best.classify(dst[:whole], text[:64*whole], classes)
	}
	if past := 64*whole - len(text); past < 0 {
		classifyLast(&dst[whole], text[64*whole:], classes)
	} else if past > 0 {
		for class := range dst[whole-1] {
			dst[whole-1][class] &= math.MaxUint64 >> past
		}
	}
}

// HashWords sets dst[i] to HashWord(text[edges[i]+1 : edges[i+1]]). Edges must
// rise, and lie within text; the first may be -1, wrapped around.
func HashWords(dst []uint64, text []byte, edges []uint32) {
	best.hashWords(dst, text, edges[:len(dst)+1])
}

// Shingle replaces token hashes, in place, by the hash of each run of width
// tokens, and returns those. Fewer tokens than that make one shingle. Width is
// at most 64: tokens that far apart would be rotated alike.
func Shingle(tokens []uint64, width int) []uint64 {
	if len(tokens) == 0 {
		return tokens
	}
	width = min(width, len(tokens))
	best.shingle(tokens, width)
	return tokens[:len(tokens)-width+1]
}

// Sift copies to dst the hashes whose low half is below a limit, and returns those. dst must be as long as hashes.
func Sift(dst, hashes []uint64, limit uint32) []uint64 {
	return dst[:best.sift(dst[:len(hashes)], hashes, limit)]
}

// Fill gives each Empty sample the least product of its odd multiplier and the
// low half of a hash, made odd. len(samples) must be a multiple of Lanes.
func Fill(samples, multipliers []uint32, hashes []uint64) {
	if n := len(samples) / Lanes * Lanes; n > 0 && len(hashes) > 0 {
		best.fill(samples[:n], multipliers[:n], hashes)
	}
}

// Band hashes each band of a signature into a key. The signature has a row of len(keys) samples for each
// factor, and a band is a column. Its key is the Mix of the scope, its seed, and each sample times its row's factor.
func Band(keys, seeds []uint64, signature []uint32, factors []uint64, scope uint64) {
	best.band(keys, seeds[:len(keys)], signature[:len(keys)*len(factors)], factors, scope)
}

// FirstNear returns the index of the first bitmap whose Distance from the probe is at most so many bits, or len(bitmaps).
func FirstNear(bitmaps []Bitmap, probe *Bitmap, most int) int {
	return best.firstNear(bitmaps, probe, most)
}

// FirstNearPair returns the index of the first pair whose bitmaps differ in at most so many bits, or len(pairs).
// Each number in a pair must be less than len(bitmaps).
func FirstNearPair(bitmaps []Bitmap, pairs []Pair, most int) int {
	return best.nearPair(bitmaps, pairs, most)
}

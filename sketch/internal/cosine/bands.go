package cosine

// A band is some bits of the signature, and two vectors are candidates if they agree in all bits of any band. Even unrelated
// vectors agree in half of their bits, so a band needs about twenty, and a job needs hundreds of bands. To sort every vector
// for each band would be slow. So the bands come in families, which share the first half of their bits. A job sorts its vectors
// once for each family. Those that agree in the shared bits form a cell, which is small enough to be divided in memory.

import (
	"math"
	"math/bits"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
	"github.com/batchdedup/batchdedup/sketch/internal/sample"
)

const (
	// FamilySize is the number of bands in each family but the last.
	FamilySize = signatureWords
	// MaxRows bounds the bits of a band.
	MaxRows = 64
)

// A Family is some bands. They share bits from all over the signature, and each has bits of its own in one of its words.
type Family struct {
	seed   uint64
	shared Signature // no two of these bits have the same place in their words, so they can be gathered in one word
	own    []uint64  // a mask for each band
}

// NewFamilies returns so many bands of so many bits. More bands only add to those of fewer.
func NewFamilies(bands, rows int) []Family {
	families := make([]Family, (bands+FamilySize-1)/FamilySize)
	for i := range families {
		f := &families[i]
		f.seed = sample.Random(3, i)
		places := drawBits(f.seed, rows/2, 0)
		for place := range 64 {
			f.shared[sample.Random(^f.seed, place)%uint64(signatureWords)] |= places & (1 << place)
		}
		for band := range min(FamilySize, bands-i*FamilySize) {
			f.own = append(f.own, drawBits(sample.Random(f.seed+1, band), rows-rows/2, f.shared[band]))
		}
	}
	return families
}

// drawBits returns a word with n random bits, of which none is taken.
func drawBits(seed uint64, n int, taken uint64) (word uint64) {
	for draw := 0; bits.OnesCount64(word) < n; draw++ {
		word |= 1 << (sample.Random(seed, draw) % 64) &^ taken
	}
	return word
}

// Bands returns how many the family has.
func (f *Family) Bands() int { return len(f.own) }

// CellKey returns the key of a vector's cell, given a hash of its scope.
func (f *Family) CellKey(s *Signature, scope uint64) uint64 {
	m := &f.shared
	gathered := s[0]&m[0] | s[1]&m[1] | s[2]&m[2] | s[3]&m[3] | s[4]&m[4] | s[5]&m[5] | s[6]&m[6] | s[7]&m[7]
	return kernel.Mix(gathered ^ (scope + f.seed))
}

// OwnBits says by which bits of which word of a signature one band divides a cell.
func (f *Family) OwnBits(band int) (word int, mask uint64) { return band, f.own[band] }

// BandKey returns a vector's key in one of the family's bands, given the key of its cell.
func (f *Family) BandKey(band int, s *Signature, cell uint64) uint64 {
	return kernel.Mix(s[band]&f.own[band] ^ (cell + uint64(band+1)*kernel.Golden))
}

// The rest is the S-curve. It takes each band's bits for a fresh draw, which a test shows to be near enough.
// A conversion to float64 forbids a fused multiply, so that every processor chooses the same bands.

// chancesOfDistances returns, for each number of bits, the chance that two signatures differ in just so many.
func chancesOfDistances(cosine float64) (chances [Bits + 1]float64) {
	differs := math.Acos(max(cosine, 0)) / math.Pi
	chances[0] = 1
	for range Bits {
		chances[0] *= 1 - differs
	}
	for d := range Bits {
		chances[d+1] = chances[d] * float64(Bits-d) / float64(d+1) * differs / (1 - differs)
	}
	return chances
}

// MostDiffering returns the distance of signatures beyond which a pair is not compared. That loses a quarter of the pairs
// at the threshold that the recall allows to be lost.
func MostDiffering(threshold, recall float64) int {
	var within float64
	for d, chance := range chancesOfDistances(threshold) {
		if within += chance; 4*(1-within) <= 1-recall {
			return d
		}
	}
	return Bits
}

// ChanceFound returns the chance that two vectors of some cosine agree in a band, and differ in at most so many bits.
func ChanceFound(cosine float64, bands, rows, mostDiffering int) (found float64) {
	chances := chancesOfDistances(cosine)
	for d, chance := range chances[:mostDiffering+1] {
		sharedAgree, ownAgree := chanceToAgree(d, 0, rows/2), chanceToAgree(d, rows/2, rows)
		missed := 1.0
		for left := bands; left > 0; left -= FamilySize {
			allDiffer := 1.0
			for range min(left, FamilySize) {
				allDiffer *= 1 - ownAgree
			}
			missed *= 1 - float64(sharedAgree*(1-float64(allDiffer)))
		}
		found += float64(chance * (1 - float64(missed)))
	}
	return min(found, 1)
}

// chanceToAgree is the chance that some bits of a band avoid all that differ, given that those before them do.
func chanceToAgree(differing, first, end int) float64 {
	chance := 1.0
	for drawn := first; drawn < end; drawn++ {
		chance *= float64(max(Bits-drawn-differing, 0)) / float64(Bits-drawn)
	}
	return chance
}

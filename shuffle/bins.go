package shuffle

import "github.com/batchdedup/batchdedup/internal/pool"

const (
	binBits  = 8
	binCount = 1 << binBits
	// chunkPairs is how many pairs are dealt out to the bins at a time.
	chunkPairs = 1 << 14
	// binShare bounds the fullest bin, to one part in so many of all that the bins can hold.
	binShare = 16
)

// bins hold pairs whose keys are hashes, by the keys' first byte.
//
// Sorting a large buffer takes several passes through main memory, and a second buffer. Here pairs are dealt out
// a chunk at a time while they are still in the processor's cache, and each bin is later sorted there too.
// That is twice as fast, and a run is nearly twice as long in the same memory.
type bins struct {
	pairs   []Pair // chunks, in each of which the bins follow each other
	chunks  [][binCount]uint32
	sizes   [binCount]int
	fullest int
}

// isSpread reports whether the keys of a chunk look like hashes.
func isSpread(chunk []Pair) bool {
	var sizes [binCount]int
	for i := range chunk {
		sizes[chunk[i].Key>>(64-binBits)]++
	}
	for _, size := range sizes {
		if size > len(chunk)/binShare {
			return false
		}
	}
	return true
}

// add takes a chunk, and reports whether there is room for another within a limit of so many pairs.
func (b *bins) add(chunk []Pair, limit int) (room bool) {
	start := len(b.pairs)
	if start+len(chunk) > cap(b.pairs) {
		b.pairs = pool.Grow(b.pairs, min(max(4*start, 8*chunkPairs), limit))
	}
	b.pairs = b.pairs[:start+len(chunk)]
	b.chunks = append(b.chunks, [binCount]uint32{})
	ends := &b.chunks[len(b.chunks)-1]
	deal(b.pairs[start:], chunk, ends[:], 0, 64-binBits)
	var previous uint32
	for bin, end := range ends {
		b.sizes[bin] += int(end - previous)
		b.fullest = max(b.fullest, b.sizes[bin])
		previous = end
	}
	return len(b.pairs)+chunkPairs <= limit && b.fullest <= limit/binShare
}

// appendBin appends the pairs of one bin.
func (b *bins) appendBin(dst []Pair, bin int) []Pair {
	dst = pool.Grow(dst, len(dst)+b.sizes[bin])
	chunk := b.pairs
	for i := range b.chunks {
		ends := &b.chunks[i]
		var start uint32
		if bin > 0 {
			start = ends[bin-1]
		}
		dst = append(dst, chunk[start:ends[bin]]...)
		chunk = chunk[ends[binCount-1]:]
	}
	return dst
}

func (b *bins) reset() { *b = bins{pairs: b.pairs[:0], chunks: b.chunks[:0]} }

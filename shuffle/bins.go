package shuffle

import "github.com/batchdedup/batchdedup/internal/base/pool"

const (
	binBits  = 8
	binCount = 1 << binBits
	// chunkPairs is how many pairs are taken from the pool at a time, and how many show whether keys are hashes.
	chunkPairs = 1 << 14
	// pagePairs is no power of two, so that the open ends of the bins do not compete for the same lines of the cache.
	pagePairs = chunkPairs / 65
	// binShare bounds the fullest bin, to one part in so many of all that the bins can hold.
	binShare = 16
)

// bins hold pairs whose keys are hashes, by the keys' first byte.
//
// Sorting a large buffer takes several passes through main memory, and a second buffer. Here each pair goes straight
// to its bin, which is later sorted within the processor's cache.
// That is twice as fast, and a run is nearly twice as long in the same memory.
type bins struct {
	limit  int                // of pairs in all
	open   [binCount][]Pair   // the page that each bin is filling
	filled [binCount][][]Pair // and those before it
	chunks [][]Pair           // from which the pages are cut
	pages  int                // cut so far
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

// add adds a pair, if the open page of its bin has room.
func (b *bins) add(p Pair) (added bool) {
	page := &b.open[p.Key>>(64-binBits)]
	n := len(*page)
	if uint(n) >= uint(cap(*page)) {
		return false
	}
	*page = (*page)[:n+1]
	(*page)[n] = p
	return true
}

// addAll adds a value under each of some keys, up to the first whose open page is full, and returns the rest.
//
//go:noinline
func (b *bins) addAll(keys []uint64, value uint64) (rest []uint64) {
	for i, key := range keys {
		if !b.add(Pair{key, value}) {
			return keys[i:]
		}
	}
	return nil
}

// turnPage gives a key's bin a new page, unless the bins are full.
func (b *bins) turnPage(key uint64) (turned bool) {
	const pagesInChunk = chunkPairs / pagePairs
	bin := key >> (64 - binBits)
	if (b.pages+1)*pagePairs > b.limit || len(b.filled[bin])*pagePairs > b.limit/binShare {
		return false
	}
	if b.pages == len(b.chunks)*pagesInChunk {
		b.chunks = append(b.chunks, pool.Get[Pair](chunkPairs))
	}
	b.filled[bin] = append(b.filled[bin], b.open[bin])
	b.open[bin] = b.chunks[b.pages/pagesInChunk][b.pages%pagesInChunk*pagePairs:][:0:pagePairs]
	clear(b.open[bin][:pagePairs]) // which brings it into the cache in one go, and not a miss at a time
	b.pages++
	return true
}

// drain appends the pairs of one bin, and empties it. Pages are free again once all bins have been drained.
func (b *bins) drain(dst []Pair, bin int) []Pair {
	dst = pool.Grow(dst, len(dst)+len(b.filled[bin])*pagePairs)
	for _, page := range b.filled[bin] {
		dst = append(dst, page...)
	}
	dst = append(dst, b.open[bin]...)
	b.filled[bin] = b.filled[bin][:0]
	b.open[bin] = nil
	if bin == binCount-1 {
		b.pages = 0
	}
	return dst
}

func (b *bins) release() {
	for _, chunk := range b.chunks {
		pool.Put(chunk)
	}
}

package shuffle

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/batchdedup/batchdedup/internal/pool"
)

// A Pair is a fixed-width record. Pairs are ordered by key, then value, and form a set: a pair
// that is added twice is read once.
type Pair struct{ Key, Value uint64 }

const (
	pairSize     = 16
	pairsInBlock = 2048
	// maxPairs caps a sorter's buffer. Merging costs the same for any number of runs, so a larger
	// one would only miss the processor's caches more.
	maxPairs = 1 << 20
)

func (p Pair) less(q Pair) bool {
	return p.Key < q.Key || p.Key == q.Key && p.Value < q.Value
}

// A PairSorter writes pairs, in any order, to a file as sorted runs.
type PairSorter struct {
	file   *File
	memory int
	pairs  []Pair
	bins   *bins // set once the keys have turned out to be hashes; pairs is then only the latest chunk
	radix  radix
	runs   []Run
	cursor PairCursor
}

// NewPairSorter returns a sorter that holds at most memory bytes.
func NewPairSorter(file *File, memory int) *PairSorter {
	return &PairSorter{file: file, memory: memory}
}

// Add adds one pair.
func (s *PairSorter) Add(key, value uint64) {
	if len(s.pairs) == cap(s.pairs) {
		s.makeRoom()
	}
	s.pairs = append(s.pairs, Pair{key, value})
}

func (s *PairSorter) makeRoom() {
	limit := pool.Fit[Pair](min(max(s.memory/(2*pairSize), 16), maxPairs))
	writesRuns := s.file.spiller == nil
	if s.bins == nil && writesRuns && len(s.pairs) == chunkPairs && limit >= 8*chunkPairs && isSpread(s.pairs) {
		s.bins = new(bins)
	}
	switch {
	case s.bins != nil:
		if !s.dealChunk() {
			s.spillBins()
		}
	case cap(s.pairs) < limit:
		s.pairs = pool.Grow(s.pairs, min(max(4*cap(s.pairs), 256), limit))
	default:
		s.spill()
	}
}

// dealChunk moves the latest pairs to the bins, and reports whether those have room for more. They leave
// a quarter of the memory for sorting the fullest.
func (s *PairSorter) dealChunk() (room bool) {
	room = s.bins.add(s.pairs, pool.Fit[Pair](min(s.memory/pairSize/4*3, maxPairs)))
	s.pairs = s.pairs[:0]
	return room
}

func (s *PairSorter) spill() {
	s.radix.sort(s.pairs)
	s.file.addPairs(distinct(s.pairs))
	s.runs = s.file.endRun(s.runs)
	s.pairs = s.pairs[:0]
}

func (s *PairSorter) spillBins() {
	var sorted []Pair // what the last bins have left over of a block, and then the current one
	for bin := range binCount {
		left := len(sorted)
		sorted = s.bins.appendBin(sorted, bin)
		s.radix.sort(sorted[left:])
		sorted = sorted[:left+len(distinct(sorted[left:]))]
		sorted = s.file.addWholeBlocks(sorted)
	}
	s.file.addPairs(sorted)
	pool.Put(sorted)
	s.runs = s.file.endRun(s.runs)
	s.bins.reset()
}

// distinct removes the repeats from sorted pairs, in place.
func distinct(pairs []Pair) []Pair {
	for i := 1; i < len(pairs); i++ {
		if pairs[i].Key == pairs[i-1].Key {
			return pairs[:i-1+len(slices.Compact(pairs[i-1:]))]
		}
	}
	return pairs
}

// Finish writes what is left, and returns the runs.
func (s *PairSorter) Finish() ([]Run, error) {
	if s.bins != nil {
		s.dealChunk()
		s.spillBins()
	} else {
		s.spill()
	}
	s.Release()
	return s.runs, s.file.err
}

// Release gives up the sorter's memory, and with it any pairs that have not been written.
func (s *PairSorter) Release() {
	pool.Put(s.pairs)
	s.pairs = nil
	if s.bins != nil {
		pool.Put(s.bins.pairs)
		s.bins = nil
	}
	s.radix.release()
}

// Sorted reads back what was added to a sorter on a [Shuffler.Spill], straight from memory if it
// all fitted. Once the cursor has been read the sorter can be filled again.
func (s *PairSorter) Sorted() *PairCursor {
	if len(s.runs) == 0 {
		s.radix.sort(s.pairs)
		s.cursor = PairCursor{batch: distinct(s.pairs), err: s.file.err}
		s.pairs = s.pairs[:0]
		return &s.cursor
	}
	runs, err := s.Finish()
	s.runs = nil
	if err != nil {
		return &PairCursor{err: err}
	}
	return s.file.spiller.Pairs(runs, All(), s.memory)
}

// addPairs appends sorted pairs to the current run.
func (f *File) addPairs(pairs []Pair) {
	for block := range slices.Chunk(pairs, pairsInBlock) {
		f.packPairs(block)
		f.add(false, len(block), block[0].Key, block[len(block)-1].Key)
	}
}

// addWholeBlocks appends as many sorted pairs as fill whole blocks, and moves the rest to the front.
func (f *File) addWholeBlocks(pairs []Pair) (rest []Pair) {
	whole := len(pairs) / pairsInBlock * pairsInBlock
	if whole == 0 {
		return pairs
	}
	f.addPairs(pairs[:whole])
	return pairs[:copy(pairs, pairs[whole:])]
}

const pairHeaderSize = 20

// packPairs opens a block with some sorted pairs. Each number is stored as eight bytes and then
// partly overwritten by the next, which is why the payload ends in padding.
func (f *File) packPairs(pairs []Pair) {
	keyWidth, valueWidth, least := widths(pairs)
	size := len(pairs) * (keyWidth + valueWidth)
	dst := f.extend(pairHeaderSize + size + 8)
	binary.LittleEndian.PutUint16(dst, uint16(len(pairs)))
	dst[2] = byte(keyWidth)
	dst[3] = byte(valueWidth)
	binary.LittleEndian.PutUint64(dst[4:], pairs[0].Key)
	binary.LittleEndian.PutUint64(dst[12:], least)
	pack(dst[pairHeaderSize:], pairs, keyWidth, valueWidth, least)
	clear(dst[pairHeaderSize+size:])
}

// widths returns how many bytes hold each step from key to key, and each value above the least.
func widths(pairs []Pair) (keyWidth, valueWidth int, least uint64) {
	key, least, most := pairs[0].Key, pairs[0].Value, pairs[0].Value
	var deltas uint64
	for _, p := range pairs {
		deltas |= p.Key - key
		key = p.Key
		least = min(least, p.Value)
		most = max(most, p.Value)
	}
	return (bits.Len64(deltas) + 7) / 8, (bits.Len64(most-least) + 7) / 8, least
}

// pack is kept apart so that its loop has the registers to itself.
//
//go:noinline
func pack(dst []byte, pairs []Pair, keyWidth, valueWidth int, least uint64) {
	key := pairs[0].Key
	at := 0
	for _, p := range pairs {
		binary.LittleEndian.PutUint64(dst[at:at+8:at+8], p.Key-key)
		at += keyWidth
		binary.LittleEndian.PutUint64(dst[at:at+8:at+8], p.Value-least)
		at += valueWidth
		key = p.Key
	}
}

// An unpacker reads a payload of pairs, some at a time.
type unpacker struct {
	rest                 []byte
	left                 int
	keyWidth, valueWidth int
	key, least           uint64
}

func newUnpacker(payload []byte) unpacker {
	return unpacker{
		rest: payload[pairHeaderSize:], left: int(binary.LittleEndian.Uint16(payload)), keyWidth: int(payload[2]), valueWidth: int(payload[3]),
		key: binary.LittleEndian.Uint64(payload[4:]), least: binary.LittleEndian.Uint64(payload[12:]),
	}
}

// read fills as much of dst as it has pairs left for, and returns how many those are.
func (u *unpacker) read(dst []Pair) int {
	payload, key, least, keyWidth, valueWidth := u.rest, u.key, u.least, u.keyWidth, u.valueWidth
	keyMask, valueMask := uint64(1)<<(8*keyWidth)-1, uint64(1)<<(8*valueWidth)-1
	dst = dst[:min(len(dst), u.left)]
	at := 0
	for i := range dst {
		key += binary.LittleEndian.Uint64(payload[at:at+8:at+8]) & keyMask
		at += keyWidth
		dst[i] = Pair{key, least + binary.LittleEndian.Uint64(payload[at:at+8:at+8])&valueMask}
		at += valueWidth
	}
	u.rest, u.key, u.left = payload[at:], key, u.left-len(dst)
	return len(dst)
}

// unpackPairs overwrites dst with all pairs of a payload.
func unpackPairs(dst []Pair, payload []byte) []Pair {
	u := newUnpacker(payload)
	dst = pool.Grow(dst[:0], u.left)[:u.left]
	u.read(dst)
	return dst
}

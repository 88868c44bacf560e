package shuffle

import (
	"slices"

	"github.com/batchdedup/batchdedup/internal/base/pool"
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
	bins   *bins // set once the keys have turned out to be hashes, and then in place of pairs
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
	p := Pair{key, value}
	switch {
	case s.bins != nil:
		for !s.bins.add(p) {
			if !s.bins.turnPage(key) {
				s.spillBins()
			}
		}
	case len(s.pairs) < cap(s.pairs):
		s.pairs = append(s.pairs, p)
	default:
		s.makeRoom()
		s.Add(key, value)
	}
}

// AddAll adds a value under each of some keys.
func (s *PairSorter) AddAll(keys []uint64, value uint64) {
	for len(keys) > 0 {
		if s.bins != nil {
			keys = s.bins.addAll(keys, value)
		}
		if len(keys) > 0 {
			s.Add(keys[0], value)
			keys = keys[1:]
		}
	}
}

func (s *PairSorter) makeRoom() {
	limit := pool.Fit[Pair](min(max(s.memory/(2*pairSize), 16), maxPairs))
	writesRuns := s.file.spiller == nil
	switch {
	case writesRuns && len(s.pairs) == chunkPairs && limit >= 8*chunkPairs && isSpread(s.pairs):
		s.startBins()
	case cap(s.pairs) < limit:
		s.pairs = pool.Grow(s.pairs, min(max(4*cap(s.pairs), 256), limit))
	default:
		s.spill()
	}
}

// startBins moves the pairs to bins, which leave a quarter of the memory for sorting the fullest.
func (s *PairSorter) startBins() {
	s.bins = &bins{limit: min(s.memory/pairSize/4*3, maxPairs)}
	for _, p := range s.pairs {
		s.Add(p.Key, p.Value)
	}
	pool.Put(s.pairs)
	s.pairs = nil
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
		sorted = s.bins.drain(sorted, bin)
		s.radix.sortWithin(sorted[left:], Partition(bin, binCount))
		sorted = sorted[:left+len(distinct(sorted[left:]))]
		sorted = s.file.addWholeBlocks(sorted)
	}
	s.file.addPairs(sorted)
	pool.Put(sorted)
	s.runs = s.file.endRun(s.runs)
}

// distinct removes the repeats from sorted pairs, in place.
func distinct(pairs []Pair) []Pair {
	i := 0
	for rest := pairs; len(rest) > 4; rest = rest[4:] { // most have none, and this finds that out sooner
		if rest[0] == rest[1] || rest[1] == rest[2] || rest[2] == rest[3] || rest[3] == rest[4] {
			break
		}
		i += 4
	}
	return pairs[:i+len(slices.Compact(pairs[i:]))]
}

// Finish writes what is left, and returns the runs.
func (s *PairSorter) Finish() ([]Run, error) {
	if s.bins != nil {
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
		s.bins.release()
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

package shuffle

import (
	"cmp"
	"math"
	"slices"

	"github.com/batchdedup/batchdedup/internal/base/pool"
)

// A PairCursor reads the merge of some runs of pairs.
//
// A heap would spend a few mispredicted branches on every pair, and more with every doubling of
// the runs. The cursor unpacks a small window of each run instead. Of the windows, one ends first;
// all pairs up to that end are taken from every run and radix-sorted, in the processor's cache.
type PairCursor struct {
	Pair // the current pair, once Next has returned true

	started bool
	batch   []Pair
	inputs  []pairInput
	keys    Range
	windows []Pair
	buffer  []Pair
	radix   radix
	rare    *rareFilter // set if rare keys may be left out
	err     error
}

type pairInput struct {
	window []Pair
	rest   []Pair // of the window
	block  unpacker
	blocks *blockReader
	ended  bool
}

// All windows together hold batchPairs, unless each would then have less than leastWindow.
const batchPairs, leastWindow = 8192, 64

// Pairs returns a cursor over the pairs of runs whose keys lie in the range. It holds about
// memory bytes.
func (s *Shuffler) Pairs(runs []Run, keys Range, memory int) *PairCursor {
	windows := func(Run) int { return 3 * leastWindow * pairSize }
	merge := func(runs []Run, request int, to *File) ([]Run, error) {
		return s.mergePairs(runs, keys, request).Save(to)
	}
	runs, request, err := s.narrow(overlapping(runs, keys), memory, windows, merge)
	if err != nil {
		return &PairCursor{err: err}
	}
	return s.mergePairs(runs, keys, request)
}

func (s *Shuffler) mergePairs(runs []Run, keys Range, request int) *PairCursor {
	c := &PairCursor{keys: keys, inputs: make([]pairInput, len(runs))}
	size := min(max(batchPairs/max(len(runs), 1), leastWindow), pairsInBlock)
	c.windows = pool.Get[Pair](size * len(runs))
	var readers []*blockReader
	readers, c.err = s.openRuns(runs, keys, request)
	for i, blocks := range readers {
		c.inputs[i].window = c.windows[i*size:][:size]
		c.inputs[i].blocks = blocks
	}
	return c
}

// SkipRare lets the cursor pass over keys that have fewer than least pairs, where that is quicker than
// sorting them. It pays if the keys are hashes, and most are rare.
func (c *PairCursor) SkipRare(least int) {
	c.rare = &rareFilter{least: uint8(min(least, math.MaxUint8))}
}

// Next moves to the next pair, and reports whether there is one.
func (c *PairCursor) Next() bool {
	if len(c.batch) == 0 && !c.refill() {
		return false
	}
	c.Pair, c.batch = c.batch[0], c.batch[1:]
	c.started = true
	return true
}

// Err returns the failure, if any, that ended the cursor early.
func (c *PairCursor) Err() error { return c.err }

// Save writes the remaining pairs to a file as one run.
func (c *PairCursor) Save(file *File) ([]Run, error) {
	var block []Pair
	for c.refill() {
		block, c.batch = append(block, c.batch...), nil
		block = file.addWholeBlocks(block)
	}
	file.addPairs(block)
	runs := file.endRun(nil)
	return runs, cmp.Or(c.err, file.err)
}

func (c *PairCursor) refill() bool {
	for len(c.batch) == 0 {
		if !c.takeBatch() {
			return false
		}
	}
	return true
}

func (c *PairCursor) takeBatch() bool {
	bound := Pair{^uint64(0), ^uint64(0)}
	for i := 0; i < len(c.inputs) && c.err == nil; {
		in := &c.inputs[i]
		c.load(in)
		if len(in.rest) == 0 {
			in.blocks.release()
			last := len(c.inputs) - 1
			c.inputs[i], c.inputs[last] = c.inputs[last], pairInput{}
			c.inputs = c.inputs[:last]
			continue
		}
		if end := in.rest[len(in.rest)-1]; end.less(bound) {
			bound = end
		}
		i++
	}
	switch {
	case c.err != nil || len(c.inputs) == 0:
		pool.Put(c.windows)
		pool.Put(c.buffer)
		c.windows, c.buffer, c.inputs = nil, nil, nil
		c.radix.release()
		return false
	case len(c.inputs) == 1:
		c.batch, c.inputs[0].rest = c.inputs[0].rest, nil
		return true
	}
	c.buffer = pool.Grow(c.buffer[:0], len(c.windows))
	for i := range c.inputs {
		rest := c.inputs[i].rest
		n := countUpTo(rest, bound)
		c.buffer, c.inputs[i].rest = append(c.buffer, rest[:n]...), rest[n:]
	}
	if c.rare != nil {
		c.buffer = c.rare.filter(c.buffer, bound.Key)
	}
	c.radix.sort(c.buffer)
	c.batch = distinct(c.buffer)
	return true
}

// countUpTo returns how many of some sorted pairs do not exceed a bound. Most are taken as a rule, so it
// counts down from the end.
func countUpTo(pairs []Pair, bound Pair) int {
	const stride = 8
	n := len(pairs)
	for n > stride && bound.Key < pairs[n-stride].Key {
		n -= stride
	}
	for n > 0 && bound.less(pairs[n-1]) {
		n--
	}
	return n
}

// load fills an input's window with its next pairs in the range, once a quarter of it is free.
func (c *PairCursor) load(in *pairInput) {
	if 4*len(in.rest) > 3*len(in.window) {
		return
	}
	n := copy(in.window, in.rest)
	for n < len(in.window) && !in.ended {
		if in.block.left == 0 {
			var payload []byte
			payload, c.err = in.blocks.next()
			if payload == nil {
				in.ended = true
				break
			}
			in.block = newUnpacker(payload)
		}
		fresh := in.window[n : n+in.block.read(in.window[n:])]
		for len(fresh) > 0 && fresh[len(fresh)-1].Key > c.keys.Last {
			fresh, in.ended = fresh[:len(fresh)-1], true
		}
		if len(fresh) > 0 && fresh[0].Key < c.keys.First {
			fresh = slices.DeleteFunc(fresh, func(p Pair) bool { return p.Key < c.keys.First })
		}
		n += len(fresh)
	}
	in.rest = in.window[:n]
}

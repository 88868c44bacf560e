package spans

// A window travels as a pair: 64 bits of its hash, and then as many more bits of the hash as there is room for, its
// position, and a digest of its symbols. Up to 2^32 units, a match thus rests on 88 bits or more. In a larger corpus each
// window is sent in two rounds, under different hashes, and is repeated only if both say so.
//
// Words alone decide what is repeated. But "12 + 7" is no copy of "12 - 7", so a repeat is exact, and may be cut, only
// if an earlier one has the same digest too.

import (
	"math"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
	"github.com/batchdedup/batchdedup/internal/base/paged"
	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/stages/internal/mapper"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

var (
	windowStage = task.NewStage("window", windowTask)
	repeatStage = task.NewStage("repeat", repeatTask)
)

// A code says how windows are packed into pairs.
type code struct {
	PositionBits int    `json:"position_bits"`
	Rounds       uint64 `json:"rounds"` // with two, the lowest bit of a key tells which
}

// symbolBits is the size of the digest of a window's symbols.
const symbolBits = 8

// A mark's value is the position at which the window first stood, and then these bits.
const (
	markRound = 1 << iota
	markExact
	markStartsCopies // this window and all up to the next markEndsCopies are exact repeats
	markEndsCopies
	markBits = iota
)

// oneRoundBits is the most that a position may take and leave a match 88. Tests lower it.
var oneRoundBits = 32

func codeFor(units uint64) code {
	c := code{PositionBits: bits.Len64(units), Rounds: 1}
	if c.PositionBits > oneRoundBits {
		c.Rounds = 2
	}
	return c
}

type windowArgs struct {
	mapper.Source
	Code code `json:"code"`
}

// A windowWriter packs the windows of one document at a time.
type windowWriter struct {
	code
	sorter       *shuffle.PairSorter
	start, scope uint64 // of the document
}

// add takes a window's first unit, a hash of at least 122 bits, and the digest of its symbols.
func (w *windowWriter) add(unit int, a, b uint64, symbols uint8) {
	place := (w.start+uint64(unit))<<symbolBits | uint64(symbols)
	for round := range w.Rounds {
		check := kernel.Mix(b ^ (w.scope + round))
		key := kernel.Mix(a+check)&^(w.Rounds-1) | round
		w.sorter.Add(key, check<<((w.PositionBits+symbolBits)&63)|place)
	}
}

func windowTask(env *plan.Env, t *task.Task, args windowArgs) (task.None, error) {
	starts := t.ReadPairs(startsFile, t.Reserve(5))
	chosen := t.ReadPairs(chosenFile, t.Reserve(5))
	out := &windowWriter{code: args.Code, sorter: t.SortPairs(windowsFile, t.Reserve(35))}
	c := newCutter(env.Spans)
	var stretches []span
	return task.None{}, args.Open(env, t).Each(func(r *mapper.Row) error {
		if !starts.Seek(r.Number) {
			return nil
		}
		out.start = starts.Value
		out.scope = xxh3.Hash(r.ScopeKey)
		switch {
		case c.Unit != plan.UnitWindow:
			c.writeBlocks(c.Text(r), out)
		case !usesStreaks(env.Spans):
			c.writeWindows(c.Text(r), []span{{end: math.MaxInt32}}, out)
		case chosen.Seek(r.Number):
			stretches = stretches[:0]
			for stretch := range chosen.Values() {
				stretches = append(stretches, span{first: stretch >> 32, end: uint64(uint32(stretch))})
			}
			c.writeWindows(c.Text(r), stretches, out)
		}
		return nil
	})
}

// repeatTask goes through the occurrences of each window in order. Those that overlap count as one.
func repeatTask(env *plan.Env, t *task.Task, c code) (_ task.None, err error) {
	defer paged.Catch(&err)
	in := t.ReadPairs(windowsFile, t.Reserve(45))
	in.SkipRare(2)
	out := t.SortPairs(marksFile, t.Reserve(45))
	waiting := paged.New[uint64](t.Shuffler().TempFile, t.Reserve(10), 4<<10) // until enough have been counted
	defer waiting.Release()
	window, minCount := width(env.Spans), env.Spans.MinCount
	cutsAll := env.Spans.Cut == plan.CutAll
	placeMask := uint64(1)<<(c.PositionBits+symbolBits) - 1 // a place is a position and its symbols

	var key, check, first, counted uint64 // first is a place, and counted the position of the last occurrence that was
	var seen [1 << symbolBits]bool
	count := 0
	mark := func(place uint64) {
		position, stood, symbols := place>>symbolBits, first>>symbolBits, uint8(place)
		value := stood<<markBits | key&(c.Rounds-1)
		if cutsAll || seen[symbols] {
			value |= markExact
		}
		if cutsAll || position >= stood+window {
			out.Add(position, value)
		}
		seen[symbols] = true
	}
	for in.Next() {
		place := in.Value & placeMask
		position := place >> symbolBits
		if count == 0 || in.Key != key || in.Value&^placeMask != check {
			key = in.Key
			check = in.Value &^ placeMask
			first = place
			counted = position
			count = 1
			waiting.Reset()
			continue
		}
		if count < minCount && position >= counted+window {
			counted = position
			count++
			if count == minCount {
				clear(seen[:])
				mark(first)
				for i := range waiting.Len() {
					mark(*waiting.At(i))
				}
			}
		}
		if count == minCount {
			mark(place)
		} else {
			waiting.Append(place)
		}
	}
	return task.None{}, nil
}

package spans

// A window travels as a pair: 64 bits of its hash, and then its position below as many more bits of the hash
// as there is room for. Up to 2^32 units, a match thus rests on 96 bits or more. In a larger corpus each
// window is sent in two rounds, under different hashes, and is repeated only if both say so.

import (
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
	"github.com/batchdedup/batchdedup/internal/base/paged"
	"github.com/batchdedup/batchdedup/internal/runner/task"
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

// oneRoundBits is the most that a position may take and leave a match 96. Tests lower it.
var oneRoundBits = 32

func codeFor(units uint64) code {
	c := code{PositionBits: max(bits.Len64(units), oneRoundBits), Rounds: 1}
	if c.PositionBits > oneRoundBits {
		c.Rounds = 2
	}
	return c
}

type windowArgs struct {
	mapper.Source
	Code code `json:"code"`
}

func windowTask(env *plan.Env, t *task.Task, args windowArgs) (task.None, error) {
	starts := t.ReadPairs(startsFile, t.Reserve(5))
	out := t.SortPairs(windowsFile, t.Reserve(40))
	c := &cutter{SpansConfig: env.Spans}
	roundMask := args.Code.Rounds - 1
	var start, scope uint64
	add := func(unit int, a, b uint64) {
		for round := range args.Code.Rounds {
			check := kernel.Mix(b ^ (scope + round))
			key := kernel.Mix(a+check)&^roundMask | round
			out.Add(key, check<<args.Code.PositionBits|(start+uint64(unit)))
		}
	}
	return task.None{}, args.Open(env, t).Each(func(r *mapper.Row) error {
		if starts.Seek(r.Number) {
			start = starts.Value
			scope = xxh3.Hash(r.ScopeKey)
			c.eachWindow(c.Text(r), add)
		}
		return nil
	})
}

// repeatTask goes through the occurrences of each window in order. Those that overlap count as one.
func repeatTask(env *plan.Env, t *task.Task, c code) (_ task.None, err error) {
	defer paged.Catch(&err)
	in := t.ReadPairs(windowsFile, t.Reserve(45))
	out := t.SortPairs(marksFile, t.Reserve(45))
	waiting := paged.New[uint64](t.Shuffler().TempFile, t.Reserve(10), 4<<10) // until enough have been counted
	defer waiting.Release()
	window, minCount := width(env.Spans), env.Spans.MinCount
	cutsAll := env.Spans.Cut == plan.CutAll
	positionMask := uint64(1)<<c.PositionBits - 1

	var key, check, first, counted uint64 // counted is the position of the last occurrence that was
	count := 0
	mark := func(position uint64) {
		if cutsAll || position >= first+window {
			out.Add(position, first<<1|key&(c.Rounds-1))
		}
	}
	for in.Next() {
		position := in.Value & positionMask
		if count == 0 || in.Key != key || in.Value&^positionMask != check {
			key = in.Key
			check = in.Value &^ positionMask
			first = position
			counted = position
			count = 1
			waiting.Reset()
			continue
		}
		if count < minCount && position >= counted+window {
			counted = position
			count++
			if count == minCount {
				mark(first)
				for i := range waiting.Len() {
					mark(*waiting.At(i))
				}
			}
		}
		if count == minCount {
			mark(position)
		} else {
			waiting.Append(position)
		}
	}
	return task.None{}, nil
}

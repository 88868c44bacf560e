package task

import (
	"slices"

	"github.com/batchdedup/batchdedup/shuffle"
)

// The three kinds of data that tasks pass on. Each is a list of runs in the store.
type (
	// Pairs are sorted runs of two numbers each.
	Pairs []shuffle.Run
	// Records are sorted runs of a number and some bytes each.
	Records []shuffle.Run
	// A Stream is plain bytes.
	Stream []shuffle.Run
)

// The names under which tasks write each kind of data, and later tasks read it.
type (
	// A PairFile names [Pairs].
	PairFile string
	// A RecordFile names [Records].
	RecordFile string
	// A StreamFile names a [Stream].
	StreamFile string
)

// Files holds the runs of several inputs or outputs, by name.
type Files map[string][]shuffle.Run

// An Input is data on its way to the tasks of a stage.
type Input struct {
	name    string
	runs    []shuffle.Run
	records bool
	access  access
	extra   int64 // bytes that its records refer to
}

// An access is the way in which tasks read an input.
type access int

const (
	merged   access = iota // each reads all of its own range
	lookedUp               // each looks some keys of its own range up
	whole                  // each reads all of it
)

// From returns an input of which each task reads its own range of keys.
func (f PairFile) From(pairs ...Pairs) Input {
	return Input{name: string(f), runs: join(pairs)}
}

// From returns an input of which each task reads its own range of keys.
func (f RecordFile) From(records ...Records) Input {
	return Input{name: string(f), runs: join(records), records: true}
}

// From returns an input that a task reads whole.
func (f StreamFile) From(stream Stream) Input {
	return Input{name: string(f), runs: stream, access: whole}
}

// join puts lists of runs end to end. It does not copy a single one, which the parts that are given it then share.
func join[List ~[]shuffle.Run](lists []List) List {
	if len(lists) == 1 {
		return lists[0]
	}
	return slices.Concat(lists...)
}

// LookedUp marks an input that tasks only visit here and there. It is passed on as it is, and is no
// reason for a task to run.
func (in Input) LookedUp() Input {
	in.access = lookedUp
	return in
}

// StandingFor says that the input's records refer to values of this total size, which count toward a task's work.
func (in Input) StandingFor(bytes int64) Input {
	in.extra = bytes
	return in
}

// Whole marks an input that every task needs all of.
func (in Input) Whole() Input {
	in.access = whole
	return in
}

// Stored returns the bytes that runs take in the store.
func Stored(runs []shuffle.Run) (sum int64) {
	for _, run := range runs {
		sum += run.End - run.Start
	}
	return sum
}

// Size returns the bytes of runs, uncompressed.
func Size(runs []shuffle.Run) (sum int64) {
	for _, run := range runs {
		sum += run.Bytes
	}
	return sum
}

// Count returns the number of pairs or records in runs.
func Count(runs []shuffle.Run) (sum int64) {
	for _, run := range runs {
		sum += run.Count
	}
	return sum
}

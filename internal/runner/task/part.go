package task

// Every task of a stage may read from every run of an input, so to list each task's runs would take
// tasks times runs. A part holds only the input's one list and a range of keys, and the task picks its
// runs when it starts. What must be known sooner, their weight and their digest, is summed in a segment
// tree over the parts, where a run visits a logarithm of them. Memory is linear in parts and runs.

import (
	"encoding/binary"
	"slices"
	"sort"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/shuffle"
)

// A Part is what one task reads.
type Part struct {
	Keys   shuffle.Range `json:"keys"`
	Inputs []share       `json:"inputs,omitempty"`
	Weight int64         `json:"weight"`          // its share of the stage's work, in bytes
	Chain  string        `json:"chain,omitempty"` // tasks with the same one start in order, joined by [Task.Relay]

	merges bool
}

// A share is those runs of an input that overlap some keys. There is at least one.
type share struct {
	Name string        `json:"name"`
	Keys shuffle.Range `json:"keys"`
	List int           `json:"list"` // which list of its page has the runs, once it is saved

	list  []shuffle.Run // the whole input's, which other shares have too
	whole bool          // all of the list is read, and the tally has no digest
	tally
}

// A listID tells one input's list of runs from the others in memory.
type listID struct {
	first  *shuffle.Run
	length int
}

func (s *share) listID() listID { return listID{&s.list[0], len(s.list)} }

// A tally sums up some runs of a list.
type tally struct {
	count      int
	first, end int    // their places in the list are from first up to end
	digest     uint64 // the sum of theirs
}

func (t *tally) add(more tally) {
	if more.count == 0 {
		return
	}
	if t.count == 0 {
		t.first = more.first
	}
	t.count += more.count
	t.first = min(t.first, more.first)
	t.end = max(t.end, more.end)
	t.digest += more.digest
}

// tallyOf returns the tally of the ith run. It leaves the file's name out, so that it is the same
// whichever attempt wrote the run.
func tallyOf(list []shuffle.Run, i int) tally {
	run := &list[i]
	fields := make([]byte, 0, 64)
	for _, n := range []uint64{
		uint64(run.Start), uint64(run.Index), uint64(run.End), run.First, run.Last, uint64(run.Count), uint64(run.Bytes), run.Sum,
	} {
		fields = binary.LittleEndian.AppendUint64(fields, n)
	}
	return tally{count: 1, first: i, end: i + 1, digest: xxh3.Hash(fields)}
}

func overlaps(run *shuffle.Run, keys shuffle.Range) bool {
	return run.First <= keys.Last && run.Last >= keys.First
}

// overlapping appends those of the runs that may hold some of the keys.
func overlapping(dst, runs []shuffle.Run, keys shuffle.Range) []shuffle.Run {
	for i := range runs {
		if overlaps(&runs[i], keys) {
			dst = append(dst, runs[i])
		}
	}
	return dst
}

// width returns how many keys there are from first to last.
func width(first, last uint64) float64 { return float64(last-first) + 1 }

// density returns a run's bytes for each key, as if its keys were evenly spread.
func density(run *shuffle.Run) float64 { return float64(run.Bytes) / width(run.First, run.Last) }

// IsEmpty reports whether the part has nothing to merge.
func (p Part) IsEmpty() bool { return !p.merges }

// Has reports whether the part has any run of the named input.
func (p Part) Has(input string) bool {
	return slices.ContainsFunc(p.Inputs, func(s share) bool { return s.Name == input })
}

// Files returns the part's runs.
func (p Part) Files() Files {
	files := Files{}
	for _, s := range p.Inputs {
		files[s.Name] = overlapping(files[s.Name], s.list[s.first:s.end], s.Keys)
	}
	return files
}

// Add gives the part what it needs of an input.
func (p *Part) Add(in Input) {
	parts := []Part{*p}
	deal(parts, in)
	*p = parts[0]
}

// take gives the part a share of an input, unless that is empty.
func (p *Part) take(in Input, runs tally, bytes float64) {
	if runs.count == 0 {
		return
	}
	s := share{Name: in.name, Keys: p.Keys, list: in.runs, whole: in.access == whole, tally: runs}
	if s.whole {
		s.Keys = shuffle.All()
	} else {
		p.Weight += int64(runs.count) + int64(bytes)
		p.merges = p.merges || in.access == merged
	}
	p.Inputs = append(slices.Clip(p.Inputs), s) // a copy of the part must not see it
}

// divide returns a part of the inputs for each of some ascending ranges.
func divide(ranges []shuffle.Range, inputs ...Input) []Part {
	parts := make([]Part, len(ranges))
	for i, keys := range ranges {
		parts[i].Keys = keys
	}
	for _, in := range inputs {
		deal(parts, in)
	}
	return parts
}

// A node of the segment tree holds runs that cover all keys of the parts below it. Of n parts, the ith is
// node n+i, and the parent of node j is j/2.
type node struct {
	tally
	density float64
	bytes   float64 // of the runs that begin or end in a part, which only its own node holds
}

func (n *node) add(more node) {
	n.tally.add(more.tally)
	n.density += more.density
	n.bytes += more.bytes
}

// deal gives each of some parts, whose keys ascend, its share of an input.
func deal(parts []Part, in Input) {
	if in.access == whole || len(in.runs) == 0 {
		for i := range parts {
			parts[i].take(in, tally{count: len(in.runs), end: len(in.runs)}, 0)
		}
		return
	}
	n := len(parts)
	tree := make([]node, 2*n)
	for r := range in.runs {
		run := &in.runs[r]
		first := sort.Search(n, func(i int) bool { return parts[i].Keys.Last >= run.First })
		last := sort.Search(n, func(i int) bool { return parts[i].Keys.First > run.Last }) - 1
		if first > last {
			continue
		}
		covering := node{tally: tallyOf(in.runs, r), density: density(run)}
		for _, i := range slices.Compact([]int{first, last}) {
			keys := width(max(run.First, parts[i].Keys.First), min(run.Last, parts[i].Keys.Last))
			tree[n+i].add(node{tally: covering.tally, bytes: keys * covering.density})
		}
		for left, right := n+first+1, n+last; left < right; left, right = (left+1)/2, right/2 {
			if left%2 == 1 {
				tree[left].add(covering)
			}
			if right%2 == 1 {
				tree[right-1].add(covering)
			}
		}
	}
	for j := 2; j < len(tree); j++ {
		tree[j].add(tree[j/2])
	}
	for i := range parts {
		leaf, keys := &tree[n+i], parts[i].Keys
		parts[i].take(in, leaf.tally, leaf.bytes+leaf.density*width(keys.First, keys.Last))
	}
}

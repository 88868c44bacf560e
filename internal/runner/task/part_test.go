package task

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/batchdedup/batchdedup/shuffle"
)

func TestAPartHasTheRunsThatOverlapIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var runs []shuffle.Run
		for i := range rapid.IntRange(0, 40).Draw(t, "runs") {
			a, b := rapid.Uint64().Draw(t, "key"), rapid.Uint64().Draw(t, "key")
			runs = append(runs, shuffle.Run{First: min(a, b), Last: max(a, b), Bytes: rapid.Int64Range(0, 1<<30).Draw(t, "bytes"), Sum: uint64(i)})
		}
		ranges := slices.DeleteFunc(Hashes(rapid.IntRange(1, 50).Draw(t, "parts")), func(shuffle.Range) bool { return rapid.Bool().Draw(t, "gap") })
		for i, part := range divide(ranges, PairFile("in").From(runs)) {
			var want []shuffle.Run
			var weight float64
			var digest uint64
			for r, run := range runs {
				if first, last := max(run.First, ranges[i].First), min(run.Last, ranges[i].Last); first <= last {
					want = append(want, run)
					weight += 1 + float64(run.Bytes)*width(first, last)/width(run.First, run.Last)
					digest += tallyOf(runs, r).digest
				}
			}
			if got := part.Files()["in"]; !slices.Equal(got, want) || part.Has("in") == part.IsEmpty() || part.IsEmpty() != (want == nil) {
				t.Fatalf("part %d has %v, want %v", i, got, want)
			}
			if math.Abs(float64(part.Weight)-weight) > 2 || want != nil && part.Inputs[0].digest != digest {
				t.Fatalf("part %d weighs %d, want %f, or has the wrong digest", i, part.Weight, weight)
			}
		}
	})
}

func TestADigestFollowsOnlyTheContentsThatATaskReads(t *testing.T) {
	digests := func(second shuffle.Run, access access) [2]string {
		in := Input{name: "in", runs: []shuffle.Run{{File: "a", Last: 9}, second}, access: access}
		parts := divide([]shuffle.Range{{Last: 9}, {First: 10, Last: 19}}, in)
		specs := []storedSpec{{Part: parts[0]}, {Part: parts[1], Number: 1}}
		setDigests(specs)
		return [2]string{specs[0].Digest, specs[1].Digest}
	}
	run, renamed, changed := shuffle.Run{File: "b", First: 10, Last: 19}, shuffle.Run{File: "c", First: 10, Last: 19}, shuffle.Run{File: "b", First: 10, Last: 19, Sum: 1}
	for _, access := range []access{merged, whole} {
		before, after := digests(run, access), digests(changed, access)
		if digests(renamed, access) != before || after[1] == before[1] || (after[0] == before[0]) != (access == merged) {
			t.Errorf("with access %d, the digests went from %v to %v", access, before, after)
		}
	}
}

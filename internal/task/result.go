package task

import (
	"encoding/json"

	"github.com/batchdedup/batchdedup/shuffle"
)

// A Result holds the manifests of a stage, in the order of its specs.
type Result []*Manifest

// Runs returns all runs of an output.
func (r Result) Runs(output string) []shuffle.Run {
	var runs []shuffle.Run
	for _, manifest := range r {
		runs = append(runs, manifest.Outputs[output]...)
	}
	return runs
}

// Count returns the sum of a counter.
func (r Result) Count(name string) (sum int64) {
	for _, manifest := range r {
		sum += manifest.Counts[name]
	}
	return sum
}

// Notes returns what each task passed to SetNote, or the zero T where it passed nothing.
func Notes[T any](r Result) ([]T, error) {
	notes := make([]T, len(r))
	for i, manifest := range r {
		if manifest.Note != nil {
			if err := json.Unmarshal(manifest.Note, &notes[i]); err != nil {
				return nil, err
			}
		}
	}
	return notes, nil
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

// Divide returns a spec for each range, with those runs of the inputs that overlap it.
func Divide(ranges []shuffle.Range, inputs Files) []Spec {
	specs := make([]Spec, len(ranges))
	for i, keys := range ranges {
		specs[i] = Spec{Keys: keys, Inputs: Files{}}
		for name, runs := range inputs {
			specs[i].Add(name, runs)
		}
	}
	return specs
}

// Add gives the task those runs that overlap its keys as an input, and adds to its weight as if
// their keys were evenly spread.
func (s *Spec) Add(input string, runs []shuffle.Run) {
	for _, run := range runs {
		if first, last := max(run.First, s.Keys.First), min(run.Last, s.Keys.Last); first <= last {
			s.Inputs[input] = append(s.Inputs[input], run)
			s.Weight += 1 + int64(float64(run.Bytes)*(float64(last-first)+1)/(float64(run.Last-run.First)+1))
		}
	}
}

// A Space cuts all keys of some kind into n ranges, or fewer, with about equally many in each.
type Space func(n int) []shuffle.Range

// Hashes is the Space of evenly spread keys.
func Hashes(n int) []shuffle.Range {
	ranges := make([]shuffle.Range, n)
	for i := range ranges {
		ranges[i] = shuffle.Partition(i, n)
	}
	return ranges
}

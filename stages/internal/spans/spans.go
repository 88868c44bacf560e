// Package spans finds the passages that repeat in a corpus.
//
// The usual tool is a suffix array, which must fit in memory. This package sorts hashes instead. It lays all
// documents end to end in keep order, so that every unit (a word, a line or a paragraph) has a position. A
// window is --min-words words, or one line or paragraph.
//
//	measure   count each document's units, and hash its streaks: stretches of windows, which streak.go explains
//	rank      put the documents in keep order, and give each its first position
//	place     give the streaks their positions
//	compare   bring like streaks together, to tell the unique ones and the copies from the rest
//	choose    mark the windows of the copies, and list those of the rest
//	window    write (hash, position) for the listed windows, or for all if they are short
//	repeat    bring equal hashes together, and mark the windows that are repeated
//	join      merge each document's marks into spans
//	source    find the document in which each span's opening words first stood
//	locate    read the documents concerned again, to turn positions into bytes
//	write     add ids, and stage the tables
//
// The input is read three times and never stored. A task holds one document, and the buffers of its sorters.
package spans

import (
	"context"
	"slices"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/stages/internal/mapper"
	"github.com/batchdedup/batchdedup/stages/internal/output"
	"github.com/batchdedup/batchdedup/stages/internal/passage"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// The files of this package's tasks. Pairs are written (key, value), and records key: value.
const (
	sizesFile     task.RecordFile = "sizes"     // row's number: units, keep order
	protectedFile task.PairFile   = "protected" // (row's number, 0)
	startsFile    task.PairFile   = "starts"    // (row's number, first position)
	ownersFile    task.PairFile   = "owners"    // (last position of a document, owner)
	streaksFile   task.RecordFile = "streaks"   // row's number: streaks
	placedFile    task.RecordFile = "placed"    // start of a streak's name: the rest, its position and its length
	verdictsFile  task.PairFile   = "verdicts"  // (position of a streak, verdict)
	chosenFile    task.PairFile   = "chosen"    // (row's number, first unit and end of some windows)
	windowsFile   task.PairFile   = "windows"   // (hash, more of the hash, position and symbols)
	marksFile     task.PairFile   = "marks"     // (position, first position of the same words, and markBits)
	spansFile     task.RecordFile = "spans"     // position of the source: span
	requestsFile  task.RecordFile = "requests"  // row's number: request
	answersFile   task.RecordFile = "answers"   // row's number: answer
)

// Stages are all of this package's.
var Stages = []task.Handler[*plan.Env]{
	measureStage, rankStage, placeStage, compareStage, chooseStage, windowStage, repeatStage, joinStage, sourceStage, locateStage, writeStage,
}

// Mark returns the marks of the repeated windows.
func Mark(ctx context.Context, env *plan.Env, in *plan.Inputs, m *Measured, layout *Layout) (task.Pairs, error) {
	var copies, chosen task.Pairs
	var err error
	if usesStreaks(env.Spans) {
		if copies, chosen, err = compareStreaks(ctx, env, m, layout); err != nil {
			return nil, err
		}
	}
	specs, err := readingSpecs(ctx, env, windowStage.Name(), in, m.Rows, startsFile.From(layout.starts), chosenFile.From(chosen))
	if err != nil {
		return nil, err
	}
	code := codeFor(layout.Units)
	windowSpecs := make([]task.Spec[windowArgs], len(specs))
	for i, spec := range specs {
		windowSpecs[i] = task.Spec[windowArgs]{Part: spec.Part, Args: windowArgs{spec.Args, code}}
	}
	hashed, err := windowStage.Run(ctx, env, windowSpecs)
	if err != nil {
		return nil, err
	}
	repeated, err := repeatStage.RunPartitioned(ctx, env, task.Hashes, code, windowsFile.From(hashed.Pairs(windowsFile)))
	return slices.Concat(copies, repeated.Pairs(marksFile)), err
}

// compareStreaks returns the marks of the streaks that are copies, and the windows that must be sorted.
func compareStreaks(ctx context.Context, env *plan.Env, m *Measured, layout *Layout) (marks, chosen task.Pairs, _ error) {
	placed, err := placeStage.RunPartitioned(ctx, env, m.Rows.Space(), codeFor(layout.Units), streaksFile.From(m.streaks), startsFile.From(layout.starts))
	if err != nil {
		return nil, nil, err
	}
	compared, err := compareStage.RunPartitioned(ctx, env, minimizers, task.None{}, placedFile.From(placed.Records(placedFile)))
	if err != nil {
		return nil, nil, err
	}
	verdicts := verdictsFile.From(compared.Pairs(verdictsFile))
	done, err := chooseStage.RunPartitioned(ctx, env, layout.space, task.None{}, verdicts, ownersFile.From(layout.owners).LookedUp())
	return done.Pairs(marksFile), done.Pairs(chosenFile), err
}

// Locate turns marks into spans, and returns their bytes and their sources, by the numbers of their rows.
func Locate(ctx context.Context, env *plan.Env, in *plan.Inputs, rows *mapper.Rows, layout *Layout, marks task.Pairs) (task.Records, error) {
	owners := ownersFile.From(layout.owners).LookedUp()
	joined, err := joinStage.RunPartitioned(ctx, env, layout.space, codeFor(layout.Units), marksFile.From(marks), owners)
	if err != nil {
		return nil, err
	}
	sourced, err := sourceStage.RunPartitioned(ctx, env, layout.space, task.None{}, spansFile.From(joined.Records(spansFile)), owners)
	if err != nil {
		return nil, err
	}
	specs, err := readingSpecs(ctx, env, locateStage.Name(), in, rows, requestsFile.From(sourced.Records(requestsFile)))
	if err != nil {
		return nil, err
	}
	located, err := locateStage.Run(ctx, env, specs)
	return located.Records(answersFile), err
}

// readingSpecs returns a spec for each split for which some inputs have anything.
func readingSpecs(
	ctx context.Context, env *plan.Env, stage string, in *plan.Inputs, rows *mapper.Rows, inputs ...task.Input,
) (specs []task.Spec[mapper.Source], _ error) {
	all, hasInput, err := mapper.SourcesWith(ctx, env, stage, in, rows, inputs...)
	for i, spec := range all {
		if hasInput[i] {
			specs = append(specs, spec)
		}
	}
	return specs, err
}

// Write stages the result.
func Write(ctx context.Context, env *plan.Env, in *plan.Inputs, rows *mapper.Rows, answers task.Records, dropped task.Pairs) (*passage.Written, error) {
	specs, err := passage.WriteSpecs(ctx, env, writeStage.Name(), rows, answersFile.From(answers), output.DroppedFile.From(dropped))
	if err != nil {
		return nil, err
	}
	written, err := writeStage.Run(ctx, env, specs)
	if err != nil {
		return nil, err
	}
	return passage.Conclude(ctx, env, in, rows, written)
}

package task

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
)

// An Env is what all tasks of a job have in common, such as its settings.
type Env interface {
	Runner() *Runner
}

// None is the arguments or the note of a stage that has none.
type None struct{}

// A Stage is a set of tasks that run one function. Each task is given Args, and leaves a small Note
// beside its outputs. Both travel as JSON.
type Stage[E Env, Args, Note any] struct {
	kind string // by which a worker in another process finds the function
	name string // unique in the job
	do   func(E, *Task, Args) (Note, error)
}

// NewStage returns the stage of a function.
func NewStage[E Env, Args, Note any](kind string, do func(E, *Task, Args) (Note, error)) Stage[E, Args, Note] {
	return Stage[E, Args, Note]{kind: kind, name: kind, do: do}
}

// Name returns the name by which progress and reports call the stage.
func (s Stage[E, Args, Note]) Name() string { return s.name }

// Suffixed returns the stage under a longer name, for a job that runs it more than once.
// An empty suffix changes nothing.
func (s Stage[E, Args, Note]) Suffixed(suffix string) Stage[E, Args, Note] {
	if suffix != "" {
		s.name += "-" + suffix
	}
	return s
}

// A Spec is all that a task depends on, beside its Env.
type Spec[Args any] struct {
	Part
	Args Args
}

// Specs gives each part the same arguments.
func Specs[Args any](parts []Part, args Args) []Spec[Args] {
	specs := make([]Spec[Args], len(parts))
	for i, part := range parts {
		specs[i] = Spec[Args]{part, args}
	}
	return specs
}

// Run runs those tasks that have not been finished before.
func (s Stage[E, Args, Note]) Run(ctx context.Context, env E, specs []Spec[Args]) (Result[Note], error) {
	r := env.Runner()
	stored := make([]storedSpec, len(specs))
	for i, spec := range specs {
		stored[i] = storedSpec{Stage: s.name + r.Round, Kind: s.kind, Number: i, Part: spec.Part, args: &specs[i].Args, Run: r.Name}
	}
	manifests, err := r.run(ctx, stored, s.bind(env))
	if err != nil {
		return Result[Note]{}, err
	}
	result := Result[Note]{Notes: make([]Note, len(manifests)), manifests: manifests}
	for i, done := range manifests {
		if err := json.Unmarshal(done.Note, &result.Notes[i]); err != nil {
			return Result[Note]{}, err
		}
	}
	return result, nil
}

// RunPartitioned cuts a space of keys into ranges, more of them for larger inputs, and runs a task for
// each range that has something to merge.
func (s Stage[E, Args, Note]) RunPartitioned(
	ctx context.Context, env E, space Space, args Args, inputs ...Input,
) (Result[Note], error) {
	r := env.Runner()
	parts, err := r.Partition(ctx, s.name, space, space(r.Sizes.Tasks(work(inputs))), inputs...)
	if err != nil {
		return Result[Note]{}, err
	}
	parts = slices.DeleteFunc(parts, Part.IsEmpty)
	return s.Run(ctx, env, Specs(parts, args))
}

// A Handler is a [Stage] with any arguments and notes.
type Handler[E Env] interface {
	handles(kind string) bool
	bind(E) taskFunc
}

func (s Stage[E, Args, Note]) handles(kind string) bool { return kind == s.kind }

func (s Stage[E, Args, Note]) bind(env E) taskFunc {
	return func(t *Task) (json.RawMessage, error) {
		var args Args
		if err := json.Unmarshal(t.spec.arguments(), &args); err != nil {
			return nil, err
		}
		note, err := s.do(env, t, args)
		if err != nil {
			return nil, err
		}
		return json.Marshal(note)
	}
}

// RunOne runs one task that an external Runner has left pending, unless it is finished already.
// The handlers are all the stages that the job may have.
func RunOne[E Env](ctx context.Context, env E, handlers []Handler[E], stage string, number int) error {
	r := env.Runner()
	spec, err := r.loadSpec(ctx, stage, number)
	if err != nil {
		return err
	}
	if done, err := r.loadManifest(ctx, spec); done != nil || err != nil {
		return err
	}
	var do taskFunc
	if spec.Kind == mergeKind {
		do = mergeStage.bind(r)
	}
	for _, handler := range handlers {
		if handler.handles(spec.Kind) {
			do = handler.bind(env)
		}
	}
	if do == nil {
		return fmt.Errorf("this release has no tasks of kind %q", spec.Kind)
	}
	_, err = r.attempt(ctx, spec, do, newToolbox())
	return err
}

// A Result is what the tasks of a stage have left, in the order of their specs.
type Result[Note any] struct {
	Notes     []Note
	manifests []*manifest
}

// Of returns the result of the tasks from first up to end.
func (r Result[Note]) Of(first, end int) Result[Note] {
	return Result[Note]{r.Notes[first:end], r.manifests[first:end]}
}

// Outputs returns all runs that the tasks have written.
func (r Result[Note]) Outputs() Files {
	outputs := Files{}
	for _, done := range r.manifests {
		for name, runs := range done.Outputs {
			outputs[name] = append(outputs[name], runs...)
		}
	}
	return outputs
}

// Pairs returns all runs of an output.
func (r Result[Note]) Pairs(output PairFile) Pairs { return Pairs(r.Records(RecordFile(output))) }

// Stream returns all runs of an output.
func (r Result[Note]) Stream(output StreamFile) Stream { return Stream(r.Records(RecordFile(output))) }

// Records returns all runs of an output.
func (r Result[Note]) Records(output RecordFile) (runs Records) {
	for _, done := range r.manifests {
		runs = append(runs, done.Outputs[string(output)]...)
	}
	return runs
}

// Sum adds up a number that each task has noted.
func (r Result[Note]) Sum(number func(Note) int64) (sum int64) {
	for _, note := range r.Notes {
		sum += number(note)
	}
	return sum
}

// WrittenBy reports whether the ith task was finished in the runner's own run, rather than reused.
func (r Result[Note]) WrittenBy(runner *Runner, i int) bool { return r.manifests[i].Run == runner.Name }

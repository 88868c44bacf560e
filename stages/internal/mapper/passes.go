package mapper

// These are for jobs that read the input in stages of their own.

import (
	"context"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// A Source is what a task must be told in order to read its split.
type Source struct {
	Split  corpus.Split `json:"split"`
	Origin plan.Origin  `json:"origin"` // known once the rows have been catalogued
	Sample int64        `json:"sample,omitempty"`
}

// Sources returns the spec of a task for each split, with the rows' numbers as its keys. Rows may be nil.
func Sources(in *plan.Inputs, rows *Rows) []task.Spec[Source] {
	specs := make([]task.Spec[Source], len(in.Splits))
	for i, split := range in.Splits {
		specs[i].Part = partOf(i, split)
		specs[i].Args = Source{Split: split, Sample: in.Sample}
		if rows != nil {
			specs[i].Args.Origin = rows.Splits[i].Origin
		}
	}
	return specs
}

// Open returns a reader of the split's text for passages, which reserves half of the task's memory.
func (s Source) Open(env *plan.Env, t *task.Task) *Reader {
	reader := NewReader(env.ForPassages(), t, s.Split)
	reader.sample = s.Sample
	return reader
}

// Catalogue is Each, and also catalogues the rows, with what is left of the task's memory.
func (r *Reader) Catalogue(do func(*Row) error) (note Note, _ error) {
	catalogue := newCatalogueWriter(r, catalogueAndSketch, &note)
	err := r.Each(func(row *Row) error {
		if err := do(row); err != nil {
			return err
		}
		return catalogue.add(row)
	})
	note.Unread = r.unread
	if err == nil {
		err = catalogue.close()
	}
	return note, err
}

var catalogueStage = task.NewStage("catalogue", func(env *plan.Env, t *task.Task, source Source) (Note, error) {
	return source.Open(env, t).Catalogue(func(*Row) error { return nil })
})

// Catalogue reads the input only to catalogue its rows, for a job that must know them before its first step.
func Catalogue(ctx context.Context, env *plan.Env, in *plan.Inputs) (*Rows, error) {
	read, err := catalogueStage.Run(ctx, env, Sources(in, nil))
	if err != nil {
		return nil, err
	}
	return Catalogued(env, in, read)
}

// SourcesWith is Sources for tasks that also read their part of some inputs, which are keyed by the rows' numbers.
// It reports which of the tasks have anything of those.
func SourcesWith(
	ctx context.Context, env *plan.Env, stage string, in *plan.Inputs, rows *Rows, inputs ...task.Input,
) (specs []task.Spec[Source], hasInput []bool, _ error) {
	parts, err := env.Runner().Partition(ctx, stage, rows.Space(), rows.Space()(len(rows.Splits)), inputs...)
	if err != nil {
		return nil, nil, err
	}
	specs = Sources(in, rows)
	for i := range specs {
		specs[i].Inputs = parts[i].Inputs
		hasInput = append(hasInput, !parts[i].IsEmpty())
	}
	return specs, hasInput, nil
}

// Place returns a row's id and its row in its file, as a result shows them.
func (s *Source) Place(env *plan.Env, r *Row) (id corpus.Value, row int64) {
	_, place := plan.SplitOf(r.Number)
	row = s.Origin.RowInFile(r.File, r.RowInPart, place)
	if !env.Columns.HasID() {
		return corpus.Text(plan.AppendRowName(nil, r.File, row)), row
	}
	return *r.ID, row
}

// Catalogued returns the rows of a stage whose tasks have called Catalogue.
func Catalogued(env *plan.Env, in *plan.Inputs, read task.Result[Note]) (*Rows, error) {
	rows := numberRows(in, read)
	return rows, rows.checkBad(env.SkipBad)
}

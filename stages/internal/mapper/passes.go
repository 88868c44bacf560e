package mapper

// These are for jobs that read the input in stages of their own.

import (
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

// Open returns a reader of the split, which reserves half of the task's memory.
func (s Source) Open(env *plan.Env, t *task.Task) *Reader {
	reader := NewReader(env, t, s.Split)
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

// Catalogued returns the rows of a stage whose tasks have called Catalogue.
func Catalogued(env *plan.Env, in *plan.Inputs, read task.Result[Note]) (*Rows, error) {
	rows := numberRows(in, read)
	return rows, rows.checkBad(env.SkipBad)
}

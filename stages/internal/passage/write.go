package passage

// A job's result has a table of its passages, and the table documents, with a row for each row of the input.
// Filter reads the latter.

import (
	"context"
	"slices"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/stages/internal/mapper"
	"github.com/batchdedup/batchdedup/stages/internal/output"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// A Document is what a job has found in one row.
type Document struct {
	Passages int64
	Cuts     []corpus.Span // in order; they may overlap
	Dropped  bool          // by the result that is the job's input
}

// Counts sum up the documents.
type Counts struct {
	Dropped      int64 `json:"dropped,omitempty"`
	Documents    int64 `json:"documents,omitempty"` // that have a passage
	Passages     int64 `json:"passages,omitempty"`
	Words        int64 `json:"words,omitempty"` // in the passages
	PassageBytes int64 `json:"passage_bytes,omitempty"`
}

// A Note is what a task leaves that has called WriteTables.
type Note struct {
	Counts
	PassagesFile  result.File `json:"passages_file"`
	DocumentsFile result.File `json:"documents_file"`
}

// WriteSpecs returns a spec for each split, with its table, its dropped rows, and its part of more inputs.
func WriteSpecs(ctx context.Context, env *plan.Env, stage string, rows *mapper.Rows, inputs ...task.Input) ([]task.Spec[plan.Origin], error) {
	space := rows.Space()
	parts, err := env.Runner().Partition(ctx, stage, space, space(len(rows.Splits)), inputs...)
	specs := make([]task.Spec[plan.Origin], len(parts))
	for i := range parts {
		rows.Splits[i].AttachTable(&parts[i])
		specs[i] = task.Spec[plan.Origin]{Part: parts[i], Args: rows.Splits[i].Origin}
	}
	return specs, err
}

// A Describer adds a row's passages to their table, as the values that follow id, file and row, and enters
// them in the document.
type Describer func(row *mapper.TableRow, d *Document, add func(values ...corpus.Value) error) error

// WriteTables stages the task's part of both tables. The columns of the passages follow id, file and row.
func WriteTables(env *plan.Env, t *task.Task, origin plan.Origin, columns []corpus.Column, describe Describer) (note Note, err error) {
	dropped := t.ReadPairs(DroppedFile, t.Reserve(10))
	place := []corpus.Column{{Name: "id", Type: env.Columns.ID.Type}, {Name: "file", Type: corpus.String}, {Name: "row", Type: corpus.Int64}}
	var d Document
	var values []corpus.Value
	var cuts []byte
	write := func(addPassage, addDocument output.AddRow) error {
		return mapper.ReadTable(env, t, origin, func(row *mapper.TableRow) error {
			start := func() []corpus.Value { return append(values[:0], row.ID, corpus.Text(row.File), corpus.Int(row.Row)) }
			d = Document{Cuts: d.Cuts[:0], Dropped: dropped.Seek(row.Number)}
			if !d.Dropped {
				err := describe(row, &d, func(more ...corpus.Value) error {
					d.Passages++
					values = append(start(), more...)
					return addPassage(values)
				})
				if err != nil {
					return err
				}
			}
			cuts = corpus.AppendSpans(cuts[:0], d.Cuts)
			note.count(&d)
			values = append(start(), corpus.Boolean(!d.Dropped), corpus.Int(d.Passages), corpus.Text(cuts))
			values = append(values, row.Carry...)
			return addDocument(values)
		})
	}
	note.DocumentsFile, err = output.StageTable(env, t, output.DocumentsFolder, output.DocumentColumns(env, place), func(addDocument output.AddRow) (err error) {
		note.PassagesFile, err = output.StageTable(env, t, env.Kind.Passages(), slices.Concat(place, columns), func(addPassage output.AddRow) error {
			return write(addPassage, addDocument)
		})
		return err
	})
	return note, err
}

func (c *Counts) count(d *Document) {
	c.Passages += d.Passages
	c.Documents += min(d.Passages, 1)
	if d.Dropped {
		c.Dropped++
	}
	for _, cut := range corpus.MergeSpans(d.Cuts) {
		c.PassageBytes += int64(cut.End - cut.Start)
	}
}

// Written are the staged files of a result.
type Written struct {
	Counts
	Files []result.File
}

// Conclude stages the record of the job's sources, once the tables have been written.
func Conclude(ctx context.Context, env *plan.Env, in *plan.Inputs, rows *mapper.Rows, notes []Note) (*Written, error) {
	w := new(Written)
	var parts []result.Part
	for i, note := range notes {
		w.Dropped += note.Dropped
		w.Documents += note.Documents
		w.Passages += note.Passages
		w.Words += note.Words
		w.PassageBytes += note.PassageBytes
		w.Files = append(w.Files, note.DocumentsFile, note.PassagesFile)
		parts = append(parts, result.Part{File: note.DocumentsFile, Rows: rows.Splits[i].Rows})
	}
	sources, err := output.WriteSources(ctx, env, in, rows, parts)
	w.Files = append(w.Files, sources)
	return w, err
}

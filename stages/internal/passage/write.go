package passage

// A job's result has a table of its passages, and the table documents, with a row for each row of the input.
// Filter reads the latter. As a step of clean, a job writes only the first, and hands the cuts on.

import (
	"context"
	"slices"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/cut"
	"github.com/batchdedup/batchdedup/stages/internal/mapper"
	"github.com/batchdedup/batchdedup/stages/internal/output"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// A Document is what a job has found in one row.
type Document struct {
	Passages int64
	Cuts     []corpus.Span
	Exact    []corpus.Span // for spans: see cut.Passages
	Dropped  bool          // by the result that is the job's input, or by an earlier step
	// IsProtected is set if the document has no cuts, whatever was found in it.
	IsProtected bool
}

// CutsFile has the passages of the rows that have any, as cut.Passages.Append writes them, by the rows' numbers.
const CutsFile task.RecordFile = "cuts"

// Counts sum up the documents.
type Counts struct {
	Dropped      int64 `json:"dropped,omitempty"`
	DroppedBytes int64 `json:"dropped_bytes,omitempty"`
	Protected    int64 `json:"protected,omitempty"` // documents that have a passage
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
func WriteTables(
	env *plan.Env, t *task.Task, job plan.Kind, origin plan.Origin, columns []corpus.Column, describe Describer,
) (note Note, err error) {
	dropped := t.ReadPairs(output.DroppedFile, t.Reserve(10))
	place := []corpus.Column{{Name: "id", Type: env.Columns.ID.Type}, {Name: "file", Type: corpus.String}, {Name: "row", Type: corpus.Int64}}
	var d Document
	var values []corpus.Value
	var cuts []byte
	write := func(addPassage output.AddRow, addDocument func(number uint64) error) error {
		return mapper.ReadTable(env, t, origin, func(row *mapper.TableRow) error {
			start := func() []corpus.Value { return append(values[:0], row.ID, corpus.Text(row.File), corpus.Int(row.Row)) }
			d = Document{Cuts: d.Cuts[:0], Exact: d.Exact[:0], Dropped: dropped.Seek(row.Number)}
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
			d.Cuts = corpus.MergeSpans(d.Cuts)
			cuts = cut.Passages{All: d.Cuts, Exact: d.Exact}.Append(cuts[:0])
			note.count(&d, row.Size)
			values = append(start(), corpus.Boolean(!d.Dropped), corpus.Int(d.Passages), corpus.Text(cuts))
			values = append(values, row.Carry...)
			return addDocument(row.Number)
		})
	}
	stagePassages := func(addDocument func(number uint64) error) (err error) {
		note.PassagesFile, err = output.StageTable(env, t, string(job), slices.Concat(place, columns), func(addPassage output.AddRow) error {
			return write(addPassage, addDocument)
		})
		return err
	}
	if env.Kind == plan.Clean {
		out := t.WriteRecords(CutsFile)
		err = stagePassages(func(number uint64) error {
			if len(cuts) > 0 {
				out.Add(number, cuts)
			}
			return nil
		})
		return note, err
	}
	note.DocumentsFile, err = output.StageTable(env, t, output.DocumentsFolder, output.DocumentColumns(env, place), func(add output.AddRow) error {
		return stagePassages(func(uint64) error { return add(values) })
	})
	return note, err
}

func (c *Counts) count(d *Document, size int64) {
	c.Passages += d.Passages
	c.Documents += min(d.Passages, 1)
	if d.Dropped {
		c.Dropped++
		c.DroppedBytes += size
	}
	if d.IsProtected {
		c.Protected++
	}
	for _, span := range d.Cuts {
		c.PassageBytes += int64(span.End - span.Start)
	}
}

// Written are the staged files of a result.
type Written struct {
	Counts
	Files []result.File

	// These are for the later steps of clean.
	Cuts  task.Records
	Drops output.Drops
}

// Conclude stages the record of the job's sources, once the tables have been written.
func Conclude(ctx context.Context, env *plan.Env, in *plan.Inputs, rows *mapper.Rows, written task.Result[Note]) (*Written, error) {
	w := &Written{Cuts: written.Records(CutsFile), Drops: output.DropsOf(written)}
	var parts []result.Part
	for i, note := range written.Notes {
		w.Dropped += note.Dropped
		w.DroppedBytes += note.DroppedBytes
		w.Protected += note.Protected
		w.Documents += note.Documents
		w.Passages += note.Passages
		w.Words += note.Words
		w.PassageBytes += note.PassageBytes
		w.Files = append(w.Files, note.PassagesFile)
		parts = append(parts, result.Part{File: note.DocumentsFile, Rows: rows.Splits[i].Rows})
	}
	if env.Kind == plan.Clean {
		return w, nil
	}
	for _, part := range parts {
		w.Files = append(w.Files, part.File)
	}
	sources, err := env.Result.Stage(ctx, result.SourcesFile, output.SourcesOf(env, in, rows, parts).Write)
	w.Files = append(w.Files, sources)
	return w, err
}

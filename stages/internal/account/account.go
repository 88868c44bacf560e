// Package account ends the job clean. It says of every row what becomes of it and why, and sums that up in a data card.
//
// What can be cut from a row, and whether a stub is left, depends on its text. So a task reads its split once more.
package account

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/cut"
	"github.com/batchdedup/batchdedup/io/dataset"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/stages/internal/mapper"
	"github.com/batchdedup/batchdedup/stages/internal/output"
	"github.com/batchdedup/batchdedup/stages/internal/passage"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

var writeStage = task.NewStage("write-documents", writeTask)

// Stages are all of this package's.
var Stages = []task.Handler[*plan.Env]{writeStage}

// maxSplits is how many splits of a dataset are counted apart. A column with more values holds something else.
const maxSplits = 50

type note struct {
	File   result.File               `json:"file"`
	All    result.Account            `json:"all"`
	Splits map[string]result.Account `json:"splits"` // at most one more than maxSplits
}

// Write stages the table documents, and enters its sums in the summary.
func Write(
	ctx context.Context, env *plan.Env, in *plan.Inputs, rows *mapper.Rows, reasons, cuts task.Records, s *result.CleanSummary,
) (parts []result.Part, _ error) {
	specs, _, err := mapper.SourcesWith(ctx, env, writeStage.Name(), in, rows, output.ReasonsFile.From(reasons), passage.CutsFile.From(cuts))
	if err != nil {
		return nil, err
	}
	written, err := writeStage.Run(ctx, env, specs)
	s.Splits = map[string]result.Account{}
	for i, n := range written.Notes {
		parts = append(parts, result.Part{File: n.File, Rows: rows.Splits[i].Rows})
		s.All.Add(n.All)
		for _, name := range slices.Sorted(maps.Keys(n.Splits)) {
			addTo(s.Splits, name, n.Splits[name])
		}
	}
	if _, hasNameless := s.Splits[""]; len(s.Splits) > maxSplits || len(s.Splits) == 1 && hasNameless {
		s.Splits = nil
	}
	return parts, err
}

func addTo(splits map[string]result.Account, name string, more result.Account) {
	if sum, isKnown := splits[name]; isKnown || len(splits) <= maxSplits {
		sum.Add(more)
		splits[name] = sum
	}
}

func columnsOf(c *plan.Columns) []corpus.Column {
	return input.DistinctNames(append([]corpus.Column{
		{Name: "id", Type: c.ID.Type}, {Name: "file", Type: corpus.String}, {Name: "row", Type: corpus.Int64},
		{Name: "keep", Type: corpus.Bool}, {Name: "reason", Type: corpus.String}, {Name: "duplicate_of", Type: c.Of},
		{Name: "cut_bytes", Type: corpus.Int64}, {Name: result.CutsColumn, Type: corpus.Binary},
	}, c.Carry...))
}

// A fate is what becomes of one row.
type fate struct {
	isDropped bool
	reason    output.Reason
	keeper    corpus.Value
	cuts      []corpus.Span
	cutBytes  int64
}

func (f *fate) account(size int64) result.Account {
	row := result.Amount{Rows: 1, Bytes: size}
	a := result.Account{In: row}
	if f.isDropped {
		byReason := [...]*result.Amount{output.Earlier: &a.Earlier, output.Leak: &a.Leak, output.Duplicate: &a.Duplicate, output.Stub: &a.Stub}
		*byReason[f.reason] = row
		return a
	}
	a.Cut = result.Amount{Rows: min(f.cutBytes, 1), Bytes: f.cutBytes}
	a.Kept = result.Amount{Rows: 1, Bytes: size - f.cutBytes}
	return a
}

// A judge decides the fates of a split's rows, in order.
type judge struct {
	reasons, passages *shuffle.RecordCursor
	rule              output.Passages
	cutter            cut.Cutter
	spans             []corpus.Span
}

// fateOf returns the fate of a row, valid until the next call.
func (j *judge) fateOf(r *mapper.Row) (f fate) {
	if j.reasons.Seek(r.Number) {
		f = fate{isDropped: true, reason: output.Reason(j.reasons.Value[0])}
		if keeper := j.reasons.Value[1:]; len(keeper) > 0 {
			f.keeper, _ = corpus.DecodeValue(keeper)
		}
		return f
	}
	if !j.passages.Seek(r.Number) {
		return f
	}
	j.spans = corpus.DecodeSpans(j.spans[:0], j.passages.Value)
	cuts, enough := j.rule.Cuts(&j.cutter, r.Fields[0].Text, j.spans)
	if !enough {
		return fate{isDropped: true, reason: output.Stub}
	}
	f.cuts = j.spans[:0]
	for _, c := range cuts {
		f.cuts = append(f.cuts, c.Span)
		f.cutBytes += int64(c.End - c.Start)
		if c.Space {
			f.cutBytes--
		}
	}
	return f
}

func writeTask(env *plan.Env, t *task.Task, source mapper.Source) (n note, err error) {
	j := &judge{
		reasons: t.ReadRecords(output.ReasonsFile, t.Reserve(5)), passages: t.ReadRecords(passage.CutsFile, t.Reserve(5)),
		rule: output.Passages{AtWords: env.Clean.CutAt == plan.CutAtWord, MinLeft: *env.Clean.MinLeft},
	}
	splitOfFile := map[string]string{}
	for _, part := range source.Split.Parts {
		if len(env.HeldOut) > 0 { // else a name such as train.jsonl means nothing
			splitOfFile[part.File.Name] = dataset.SplitOf(part.File.Relative)
		}
	}
	n.Splits = map[string]result.Account{}
	var values []corpus.Value
	var cuts []byte
	n.File, err = output.StageTable(env, t, output.DocumentsFolder, columnsOf(env.Columns), func(add output.AddRow) error {
		return source.Open(env, t).Each(func(r *mapper.Row) error {
			f := j.fateOf(r)
			counted := f.account(r.Size)
			n.All.Add(counted)
			addTo(n.Splits, cmp.Or(string(r.Split.Bytes), splitOfFile[string(r.File)]), counted)

			var reason corpus.Value
			if f.isDropped {
				reason = corpus.Text([]byte(f.reason.String()))
			}
			id, row := source.Place(env, r)
			cuts = corpus.AppendSpans(cuts[:0], f.cuts)
			values = append(values[:0], id, corpus.Text(r.File), corpus.Int(row), corpus.Boolean(!f.isDropped), reason, f.keeper)
			values = append(values, corpus.Int(f.cutBytes), corpus.Text(cuts))
			values = append(values, r.Carry...)
			return add(values)
		})
	})
	return n, err
}

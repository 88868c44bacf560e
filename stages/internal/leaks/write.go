package leaks

import (
	"context"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/stages/internal/mapper"
	"github.com/batchdedup/batchdedup/stages/internal/output"
	"github.com/batchdedup/batchdedup/stages/internal/passage"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

var (
	writeStage      = task.NewStage("write-leaks", writeTask)
	writeItemsStage = task.NewStage("write-items", writeItemsTask)
)

type itemsNote struct {
	File       result.File               `json:"file"`
	References []result.ReferenceSummary `json:"references"`
}

// Write stages the result, and counts the leaks of each file of the references.
func Write(
	ctx context.Context, env *plan.Env, in *plan.Inputs, rows *mapper.Rows, items *Items, hits *Hits, protected, dropped task.Pairs,
) (*passage.Written, []result.ReferenceSummary, error) {
	specs, err := passage.WriteSpecs(ctx, env, writeStage.Name(), rows,
		hitsFile.From(hits.records), protectedFile.From(protected), output.DroppedFile.From(dropped))
	if err != nil {
		return nil, nil, err
	}
	found, err := writeStage.Run(ctx, env, specs)
	if err != nil {
		return nil, nil, err
	}
	counted, err := writeItemsStage.RunPartitioned(ctx, env, plan.BySplit(items.splits), task.None{},
		itemsFile.From(items.records), leakedFile.From(found.Pairs(leakedFile)).LookedUp(), unsearchedFile.From(hits.unsearched).LookedUp())
	if err != nil {
		return nil, nil, err
	}
	written, err := passage.Conclude(ctx, env, in, rows, found)
	var references []result.ReferenceSummary
	for _, note := range counted.Notes {
		written.Files = append(written.Files, note.File)
		references = append(references, note.References...)
	}
	columns := map[string][]string{}
	for _, split := range in.Items {
		columns[split.Split.Parts[0].File.Name] = split.Names()
	}
	for i := range references {
		references[i].Columns = columns[references[i].File]
	}
	return written, references, err
}

// writeTask gives an item's best occurrence in a document a row, and has all of its occurrences cut unless that is protected.
func writeTask(env *plan.Env, t *task.Task, origin plan.Origin) (passage.Note, error) {
	hits := t.ReadRecords(hitsFile, t.Reserve(30))
	leaked := t.SortPairs(leakedFile, t.Reserve(20))
	protected := t.ReadPairs(protectedFile, t.Reserve(5))
	drops := output.NewDropWriter(t)
	columns := []corpus.Column{
		{Name: "reference", Type: corpus.String}, {Name: "reference_id", Type: corpus.String},
		{Name: "start", Type: corpus.Int64}, {Name: "end", Type: corpus.Int64}, {Name: "share", Type: corpus.Float64},
	}
	describe := func(row *mapper.TableRow, d *passage.Document, add func(...corpus.Value) error) error {
		if !hits.Seek(row.Number) {
			return nil
		}
		var previous uint64
		for value := range hits.Values() {
			h := decodeHit(value)
			d.Cuts = append(d.Cuts, corpus.Span{Start: h.start, End: h.end})
			if d.Passages > 0 && h.item == previous {
				continue
			}
			previous = h.item
			leaked.Add(h.item, row.Number)
			file, id := decodeName(h.name)
			err := add(corpus.Text(file), corpus.Text(id), corpus.Int(int64(h.start)), corpus.Int(int64(h.end)), corpus.Float(h.share))
			if err != nil {
				return err
			}
		}
		if d.IsProtected = protected.Seek(row.Number); d.IsProtected {
			d.Cuts = d.Cuts[:0]
		} else {
			drops.Add(row.Number, output.Leak, nil)
		}
		return nil
	}
	return passage.WriteTables(env, t, plan.Leaks, origin, columns, describe)
}

func writeItemsTask(env *plan.Env, t *task.Task, _ task.None) (note itemsNote, err error) {
	items := t.ReadRecords(itemsFile, t.Reserve(30))
	leaked := t.ReadPairs(leakedFile, t.Reserve(20))
	unsearched := t.ReadPairs(unsearchedFile, t.Reserve(5))
	columns := []corpus.Column{
		{Name: "reference", Type: corpus.String}, {Name: "reference_id", Type: corpus.String}, {Name: "documents", Type: corpus.Int64},
		{Name: "searched", Type: corpus.Bool}, {Name: "text", Type: corpus.String},
	}
	note.File, err = output.StageTable(env, t, output.ItemsFolder, columns, func(add output.AddRow) error {
		for items.Next() {
			it := decodeItem(items.Value)
			file, id := decodeName(it.name)
			if _, place := plan.SplitOf(items.Key); place == 0 {
				note.References = append(note.References, result.ReferenceSummary{File: string(file)})
			}
			var documents int64
			if leaked.Seek(items.Key) {
				for range leaked.Values() {
					documents++
				}
			}
			searched := !unsearched.Seek(items.Key)
			counts := &note.References[len(note.References)-1]
			counts.Items++
			counts.Leaked += min(documents, 1)
			if !searched {
				counts.Unsearched++
			}
			row := []corpus.Value{corpus.Text(file), corpus.Text(id), corpus.Int(documents), corpus.Boolean(searched), corpus.Text(it.text)}
			if err := add(row); err != nil {
				return err
			}
		}
		return nil
	})
	return note, err
}

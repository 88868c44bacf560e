package mapper

// --protect lists ids, but the index of a table knows its rows by place. So that index keeps each listed id as an entry
// without a document, and each night joins the ids of its rows with those entries and with tonight's lists.

import (
	"bytes"
	"context"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

const namesFile task.RecordFile = "names" // hash of id: field(id) namesPlace place

var protectStage = task.NewStage("protect-places", protectTask)

// ProtectPlaces says of each row whose id is protected that it meets a condition. It also counts those ids.
func ProtectPlaces(ctx context.Context, env *plan.Env, x *plan.Index, rows *Rows, lists *Lists) (facts task.Records, ids int64, _ error) {
	if len(rows.names) == 0 {
		return nil, 0, nil
	}
	joined, err := protectStage.RunPartitioned(ctx, env, task.Hashes, task.None{}, namesFile.From(rows.names, lists.IDs, x.Records(index.IDs)))
	return joined.Records(idsFile), joined.Sum(func(ids int64) int64 { return ids }), err
}

func protectTask(_ *plan.Env, t *task.Task, _ task.None) (ids int64, _ error) {
	in := t.ReadRecords(namesFile, t.Reserve(50))
	out := newIDWriter(t)
	var id []byte
	var isProtected, hasEntry, hasRow bool
	for in.Next() {
		f := record.Fields(in.Value)
		if text := f.Field(); !bytes.Equal(text, id) {
			id = append(id[:0], text...)
			isProtected, hasEntry, hasRow = false, false, false
		}
		switch fact := IDFact(f.Byte()); {
		case fact == ListedProtected:
			isProtected = true
		case fact == HasEntry && !hasEntry: // the latest comes first
			_, entry := index.DecodeEntry(in.Value)
			isProtected = isProtected || entry.Protected && !entry.ByCondition
			hasEntry = true
		case fact == ListedUnprotected:
			isProtected = false
		case fact == namesPlace && isProtected:
			out.out.Add(out.start(f, MeetsCondition))
			if !hasRow {
				ids++
			}
			hasRow = true
		}
	}
	return ids, nil
}

package nightly

// A rebuild is a night without input that clusters every document again, under new settings. Its segment is a
// full compaction, which gives each document its new band keys.

import (
	"bytes"
	"context"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/stages/internal/mapper"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

var (
	protectionsStage = task.NewStage("protections", protectionsTask)
	everyoneStage    = task.NewStage("everyone", everyoneTask)
	rewriteStage     = task.NewStage("rewrite", rewriteTask)
)

// FetchAll starts a rebuild: it copies every document out of the index, with the protections of the last night.
func FetchAll(ctx context.Context, env *plan.Env, x *plan.Index, boilerplate task.Pairs) (*Night, Findings, error) {
	n := &Night{Index: x, digest: task.Digest([]any{plan.Rebuild, env.Columns.Settings}), base: x.Next, next: x.Next}
	n.Repeated = n.digest == x.Last.Digest
	f := Findings{JoinedIDs: &JoinedIDs{}, Sketches: &mapper.Sketches{}, Affected: &Affected{}}
	if n.Repeated {
		return n, f, nil
	}
	carried, err := n.carry(ctx, env)
	if err != nil {
		return nil, f, err
	}
	protections, err := protectionsStage.RunPartitioned(ctx, env, task.Hashes, task.None{}, index.IDs.From(x.Records(index.IDs)))
	if err != nil {
		return nil, f, err
	}
	f.JoinedIDs.protected = protections.Pairs(protectedFile)
	everyone, err := everyoneStage.RunPartitioned(ctx, env, n.Positions(),
		task.None{}, index.States.From(x.Records(index.States)))
	if err != nil {
		return nil, f, err
	}
	var rewritten task.Result[task.None]
	if env.Columns.HasNewOrder || env.Columns.HasNewScope {
		rewritten, err = rewriteStage.RunPartitioned(ctx, env, n.Positions(), task.None{}, index.Bodies.From(x.Records(index.Bodies)))
		if err != nil {
			return nil, f, err
		}
	}
	f.Affected, err = n.fetch(ctx, env, everyone.Pairs(eventsFile), f.JoinedIDs.protected, boilerplate, rewritten.Records(index.Bodies))
	f.Affected.events = append(f.Affected.events, carried...)
	return n, f, err
}

func protectionsTask(_ *plan.Env, t *task.Task, _ task.None) (task.None, error) {
	in := t.ReadRecords(index.IDs, t.Reserve(50))
	out := t.SortPairs(protectedFile, t.ReserveRest())
	var previous []byte
	for first := true; in.Next(); first = false {
		id, entry := index.DecodeEntry(in.Value)
		if isLatest := first || !bytes.Equal(id, previous); isLatest && entry.Live && entry.Protected {
			out.Add(uint64(entry.Position), 0)
		}
		previous = append(previous[:0], id...)
	}
	return task.None{}, nil
}

func everyoneTask(_ *plan.Env, t *task.Task, _ task.None) (task.None, error) {
	states := t.ReadRecords(index.States, t.Reserve(50))
	out := t.SortPairs(eventsFile, t.ReserveRest())
	for position := range states.Keys() {
		out.Add(position, wanted.with(uint64(record.DecodeVerdict(states.Value[record.RunNumberSize:]).Cluster)))
	}
	return task.None{}, nil
}

// rewriteTask gives each body the order of a new --keep or the scope of a new --scope, from its id and what it carries.
func rewriteTask(env *plan.Env, t *task.Task, _ task.None) (task.None, error) {
	in := t.ReadRecords(index.Bodies, t.Reserve(50))
	out := t.WriteRecords(index.Bodies)
	c := env.Columns
	stored, wanted := append([]corpus.Column{c.ID}, c.Carry...), c.All()
	order := c.KeepOrder()
	values := make([]corpus.Value, len(wanted))
	var has []corpus.Value
	var cells plan.Cells
	for position := range in.Keys() {
		d := index.Document{Body: record.DecodeBody(in.Value)}
		_, _, has = d.Origin(append(has[:0], d.IDValue()))
		for i, column := range wanted {
			values[i] = corpus.Value{}
			if at := corpus.Find(stored, column.Name); at >= 0 && !has[at].IsNull() {
				values[i] = has[at]
				if kind := column.Type.Kind(); values[i].Kind != kind {
					values[i].Convert(kind) // the index's type holds the values of all nights
				}
			}
		}
		c.Divide(values, &cells)
		if c.HasNewOrder {
			d.Order = order.Append(nil, &cells, 0)
		}
		if c.HasNewScope {
			d.Scope = c.AppendScope(nil, cells.Scope)
		}
		out.Add(position, d.AppendHead(nil, env.RunNumber()), d.Features)
	}
	return task.None{}, nil
}

package nightly

// A rebuild is a night without input that clusters every document again, under new settings. Its segment is a
// full compaction, which gives each document its new band keys.

import (
	"bytes"
	"context"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/stages/internal/mapper"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

var (
	protectionsStage = task.NewStage("protections", protectionsTask)
	everyoneStage    = task.NewStage("everyone", everyoneTask)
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
	f.Affected, err = n.fetch(ctx, env, everyone.Pairs(eventsFile), f.JoinedIDs.protected, boilerplate)
	f.Affected.events = append(f.Affected.events, carried...)
	return n, f, err
}

func protectionsTask(_ *plan.Env, t *task.Task, _ task.None) (task.None, error) {
	in := t.ReadRecords(index.IDs, t.Reserve(50))
	out := t.SortPairs(protectedFile, t.ReserveRest())
	var previous []byte
	for first := true; in.Next(); first = false {
		id, entry := index.DecodeEntry(in.Value)
		if isLatest := first || !bytes.Equal(id, previous); isLatest && entry.Protected {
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

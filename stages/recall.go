package stages

// These four stages get from tonight's documents to the earlier ones that must be clustered again.
// Each sorts what it wants to know, and then walks a table of the index once, skipping the blocks
// that have nothing for it.

import (
	"context"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/index"
	"github.com/batchdedup/batchdedup/internal/record"
	"github.com/batchdedup/batchdedup/internal/task"
	"github.com/batchdedup/batchdedup/shuffle"
)

func (j *Job) recall(ctx context.Context, o *outcome, space task.Space) (traced, fetched task.Result, err error) {
	m := j.inputs.Index
	if m.Next == 0 {
		return nil, nil, nil
	}
	probed, err := j.overSpace(ctx, "probe", task.Hashes, false, tablesOf(inIndex, m, index.Bands), pairs(bandKeys, o.mapped.Runs(bandKeys)))
	if err != nil {
		return nil, nil, err
	}
	traced, err = j.overSpace(ctx, "trace", space, nil, tablesOf(inIndex, m, index.States),
		pairs(news, o.identified.Runs(news), probed.Runs(news)), records(farewells, o.identified.Runs(farewells)))
	if err != nil {
		return nil, nil, err
	}
	expanded, err := j.overSpace(ctx, "expand", space, nil, tablesOf(inIndex, m, index.Members), pairs(clusters, traced.Runs(clusters)))
	if err != nil {
		return nil, nil, err
	}
	tables := tablesOf(inIndex, m, index.States, index.Bodies)
	tables[boilerplate] = o.boilerplate
	fetched, err = j.overSpace(ctx, "recall", space, false, tables,
		pairs(news, o.mapped.Runs(news), traced.Runs(news), expanded.Runs(news)), pairs(protections, o.identified.Runs(protections)))
	return traced, fetched, err
}

// probeTask's argument says that the index is a reference. It then also emits the keys that hit.
func probeTask(t *task.Task) error {
	var reference bool
	if err := t.DecodeArgs(&reference); err != nil {
		return err
	}
	in, known := t.ReadPairs(bandKeys, t.Memory/4), t.Find(stored(index.Bands))
	out, hits := shuffle.NewPairSorter(t.Output(news), t.Memory/4), shuffle.NewPairSorter(t.Output(bandKeys), t.Memory/4)
	var hit bool
	touch := func(position uint64) bool {
		out.Add(position, touched.with(0))
		hit = true
		return true
	}
	for in.Next() {
		key := in.Key
		hit = false
		known.Values(key, touch)
		for more := true; more; more = in.NextWith(key) {
			if hit && reference {
				hits.Add(key, in.Value)
			}
		}
	}
	t.Emit(out, hits)
	return nil
}

func traceTask(t *task.Task) error {
	share := t.Memory / 6
	states, leaving := t.Find(stored(index.States)), t.ReadRecords(farewells, share)
	out, affected := shuffle.NewPairSorter(t.Output(news), share), shuffle.NewPairSorter(t.Output(clusters), share)
	gone := shuffle.NewRecordSorter(t.Output(entries), share)
	readNews(t, share, func(b *bulletin) {
		was, live := stateOf(states, b.position)
		lacking := b.has[missing] && was.Status.IsKept()
		if !live || !lacking && !b.has[deleted] && !b.has[touched] {
			return
		}
		if lacking && leaving.NextWith(b.position) {
			id, _ := index.DecodeEntry(leaving.Value)
			gone.Add(xxh3.Hash(id), leaving.Value)
		}
		if lacking || b.has[deleted] {
			out.Add(b.position, removed.with(0))
		}
		if was.Size > 1 {
			affected.Add(uint64(was.Cluster), 0)
		} else {
			out.Add(b.position, wanted.with(uint64(was.Cluster)))
		}
	})
	t.Emit(out, affected, gone)
	return nil
}

func expandTask(t *task.Task) error {
	members, out := t.Find(stored(index.Members)), shuffle.NewPairSorter(t.Output(news), t.Memory/3)
	for in := t.ReadPairs(clusters, t.Memory/3); in.Next(); {
		members.Values(in.Key, func(position uint64) bool {
			out.Add(position, wanted.with(in.Key))
			return true
		})
	}
	t.Emit(out)
	return nil
}

// recallTask's argument says that the index is a reference. It then fetches whatever was touched,
// under numbers of their own.
func (j *Job) recallTask(t *task.Task) error {
	var reference bool
	if err := t.DecodeArgs(&reference); err != nil {
		return err
	}
	scheme, err := j.schemeOf(t)
	if err != nil {
		return err
	}
	sketcher, share := scheme.NewSketcher(), t.Memory/8
	states, stock, protected := t.Find(stored(index.States)), t.Find(stored(index.Bodies)), t.ReadPairs(protections, share)
	bands, out := shuffle.NewPairSorter(t.Output(bandKeys), 2*share), shuffle.NewPairSorter(t.Output(news), share)
	texts, matched := shuffle.NewRecordWriter(t.Output(bodies)), shuffle.NewRecordWriter(t.Output(matches))
	readNews(t, share, func(b *bulletin) {
		if b.has[edited] || b.has[removed] {
			return
		}
		was, live := stateOf(states, b.position)
		if !live || was.Status == record.Empty || was.Status == record.Skipped || !reference && !slices.Contains(b.clusters, uint64(was.Cluster)) {
			return
		}
		value, number := stock.First(b.position, nil), b.position
		if value == nil {
			err = errNoBody(b.position)
			return
		}
		if reference {
			number |= referenceBit
		} else if out.Add(number, recalled.with(0)); was.Status == record.Matched && !protected.NextWith(number) {
			matched.Add(number, appendMatch(nil, 0, was.Of, was.Similarity))
		}
		texts.Add(number, value)
		body := record.DecodeBody(value)
		for _, key := range sketcher.Keys(body.Features, body.Scope) {
			bands.Add(key, number)
		}
	})
	t.Emit(bands, out, texts, matched)
	return err
}

func errNoBody(position uint64) error {
	return fmt.Errorf("the index has a verdict for position %d but no document; try batchdedup index check", position)
}

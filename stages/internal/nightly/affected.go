package nightly

// These stages get from tonight's documents to the earlier ones that must be clustered again.

import (
	"context"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/stages/internal/lookup"
	"github.com/batchdedup/batchdedup/stages/internal/mapper"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
	"github.com/batchdedup/batchdedup/stages/internal/vectors"
)

var (
	traceStage  = task.NewStage("trace", traceTask)
	expandStage = task.NewStage("expand", expandTask)
	fetchStage  = task.NewStage("fetch", fetchTask)
)

// Affected are the earlier documents that a night may change.
type Affected struct {
	keys      task.Pairs
	bodies    task.Records
	matches   task.Records // those that they had with an index of --against
	events    task.Pairs   // for update
	rewritten task.Records // the bodies that a rebuild has given another order or scope
	entries   task.Records // for the ids that a snapshot removes
}

// FetchAffected finds the earlier clusters that tonight touches, and copies their members out of the index.
func (n *Night) FetchAffected(
	ctx context.Context, env *plan.Env, e *JoinedIDs, s *mapper.Sketches, boilerplate task.Pairs,
) (*Affected, error) {
	x := n.Index
	if x.IsEmpty() {
		return &Affected{}, nil
	}
	carried, err := n.carry(ctx, env)
	if err != nil {
		return nil, err
	}
	hits, err := n.probe(ctx, env, s)
	if err != nil {
		return nil, err
	}
	traced, err := traceStage.RunPartitioned(ctx, env, n.Positions(), task.None{},
		eventsFile.From(e.events, hits, carried), tombstonesFile.From(e.tombstones), lookup.States(x))
	if err != nil {
		return nil, err
	}
	expanded, err := expandStage.RunPartitioned(ctx, env, n.Positions(), task.None{},
		clustersFile.From(traced.Pairs(clustersFile)), index.Members.From(x.Pairs(index.Members)).LookedUp())
	if err != nil {
		return nil, err
	}
	a, err := n.fetch(ctx, env, slices.Concat(traced.Pairs(eventsFile), expanded.Pairs(eventsFile)), e.protected, boilerplate, nil)
	a.entries = traced.Records(index.IDs)
	a.events = slices.Concat(carried, traced.Pairs(eventsFile), a.events)
	return a, err
}

// probe returns an event for each earlier document that may be similar to one of tonight's.
func (n *Night) probe(ctx context.Context, env *plan.Env, s *mapper.Sketches) (task.Pairs, error) {
	if env.Columns.Settings.Kind().IsVector {
		return vectors.Probe(ctx, env, n.Index, s.Keys, s.Bodies, n.Positions(), touched.with(0))
	}
	hits, err := lookup.Probe(ctx, env, n.Index, "", s.Keys, lookup.Query{Mark: touched.with(0)})
	return hits.Positions, err
}

// fetch copies out of the index the documents that some events want.
func (n *Night) fetch(
	ctx context.Context, env *plan.Env, events, protected, boilerplate task.Pairs, rewritten task.Records,
) (*Affected, error) {
	bodies := lookup.Bodies(n.Index)
	if env.Kind == plan.Rebuild { // all are read, so their size decides how many tasks there are
		bodies = index.Bodies.From(rewritten, n.Index.Records(index.Bodies))
	}
	copied, err := fetchStage.RunPartitioned(ctx, env, n.Positions(), task.None{},
		eventsFile.From(events), protectedFile.From(protected), lookup.States(n.Index), bodies, plan.Ignoring(boilerplate))
	a := &Affected{rewritten: rewritten, matches: copied.Records(matchesFile), events: copied.Pairs(eventsFile)}
	a.keys, a.bodies = lookup.Fetched(copied)
	return a, err
}

// traceTask decides which documents are removed, and names the clusters of those and of the touched.
func traceTask(_ *plan.Env, t *task.Task, _ task.None) (task.None, error) {
	in := t.ReadPairs(eventsFile, t.Reserve(16))
	tombstones := t.ReadRecords(tombstonesFile, t.Reserve(16))
	states := t.FindRecords(index.States)
	out := t.SortPairs(eventsFile, t.Reserve(16))
	clusters := t.SortPairs(clustersFile, t.Reserve(16))
	entries := t.SortRecords(index.IDs, t.Reserve(16))
	for e := range byPosition(in) {
		was, found := index.StateOf(states, e.position)
		if !found || was.Status == record.Removed {
			continue
		}
		// An export of the search engine lacks the dropped documents, and those that have yet to be fed.
		vanished := e.has[missing] && was.Status.IsKept() && !e.has[unfed]
		if vanished && tombstones.Seek(e.position) {
			id, _ := index.DecodeEntry(tombstones.Value)
			entries.Add(xxh3.Hash(id), tombstones.Value)
		}
		switch {
		case vanished || e.has[deleted]:
			out.Add(e.position, removed.with(0))
		case e.has[edited]:
			out.Add(e.position, edited.with(0))
		case e.has[setAside] && was.Status.IsKept() && was.Status.HasFeatures():
			out.Add(e.position, setAside.with(0))
		case !e.has[touched]:
			continue
		}
		if was.Size > 1 {
			clusters.Add(uint64(was.Cluster), 0)
		} else {
			out.Add(e.position, wanted.with(uint64(was.Cluster)))
		}
	}
	return task.None{}, nil
}

// expandTask marks the members of clusters as wanted.
func expandTask(_ *plan.Env, t *task.Task, _ task.None) (task.None, error) {
	clusters := t.ReadPairs(clustersFile, t.Reserve(33))
	members := t.FindPairs(index.Members)
	out := t.SortPairs(eventsFile, t.Reserve(33))
	for cluster := range clusters.Keys() {
		members.Values(cluster, func(position uint64) bool {
			out.Add(position, wanted.with(cluster))
			return true
		})
	}
	return task.None{}, nil
}

// fetchTask copies the wanted documents, unless tonight has replaced them, removed them or set them aside.
func fetchTask(env *plan.Env, t *task.Task, _ task.None) (task.None, error) {
	in := t.ReadPairs(eventsFile, t.Reserve(12))
	protected := t.ReadPairs(protectedFile, t.Reserve(12))
	out := t.SortPairs(eventsFile, t.Reserve(12))
	matches := t.WriteRecords(matchesFile)
	fetcher, err := lookup.NewFetcher(env, t, t.Reserve(25))
	if err != nil {
		return task.None{}, err
	}
	for e := range byPosition(in) {
		if e.has[edited] || e.has[removed] || e.has[setAside] {
			continue
		}
		// The table of members also names documents that have left a cluster since.
		was, ok := fetcher.Comparable(e.position)
		if !ok || !slices.Contains(e.clusters, uint64(was.Cluster)) {
			continue
		}
		out.Add(e.position, fetched.with(0))
		if was.Status == record.Matched && !protected.Seek(e.position) {
			match := record.Match{Similarity: was.Similarity, Of: was.Of}
			matches.Add(e.position, match.Append(nil))
		}
		if err := fetcher.Fetch(e.position, e.position); err != nil {
			return task.None{}, err
		}
	}
	return task.None{}, nil
}

package nightly

// A night may lose few of all kept documents, and yet most of one scope. To notice that, an index with --scope
// counts the kept documents of each scope: every night adds its gains and losses to the table of scopes.

import (
	"bytes"
	"context"
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// FewestGuarded is how many documents an index or a scope must keep for its share of losses to mean something.
const FewestGuarded = 100

const scopeLossesFile task.RecordFile = "scope-losses" // hash of scope: field(scope) id, for each document that is no longer kept

var (
	scopesStage = task.NewStage("scopes", scopesTask)
	lossesStage = task.NewStage("losses", lossesTask)
)

// A ScopeLoss counts the documents of a large scope that were kept, and those of them that no longer are.
type ScopeLoss struct {
	Name string `json:"name"`
	Lost Sample `json:"lost"`
	Kept int64  `json:"kept"`
}

// takeIfWorse replaces the loss by one with a larger share.
func (s *ScopeLoss) takeIfWorse(other ScopeLoss) {
	share := func(s *ScopeLoss) float64 { return float64(s.Lost.Count) / float64(max(s.Kept, 1)) }
	if share(&other) > share(s) {
		*s = other
	}
}

// bodyFinders find a document's body as it is after tonight, and as it was before.
type bodyFinders struct{ bodies, earlierBodies *shuffle.Finder }

// A lossWriter notes, for update, which scopes gain and lose kept documents.
type lossWriter struct {
	bodyFinders
	isScoped, followsTable bool
	scopes, scopeLosses    *shuffle.RecordSorter
}

func newLossWriter(env *plan.Env, t *task.Task, bodies bodyFinders) *lossWriter {
	return &lossWriter{
		bodyFinders: bodies, isScoped: countsScopes(env), followsTable: env.Follows != nil,
		scopes: t.SortRecords(index.Scopes, t.Reserve(4)), scopeLosses: t.SortRecords(scopeLossesFile, t.Reserve(3)),
	}
}

func countsScopes(env *plan.Env) bool {
	return env.Columns.Settings.Scope != "" && !env.Columns.HasNewScope
}

func (w *lossWriter) add(e *events, was, now *record.Verdict) {
	wasKept := was != nil && was.Status.IsKept()
	isKept := now.Status.IsKept()
	if !w.isScoped || wasKept == isKept && !e.has[edited] { // an edit may move a document to another scope
		return
	}
	if wasKept {
		body := bodyAt(w.earlierBodies, e.position)
		w.scopes.Add(xxh3.Hash(body.Scope), binary.AppendVarint(nil, -1))
		if !isKept && (!e.has[removed] || !w.followsTable) {
			w.scopeLosses.Add(xxh3.Hash(body.Scope), record.AppendField(nil, body.Scope), body.ID)
		}
	}
	if isKept {
		w.scopes.Add(xxh3.Hash(bodyAt(w.bodies, e.position).Scope), binary.AppendVarint(nil, 1))
	}
}

// bodyAt returns an empty body if reading fails, which fails the task.
func bodyAt(bodies *shuffle.Finder, position uint64) record.Body {
	value := bodies.First(position, nil)
	if value == nil {
		return record.Body{}
	}
	return record.DecodeBody(value)
}

// uncountedScopes returns the table of scopes for an index that lacks it, as those of format 1 do.
func (n *Night) uncountedScopes(ctx context.Context, env *plan.Env) (task.Records, error) {
	x := n.Index
	if x.CountsScopes || x.IsEmpty() || !countsScopes(env) {
		return nil, nil
	}
	counted, err := scopesStage.RunPartitioned(ctx, env, plan.ByPosition(0, x.Next), task.None{},
		index.States.From(x.Records(index.States)), index.Bodies.From(x.Records(index.Bodies)))
	return counted.Records(index.Scopes), err
}

func scopesTask(_ *plan.Env, t *task.Task, _ task.None) (task.None, error) {
	states := t.ReadRecords(index.States, t.Reserve(20))
	bodies := t.ReadRecords(index.Bodies, t.Reserve(30))
	out := t.SortRecords(index.Scopes, t.ReserveRest())
	one := binary.AppendVarint(nil, 1)
	for position := range states.Keys() {
		if record.DecodeVerdict(states.Value[record.RunNumberSize:]).Status.IsKept() && bodies.Seek(position) {
			out.Add(xxh3.Hash(record.DecodeBody(bodies.Value).Scope), one)
		}
	}
	return task.None{}, nil
}

// sumOfCounts adds up the records of the table of scopes that have the cursor's key.
func sumOfCounts(scopes *shuffle.RecordCursor) (sum int64) {
	for value := range scopes.Values() {
		count, _ := binary.Varint(value)
		sum += count
	}
	return sum
}

// findWorstScope is given what update has written, and the table of scopes from before tonight.
func findWorstScope(
	ctx context.Context, env *plan.Env, updated task.Result[UpdateCounts], scopes task.Records,
) (worst ScopeLoss, _ error) {
	found, err := lossesStage.RunPartitioned(ctx, env, task.Hashes, task.None{},
		scopeLossesFile.From(updated.Records(scopeLossesFile)), index.Scopes.From(scopes))
	for _, note := range found.Notes {
		worst.takeIfWorse(note)
	}
	return worst, err
}

func lossesTask(_ *plan.Env, t *task.Task, _ task.None) (worst ScopeLoss, _ error) {
	losses := t.ReadRecords(scopeLossesFile, t.Reserve(30))
	scopes := t.ReadRecords(index.Scopes, t.Reserve(30))
	for key := range losses.Keys() {
		var scope ScopeLoss
		for value := range losses.Values() {
			f := record.Fields(value)
			scope.Name = excerpt(bytes.TrimPrefix(f.Field(), []byte("=")))
			scope.Lost.add(f)
		}
		if scopes.Seek(key) {
			scope.Kept = sumOfCounts(scopes)
		}
		if scope.Kept >= FewestGuarded {
			worst.takeIfWorse(scope)
		}
	}
	return worst, nil
}

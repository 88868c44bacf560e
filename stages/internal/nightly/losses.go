package nightly

// A guard stops a night on which too many kept documents newly go. This file counts those losses.
//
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

const (
	// FewestGuarded is how many documents an index or a scope must have kept, on any night, to be guarded by default.
	FewestGuarded = 100
	// FewestLost is how many it must lose for their share to mean something, however small it has become.
	FewestLost = 5
)

const lossesFile task.RecordFile = "losses" // hash of scope: turn:u8 position:u64 field(scope) id

// A turn says how a document has come to be kept, or has ceased to be. Those of a scope are read in this order.
type turn byte

const (
	newKeeper turn = iota // it is new or edited, and has duplicates that it did not stand for before
	outranked             // it is dropped though its text is as it was; no loss if a new keeper takes its place
	departed              // a --snapshot lacks the whole of its index in the engine; see lossesArgs
	lost                  // it goes for any other reason
)

var (
	scopesStage = task.NewStage("scopes", scopesTask)
	lossesStage = task.NewStage("losses", lossesTask)
)

// A Loss counts the documents that were kept, and those of them that newly go.
type Loss struct {
	Scope string `json:"scope"`
	Lost  Sample `json:"lost"`
	Kept  int64  `json:"kept"`
}

// Share returns the share of the kept documents that go.
func (l *Loss) Share() float64 { return float64(l.Lost.Count) / float64(max(l.Kept, 1)) }

// Losses are those of a night.
type Losses struct {
	Total      Loss `json:"total"`
	WorstScope Loss `json:"worst_scope"` // of the guarded ones
}

func (l *Losses) merge(more Losses) {
	l.Total.Lost.merge(more.Total.Lost)
	if more.WorstScope.Share() > l.WorstScope.Share() {
		l.WorstScope = more.WorstScope
	}
}

// bodyFinders find a document's body as it is after tonight, and as it was before.
type bodyFinders struct{ bodies, earlierBodies *shuffle.Finder }

// A lossWriter notes, for update, which scopes gain and lose kept documents.
type lossWriter struct {
	bodyFinders
	updateArgs
	env            *plan.Env
	scopes, losses *shuffle.RecordSorter
	departed       int64
	buffer         []byte
}

func newLossWriter(env *plan.Env, t *task.Task, bodies bodyFinders, args updateArgs) *lossWriter {
	return &lossWriter{
		bodyFinders: bodies, updateArgs: args, env: env,
		scopes: t.SortRecords(index.Scopes, t.Reserve(4)), losses: t.SortRecords(lossesFile, t.Reserve(3)),
	}
}

func countsScopes(env *plan.Env) bool {
	return env.Columns.Settings.Scope != "" && !env.Columns.HasNewScope
}

func (w *lossWriter) add(e *events, was, now *record.Verdict) {
	wasKept := was != nil && was.Status.IsKept()
	isKept := now.Status.IsKept()
	hasLeftTable := e.has[removed] && w.env.Follows != nil // or has only moved there
	switch {
	case wasKept && !isKept && !hasLeftTable:
		w.addLoss(e, now)
	case !wasKept && now.Status == record.Kept && e.has[edited] && !w.IsFirst:
		w.addTurn(newKeeper, e.position, bodyAt(w.bodies, e.position))
	}
	if !countsScopes(w.env) || wasKept == isKept && !e.has[edited] { // an edit may move a document to another scope
		return
	}
	if wasKept {
		w.scopes.Add(xxh3.Hash(bodyAt(w.earlierBodies, e.position).Scope), scopeCount{kept: -1}.bytes())
	}
	if isKept {
		w.scopes.Add(xxh3.Hash(bodyAt(w.bodies, e.position).Scope), scopeCount{kept: 1}.bytes())
	}
}

func (w *lossWriter) addLoss(e *events, now *record.Verdict) {
	body := bodyAt(w.earlierBodies, e.position)
	switch {
	case now.NeedsNoDelete && w.Indexes.lacks(addressOf(w.env, body)):
		w.departed++
		w.addTurn(departed, e.position, body)
	case now.Status == record.Duplicate && bytes.Equal(body.Features, bodyAt(w.bodies, e.position).Features):
		w.addTurn(outranked, e.position, body)
	default:
		w.addTurn(lost, e.position, body)
	}
}

func (w *lossWriter) addTurn(kind turn, position uint64, body record.Body) {
	w.buffer = append(w.buffer[:0], byte(kind))
	w.buffer = binary.BigEndian.AppendUint64(w.buffer, position)
	w.buffer = record.AppendField(w.buffer, body.Scope)
	w.losses.Add(xxh3.Hash(body.Scope), w.buffer, body.ID)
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
	one := scopeCount{kept: 1}.bytes()
	for position := range states.Keys() {
		if record.DecodeVerdict(states.Value[record.RunNumberSize:]).Status.IsKept() && bodies.Seek(position) {
			out.Add(xxh3.Hash(record.DecodeBody(bodies.Value).Scope), one)
		}
	}
	return task.None{}, nil
}

// A scopeCount is a record of the table of scopes, or the sum of some.
type scopeCount struct {
	kept      int64
	isGuarded bool // the scope has kept FewestGuarded documents
}

func (c scopeCount) bytes() []byte {
	b := binary.AppendVarint(nil, c.kept)
	if c.isGuarded {
		b = append(b, 1)
	}
	return b
}

// sumOfCounts adds up the records of the table of scopes that have the cursor's key.
func sumOfCounts(scopes *shuffle.RecordCursor) (sum scopeCount) {
	for value := range scopes.Values() {
		f := record.Fields(value)
		sum.kept += f.Varint()
		sum.isGuarded = sum.isGuarded || len(f) > 0
	}
	return sum
}

type lossesArgs struct {
	// AllowsReplacements is set unless --max-change 0 asks that nothing go.
	AllowsReplacements bool `json:"allows_replacements"`
	// AllowsDepartures is set if the indexes that have left the engine were deleted on purpose, as old ones are.
	// They are taken to be unless they had half of all documents, or some of theirs have moved and left the others behind.
	AllowsDepartures bool `json:"allows_departures"`
}

// findLosses completes an update. It is given the turns that update has written, and the table of scopes from before tonight.
func (n *Night) findLosses(ctx context.Context, env *plan.Env, u *Update, turns, scopes task.Records) error {
	u.Total.Kept = n.Index.Live - n.Index.Dropped
	allowsAny := env.MaxChange == nil || *env.MaxChange > 0
	args := lossesArgs{AllowsReplacements: allowsAny}
	args.AllowsDepartures = allowsAny && u.Moved == 0 && 2*u.Departed < u.Total.Kept
	if args.AllowsDepartures {
		u.Total.Kept -= u.Departed
	}
	found, err := lossesStage.RunPartitioned(ctx, env, task.Hashes, args, lossesFile.From(turns), index.Scopes.From(scopes))
	for _, note := range found.Notes {
		u.merge(note)
	}
	u.tables[string(index.Scopes)] = append(u.tables[string(index.Scopes)], found.Records(index.Scopes)...)
	return err
}

func lossesTask(env *plan.Env, t *task.Task, args lossesArgs) (all Losses, _ error) {
	turns := t.ReadRecords(lossesFile, t.Reserve(30))
	scopes := t.ReadRecords(index.Scopes, t.Reserve(30))
	marks := t.WriteRecords(index.Scopes)
	for key := range turns.Keys() {
		loss := lossOfScope(turns, args)
		var count scopeCount
		if countsScopes(env) && scopes.Seek(key) {
			count = sumOfCounts(scopes)
		}
		if count.kept >= FewestGuarded && !count.isGuarded {
			count.isGuarded = true
			marks.Add(key, scopeCount{isGuarded: true}.bytes())
		}
		loss.Kept = count.kept
		all.merge(Losses{Total: loss})
		if count.kept >= FewestGuarded || count.isGuarded && loss.Lost.Count >= FewestLost {
			all.merge(Losses{WorstScope: loss})
		}
	}
	return all, nil
}

// lossOfScope reads the turns that have the cursor's key.
func lossOfScope(turns *shuffle.RecordCursor, args lossesArgs) (loss Loss) {
	var newKeepers int64
	for value := range turns.Values() {
		f := record.Fields(value)
		switch kind := turn(f.Byte()); {
		case kind == newKeeper:
			newKeepers++
		case kind == outranked && newKeepers > 0 && args.AllowsReplacements:
			newKeepers--
		case kind == departed && args.AllowsDepartures:
		default:
			f.Uint64()
			loss.Scope = scopeName(f.Field())
			loss.Lost.add(f)
		}
	}
	return loss
}

// scopeName returns the values of a scope for a message, without any empty ones at the end.
func scopeName(scope []byte) string {
	values := bytes.TrimPrefix(scope, []byte("="))
	return excerpt(bytes.TrimRight(values, ","))
}

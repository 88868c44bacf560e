package nightly

// A night may lose few of all kept documents, and yet most of one scope. To notice that, an index with --scope
// counts the kept documents of each scope: every night adds its gains and losses to the table of scopes.

import (
	"context"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

const (
	// largeScope is how many kept documents a scope needs for its share of losses to mean something.
	largeScope = 100
	// wallPages is how many kept pages must turn into one text for that to be taken for a wall.
	wallPages = 5
	// wallExcerpt is how many bytes of its words are shown.
	wallExcerpt = 80
)

const (
	scopeLossesFile task.RecordFile = "scope-losses" // hash of scope: scope, for each document that is no longer kept
	walledFile      task.RecordFile = "walled"       // hash of keeper: field(keeper) words, for each edit into its copy
)

var (
	scopesStage = task.NewStage("scopes", scopesTask)
	lossesStage = task.NewStage("losses", lossesTask)
)

// Losses say where a night's losses are the thickest.
type Losses struct {
	Scope      ScopeLoss  `json:"scope"`
	SharedText SharedText `json:"wall"`
}

// A ScopeLoss counts the documents of a large scope that were kept, and those of them that no longer are.
type ScopeLoss struct {
	Name string `json:"name"`
	Lost int64  `json:"lost"`
	Kept int64  `json:"kept"`
}

func (s ScopeLoss) share() float64 { return float64(s.Lost) / float64(max(s.Kept, 1)) }

// A SharedText is one text that has taken the place of many pages.
type SharedText struct {
	Pages  int64  `json:"pages"`
	Keeper string `json:"keeper"`
	Words  string `json:"words"`
}

// Warning describes the wall, or is empty if there is none to speak of.
func (w SharedText) Warning() string {
	if w.Pages < wallPages {
		return ""
	}
	message := fmt.Sprintf("a cookie wall or an error page may have replaced %d kept pages, which are now copies of %q",
		w.Pages, w.Keeper)
	if w.Words != "" {
		message += fmt.Sprintf(" (%q)", w.Words)
	}
	return message
}

func (l *Losses) add(other Losses) {
	if other.Scope.share() > l.Scope.share() {
		l.Scope = other.Scope
	}
	if other.SharedText.Pages > l.SharedText.Pages {
		l.SharedText = other.SharedText
	}
}

// A lossWriter notes, for update, what becomes of kept documents.
type lossWriter struct {
	isScoped, hasWords          bool
	bodies, earlierBodies       *shuffle.Finder
	scopes, scopeLosses, walled *shuffle.RecordSorter
}

func newLossWriter(env *plan.Env, t *task.Task, bodies *shuffle.Finder) *lossWriter {
	settings := &env.Columns.Settings
	return &lossWriter{
		isScoped: settings.Scope != "", hasWords: settings.Kind().StoresText,
		bodies:        bodies,
		earlierBodies: t.FindRecords(earlierBodiesFile),
		scopes:        t.SortRecords(index.Scopes, t.Reserve(4)),
		scopeLosses:   t.SortRecords(scopeLossesFile, t.Reserve(3)),
		walled:        t.SortRecords(walledFile, t.Reserve(3)),
	}
}

func (w *lossWriter) add(e *events, was, now *record.Verdict) {
	wasKept := was != nil && was.Status.IsKept()
	isKept := now.Status.IsKept()
	if wasKept && e.has[edited] && now.Status == record.Duplicate {
		var words []byte
		if w.hasWords {
			words = bodyAt(w.bodies, e.position).Features
		}
		w.walled.Add(xxh3.Hash(now.Of), record.AppendField(nil, now.Of), words[:min(len(words), wallExcerpt)])
	}
	if !w.isScoped || wasKept == isKept && !e.has[edited] { // an edit may move a document to another scope
		return
	}
	if wasKept {
		scope := bodyAt(w.earlierBodies, e.position).Scope
		w.scopes.Add(xxh3.Hash(scope), binary.AppendVarint(nil, -1))
		if !isKept {
			w.scopeLosses.Add(xxh3.Hash(scope), scope)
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
	if x.CountsScopes || x.IsEmpty() || env.Columns.Settings.Scope == "" {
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

// findLosses is given what update has written, and the table of scopes from before tonight.
func findLosses(
	ctx context.Context, env *plan.Env, updated task.Result[UpdateCounts], scopes task.Records,
) (worst Losses, _ error) {
	found, err := lossesStage.RunPartitioned(ctx, env, task.Hashes, task.None{},
		scopeLossesFile.From(updated.Records(scopeLossesFile)), walledFile.From(updated.Records(walledFile)),
		index.Scopes.From(scopes))
	for _, note := range found.Notes {
		worst.add(note)
	}
	return worst, err
}

func lossesTask(_ *plan.Env, t *task.Task, _ task.None) (worst Losses, _ error) {
	losses := t.ReadRecords(scopeLossesFile, t.Reserve(30))
	scopes := t.ReadRecords(index.Scopes, t.Reserve(30))
	for key := range losses.Keys() {
		scope := ScopeLoss{Name: strings.TrimPrefix(string(losses.Value), "=")}
		for range losses.Values() {
			scope.Lost++
		}
		if scopes.Seek(key) {
			scope.Kept = sumOfCounts(scopes)
		}
		if scope.Kept >= largeScope {
			worst.add(Losses{Scope: scope})
		}
	}
	walled := t.ReadRecords(walledFile, t.Reserve(30))
	for range walled.Keys() {
		f := record.Fields(walled.Value)
		keeper, _ := corpus.DecodeValue(f.Field())
		wall := SharedText{Keeper: string(keeper.AppendText(nil)), Words: strings.ToValidUTF8(string(f), "")}
		for range walled.Values() {
			wall.Pages++
		}
		worst.add(Losses{SharedText: wall})
	}
	return worst, nil
}

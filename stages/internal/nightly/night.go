// Package nightly matches tonight's documents with those of an index, and adds them to it.
//
// A night gives the verdicts of one fresh run over all live documents, at the cost of those it touches.
// Clusters do not affect each other. So it is enough to cluster tonight's new and edited documents
// together with every earlier cluster that they may touch: those with a member that shares a band
// key with one of them, or that was itself edited, removed, protected or unprotected. Those are
// fetched from the index whole, and all the rest keep their verdicts. Less than a whole cluster would not
// do: one new member can change who is kept all through it, and which kept ones the test for copies tries.
//
//	join-ids  join tonight's ids with the index's: what is new, edited, unchanged or gone?
//	carry     take from the last night's work list what is still to be done (restores.go)
//	probe     look the band keys of the new and the edited up in the index (affected.go)
//	trace     find the clusters of the documents touched
//	expand    find those clusters' members
//	fetch     copy them out, and sketch them again
//	update    compare the new verdicts with the stored ones, and list what the search engine must do
//	losses    count the kept documents that newly go, and find the scope that loses most
//	walls     find any text that has replaced many pages; if there is one, start again from join-ids without those rows
//	keepers   find the rows that would be dropped for a page that the input lacks (absent.go)
//	segment   add tonight's records to the index, and compact it
//
// From join-ids on, a document's number is its position in the index, and the stages tell each other what
// they have learnt about a position by events.
package nightly

import (
	"context"
	"slices"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/stages/internal/cluster"
	"github.com/batchdedup/batchdedup/stages/internal/mapper"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// The files of this package's tasks. Pairs are written (key, value), and records key: value.
const (
	factsFile      task.RecordFile = "facts"      // hash of id: fact
	selectedFile   task.PairFile   = "selected"   // (row's number, position), for rows to be sketched
	eventsFile     task.PairFile   = "events"     // (position, event)
	requestsFile   task.PairFile   = "requests"   // the same, for the events that only update needs
	tombstonesFile task.RecordFile = "tombstones" // position: the entry that its id gets if a snapshot removes it
	protectedFile  task.PairFile   = "protected"  // (position, 0)
	clustersFile   task.PairFile   = "clusters"   // (cluster, 0)
	matchesFile    task.RecordFile = "matches"    // position: match
	verdictsFile   task.RecordFile = "verdicts"   // position: verdict
	answersFile    task.RecordFile = "answers"    // row's number: verdict
	unsketchedFile task.PairFile   = "unsketched" // (position, status)
	changesFile    task.RecordFile = "changes"    // position: change
)

// Stages are all of this package's.
var Stages = []task.Handler[*plan.Env]{
	joinStage, carryStage, traceStage, expandStage, fetchStage, updateStage, scopesStage, lossesStage, wallsStage, keepersStage,
	rekeyStage, segmentStage,
	protectionsStage, everyoneStage, rewriteStage, undoneStage, undoStage,
}

// A Night is what is known of tonight once its input has been scanned.
type Night struct {
	Index    *plan.Index // as the night found it
	Repeated bool        // the input is that of the last night, so the index stays as it is
	digest   string      // of all that the night was given
	base     int64       // the position that tonight's first row would get
	next     int64       // and the first after its last row's

	rows   *mapper.Rows
	lists  *mapper.Lists
	walled task.Records // hash of id: fact, for the rows that show a wall
	Walls  []Wall       // those that have been found, the largest of each round first
}

// Start reads the night's lists of ids, and finds out whether the index has seen this night.
func Start(ctx context.Context, env *plan.Env, x *plan.Index, rows *mapper.Rows) (*Night, error) {
	lists, err := mapper.ReadLists(ctx, env)
	if err != nil {
		return nil, err
	}
	snapshot, all := env.Snapshot == plan.SnapshotKept, env.Snapshot == plan.SnapshotAll
	n := &Night{Index: x, rows: rows, lists: lists}
	n.digest = task.Digest([]any{rows.Content, rows.Documents, lists.Content, snapshot, all, env.DateFlag})
	if env.Follows != nil {
		n.digest = task.Digest([]any{n.digest, env.Follows})
	}
	hasSameFlags := env.Given.Status == x.Status && slices.Equal(env.Given.ProtectWhere, x.ProtectWhere)
	if x.IsEmpty() && rows.Documents == 0 {
		n.digest = task.Digest([]any{n.digest, env.Given.EarlyFlags})
	}
	n.Repeated = n.digest == x.Last.Digest && hasSameFlags
	n.base = x.Next
	if n.Repeated {
		n.base = x.Last.Base
	}
	n.next = max(n.base+rows.Documents, x.Next)
	return n, nil
}

// Positions returns the space of the index's positions, with tonight's.
func (n *Night) Positions() task.Space { return plan.ByPosition(n.base, n.next) }

// Documents returns tonight's new and edited documents, in ranges that also suit the affected ones.
func (n *Night) Documents(
	env *plan.Env, e *JoinedIDs, s *mapper.Sketches, a *Affected, boilerplate task.Pairs,
) cluster.Documents {
	size := task.Size(s.Bodies) + task.Size(a.bodies)
	tasks := env.Sizes.Tasks(size)
	var unselected uint64
	if env.Kind != plan.Rebuild && size < task.Size(n.Index.Records(index.Bodies))/2 {
		unselected = uint64(n.base)
	}
	return cluster.Documents{
		Keys: s.Keys, Bodies: s.Bodies, Protected: e.protected, Boilerplate: boilerplate,
		Unselected: unselected, Space: n.Positions(), Ranges: cluster.PositionRanges(n.Positions()(tasks)),
	}
}

// AddTo returns tonight's documents together with the affected ones.
func (a *Affected) AddTo(documents cluster.Documents) cluster.Documents {
	documents.Keys = slices.Concat(documents.Keys, a.keys)
	documents.Bodies = slices.Concat(documents.Bodies, a.bodies)
	documents.Matches = slices.Concat(documents.Matches, a.matches)
	return documents
}

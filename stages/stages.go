// Package stages runs the job that finds near-duplicate documents.
//
//	map       read each split; write its documents' features, band keys and ids
//	identify  sort the ids: count repeats, mark the protected
//	shuffle   sort the band keys into buckets
//	link      connect buckets into candidate groups
//	gather    bring each candidate's features to its group
//	reduce    verify pairs, find clusters, choose who is kept
//	write     give every row its verdict, in input order
//
// Each stage is a set of tasks that share nothing but a store, so a job resumes after any crash, and
// runs unchanged on one machine or many.
package stages

import (
	"context"
	"fmt"

	"github.com/batchdedup/batchdedup/internal/task"
)

// stages is the whole job. It runs the tasks that have not been finished, and may be called again.
// A night of an index has more stages around the same core: see [Job.night].
func (j *Job) stages(ctx context.Context) (o *outcome, err error) {
	o = &outcome{}
	if o.boilerplate, err = j.findBoilerplate(ctx); err != nil {
		return nil, err
	}
	if j.index != nil {
		return o, j.night(ctx, o)
	}
	if err := j.mapSplits(ctx, o); err != nil {
		return nil, err
	}
	if err := j.identify(ctx, o); err != nil {
		return nil, err
	}
	documents := j.documentsOf(o, bySplit(len(o.origins)), o.origins)
	if documents.matches, err = j.screen(ctx, documents); err != nil {
		return nil, err
	}
	if o.reduced, err = j.cluster(ctx, documents, ""); err != nil {
		return nil, err
	}
	return o, j.write(ctx, o, o.reduced.Runs(verdicts), documents.matches)
}

// do runs one task. The name of a task's kind is that of its stage, up to any "-".
func (j *Job) do(t *task.Task) error {
	switch t.Kind {
	case "census":
		return j.censusTask(t)
	case "tally":
		return tallyTask(t)
	case "map":
		return j.mapTask(t)
	case "list":
		return listTask(t)
	case "identify":
		return identifyTask(t)
	case "shuffle":
		return shuffleTask(t)
	case "link":
		return linkTask(t)
	case "gather":
		return gatherTask(t)
	case "divide", "reduce", "match":
		return j.reduceTask(t)
	case "write":
		return j.writeTask(t)
	case "pairs":
		return j.pairsTask(t)
	case "filter":
		return filterTask(t, j.out)
	case "contain":
		return j.containTask(t)
	case "scan":
		return j.scanTask(t)
	case "enrol":
		return j.enrolTask(t)
	case "probe":
		return probeTask(t)
	case "trace":
		return traceTask(t)
	case "expand":
		return expandTask(t)
	case "recall":
		return j.recallTask(t)
	case "update":
		return j.updateTask(t)
	case "changes":
		return j.changesTask(t)
	case "rebuild":
		return j.rebuildTask(t)
	case "segment":
		return j.segmentTask(t)
	}
	return fmt.Errorf("this release has no tasks of kind %q", t.Kind)
}

// The outputs of tasks. Pairs are written (key, value), and records key: value.
const (
	bodies      = "bodies"      // document: body
	bandKeys    = "bands"       // (band key, document)
	table       = "table"       // an Arrow stream with a row for each document of a split
	ids         = "ids"         // hash of id: id, document
	protections = "protections" // (document, 0)
	memberships = "memberships" // (document, bucket)
	edges       = "edges"       // (document, document)
	candidates  = "candidates"  // hash of group: candidate
	verdicts    = "verdicts"    // document: verdict
	matches     = "matches"     // document: rank of a reference, verdict
	foundPairs  = "pairs"       // hash of group: pair
	shingles    = "shingles"    // (shingle, document)
	boilerplate = "boilerplate" // (shingle, 0)
)

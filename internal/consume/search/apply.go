package search

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"slices"

	"github.com/batchdedup/batchdedup/internal/base/budget"
	"github.com/batchdedup/batchdedup/internal/consume/worklist"
	"github.com/batchdedup/batchdedup/internal/stored/saved"
	"github.com/batchdedup/batchdedup/io/corpus"
)

// Apply works in batches. Each batch is first looked up in the engine, so that only what is needed and safe
// is sent, and so that a second call after a failure finishes the work. It puts back what the engine
// should have (restore.go) before it deletes anything (change.go).

const (
	batchSize = 500
	namedIDs  = 1000
)

// A Tally counts documents, and names the first of them.
type Tally struct {
	Count int64    `json:"count"`
	IDs   []string `json:"ids"`
}

func (t *Tally) add(id string) {
	t.Count++
	if len(t.IDs) < namedIDs {
		t.IDs = append(t.IDs, id)
	}
}

// Applied says what became of each change.
type Applied struct {
	DryRun   bool   `json:"dry_run"`
	Done     int64  `json:"done"`
	Absent   int64  `json:"absent"` // not in the engine, so there was nothing to do
	Deleted  Tally  `json:"deleted"`
	Restored Tally  `json:"restored"`  // put back from their saved copies
	Changed  Tally  `json:"changed"`   // left, as it or its keeper has changed since the job's input was read
	NoKeeper Tally  `json:"no_keeper"` // left, as the engine lacks its keeper
	Filtered Tally  `json:"filtered"`  // left, as the filter of an alias may hide its keeper
	NoIndex  Tally  `json:"no_index"`  // not put back, as the URL no longer names its index, or one that this has moved to
	Failed   Tally  `json:"failed"`
	Missing  int64  `json:"missing"`         // kept documents that must be fed, as they have no saved copy with their present text
	Saved    string `json:"saved,omitempty"` // the folder of the saved copies and the log

	Counts worklist.Counts `json:"-"`
}

// ApplyOptions describe what is sent.
type ApplyOptions struct {
	worklist.Options
	Missing string                  // the file in which to list the missing documents
	Undo    bool                    // put back what the last apply deleted, and do nothing else
	NoSave  bool                    // delete documents without saving them
	Fail    func(id, reason string) // is told of each change that the engine refuses
}

// needsWholeDocuments reports whether a field that the engine does not give back would be lost.
func (o *ApplyOptions) needsWholeDocuments() bool { return !o.Undo && !o.NoSave }

func (o *ApplyOptions) deletes() bool { return !o.Undo && !o.IsUpdate() }

// errFieldsLost is the refusal of an engine that cannot give its documents back whole.
func (o *ApplyOptions) errFieldsLost(cause string) error {
	if o.IsUpdate() {
		return corpus.BadInputf("%s, so an update would wipe that from every document; set %s when you feed the documents instead",
			cause, o.FieldName())
	}
	return corpus.BadInputf("%s, so a deleted document could not be put back whole; "+
		"if you can feed the documents again yourself, add --no-save", cause)
}

// An answer is what an engine says of one document.
type answer struct {
	status int // as in HTTP
	reason string

	held       worklist.Document // where the engine has it, and in which version
	isMoved    bool              // that is not the index that it was read from, so the versions do not compare
	source     json.RawMessage
	isFragment bool // see findFragments
}

// lacksDocument reports whether the engine has nothing under the id, or only a fragment.
func (found answer) lacksDocument() bool {
	return found.status == http.StatusNotFound || found.isFragment
}

// A dialect is what differs between the engines. Each call gives an answer for each element, in order.
type dialect interface {
	// prepare looks at the mapping or schema, and refuses what cannot be done safely.
	prepare(ctx context.Context) error
	// names reports whether the URL stands for an index, alone or among others.
	names(index string) bool
	// soleIndex returns the index that the URL stands for, unless there are several.
	soleIndex() string
	filtersOf(index string) filters
	lookUp(ctx context.Context, addresses []worklist.Address, withSource bool) ([]answer, error)
	change(ctx context.Context, changes []*worklist.Change) ([]answer, error)
	// create adds documents, and answers 409 for one that is there already. One with a version replaces that version.
	create(ctx context.Context, documents []worklist.Document, sources []json.RawMessage) ([]answer, error)
	// finish makes the changes visible to searches.
	finish(ctx context.Context) error
}

// An applier is one call of Apply.
type applier struct {
	ApplyOptions
	applied Applied
	client  *client
	dialect dialect
	list    *worklist.List
	archive *saved.Archive
	test    *copyTest
	whereabouts
}

// Apply sends a work list to the engine. Beside an error, it returns what it has done until then, if it has begun.
func (s Server) Apply(ctx context.Context, o ApplyOptions) (_ *Applied, err error) {
	none := Tally{IDs: []string{}}
	a := &applier{ApplyOptions: o}
	a.applied = Applied{
		DryRun: o.DryRun, Deleted: none, Restored: none, Changed: none, NoKeeper: none, Filtered: none, NoIndex: none, Failed: none,
	}
	if err := a.connect(s); err != nil {
		return nil, err
	}
	work := a.Options
	work.DryRun = o.DryRun || o.Undo
	if a.list, err = worklist.Open(ctx, work); err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, a.list.Close()) }()
	if o.Missing != "" && a.list.Home == o.From && a.list.Index == nil {
		return nil, corpus.BadInputf("--missing: %s is not a night of an index, so it brings nothing back", o.From)
	}
	if a.test, err = newCopyTest(a.list); err != nil {
		return nil, err
	}
	if err := a.dialect.prepare(ctx); err != nil {
		return nil, err
	}
	ctx, a.archive, err = saved.Open(ctx, a.list.Home, s.URL, o.DryRun || o.IsUpdate())
	if err != nil {
		return nil, err
	}
	err = a.run(ctx)
	err = cmp.Or(err, a.archive.Close(ctx, err == nil))
	if err == nil && a.applied.Failed.Count > 0 {
		err = fmt.Errorf("%s refused %d documents, first %q; the same command tries them again",
			s.URL, a.applied.Failed.Count, a.applied.Failed.IDs[:min(len(a.applied.Failed.IDs), 5)])
	}
	return &a.applied, err
}

// connect checks the server's description, and chooses the dialect. It sends nothing yet.
func (a *applier) connect(s Server) (err error) {
	a.Applied = true
	a.client, err = s.connect()
	switch {
	case err != nil:
		return err
	case a.client.API != Solr:
		a.To = worklist.Elasticsearch
		a.dialect = &elastic{client: a.client, options: &a.ApplyOptions, indexes: map[string]bool{}, filters: map[string]filters{}}
	case a.client.collection == "":
		return corpus.BadInputf("end the URL with the name of the collection, as in http://host:8983/solr/pages")
	default:
		a.To = worklist.Solr
		a.dialect = &solr{client: a.client, options: &a.ApplyOptions}
	}
	return nil
}

func (a *applier) run(ctx context.Context) (err error) {
	if err := a.findSuccessors(ctx); err != nil {
		return err
	}
	if err := a.withdrawOutdated(ctx); err != nil {
		return err
	}
	if a.Undo {
		err = a.undo(ctx)
	} else {
		err = a.restoreAndChange(ctx)
	}
	if err != nil || a.DryRun {
		return err
	}
	if !a.IsUpdate() {
		if err := a.renewWitnesses(ctx); err != nil {
			return err
		}
	}
	return a.dialect.finish(ctx)
}

// A job is one document on its way through several attempts.
type job struct {
	*worklist.Change
	copy   *saved.Copy // if it has been saved
	sent   bool
	reason string // why it is to be tried again
}

// jobs gives the changes of an action, each with its saved copy.
func (a *applier) jobs(ctx context.Context, action string) iter.Seq2[*job, error] {
	return func(yield func(*job, error) bool) {
		copies := a.archive.Cursor()
		for change, err := range a.list.Changes(ctx, action) {
			j := &job{Change: change}
			if err == nil {
				j.copy = a.copyAt(change.Address, copies.Find(change.ID))
			}
			if !yield(j, cmp.Or(err, copies.Err())) {
				return
			}
		}
	}
}

// An attempt tries some jobs once, and gives a reason to each that is to be tried again.
type attempt func(context.Context, []*job) error

func (a *applier) inBatches(ctx context.Context, jobs iter.Seq2[*job, error], try attempt) error {
	var batch []*job
	var size int64
	for j, err := range jobs {
		if err != nil {
			return err
		}
		batch = append(batch, j)
		if j.copy != nil {
			size += j.copy.Size
		}
		if len(batch) == batchSize || size > batchBytes() {
			if err := a.settle(ctx, batch, try); err != nil {
				return err
			}
			batch, size = nil, 0
		}
	}
	return a.settle(ctx, batch, try)
}

// settle repeats an attempt until every job is done or has failed.
func (a *applier) settle(ctx context.Context, pending []*job, try attempt) error {
	for tries := 0; len(pending) > 0; tries++ {
		for _, j := range pending {
			j.reason = ""
		}
		err := try(ctx, pending)
		if half := len(pending) / 2; errors.Is(err, errLargeReply) && half > 0 { // the look-ups come first, so nothing is done yet
			if err := a.settle(ctx, pending[:half], try); err != nil {
				return err
			}
			return a.settle(ctx, pending[half:], try)
		} else if err != nil {
			return err
		}
		pending = slices.DeleteFunc(slices.Clone(pending), func(j *job) bool { return j.reason == "" })
		if len(pending) == 0 || tries == a.client.Retries {
			break
		}
		if err := pause(ctx, tries, 0); err != nil {
			return err
		}
	}
	for _, j := range pending {
		a.fail(j, j.reason)
	}
	return nil
}

// lookUp asks for the documents of some jobs and their keepers, and enters the answers in held.
func (a *applier) lookUp(ctx context.Context, jobs []*job, withSource bool, held map[worklist.Address]answer) error {
	isAsked := map[worklist.Address]bool{}
	var addresses []worklist.Address
	for _, j := range jobs {
		for _, d := range []*worklist.Document{&j.Document, j.Keeper} {
			if d != nil && d.ID != "" && !isAsked[d.Address] {
				isAsked[d.Address] = true
				addresses = append(addresses, d.Address)
			}
		}
	}
	answers, err := a.dialect.lookUp(ctx, addresses, withSource)
	for i, found := range answers {
		held[addresses[i]] = found
	}
	return err
}

// succeeded reads the answer to a write. One that may be different later is tried again, after a new look-up.
func (a *applier) succeeded(j *job, outcome answer) bool {
	j.sent = true
	switch {
	case outcome.status/100 == 2:
		return true
	case outcome.status == http.StatusConflict, outcome.status == http.StatusNotFound, isPassing(outcome.status):
		j.reason = outcome.reason
	default:
		a.fail(j, outcome.reason)
	}
	return false
}

func (a *applier) fail(j *job, reason string) {
	a.applied.Failed.add(j.ID)
	a.Fail(j.ID, reason)
}

// release gives up a job's saved copy, as the engine has the document.
func (a *applier) release(j *job) {
	if j.copy != nil {
		a.archive.Release(j.copy)
		j.copy = nil
	}
}

// log writes to the archive's log, even after an interrupt, since the engine has been changed.
func (a *applier) log(ctx context.Context, action string, headers []saved.Header) error {
	if len(headers) > 0 {
		a.applied.Saved = a.archive.Location()
	}
	return a.archive.Log(context.WithoutCancel(ctx), action, headers)
}

// batchBytes returns the most that the saved copies in a batch may take.
func batchBytes() int64 { return budget.HeapShare(16, int64(16<<20)) }

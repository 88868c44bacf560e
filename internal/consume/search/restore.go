package search

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/internal/consume/worklist"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/internal/stored/saved"
	"github.com/batchdedup/batchdedup/io/corpus"
)

// restoreAndChange feeds the engine what it lacks, and only then deletes, so that no text is absent in between.
func (a *applier) restoreAndChange(ctx context.Context) error {
	missing, err := openMissing(ctx, a.Missing)
	if err != nil {
		return err
	}
	defer missing.abort()
	if a.Missing != "" || a.list.Index != nil && !a.IsUpdate() {
		restore := func(ctx context.Context, jobs []*job) error { return a.restore(ctx, jobs, missing) }
		if err := a.inBatches(ctx, a.jobs(ctx, worklist.Restore), restore); err != nil {
			return err
		}
	}
	// An empty list waits for the end, so that a failure leaves the one before.
	if a.applied.Missing > 0 {
		if err := missing.commit(ctx); err != nil {
			return err
		}
	}
	err = a.inBatches(ctx, a.jobs(ctx, a.Action), a.change)
	a.applied.Counts = a.list.Counts
	if err != nil || a.applied.Missing > 0 {
		return err
	}
	return missing.commit(ctx)
}

// undo puts back the documents of the last apply that has not been undone.
// It passes over an apply that leaves nothing to put back, such as one whose indexes have gone.
func (a *applier) undo(ctx context.Context) (err error) {
	restore := func(ctx context.Context, jobs []*job) error { return a.restore(ctx, jobs, nil) }
	for _, number := range a.archive.Applies() {
		err = a.inBatches(ctx, a.jobsOfApply(number), restore)
		if err != nil || a.applied.Restored.Count+a.applied.Failed.Count > 0 {
			break
		}
	}
	a.applied.Done = a.applied.Restored.Count
	a.applied.Saved = a.archive.Location()
	return err
}

// jobsOfApply gives a job for each copy that one apply has saved.
func (a *applier) jobsOfApply(number int) iter.Seq2[*job, error] {
	return func(yield func(*job, error) bool) {
		for made, err := range a.archive.OfApply(number) {
			j := &job{Change: new(worklist.Change), copy: made}
			if err == nil {
				j.Address = made.Address
			}
			if !yield(j, err) {
				return
			}
		}
	}
}

// restore is an attempt to put back the documents that the engine lacks.
func (a *applier) restore(ctx context.Context, jobs []*job, missing *missingList) error {
	held := map[worklist.Address]answer{}
	if err := a.lookUp(ctx, jobs, false, held); err != nil {
		return err
	}
	returned := slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return !a.isCopyOf(j, held[j.Address]) })
	if err := a.lookUp(ctx, returned, true, held); err != nil {
		return err
	}
	if err := a.findFragments(ctx, returned, held); err != nil {
		return err
	}
	var absent []*job
	for _, j := range jobs {
		switch found := held[j.Address]; {
		case found.status == http.StatusOK && !found.isFragment:
			if j.sent { // an earlier attempt has put it back, and only the answer was lost
				a.applied.Restored.add(j.ID)
			}
			a.releaseIfWhole(j, found)
			a.noteStaying(found)
		case !found.lacksDocument():
			j.reason = found.reason
		default:
			if j.copy != nil && !a.IsUpdate() {
				absent = append(absent, j)
			}
			if err := a.listIfMissing(ctx, j, missing); err != nil {
				return err
			}
		}
	}
	return a.putBack(ctx, absent, held)
}

// listIfMissing lists an absent document unless its saved copy has the text that the index knows.
func (a *applier) listIfMissing(ctx context.Context, j *job, missing *missingList) error {
	if a.Undo || j.sent {
		return nil
	}
	if j.copy != nil && !a.IsUpdate() {
		if isStale, err := a.isStale(ctx, j); err != nil || !isStale {
			return err
		}
	}
	a.applied.Missing++
	return missing.add(j.ID)
}

func (a *applier) isStale(ctx context.Context, j *job) (bool, error) {
	if a.list.Index == nil || j.Version != (worklist.Version{}) { // the index has read the text from the engine
		return false, nil
	}
	indexed, _, err := a.list.Index.Find(j.ID)
	if indexed == nil {
		return false, err
	}
	source, err := a.archive.Source(ctx, j.copy)
	features, hasField := a.test.featuresOf(source)
	return hasField && !a.test.isSameText(features, indexed.Features), err
}

// putBack feeds the engine with the saved copies of some jobs.
func (a *applier) putBack(ctx context.Context, jobs []*job, held map[worklist.Address]answer) error {
	jobs = slices.DeleteFunc(jobs, func(j *job) bool {
		_, hasHome := a.homeOf(j.copy.Held.Index)
		if !hasHome {
			a.applied.NoIndex.add(j.ID)
		}
		return !hasHome
	})
	if a.DryRun || len(jobs) == 0 {
		for _, j := range jobs {
			a.applied.Restored.add(j.ID)
		}
		return nil
	}
	documents := make([]worklist.Document, len(jobs))
	sources := make([]json.RawMessage, len(jobs))
	for i, j := range jobs {
		if found := held[j.Address]; found.isFragment {
			documents[i], sources[i] = found.held, found.source
			continue
		}
		source, err := a.archive.Source(ctx, j.copy)
		if err != nil {
			return err
		}
		documents[i].Address, sources[i] = j.copy.Held, source
		documents[i].Index, _ = a.homeOf(j.copy.Held.Index)
	}
	answers, err := a.dialect.create(ctx, documents, sources)
	var restored []saved.Header
	for i, outcome := range answers {
		if j := jobs[i]; a.succeeded(j, outcome) {
			a.applied.Restored.add(j.ID)
			restored = append(restored, saved.Header{Held: documents[i].Address})
			a.release(j)
		}
	}
	return cmp.Or(err, a.log(ctx, "restored", restored))
}

// A missingList is the file of --missing. It is nil without that flag.
type missingList struct {
	file  *result.Output
	lines *bufio.Writer
}

func openMissing(ctx context.Context, location string) (*missingList, error) {
	if location == "" {
		return nil, nil
	}
	file, err := result.Kind{Name: "a list of --missing"}.Create(ctx, location)
	return &missingList{file, bufio.NewWriter(file)}, err
}

func (m *missingList) add(id string) error {
	if m == nil {
		return nil
	}
	if strings.ContainsAny(id, "\r\n") {
		return corpus.BadInputf("--missing: the id %q has a line break, so a list would show it as two ids", id)
	}
	_, err := fmt.Fprintln(m.lines, id)
	return err
}

func (m *missingList) commit(ctx context.Context) error {
	if m == nil {
		return nil
	}
	if err := m.lines.Flush(); err != nil {
		return err
	}
	return m.file.Commit(ctx)
}

func (m *missingList) abort() {
	if m != nil {
		m.file.Abort()
	}
}

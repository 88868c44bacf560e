package search

// A saved document belongs in the index that it was deleted from. The URL may no longer name that index. Either its
// documents have moved, as in a blue/green swap, or they have gone, and what the URL still names is someone else's.
// To tell which, every apply notes a few documents that stay in the index: its witnesses. The index has moved to
// where at least half of them are found again, with their ids and texts.

import (
	"context"
	"net/http"
	"slices"

	"github.com/batchdedup/batchdedup/internal/consume/worklist"
	"github.com/batchdedup/batchdedup/internal/stored/saved"
)

// mostWitnesses is how many an index has.
const mostWitnesses = 16

// whereabouts are what one apply knows of the indexes that documents were saved from.
type whereabouts struct {
	witnesses  map[string]saved.Witnesses    // as the last apply left them
	successors map[string]string             // of the indexes that the URL no longer names; empty for one that has gone
	staying    map[string][]worklist.Address // a few of the kept documents that each index has shown
}

// findSuccessors finds out what has become of the indexes that the URL no longer names.
func (a *applier) findSuccessors(ctx context.Context) (err error) {
	a.successors = map[string]string{}
	a.staying = map[string][]worklist.Address{}
	if a.witnesses, err = a.archive.Witnesses(ctx); err != nil {
		return err
	}
	for _, index := range a.archive.Indexes() {
		if a.dialect.names(index) {
			continue
		}
		witnesses := a.witnesses[index].Documents
		found, err := a.findDocuments(ctx, addressesOf(witnesses, ""))
		if err != nil {
			return err
		}
		a.successors[index] = a.chosenHome(index)
		votes := map[string]int{}
		for _, d := range found {
			if slices.ContainsFunc(witnesses, func(w saved.Witness) bool { return w.ID == d.ID && w.Text == d.Text }) {
				votes[d.index]++
			}
			if 2*votes[d.index] >= len(witnesses) {
				a.successors[index] = d.index
			}
		}
	}
	return nil
}

// homeOf returns the index that now takes the documents of the given one, and reports whether there is any.
func (a *applier) homeOf(index string) (home string, exists bool) {
	successor, isUnnamed := a.successors[index]
	if !isUnnamed {
		return index, true
	}
	return successor, successor != ""
}

// chosenHome returns the index that --undo takes for one that has gone, if any.
// That is the one of --collection, or else the one that has taken its place as the URL's only index.
func (a *applier) chosenHome(index string) string {
	switch {
	case !a.Undo:
	case a.dialect.names(a.Collection):
		return a.Collection
	case a.witnesses[index].WasAlone:
		return a.dialect.soleIndex()
	}
	return ""
}

// copyAt picks, of the copies with an id, that of the document at an address. It may have been saved before its index moved there.
func (a *applier) copyAt(address worklist.Address, copies []*saved.Copy) (moved *saved.Copy) {
	for _, c := range copies {
		if c.Address == address {
			return c
		}
		if address.Index != "" && a.successors[c.Held.Index] == address.Index && c.Routing == address.Routing {
			moved = c
		}
	}
	return moved
}

// isCopyOf reports whether a job has a saved copy of the document that was found, and not of another with the same id.
func (a *applier) isCopyOf(j *job, found answer) bool {
	if j.copy == nil || found.status != http.StatusOK || found.held.Routing != j.copy.Held.Routing {
		return false
	}
	successor, isUnnamed := a.successors[j.copy.Held.Index]
	return !isUnnamed || found.held.Index == successor
}

// releaseIfWhole gives up a job's saved copy if the engine has that document, and more than a fragment of it.
func (a *applier) releaseIfWhole(j *job, found answer) {
	if a.isCopyOf(j, found) && !found.isFragment {
		a.release(j)
	}
}

// noteStaying takes a kept document as a possible witness.
func (a *applier) noteStaying(found answer) {
	known := a.staying[found.held.Index]
	if found.status == http.StatusOK && len(known) < mostWitnesses && !slices.Contains(known, found.held.Address) {
		a.staying[found.held.Index] = append(known, found.held.Address)
	}
}

// renewWitnesses saves the witnesses as they are now. Those of an index that has gone stay, as it may yet turn up.
func (a *applier) renewWitnesses(ctx context.Context) error {
	renewed := map[string]saved.Witnesses{}
	for _, index := range a.archive.Indexes() {
		home, exists := a.homeOf(index)
		renewed[index] = a.witnesses[index]
		if !exists {
			continue
		}
		found, err := a.findDocuments(ctx, slices.Concat(a.staying[home], addressesOf(a.witnesses[index].Documents, home)))
		if err != nil {
			return err
		}
		now := saved.Witnesses{WasAlone: a.dialect.soleIndex() == home}
		for _, d := range found {
			if len(now.Documents) < mostWitnesses && !slices.Contains(now.Documents, d.Witness) {
				now.Documents = append(now.Documents, d.Witness)
			}
		}
		if len(found) > 0 { // otherwise the index may have been emptied on its way to another
			renewed[index] = now
		}
	}
	if len(renewed) == 0 {
		return nil
	}
	return a.archive.SetWitnesses(ctx, renewed)
}

// addressesOf says where to look for some witnesses. Without an index, that is in all that the URL names.
func addressesOf(witnesses []saved.Witness, index string) (addresses []worklist.Address) {
	for _, w := range witnesses {
		addresses = append(addresses, worklist.Address{ID: w.ID, Index: index, Routing: w.Routing})
	}
	return addresses
}

// A sighting is a document, with the index in which it was found.
type sighting struct {
	saved.Witness
	index string
}

// findDocuments returns those of some documents that the engine has.
func (a *applier) findDocuments(ctx context.Context, addresses []worklist.Address) (found []sighting, _ error) {
	var jobs []*job
	for _, address := range addresses {
		jobs = append(jobs, &job{Change: &worklist.Change{Document: worklist.Document{Address: address}}})
	}
	err := a.settle(ctx, jobs, a.lookingUp(true, func(j *job, d answer) {
		if d.status == http.StatusOK {
			witness := saved.Witness{ID: j.ID, Routing: d.held.Routing, Text: a.test.digestOf(d.source)}
			found = append(found, sighting{witness, d.held.Index})
		}
	}))
	return found, err
}

// lookingUp returns a step that only asks the engine for the documents of some jobs, and passes each answer on.
func (a *applier) lookingUp(withSource bool, each func(*job, answer)) func(context.Context, []*job) error {
	return func(ctx context.Context, jobs []*job) error {
		held := map[worklist.Address]answer{}
		if err := a.lookUp(ctx, jobs, withSource, held); err != nil {
			return err
		}
		for _, j := range jobs {
			j.reason = held[j.Address].reason
			each(j, held[j.Address])
		}
		return nil
	}
}

package index

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/shuffle"
)

// An Event is what one night made of a document.
type Event struct {
	Night int
	Date  time.Time
	Kind  EventKind
	record.Verdict
}

// An EventKind says how a document came by a verdict.
type EventKind string

// The kinds of event.
const (
	Arrived  EventKind = "arrived"
	Returned EventKind = "returned" // its id had been removed
	Changed  EventKind = "changed"
	Upgraded EventKind = "upgraded" // it had this verdict when the history began
)

// History returns the events of the id that has, or last had, a position. The earliest comes first.
func (r *Reader) History(position int64) (events []Event, err error) {
	for hasFormer := true; hasFormer; {
		d, err := r.Document(position)
		if err != nil || d == nil { // a former position may have been forgotten
			return events, err
		}
		transitions, err := r.transitions(position)
		if err != nil {
			return nil, err
		}
		arrival := r.arrival(position)
		arrival.Verdict = d.Verdict
		arrival.Of = bytes.Clone(d.Of)
		hasFormer = len(transitions) > 0 && transitions[0].Returned
		if hasFormer {
			position = transitions[0].Former
			arrival.Kind = Returned
			arrival.Verdict = transitions[0].After
			transitions = transitions[1:]
		} else if len(transitions) > 0 {
			arrival.Verdict = transitions[0].Before
		}
		own := []Event{arrival}
		for _, t := range transitions {
			own = append(own, Event{int(t.RunNumber), r.dateOf(int(t.RunNumber)), Changed, t.After})
		}
		events = append(own, events...)
	}
	return events, nil
}

// transitions returns those of a position, the earliest first.
func (r *Reader) transitions(position int64) (all []Transition, _ error) {
	history := r.finder(string(History))
	history.First(uint64(position), func(value []byte) bool {
		if t := DecodeTransition(bytes.Clone(value)); !t.IsMark() {
			all = append(all, t)
		}
		return false
	})
	slices.SortFunc(all, func(a, b Transition) int { return cmp.Compare(a.RunNumber, b.RunNumber) })
	return all, history.Err()
}

// arrival returns the first event of a position, but for its verdict.
func (m *Manifest) arrival(position int64) Event {
	for _, night := range slices.Backward(m.Log) {
		if night.Base <= position {
			return Event{Night: night.Number, Date: night.Date, Kind: Arrived}
		}
	}
	return Event{Night: m.Nights - len(m.Log), Date: m.HistoryAfter, Kind: Upgraded}
}

func (m *Manifest) dateOf(number int) time.Time {
	return m.Log[number-1-(m.Nights-len(m.Log))].Date
}

// DocumentsSince is Documents, and also says of each whether the nights after a time have asked a search engine
// to do anything about it. Since those may have been applied in part, that includes a change that was later reversed.
func (r *Reader) DocumentsSince(since time.Time, each func(d *Document, hasWork bool) error) error {
	if since.Before(r.HistoryAfter) {
		return corpus.BadInputf("--since: this index knows what its nights did only after %s; give --have instead, or neither",
			r.HistoryAfter.Format(time.DateOnly))
	}
	first := Night{Number: r.Nights + 1, Base: r.Next}
	if i := slices.IndexFunc(r.Log, func(n Night) bool { return n.Date.After(since) }); i >= 0 {
		first = r.Log[i]
	}
	history := r.scans.Records(r.Records(History), shuffle.All(), scanMemory()/4)
	changes := r.LastChanges()
	err := r.Documents(func(d *Document) error {
		// A page that was fed to the engine in the meantime, new or edited, must go if it is dropped.
		hasWork := !d.Status.IsKept() && int(d.Edited) >= first.Number
		if history.Seek(uint64(d.Position)) {
			for value := range history.Values() {
				t := DecodeTransition(value)
				hasWork = hasWork || int(t.RunNumber) >= first.Number && t.isWork()
			}
		}
		if changes.Seek(uint64(d.Position)) { // a restore is listed until it is seen
			change := DecodeChange(changes.Value)
			hasWork = hasWork || change.IsRestore()
		}
		return each(d, hasWork)
	})
	return cmp.Or(history.Err(), changes.Err(), err)
}

// isWork reports whether a search engine must act on the transition, as it need not on a change of keeper.
func (t *Transition) isWork() bool {
	return t.Returned || t.IsMark() || t.After.Status == record.Removed || t.Before.Status.IsKept() != t.After.Status.IsKept()
}

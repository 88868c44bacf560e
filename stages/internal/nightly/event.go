package nightly

import (
	"iter"

	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/shuffle"
)

// An event is one thing that a stage has learnt about the document at a position, called "it" below.
// Some events come with a number.
type event uint64

const (
	requested     event = iota // the row of the input with this number has its id, and wants its verdict
	requestedGone              // the row with this number says that it is gone, and wants to know if it was removed
	edited                     // it is new, or has a new body
	returned                   // it is new, but its id had this position until it was removed
	superseded                 // it was removed, and its id has returned
	touched                    // its cluster may change
	deleted                    // it is to be removed
	missing                    // the snapshot lacks it, which removes it if the search engine should have had it
	removed                    // it goes
	setAside                   // it stays if it is kept, but is compared with nothing
	wanted                     // it is or was a member of this cluster, which may change
	fetched                    // it is being clustered again
	unfed                      // the last work list asked to feed it again
	inherited                  // it is in a work list that tonight's takes over, with this earlier status
	marked                     // an earlier rollback has left a mark in its history
	eventKinds
)

const eventBits = 4

// with returns the value of a pair that tells of the event.
func (e event) with(number uint64) uint64 { return number<<eventBits | uint64(e) }

// events are all those of one position.
type events struct {
	position uint64
	has      [eventKinds]bool
	number   [eventKinds]uint64
	clusters []uint64 // one for each time that it is wanted
}

// hasVanished reports whether the document is removed only because a snapshot lacks it.
func (e *events) hasVanished() bool { return e.has[removed] && e.has[missing] && !e.has[requestedGone] }

// isDeletedLate reports whether --deleted lists a document that an earlier night has removed without a delete.
func (e *events) isDeletedLate(was *record.Verdict) bool {
	return e.has[deleted] && was != nil && was.NeedsNoDelete
}

// byPosition yields the events of every position that has any, in order. They are valid for one step.
func byPosition(in *shuffle.PairCursor) iter.Seq[*events] {
	return func(yield func(*events) bool) {
		var e events
		for position := range in.Keys() {
			e = events{position: position, clusters: e.clusters[:0]}
			for value := range in.Values() {
				kind := event(value % (1 << eventBits))
				e.has[kind] = true
				e.number[kind] = value >> eventBits
				if kind == wanted {
					e.clusters = append(e.clusters, e.number[kind])
				}
			}
			if !yield(&e) {
				return
			}
		}
	}
}

package nightly

// A search engine knows a document by its id and its address: an index of the engine's, and a routing. A night knows it
// by the id alone, so that it stays the same document when a blue/green swap gives it another address.
// The price is that two documents with one id would replace each other. A night looks for those, so that a guard can stop it.

import (
	"bytes"
	"fmt"
	"maps"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// showsEngine reports whether the input is what a search engine holds.
func showsEngine(env *plan.Env) bool { return IsPulled(env) || env.Snapshot == plan.SnapshotKept }

// An address is what [plan.Columns.AppendAddress] writes.
type address []byte

func addressOf(env *plan.Env, body record.Body) address {
	if body.ID == nil { // see bodyAt
		return record.AppendField(nil, nil)
	}
	d := index.Document{Body: body}
	_, _, carried := d.Origin(nil)
	return env.Columns.AppendAddress(nil, carried)
}

func (a address) parts() (engineIndex, routing []byte) {
	f := record.Fields(a)
	engineIndex = f.Field()
	return engineIndex, f
}

func (a address) String() string {
	engineIndex, routing := a.parts()
	switch {
	case len(routing) == 0:
		return fmt.Sprintf("_index %q", excerpt(engineIndex))
	case len(engineIndex) == 0:
		return fmt.Sprintf("_routing %q", excerpt(routing))
	}
	return fmt.Sprintf("_index %q with _routing %q", excerpt(engineIndex), excerpt(routing))
}

// mostEngineIndexes bounds the memory of engineIndexes. If there are more, none is taken to have left.
const mostEngineIndexes = 4096

// engineIndexes are the hashes of the names of the engine's indexes that have rows tonight.
type engineIndexes map[uint64]bool

func (s engineIndexes) add(a address) {
	if name, _ := a.parts(); len(s) <= mostEngineIndexes {
		s[xxh3.Hash(name)] = true
	}
}

func (s engineIndexes) merge(more engineIndexes) {
	if len(s) <= mostEngineIndexes {
		maps.Copy(s, more)
	}
}

// lacks reports whether the whole index of an address is absent from tonight's input.
func (s engineIndexes) lacks(a address) bool {
	name, _ := a.parts()
	return len(name) > 0 && len(s) <= mostEngineIndexes && !s[xxh3.Hash(name)]
}

// A Clash is an id that has two addresses. The zero Clash is none.
type Clash struct {
	ID     string `json:"id"`
	First  string `json:"first"`
	Second string `json:"second"`
}

// note takes an id with two addresses, if they differ and it is the first such.
func (c *Clash) note(id []byte, first, second address) {
	if *c == (Clash{}) && !bytes.Equal(first, second) {
		*c = Clash{excerpt(id), first.String(), second.String()}
	}
}

// followAddress looks at where an edited document of an engine was before tonight.
func (u *updater) followAddress(e *events, was *record.Verdict, bodies bodyFinders) {
	if was == nil || !e.has[edited] || !showsEngine(u.env) {
		return
	}
	earlier := addressOf(u.env, bodyAt(bodies.earlierBodies, e.position))
	isPruned := !was.Status.IsKept() || e.has[unfed]
	switch {
	case u.indexes.lacks(earlier):
		u.counts.Moved++
	case isPruned: // no input shows it, so its absence from the earlier address does not mean that it has moved
		body := bodyAt(bodies.bodies, e.position)
		u.counts.Displaced.note(idText(body.ID), earlier, addressOf(u.env, body))
	}
}

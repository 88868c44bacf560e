package worklist

import (
	"cmp"

	"github.com/batchdedup/batchdedup/internal/stored/saved"
)

// An Address names a document in an engine.
type Address = saved.Address

// A Version names one state of a document.
type Version = saved.Version

// A Document is a document as the job read it.
type Document struct {
	Address
	Version Version
}

// A Change is a delete or an update of one document.
type Change struct {
	Document
	Keeper    *Document // what must be in the engine for a delete to be safe, if anything
	MayBeGone bool      // it was not in the job's input, so the engine may well lack it
	Value     any       // what an update sets
	Night     int       // on which the index read this version, if the change comes from an index
}

// changeOf is given a document, and its keeper if that was looked for.
func (l *List) changeOf(d, keeper *document) *Change {
	change := &Change{Document: l.inEngine(d), Value: d.cluster, Night: d.night, MayBeGone: d.flags&notInInput != 0}
	if len(d.group) > 0 {
		change.Value = string(d.group)
	}
	if keeper != nil {
		change.Keeper = new(l.inEngine(keeper))
	}
	return change
}

func (l *List) inEngine(d *document) Document {
	return Document{Address{ID: string(d.id), Index: cmp.Or(l.Collection, string(d.index)), Routing: string(d.routing)}, d.version}
}

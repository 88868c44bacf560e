package worklist

import (
	"cmp"

	"github.com/batchdedup/batchdedup/internal/stored/record"
)

// An Address names a document in an engine.
type Address struct {
	Index, ID, Routing string
}

// A Version names one state of a document. The zero Version is unknown.
type Version struct {
	Number int64 // Elasticsearch's _seq_no, or Solr's _version_
	Term   int64 // Elasticsearch's _primary_term
}

// A Document is a document as the job read it.
type Document struct {
	Address
	Version Version
}

// A Change is a delete or an update of one document.
type Change struct {
	Document
	Keeper *Document // what must be in the engine for a delete to be safe, if anything
	Value  any       // what an update sets
}

// changeOf is given a document, and the bytes of its keeper's if that was looked for.
func (l *List) changeOf(d *document, keeper record.Fields) *Change {
	change := &Change{Document: l.inEngine(d), Value: d.cluster}
	if l.Action == Group {
		change.Value = string(d.group)
	}
	if len(keeper) > 0 {
		change.Keeper = new(l.inEngine(decodeDocument(&keeper)))
	}
	return change
}

func (l *List) inEngine(d *document) Document {
	return Document{Address{cmp.Or(l.Collection, string(d.index)), string(d.id), string(d.routing)}, d.version}
}

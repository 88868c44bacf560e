package input

import (
	"bytes"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/jsonio"
)

// ReadRecord returns the named columns of one JSON object, as a line of a file would give them. One that it lacks is null.
func ReadRecord(object []byte, names []string) ([]corpus.Value, error) {
	object = bytes.Clone(object) // which decoding overwrites
	offered, err := jsonio.RecordColumns(object)
	if err != nil {
		return nil, err
	}
	columns := make([]corpus.Column, len(names))
	for i, name := range names {
		columns[i] = corpus.Column{Name: name, Type: corpus.String}
		if at := corpus.Find(offered, name); at >= 0 && !offered[at].Type.Scalar() {
			columns[i] = offered[at]
		} else if selected, ok := Selected(offered, name); ok {
			columns[i] = selected
		}
	}
	projected := newProjection(columns)
	read, err := jsonio.DecodeRecord(object, projected.read)
	values := make([]corpus.Value, len(names))
	for i := range values {
		values[i] = read[projected.slots[i]]
		if projected.selectors[i] != nil && values[i].Kind == corpus.KindList {
			projected.choose(i, read, &values[i])
		}
	}
	return values, err
}

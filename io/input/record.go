package input

import (
	"bytes"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/jsonio"
)

// ReadRecord returns the named columns of one JSON object, as a line of a file would give them. One that it lacks is null.
// The evidence for the test for copies follows them, if it is wanted.
func ReadRecord(object []byte, names []string, withEvidence bool) ([]corpus.Column, []corpus.Value, error) {
	object = bytes.Clone(object) // which decoding overwrites
	offered, err := jsonio.RecordColumns(object)
	if err != nil {
		return nil, nil, err
	}
	columns := make([]corpus.Column, len(names))
	for i, name := range names {
		columns[i] = corpus.Column{Name: name, Type: corpus.String}
		if chat, ok := AsChat(offered, name); ok {
			columns[i] = chat
		} else if at := corpus.Find(offered, name); at >= 0 && !offered[at].Type.Scalar() {
			columns[i] = offered[at]
		} else if selected, ok := Selected(offered, name); ok {
			columns[i] = selected
		}
	}
	if withEvidence && len(columns) > 0 {
		columns = WithEvidence(columns, offered)
	}
	projected := newProjection(columns)
	read, err := jsonio.DecodeRecord(object, projected.read)
	values := make([]corpus.Value, len(columns))
	for i := range values {
		projected.value(i, read, &values[i])
	}
	return columns, values, err
}

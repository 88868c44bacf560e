package jsonio

import "github.com/batchdedup/batchdedup/io/corpus"

// RecordColumns infers the columns of one JSON object.
func RecordColumns(object []byte) ([]corpus.Column, error) {
	s := schema{index: map[string]int{}}
	s.visit = s.note
	err := s.parse(object)
	s.markTextParts()
	return s.columns, err
}

// DecodeRecord returns some columns of one JSON object. The values may point into it.
func DecodeRecord(object []byte, columns []corpus.Column) ([]corpus.Value, error) {
	d := newDecoder(columns, corpus.ProcessLimits())
	d.decode(object)
	return d.row.Values, d.row.Bad
}

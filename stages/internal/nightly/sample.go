package nightly

import (
	"strings"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// A Sample counts documents, and names a few for a message.
type Sample struct {
	Count int64    `json:"count"`
	IDs   []string `json:"ids"`
}

const (
	sampleSize = 3
	// longestExample is how many bytes of an id or a text a message shows.
	longestExample = 120
)

// add takes an id as [corpus.Value.Append] writes it.
func (s *Sample) add(id []byte) {
	s.Count++
	if len(s.IDs) < sampleSize {
		s.IDs = append(s.IDs, excerpt(idText(id)))
	}
}

func (s *Sample) merge(more Sample) {
	s.Count += more.Count
	s.IDs = append(s.IDs, more.IDs[:min(len(more.IDs), sampleSize-len(s.IDs))]...)
}

func idText(id []byte) []byte {
	if len(id) == 0 { // see bodyAt
		return nil
	}
	value, _ := corpus.DecodeValue(id)
	return value.AppendText(nil)
}

func excerpt(text []byte) string {
	return strings.ToValidUTF8(string(text[:min(len(text), longestExample)]), "")
}

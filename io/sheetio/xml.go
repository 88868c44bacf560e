package sheetio

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/internal/stream"
)

// maxDepth is how deep the elements of a sitemap or a sheet may lie.
const maxDepth = 100

// An xmlReader goes through a document in bounded memory: no token, and no element that it decodes, is over maxRow.
type xmlReader struct {
	*xml.Decoder
	in    *stream.RecordLimiter
	depth int // how many elements are open
}

func newXMLReader(src corpus.Source, in io.Reader) *xmlReader {
	limiter := limitRows(src, in)
	return &xmlReader{Decoder: xml.NewDecoder(limiter), in: limiter}
}

// eachElement decodes the wanted elements of a document.
func eachElement[T any](r *xmlReader, isWanted func(name string) bool, each func(*T) error) error {
	for {
		r.in.StartRecord()
		token, err := r.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return r.fault(err)
		}
		switch token := token.(type) {
		case xml.EndElement:
			r.depth--
		case xml.StartElement:
			if r.depth == maxDepth {
				return r.fault(fmt.Errorf("the elements are nested over %d deep", maxDepth))
			}
			if !isWanted(token.Name.Local) {
				r.depth++
				continue
			}
			var element T
			if err := r.DecodeElement(&element, &token); err != nil {
				return r.fault(err)
			}
			if err := each(&element); err != nil {
				return err
			}
		}
	}
}

func (r *xmlReader) fault(err error) error {
	if _, hasLine := errors.AsType[*xml.SyntaxError](err); !hasLine {
		line, _ := r.InputPos()
		err = fmt.Errorf("line %d: %w", line, err)
	}
	return fault(r.in.Source, err)
}

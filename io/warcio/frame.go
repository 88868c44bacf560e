package warcio

import (
	"bufio"
	"bytes"
	"io"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/internal/stream"
)

// A framer passes over records by their headers. Its window counts records in place of lines.
type framer struct {
	*stream.Window
	parser reader
	data   bytes.Reader
	left   int64 // of the current record, or 0 between two
	err    error // of the first read
}

func newFramer(w *stream.Window) (*framer, error) {
	err := w.More()
	parser := reader{isARC: bytes.HasPrefix(w.Data, []byte(arcStart)), in: bufio.NewReaderSize(nil, bufferSize)}
	return &framer{Window: w, parser: parser, err: err}, nil
}

func (f *framer) Frame() (isRow bool, err error) {
	err = f.err
	if err == nil && f.left == 0 {
		err = f.readHeader()
	}
	for err == nil && f.left > int64(len(f.Data)) {
		f.left -= int64(len(f.Take(len(f.Data), 0)))
		if f.AtEnd {
			return false, errCut
		}
		err = f.More()
	}
	if err != nil {
		return false, err
	}
	f.Take(int(f.left), 1)
	f.left = 0
	return f.parser.isRow(), nil
}

// readHeader finds the length of the next record, and takes nothing.
func (f *framer) readHeader() error {
	for {
		f.data.Reset(f.Data)
		f.parser.in.Reset(&f.data)
		more, err := f.parser.readHeader()
		unread := f.data.Len() + f.parser.in.Buffered()
		switch {
		case unread < len("HTTP/") && !f.AtEnd: // the header may go on, and an ARC record is told by what follows it
			if err := f.More(); err != nil {
				return err
			}
		case err != nil:
			return err
		case !more:
			return io.EOF
		default:
			f.Take(len(f.Data)-unread, 0)
			f.left = f.parser.block.N
			return nil
		}
	}
}

// readPart is Read for one part of a file that several read.
func readPart(src corpus.Source, start, end int64, columns []corpus.Column, limit corpus.Limits, each corpus.RowFunc) error {
	ahead := limit
	ahead.Memory /= 2 // the rest is for a page
	w, f, err := stream.OpenPart(src, start, end, ahead, newFramer)
	if err != nil {
		return err
	}
	r := newReader(w.Reader, "")
	r.isARC = f.parser.isARC
	r.number = int(w.LinesBefore())
	return r.read(columns, limit, each)
}

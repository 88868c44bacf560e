// Package jsonio reads and filters JSON. In JSON Lines, each line that is not blank is a row; document.go and bulk.go have the other shapes.
//
// Pieces are ranges of bytes, and a line belongs to the one in which it starts.
// Memory is the longest line: values are decoded where they lie.
package jsonio

import (
	"bytes"
	"io"
	"math"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/internal/stream"
)

// A reader gives a file's rows: its lines, or else what its document holds.
type reader struct {
	*stream.Window
	document *document // nil for JSON Lines
	lines    int       // that the last row ended

	isBulk      bool // see bulk.go
	action, row []byte
}

func open(src corpus.Source, start, end int64, limit corpus.Limits) (*reader, error) {
	w, err := stream.OpenLines(src, start, end, limit, isRow)
	if err != nil {
		return nil, err
	}
	r := &reader{Window: w}
	if start > 0 || limit.Relay != nil { // only JSON Lines is cut
		return r, nil
	}
	if r.document, err = openDocument(w); err != nil {
		w.Close()
		return nil, err
	}
	r.isBulk = r.document == nil && isBulk(w.Data)
	return r, nil
}

// next gives the next row that starts before end, or nil.
func (r *reader) next(end int64) (row []byte, err error) {
	if r.document != nil {
		row, r.lines, err = r.document.next()
		return row, err
	}
	if r.isBulk {
		return r.nextBulkRow()
	}
	line, err := r.nextLine(end)
	return content(line), err
}

// nextLine gives the next line that is not blank and starts before end, or nil.
func (r *reader) nextLine(end int64) ([]byte, error) {
	r.lines = 1
	for r.Offset < end {
		line, err := r.NextLine()
		if line == nil || isRow(line) {
			return line, err
		}
	}
	return nil, nil
}

// at adds to err the line on which the last row starts.
func (r *reader) at(err error) error { return r.At(r.lines, err) }

// content is empty for a blank line. Joining files leaves a byte order mark on any line.
func content(line []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(line, []byte(stream.BOM))) }

func isRow(line []byte) bool { return len(content(line)) > 0 }

// Inspect infers the columns from the first rows.
func Inspect(src corpus.Source, probe corpus.Probe) (corpus.Layout, error) {
	const longestBadStart = 1 << 20
	r, err := open(src.ForSample(), 0, math.MaxInt64, probe.Limits())
	if err != nil {
		return corpus.Layout{}, err
	}
	defer r.Close()
	s := schema{index: map[string]int{}, want: probe.Want}
	s.visit = s.note
	var parsed bool
	var firstBad error
	for !parsed || r.Offset < probe.Sample || s.lacksWanted() {
		row, err := r.next(math.MaxInt64)
		if err != nil {
			return corpus.Layout{}, err
		}
		if row == nil || !parsed && firstBad != nil && r.Offset-int64(len(row)) > longestBadStart {
			break
		}
		if err := s.parse(row); err == nil {
			parsed = true
		} else if firstBad == nil {
			firstBad = r.at(err)
		}
	}
	if !parsed || firstBad != nil && s.lacksWanted() {
		return corpus.Layout{}, firstBad
	}
	s.markTextParts()
	if r.document != nil || r.isBulk {
		return corpus.Layout{Columns: s.columns, Pieces: r.Whole(src)}, nil
	}
	return r.LineLayout(src, s.columns), nil
}

// Read calls each for the rows that start from start up to end. A field that a row lacks is null.
func Read(src corpus.Source, start, end int64, columns []corpus.Column, limit corpus.Limits, each corpus.RowFunc) error {
	end = stream.ContentEnd(src, end, limit)
	r, err := open(src, start, end, limit)
	if err != nil {
		return err
	}
	defer r.Close()
	d := newDecoder(columns, limit)
	for {
		row, err := r.next(end)
		if row == nil {
			return err
		}
		d.decode(row)
		if d.tooLarge != nil {
			return r.at(d.tooLarge)
		}
		if d.row.Bad != nil {
			d.row.Bad = r.at(d.row.Bad)
		}
		if err := each(&d.row); err != nil {
			return err
		}
	}
}

// Copy writes the file again, byte for byte, without the dropped rows.
func Copy(src corpus.Source, out io.Writer, limit corpus.Limits, edits corpus.Editor) error {
	r, err := open(src, 0, math.MaxInt64, limit)
	if err != nil {
		return err
	}
	defer r.Close()
	if r.document != nil {
		return r.Rewrite(out, func(out *stream.Writer) error { return r.document.copy(out, edits) })
	}
	if r.isBulk {
		return r.Rewrite(out, func(out *stream.Writer) error { return r.copyBulk(out, edits) })
	}
	return r.CopyLines(out, edits, isRow, newAdder(edits).edit)
}

// Package csvio reads and filters CSV and TSV files that have a header.
//
// It scans records itself, where encoding/csv would buffer one without bound, change the line ends
// inside a field, and not give back the bytes that a filtered copy needs. Memory is the longest
// record. Pieces are ranges of bytes, which start at a record.
package csvio

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/internal/stream"
)

type reader struct {
	*stream.Window
	header
	record
	raw   []byte // of the record
	lines int    // that it spans
}

// open moves to the first row. Then raw is all that came before.
func open(src corpus.Source, limit corpus.Limits) (*reader, error) {
	w, err := stream.OpenWindow(src, 0, limit)
	if err != nil {
		return nil, err
	}
	return begin(w, src.CSV)
}

// begin takes the header from a window at the start of a file.
func begin(w *stream.Window, given corpus.CSVLayout) (_ *reader, err error) {
	r := &reader{Window: w}
	if r.header, err = readHeader(w, given); err != nil {
		w.Close()
		return nil, err
	}
	if r.names == nil {
		r.take(len(w.Data))
	} else if r.header.size > 0 {
		r.take(r.header.size)
	}
	return r, nil
}

// openPart moves to the first row of a part.
func openPart(src corpus.Source, start, end int64, limit corpus.Limits) (*reader, error) {
	if limit.Relay != nil {
		w, first, err := stream.OpenPart(src, start, end, limit, func(w *stream.Window) (*reader, error) { return begin(w, src.CSV) })
		if err != nil {
			return nil, err
		}
		return &reader{Window: w, header: first.header}, nil
	}
	r, err := open(src, limit)
	if err == nil && start > 0 {
		r.Window, err = stream.OpenWindow(src, start, limit)
		r.Newline = r.newline
	}
	return r, err
}

func (r *reader) take(size int) {
	r.lines = bytes.Count(r.Data[:max(0, size-1)], []byte{r.newline}) + 1
	r.raw = r.Take(size, r.lines)
}

// next moves to the next record, and reports whether there is one.
func (r *reader) next() (bool, error) {
	for len(r.Data) > 0 || !r.AtEnd {
		if r.scan(&r.record, r.Data, r.AtEnd) {
			r.take(r.record.size)
			return true, nil
		}
		if err := r.More(); errors.Is(err, corpus.ErrTooLarge) && r.isInQuotes {
			return false, fmt.Errorf("%w. Or else a quote in that record is never closed, which is likelier", err)
		} else if err != nil {
			return false, err
		}
	}
	return false, nil
}

// Frame makes a reader a [stream.Framer].
func (r *reader) Frame() (bool, error) {
	if more, err := r.next(); !more {
		return false, cmp.Or(err, io.EOF)
	}
	return r.isRow(&r.record), nil
}

// fault says what is wrong with the record, if anything.
func (r *reader) fault() error {
	if r.bad == nil && (len(r.fields) < len(r.names) || r.filled() > len(r.names)) {
		return fmt.Errorf("the header has %d fields, set apart by %q, but this record has %d",
			len(r.names), r.separator, len(r.fields))
	}
	return r.bad
}

// Inspect infers the types from the first rows. To cut a file it scans it all,
// as nothing else shows whether a line starts inside quotes.
func Inspect(src corpus.Source, probe corpus.Probe) (layout corpus.Layout, err error) {
	sampled := src
	if probe.Want == nil {
		sampled = src.ForSample()
	}
	r, err := open(sampled, probe.Limits())
	if err != nil {
		return layout, err
	}
	defer r.Close()
	types := slices.Repeat([]corpus.Type{corpus.Null}, len(r.names))
	cuts := []int64{0}
	step := stream.PieceSize(src)
	lacksCuts := func() bool { return r.Plain() && r.Offset < src.Size && cuts[len(cuts)-1]+step < src.Size }
	hasRows := false
	for !hasRows || r.Offset < probe.Sample || probe.Want != nil && lacksCuts() {
		if more, err := r.next(); err != nil {
			return layout, err
		} else if !more {
			break
		}
		if r.Offset >= cuts[len(cuts)-1]+step && r.Offset < src.Size {
			cuts = append(cuts, r.Offset)
		}
		if hasRows && probe.Want != nil || !r.isRow(&r.record) {
			continue
		}
		hasRows = true
		if r.fault() == nil {
			for i := range types {
				if text := bytes.TrimSpace(r.fields[i].bytes); !isMissing(text) {
					inferred := corpus.Infer(text)
					types[i] = corpus.Unify(types[i], inferred)
				}
			}
		}
	}

	column := func(name string, at int) corpus.Column {
		return corpus.Column{Name: name, Type: types[at], Inferred: true}
	}
	for i, name := range r.names {
		if name != "" {
			layout.Columns = append(layout.Columns, column(name, i))
		}
	}
	for _, name := range slices.Concat(usualNames, probe.Want) { // as Text also answers to text
		if at, _ := r.find(name); at >= 0 && corpus.Find(layout.Columns, name) < 0 {
			layout.Columns = append(layout.Columns, column(name, at))
		}
	}
	layout.Uncut = lacksCuts()
	if hasRows && !r.Plain() {
		layout.Pieces = r.Whole(src)
		layout.Measure = stream.Measure
	} else if hasRows {
		for i, end := range append(cuts[1:], src.Size) {
			layout.Pieces = append(layout.Pieces, corpus.Piece{Start: cuts[i], End: end, Bytes: end - cuts[i]})
		}
	}
	return layout, nil
}

// Read calls each for the rows from start to end. An empty field is null, unless it is text in quotes.
func Read(src corpus.Source, start, end int64, columns []corpus.Column, limit corpus.Limits, each corpus.RowFunc) error {
	r, err := openPart(src, start, end, limit)
	if err != nil {
		return err
	}
	defer r.Close()
	end = stream.ContentEnd(src, end, limit)
	places := make([]int, len(columns))
	for i, c := range columns {
		if places[i], err = r.find(c.Name); err != nil {
			return err
		}
	}
	row := corpus.Row{Values: make([]corpus.Value, len(columns))}
	for r.Offset < end {
		if more, err := r.next(); !more {
			return err
		}
		if !r.isRow(&r.record) {
			continue
		}
		if r.bad != nil && r.lines > 1 { // there is no telling how many rows the quotes have swallowed
			return r.At(r.lines, r.bad)
		}
		var size int64
		row.Bad = r.fault()
		for i, at := range places {
			if row.Bad == nil && at >= 0 {
				row.Values[i], row.Bad = r.fields[at].value(columns[i])
				size += int64(len(row.Values[i].Bytes))
			}
		}
		if err := limit.CheckDocument(size); err != nil {
			return r.At(r.lines, err)
		}
		if row.Bad != nil {
			clear(row.Values)
			row.Bad = r.At(r.lines, row.Bad)
		}
		if err := each(&row); err != nil {
			return err
		}
	}
	return nil
}

// isMissing knows how R, pandas, spreadsheets and databases write a number that they lack.
func isMissing(text []byte) bool {
	switch string(text) {
	case "", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "None", "null", "NULL", `\N`:
		return true
	}
	return false
}

func (f *field) value(c corpus.Column) (corpus.Value, error) {
	quoted := f.quoted
	text := f.text()
	if c.Type != corpus.String && c.Type != corpus.Binary {
		text = bytes.TrimSpace(text)
		if isMissing(text) {
			return corpus.Value{}, nil
		}
	}
	if len(text) == 0 && !quoted {
		return corpus.Value{}, nil
	}
	v, ok := corpus.Parse(text, c.Type)
	if !ok {
		return v, corpus.Misfit(c, text)
	}
	return v, nil
}

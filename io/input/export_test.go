package input

import (
	"bytes"
	"io"
	"math"
	"testing"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// CheckFormat holds, of any bytes, that reading does not panic, that the rows do not depend on
// where the file is cut, and that Copy asks about exactly as many rows as Read gives.
func CheckFormat(f *testing.F, name string, seeds ...string) {
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	format, limit := formats[name], corpus.Limits{Memory: 1 << 20, Document: 1 << 18}
	f.Fuzz(func(t *testing.T, data []byte) {
		src := corpus.Source{ReaderAt: bytes.NewReader(data), File: corpus.File{Size: int64(len(data))}, Block: 32}
		layout, err := format.inspect(src, corpus.Probe{Sample: 100, Want: []string{}})
		if err != nil || len(layout.Pieces) == 0 {
			return
		}
		var columns []corpus.Column
		for _, c := range layout.Columns[:min(len(layout.Columns), 8)] {
			if corpus.Find(columns, c.Name) < 0 {
				columns = append(columns, c)
			}
		}
		rows := 0
		count := func() error {
			rows++
			if rows > 10_000 {
				return io.ErrShortBuffer
			}
			return nil
		}
		read := func(pieces ...corpus.Piece) (all []byte, err error) {
			rows = 0
			for i := 0; i < len(pieces) && err == nil; i++ {
				err = format.read(src, pieces[i].Start, pieces[i].End, columns, limit, func(row *corpus.Row) error {
					for _, v := range row.Values {
						all = append(v.AppendText(all), 0)
					}
					if row.Bad != nil {
						all = append(all, row.Bad.Error()...)
					}
					return count()
				})
			}
			return all, err
		}
		whole, err := read(corpus.Piece{End: layout.Pieces[len(layout.Pieces)-1].End})
		if err != nil {
			return
		}
		if cut, err := read(layout.Pieces...); err == nil && !bytes.Equal(cut, whole) {
			t.Fatalf("in pieces %q, but whole %q", cut, whole)
		}
		given := rows
		if layout.Measure != nil || name == formatCSV || name == formatLines {
			checkRelayed(t, whole, func(start, end int64, relay *corpus.Relay) ([]byte, error) {
				limit.Relay = relay
				defer func() { limit.Relay = nil }()
				return read(corpus.Piece{Start: start, End: end})
			})
		}
		rows = 0
		edits := corpus.Editor{Next: func() (corpus.Edit, error) { return corpus.Edit{Drop: rows%2 == 1}, count() }}
		if err := format.copy(src, io.Discard, limit, edits); err == nil && rows != given {
			t.Fatalf("Copy asked about %d rows of %d", rows, given)
		}
	})
}

// checkRelayed reads a file in parts of a few bytes, one after another.
func checkRelayed(t *testing.T, whole []byte, read func(start, end int64, relay *corpus.Relay) ([]byte, error)) {
	ends := []int64{0, 1, 9, 40, 41, 150, 400, math.MaxInt64}
	var all []byte
	var from chan any
	for i, end := range ends[1:] {
		to := make(chan any, 1)
		rows, err := read(ends[i], end, &corpus.Relay{From: from, To: to})
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, rows...)
		from = to
	}
	if !bytes.Equal(all, whole) {
		t.Fatalf("relayed %q, but whole %q", all, whole)
	}
}

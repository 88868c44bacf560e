// Package lineio reads and filters files with one document on each line.
// A blank line is a row too, so that row numbers follow line numbers. Memory is the longest line.
package lineio

import (
	"bytes"
	"io"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/internal/stream"
)

const textColumn = "text"

func isRow([]byte) bool { return true }

// Inspect gives the one column, and cuts the file.
func Inspect(src corpus.Source, probe corpus.Probe) (corpus.Layout, error) {
	w, err := stream.OpenWindow(src.ForHead(), 0, probe.Limits())
	if err != nil {
		return corpus.Layout{}, err
	}
	defer w.Close()
	return w.LineLayout(src, []corpus.Column{{Name: textColumn, Type: corpus.String}}), nil
}

// Read calls each for the lines that start from start up to end.
func Read(src corpus.Source, start, end int64, columns []corpus.Column, limit corpus.Limits, each corpus.RowFunc) error {
	end = stream.ContentEnd(src, end, limit)
	w, err := stream.OpenLines(src, start, end, limit, isRow)
	if err != nil {
		return err
	}
	defer w.Close()
	row := corpus.Row{Values: make([]corpus.Value, len(columns))}
	textAt := corpus.Find(columns, textColumn)
	for w.Offset < end {
		line, err := w.NextLine()
		if line == nil {
			return err
		}
		if err := limit.CheckDocument(int64(len(line))); err != nil {
			return w.At(1, err)
		}
		if textAt >= 0 {
			row.Values[textAt] = corpus.Text(bytes.TrimRight(bytes.TrimPrefix(line, []byte(stream.BOM)), "\r\n"))
		}
		if err := each(&row); err != nil {
			return err
		}
	}
	return nil
}

// Copy writes the file again, byte for byte, with each line edited.
func Copy(src corpus.Source, out io.Writer, limit corpus.Limits, edits corpus.Editor) error {
	w, err := stream.OpenWindow(src, 0, limit)
	if err != nil {
		return err
	}
	defer w.Close()
	var buffer []byte
	cut := func(line []byte, edit corpus.Edit) ([]byte, error) {
		text := bytes.TrimPrefix(line, []byte(stream.BOM))
		buffer = append(buffer[:0], line[:len(line)-len(text)]...)
		buffer = corpus.AppendCut(buffer, text, edit.Cut)
		return buffer, nil
	}
	return w.CopyLines(out, edits, isRow, cut)
}

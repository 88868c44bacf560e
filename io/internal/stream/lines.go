package stream

import (
	"bytes"
	"cmp"
	"io"
	"sync"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// OpenLines opens a window at the first line that starts at or after an offset, and before end.
func OpenLines(src corpus.Source, start, end int64, limit corpus.Limits, isRow func(line []byte) bool) (*Window, error) {
	if limit.Relay != nil {
		w, _, err := OpenPart(src, start, end, limit, func(w *Window) (lineFramer, error) { return lineFramer{w, isRow}, nil })
		return w, err
	}
	w, err := OpenWindow(src, max(0, start-1), limit)
	if err != nil || start == 0 {
		return w, err
	}
	for w.Offset < end && !w.AtEnd {
		if err := w.More(); err != nil {
			return nil, err
		}
		if newline := bytes.IndexByte(w.Data, '\n'); newline >= 0 {
			w.Take(newline+1, 1)
			break
		}
		w.Take(len(w.Data), 0)
	}
	return w, nil
}

type lineFramer struct {
	*Window
	isRow func(line []byte) bool
}

func (f lineFramer) Frame() (bool, error) {
	line, err := f.NextLine()
	if line == nil {
		return false, cmp.Or(err, io.EOF)
	}
	return f.isRow(line), nil
}

// NextLine takes a line with its newline, and gives nil at the end.
func (w *Window) NextLine() ([]byte, error) {
	for {
		if end := bytes.IndexByte(w.Data, '\n'); end >= 0 {
			return w.Take(end+1, 1), nil
		}
		if w.AtEnd && len(w.Data) == 0 {
			return nil, nil
		} else if w.AtEnd {
			return w.Take(len(w.Data), 1), nil
		}
		if err := w.More(); err != nil {
			return nil, err
		}
	}
}

// LineLayout cuts a file of lines into ranges of bytes. A line belongs to the one in which it starts.
func (w *Window) LineLayout(src corpus.Source, columns []corpus.Column) corpus.Layout {
	if !w.Plain() {
		return corpus.Layout{Columns: columns, Pieces: w.Whole(src), Measure: Measure}
	}
	var pieces []corpus.Piece
	step := PieceSize(src)
	for start := int64(0); start < src.Size; start += step {
		end := min(start+step, src.Size)
		pieces = append(pieces, corpus.Piece{Start: start, End: end, Bytes: end - start})
	}
	return corpus.Layout{Columns: columns, Pieces: pieces}
}

// A piece that meets a bad line needs the number of lines before it. So that a file with many bad lines is
// not counted from its start for every piece, a process remembers the count at every few blocks.
const blocksPerCheckpoint = 4

// checkpoints holds a *lineCounts for each corpus.File that has had a bad line beyond its first checkpoint.
var checkpoints sync.Map

type lineCounts struct {
	sync.Mutex
	before []int64 // the lines before each checkpoint; the first is the file's start
}

// linesBefore counts the newlines up to an offset of a plain file.
func linesBefore(src corpus.Source, offset int64, newline byte) (int64, error) {
	step := int64(blocksPerCheckpoint * src.Block)
	if offset < step || src.Path == "" {
		return countLines(src, 0, offset, newline)
	}
	stored, _ := checkpoints.LoadOrStore(src.File, &lineCounts{before: []int64{0}})
	counts := stored.(*lineCounts)
	counts.Lock()
	defer counts.Unlock()
	nearest := offset / step
	for last := int64(len(counts.before) - 1); last < nearest; last++ {
		lines, err := countLines(src, last*step, (last+1)*step, newline)
		if err != nil {
			return 0, err
		}
		counts.before = append(counts.before, counts.before[last]+lines)
	}
	lines, err := countLines(src, nearest*step, offset, newline)
	return counts.before[nearest] + lines, err
}

func countLines(src corpus.Source, start, end int64, newline byte) (lines int64, err error) {
	block := make([]byte, min(int64(src.Block), end-start))
	for offset := start; offset < end; offset += int64(len(block)) {
		n, err := src.ReadAt(block[:min(int64(len(block)), end-offset)], offset)
		if err != nil {
			return 0, err
		}
		lines += int64(bytes.Count(block[:n], []byte{newline}))
	}
	return lines, nil
}

// CopyLines writes the file again, byte for byte, without the rows that are dropped. Lines that are no rows stay.
// A row that stays is written as rewrite gives it.
func (w *Window) CopyLines(
	out io.Writer, edits corpus.Editor, isRow func(line []byte) bool, rewrite func([]byte, corpus.Edit) ([]byte, error),
) error {
	return w.Rewrite(out, func(out *Writer) error {
		for {
			isFirst := w.Offset == 0
			line, err := w.NextLine()
			if line == nil {
				return err
			}
			var edit corpus.Edit
			if isRow(line) {
				if edit, err = edits.Next(); err != nil {
					return err
				}
				if !edit.Drop {
					if line, err = rewrite(line, edit); err != nil {
						return w.At(1, err)
					}
				}
			}
			switch {
			case !edit.Drop:
				_, err = out.Write(line)
			case isFirst && bytes.HasPrefix(line, []byte(BOM)): // the mark is the file's, and not the row's
				_, err = io.WriteString(out, BOM)
			}
			if err != nil {
				return err
			}
		}
	})
}

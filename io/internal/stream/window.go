package stream

import (
	"fmt"
	"io"

	"github.com/batchdedup/batchdedup/internal/base/budget"
	"github.com/batchdedup/batchdedup/io/corpus"
)

// BOM is the mark that some programs put at the start of a text.
const BOM = "\ufeff"

// usualBuffer stays in the processor's cache.
const usualBuffer = 512 << 10

// A Window shows the unread part of a file, and grows until the next record fits.
// Records are handed out in place, and may be overwritten by whoever takes them.
type Window struct {
	*Reader
	Data    []byte // read but not taken
	Offset  int64  // of Data in the content
	AtEnd   bool   // Data is all that is left
	Newline byte

	src         corpus.Source
	buffer      []byte
	start       int64
	lines       int64 // taken since start
	linesBefore int64 // before start, or -1 until a message needs it

	feed  *feed // if set, where Data comes from
	spent *feed // if set, where the records go that have been taken
}

// OpenWindow starts at an offset, which must be 0 unless the file is Plain.
func OpenWindow(src corpus.Source, offset int64, limit corpus.Limits) (*Window, error) {
	r, err := Open(src, offset, limit)
	return &Window{Reader: r, Offset: offset, Newline: '\n', src: src, start: offset, linesBefore: -1}, err
}

// More adds to Data, or sets AtEnd. It ends the life of the records taken so far.
func (w *Window) More() error {
	if w.feed != nil {
		return w.feed.more(w)
	}
	largest := w.limit.Memory * 2 / 3 // growing holds the old buffer too
	if int64(len(w.Data)) >= largest {
		return w.At(0, w.limit.Within(largest).Exceeded("the record"))
	}
	least := min(usualBuffer, 4*w.src.Size+64, largest)
	size := min(max(2*int64(len(w.Data)), least), largest)
	if w.spent != nil {
		if err := w.spent.renew(w, int(size)); err != nil {
			return err
		}
	} else if len(w.Data) >= len(w.buffer) || int64(len(w.buffer)) < least {
		budget.MakeRoom(int(size))
		w.buffer = make([]byte, size)
	}
	n := copy(w.buffer, w.Data)
	more, err := fill(w.Reader, w.buffer[n:])
	w.Data = w.buffer[:n+more]
	w.AtEnd = err == io.EOF //nolint:errorlint // io.Reader's own signal
	if w.AtEnd {
		return nil
	}
	return err
}

// CheckMemory refuses to hold size bytes, for the sake of what, if that is past the limit.
func (w *Window) CheckMemory(what string, size int64) error { return w.limit.CheckMemory(what, size) }

// Take moves past size bytes, which end the given number of lines.
func (w *Window) Take(size, lines int) []byte {
	record := w.Data[:size]
	w.Data = w.Data[size:]
	w.Offset += int64(size)
	w.lines += int64(lines)
	return record
}

// taken gives the records that are still in the buffer.
func (w *Window) taken() []byte { return w.buffer[:cap(w.buffer)-cap(w.Data)] }

// LinesBefore gives the lines that were taken before the start of a window from [OpenPart].
func (w *Window) LinesBefore() int64 { return w.linesBefore }

// At adds to err the number of the line that lies back lines before Data.
func (w *Window) At(back int, err error) error {
	if w.linesBefore < 0 {
		lines, err := linesBefore(w.src, w.start, w.Newline)
		if err != nil {
			return err
		}
		w.linesBefore = lines
	}
	return fmt.Errorf("line %d: %w", w.linesBefore+w.lines-int64(back)+1, err)
}

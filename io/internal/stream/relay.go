package stream

// A compressed file can only be decoded from its start, and in a CSV or WARC file only the earlier records show
// where one starts. So the readers of such a file's parts take turns with one decoder. In its turn, a reader
// decodes its part into memory and finds where the last record ends. Then it passes the decoder on, and works on
// its rows while the next reader decodes. Nothing is decoded twice, and checksums are tested as in a single pass.
//
// Parts are ranges of the content, and a record belongs to the one in which it starts. A reader holds no more than
// its limit: if the part is larger, it decodes more as it uses up what it has, and passes the decoder on later.

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/batchdedup/batchdedup/internal/base/pool"
	"github.com/batchdedup/batchdedup/io/corpus"
)

// A Framer finds the records of one window, without looking into them.
type Framer interface {
	// Frame takes a record, and reports whether that is a row. At the end it gives io.EOF.
	// If the window's More fails, Frame must be able to go on when it is called again.
	Frame() (isRow bool, err error)
}

// errFull is More's report that a feed must first give out some of what it holds.
var errFull = errors.New("the reader's memory is full")

// A decoder is what one reader passes to the next.
type decoder struct {
	*Window
	framer Framer
	file   *switchedFile
	rows   int64 // that have been framed
	end    int64 // of the last part that it has served
}

// A switchedFile is read through the task that has the decoder, so that a failure is that task's.
type switchedFile struct{ io.ReaderAt }

// OpenPart opens a window on the records that start from start up to end, once it is this reader's turn.
// If it is given no decoder, it calls begin with a window at the file's start. The framer is then shared with
// other readers, so the caller may only use what does not change of it.
func OpenPart[F Framer](src corpus.Source, start, end int64, limit corpus.Limits, begin func(*Window) (F, error)) (*Window, F, error) {
	var framer F
	d, err := await(limit.Relay)
	if err != nil {
		return nil, framer, err
	}
	if d == nil || d.end > start {
		d = &decoder{file: &switchedFile{src.ReaderAt}}
		src.ReaderAt = d.file
		src.Done = nil // the decoder outlives this task
		limit.Processors = limit.Relay.Processors
		if d.Window, err = OpenWindow(src, 0, limit); err == nil {
			d.framer, err = begin(d.Window)
		}
	} else {
		d.file.ReaderAt = src.ReaderAt
	}
	if err == nil {
		err = d.skipTo(start, limit.Relay.Stop)
	}
	if err != nil {
		return nil, framer, err
	}
	limit.Relay.RowsBefore = d.rows
	d.end = end
	f := &feed{decoder: d, to: limit.Relay.To, memory: d.limit.Memory}
	d.spent = f
	w := &Window{Reader: &Reader{Reader: f, limit: d.limit}, Offset: d.Offset, Newline: d.Newline, linesBefore: d.lines, feed: f}
	framer = d.framer.(F)
	f.fill()
	return w, framer, nil
}

func await(relay *corpus.Relay) (*decoder, error) {
	if relay.From == nil {
		return nil, nil
	}
	select {
	case given := <-relay.From:
		d, _ := given.(*decoder)
		return d, nil
	case <-relay.Stop:
		return nil, context.Canceled
	}
}

// skipTo passes over the parts that need not be read, such as those of tasks that an earlier run has finished.
func (d *decoder) skipTo(start int64, stop <-chan struct{}) error {
	for d.Offset < start {
		select {
		case <-stop:
			return context.Canceled
		default:
		}
		if err := d.frame(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	d.Data = d.buffer[:copy(d.buffer, d.Data)]
	return nil
}

func (d *decoder) frame() error {
	isRow, err := d.framer.Frame()
	if isRow && err == nil {
		d.rows++
	}
	return err
}

// A feed holds the content of one part, in the buffers in which the decoder has framed it.
type feed struct {
	decoder  *decoder // nil once the part has been decoded
	to       chan<- any
	inRecord bool   // the framer has stopped for want of memory
	err      error  // what follows the chunks
	rest     []byte // what had been decoded but not framed when that failed

	chunks  [][]byte
	current []byte // the chunk that was given out last
	unread  []byte // of it, by Read
	held    int64
	memory  int64
}

// fill decodes until the part ends or the memory is full.
func (f *feed) fill() {
	d := f.decoder
	if d == nil {
		return
	}
	var err error
	for err == nil && (f.inRecord || d.Offset < d.end) {
		err = d.frame()
		f.inRecord = err != nil
	}
	if errors.Is(err, errFull) {
		return
	}
	f.keep(d.Window, len(d.Data))
	f.decoder = nil
	d.spent = nil
	if err != nil && !errors.Is(err, io.EOF) {
		f.err = err
		f.rest = d.Data
		return
	}
	f.err = io.EOF
	if f.to != nil {
		f.to <- d
	}
}

// keep takes a window's buffer with the records that it has framed, and moves the rest to a new one of some size.
func (f *feed) keep(w *Window, size int) {
	taken := w.taken()
	w.buffer = newBuffer(size)
	w.Data = w.buffer[:copy(w.buffer, w.Data)]
	if len(taken) > 0 {
		f.chunks = append(f.chunks, taken)
		f.held += int64(cap(taken))
	}
}

// renew gives a window a buffer of some size, and keeps the records in its old one.
func (f *feed) renew(w *Window, size int) error {
	hasRecords := len(f.chunks) > 0 || len(w.taken()) > 0
	if hasRecords && f.held+int64(cap(w.buffer)+size) > f.memory {
		if len(f.chunks) == 0 {
			f.keep(w, len(w.Data))
		}
		return errFull
	}
	f.keep(w, size)
	return nil
}

// next gives the next chunk, and ends the life of the one before.
func (f *feed) next() ([]byte, error) {
	f.held -= int64(cap(f.current))
	recycle(f.current)
	f.current = nil
	f.fill()
	if len(f.chunks) == 0 {
		return nil, f.err
	}
	f.current = f.chunks[0]
	f.chunks[0] = nil
	f.chunks = f.chunks[1:]
	return f.current, nil
}

// newBuffer takes one of the usual size from the pool, which spares its page faults.
func newBuffer(size int) []byte {
	if size == usualBuffer {
		return pool.Get[byte](size)
	}
	return make([]byte, size)
}

func recycle(buffer []byte) {
	if cap(buffer) == usualBuffer {
		pool.Put(buffer)
	}
}

// Read gives the content as a stream. Before an error comes all that was decoded, so that a reader finds
// the same fault as it would in the file.
func (f *feed) Read(p []byte) (int, error) {
	if len(f.unread) == 0 {
		var err error
		if f.unread, err = f.next(); err != nil && len(f.rest) == 0 {
			return 0, err
		} else if err != nil {
			f.unread, f.rest = f.rest, nil
		}
	}
	n := copy(p, f.unread)
	f.unread = f.unread[n:]
	return n, nil
}

// more is More for the window that a feed fills.
func (f *feed) more(w *Window) error {
	rest := append([]byte(nil), w.Data...) // chunks end with a record, but a scanner may look beyond that
	chunk, err := f.next()
	w.Data = chunk
	if len(rest) > 0 {
		w.Data = slices.Concat(rest, chunk)
	}
	w.AtEnd = err == io.EOF //nolint:errorlint // io.Reader's own signal
	if w.AtEnd {
		return nil
	}
	return err
}

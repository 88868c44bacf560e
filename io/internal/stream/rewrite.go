package stream

import (
	"bufio"
	"cmp"
	"io"

	"golang.org/x/text/transform"
)

// Rewrite has write produce new content, and stores it in w as the file's own was stored.
func (r *Reader) Rewrite(w io.Writer, write func(*Writer) error) (err error) {
	out := &Writer{Writer: w}
	var layers []io.Closer
	add := func(layer io.WriteCloser) {
		out.Writer = layer
		layers = append(layers, layer)
	}
	switch {
	case r.members != nil:
		out.members = newMemberWriter(w, r.members, r.limit)
		defer out.members.abandon()
		add(out.members)
	case r.compress != nil:
		compressor, err := r.compress(w)
		if err != nil {
			return err
		}
		add(compressor)
	}
	if r.members == nil && r.limit.Processors > 1 {
		behind := newBehindWriter(out.Writer)
		defer behind.abandon()
		add(behind)
	}
	if r.encoding != nil {
		add(transform.NewWriter(out.Writer, r.encoding.NewEncoder()))
	}
	err = write(out)
	for i := len(layers) - 1; i >= 0 && err == nil; i-- {
		err = layers[i].Close()
	}
	return err
}

// A Writer takes the content of a copy.
type Writer struct {
	io.Writer
	members *memberWriter
}

// Restart ends a gzip member or a zstd frame and starts another, at which a reader can begin.
// With any other compression it does nothing.
func (w *Writer) Restart() error {
	if w.members == nil {
		return nil
	}
	return w.members.endMember()
}

// A behindWriter writes in a goroutine of its own, so that compressing and storing overlap the work on the rows.
type behindWriter struct {
	*bufio.Writer
	pipe *io.PipeWriter
	done chan struct{}
	err  error
}

func newBehindWriter(to io.Writer) *behindWriter {
	const size = 512 << 10
	in, out := io.Pipe()
	w := &behindWriter{Writer: bufio.NewWriterSize(out, size), pipe: out, done: make(chan struct{})}
	go func() {
		defer close(w.done)
		_, w.err = io.CopyBuffer(struct{ io.Writer }{to}, in, make([]byte, size)) // the struct hides any ReadFrom
		in.CloseWithError(w.err)
	}()
	return w
}

func (w *behindWriter) Close() error {
	err := w.Flush()
	w.abandon()
	return cmp.Or(w.err, err)
}

func (w *behindWriter) abandon() {
	_ = w.pipe.Close()
	<-w.done
}

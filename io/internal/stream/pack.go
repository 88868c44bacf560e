package stream

// Compressing takes most of the time of a copy, so gzip and zstd use the processors that the job leaves idle.
// Small members, such as the records of a WARC, are packed in batches side by side. A large member is cut into
// blocks, as pigz does, and stays one member: some readers stop after the first. Memory is two batches or blocks
// for each processor.

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/batchdedup/batchdedup/internal/base/ordered"
	"github.com/batchdedup/batchdedup/io/corpus"
)

const batchSize = 1 << 20

// An encoder writes a member, and after a Reset another.
type encoder interface {
	io.WriteCloser
	Reset(io.Writer)
}

// A memberCodec is a compression whose outputs can be joined end to end.
type memberCodec struct {
	memory     int64 // for each processor
	newEncoder func(processors int) encoder
	encoders   sync.Pool // for one processor
}

var gzipCodec = &memberCodec{memory: 8 << 20, newEncoder: func(processors int) encoder {
	if processors > 1 {
		return &blockGzip{queue: ordered.NewQueue(processors, 2*processors)}
	}
	w, _ := gzip.NewWriterLevel(nil, gzipLevel) // which fails only for a bad level
	return w
}}

// A zstd copy has no dictionary, as that is made of pieces of the texts, dropped ones included.
var zstdCodec = &memberCodec{memory: 28 << 20, newEncoder: func(processors int) encoder {
	w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(processors), zstd.WithConcurrentBlocks(processors > 1),
		zstd.WithWindowSize(2<<20), zstd.WithEncoderLevel(zstd.SpeedBetterCompression), zstd.WithZeroFrames(true))
	return w // as the options are valid
}}

// pack compresses the members that end at some offsets of the content.
func (c *memberCodec) pack(file io.Writer, content []byte, ends []int) error {
	e, ok := c.encoders.Get().(encoder)
	if !ok {
		e = c.newEncoder(1)
	}
	defer c.encoders.Put(e)
	start := 0
	for _, end := range ends {
		e.Reset(file)
		_, err := e.Write(content[start:end])
		if err = cmp.Or(err, e.Close()); err != nil {
			return err
		}
		start = end
	}
	return nil
}

// A memberWriter writes a file of one member or more.
type memberWriter struct {
	file       io.Writer
	codec      *memberCodec
	processors int
	queue      *ordered.Queue

	batch   []byte
	ends    []int // of the whole members in the batch
	large   encoder
	isLarge bool // the current member goes straight to large
}

func newMemberWriter(file io.Writer, codec *memberCodec, limit corpus.Limits) *memberWriter {
	n := limit.ProcessorsFor(codec.memory)
	return &memberWriter{file: file, codec: codec, processors: n, queue: ordered.NewQueue(n, 2*n-1)}
}

func (w *memberWriter) Write(p []byte) (int, error) {
	if !w.isLarge && len(w.batch)+len(p) > 2*batchSize {
		if err := w.startLarge(); err != nil {
			return 0, err
		}
	}
	if w.isLarge {
		return w.large.Write(p)
	}
	w.batch = append(w.batch, p...)
	return len(p), nil
}

func (w *memberWriter) startLarge() error {
	begun := w.batch
	if len(w.ends) > 0 {
		begun = begun[w.ends[len(w.ends)-1]:]
	}
	if err := w.flush(); err != nil {
		return err
	}
	if w.large == nil {
		w.large = w.codec.newEncoder(w.processors)
	}
	w.isLarge = true
	w.large.Reset(w.file)
	_, err := w.large.Write(begun)
	return err
}

func (w *memberWriter) endMember() error {
	if w.isLarge {
		w.isLarge = false
		return w.large.Close()
	}
	w.ends = append(w.ends, len(w.batch))
	if len(w.batch) < batchSize {
		return nil
	}
	return w.send()
}

// send starts packing the batch's whole members.
func (w *memberWriter) send() error {
	batch, ends := w.batch, w.ends
	w.batch = nil
	w.ends = nil
	var packed bytes.Buffer
	return w.queue.Go(func() error { return w.codec.pack(&packed, batch, ends) }, writing(w.file, &packed))
}

func writing(file io.Writer, packed *bytes.Buffer) func() error {
	return func() error {
		_, err := packed.WriteTo(file)
		return err
	}
}

func (w *memberWriter) flush() error {
	if err := w.send(); err != nil {
		return err
	}
	return w.queue.Wait()
}

func (w *memberWriter) Close() error {
	if err := w.endMember(); err != nil {
		return err
	}
	return w.flush()
}

// abandon leaves no goroutine that might yet write to the file.
func (w *memberWriter) abandon() {
	w.queue.Abandon()
	if w.isLarge {
		w.large.Reset(io.Discard)
		_ = w.large.Close()
	}
}

const (
	// gzipHeader has no name and no time, and names no operating system.
	gzipHeader    = gzipMagic + "\x08\x00\x00\x00\x00\x00\x00\xff"
	deflateWindow = 32 << 10
)

// A blockGzip deflates each block of a member with the end of the one before as its dictionary.
// A flush ends each on a whole byte, so that they can be joined.
type blockGzip struct {
	file      io.Writer
	queue     *ordered.Queue
	block     []byte
	before    []byte // the end of the last block; nil at the first
	sum, size uint32
	deflaters sync.Pool
}

func (g *blockGzip) Reset(file io.Writer) {
	g.queue.Abandon()
	g.file = file
	g.block, g.before = nil, nil
	g.sum, g.size = 0, 0
}

func (g *blockGzip) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if g.block == nil {
			g.block = make([]byte, 0, batchSize)
		}
		n := min(len(rest), batchSize-len(g.block))
		g.block = append(g.block, rest[:n]...)
		rest = rest[n:]
		if len(g.block) < batchSize {
			break
		}
		if err := g.send((*flate.Writer).Flush); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func (g *blockGzip) send(end func(*flate.Writer) error) error {
	block, before := g.block, g.before
	g.block = nil
	g.before = block[max(len(block)-deflateWindow, 0):]
	g.sum = crc32.Update(g.sum, crc32.IEEETable, block)
	g.size += uint32(len(block))
	packed := bytes.NewBuffer(make([]byte, 0, batchSize/2))
	if before == nil {
		packed.WriteString(gzipHeader)
	}
	deflate := func() error {
		w, ok := g.deflaters.Get().(*flate.Writer)
		if !ok {
			w, _ = flate.NewWriter(nil, gzipLevel) // which fails only for a bad level
		}
		defer g.deflaters.Put(w)
		w.ResetDict(packed, before)
		_, err := w.Write(block)
		return cmp.Or(err, end(w))
	}
	return g.queue.Go(deflate, writing(g.file, packed))
}

func (g *blockGzip) Close() error {
	defer g.queue.Abandon()
	if err := g.send((*flate.Writer).Close); err != nil {
		return err
	}
	if err := g.queue.Wait(); err != nil {
		return err
	}
	return binary.Write(g.file, binary.LittleEndian, [2]uint32{g.sum, g.size})
}

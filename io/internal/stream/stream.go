// Package stream serves the formats that are read from front to back: it undoes and redoes
// a file's compression, and buffers records of any length within a limit.
package stream

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// A Reader gives a file's content, decompressed, and in UTF-8 if it is marked as UTF-16 or its encoding has been named.
type Reader struct {
	io.Reader
	compress compressor // nil if the file is not compressed, or has members
	members  *memberCodec
	release  func() // frees the decompressor, if that is needed
	ahead    *aheadReader
	encoding encoding.Encoding // nil for UTF-8
	limit    corpus.Limits     // less what decompressing takes
}

// Open starts at an offset, which must be 0 unless the file is Plain.
func Open(src corpus.Source, offset int64, limit corpus.Limits) (*Reader, error) {
	block := int(min(int64(src.Block), limit.Memory/8, src.Size))
	buffered := bufio.NewReaderSize(io.NewSectionReader(src, offset, src.Size-offset), max(block, headSize))
	r := &Reader{Reader: buffered, limit: limit}
	r.limit.Memory -= int64(block)
	if offset > 0 {
		return r, nil
	}
	return r, r.decode(buffered, src)
}

// From reads a file that lies inside an archive.
func From(member io.Reader, limit corpus.Limits) (*Reader, error) {
	buffered := bufio.NewReader(member)
	r := &Reader{Reader: buffered, limit: limit}
	return r, r.decode(buffered, corpus.Source{})
}

// decode puts a decompressor and a decoder of text in front of the input, where it calls for them.
func (r *Reader) decode(in *bufio.Reader, src corpus.Source) error {
	limit := r.limit
	head, err := in.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if err := r.decompress(in, head, src); err != nil {
		return fmt.Errorf("cannot decompress: %w", err)
	}
	if r.isCompressed() {
		r.Reader = decompressed{r.Reader, limit, src.Interruption}
		if limit.Processors > 1 && limit.Relay == nil && src.Size > aheadMemory && r.limit.Memory > 8*aheadMemory {
			r.ahead = newAheadReader(r.Reader)
			r.Reader = r.ahead
			r.limit.Memory -= aheadMemory
		}
		in = bufio.NewReader(r.Reader)
		r.Reader = in
		if head, err = in.Peek(2); err != nil && !errors.Is(err, io.EOF) {
			r.Close()
			return err
		}
	}
	switch {
	case bytes.HasPrefix(head, []byte("\xff\xfe")):
		r.encoding = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(head, []byte("\xfe\xff")):
		r.encoding = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case src.Encoding != "":
		if r.encoding, err = htmlindex.Get(src.Encoding); err != nil {
			r.Close()
			return err
		}
	}
	if r.encoding != nil {
		r.Reader = transform.NewReader(in, r.encoding.NewDecoder())
	}
	return nil
}

// Plain reports whether offsets in the content are offsets in the file, so that it can be cut.
func (r *Reader) Plain() bool { return !r.isCompressed() && r.encoding == nil }

func (r *Reader) isCompressed() bool { return r.compress != nil || r.members != nil }

// Close frees the decompressor.
func (r *Reader) Close() {
	if r.ahead != nil {
		r.ahead.stop()
	}
	if r.release != nil {
		r.release()
	}
}

// Whole is the one piece of a file that cannot be cut.
func (r *Reader) Whole(src corpus.Source) []corpus.Piece {
	const typicalRatio = 3
	piece := corpus.Piece{End: src.Size, Bytes: src.Size}
	if r.isCompressed() {
		piece.Bytes *= typicalRatio
	}
	return []corpus.Piece{piece}
}

// ContentEnd gives the end of a part as an offset in the content, which may be longer than the file.
func ContentEnd(src corpus.Source, end int64, limit corpus.Limits) int64 {
	if end == src.Size && limit.Relay == nil {
		return math.MaxInt64
	}
	return end
}

// PieceSize is how finely to cut a plain file.
func PieceSize(src corpus.Source) int64 { return max(int64(src.Block), src.Size/4096) }

// fill is io.ReadFull, but gives the reader's own error.
func fill(r io.Reader, buffer []byte) (n int, err error) {
	for n < len(buffer) && err == nil {
		var more int
		more, err = r.Read(buffer[n:])
		n += more
	}
	return n, err
}

// decompressed words a decompressor's errors, and keeps a cut from passing for the end.
type decompressed struct {
	io.Reader
	limit        corpus.Limits
	interruption func() error // a block of the file may expand for a long time
}

func (d decompressed) Read(p []byte) (int, error) {
	if err := d.interruption(); err != nil {
		return 0, err
	}
	n, err := d.Reader.Read(p)
	switch {
	case err == nil || err == io.EOF: //nolint:errorlint // io.Reader's own signal
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("the compressed data is cut short")
	case errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded):
		err = d.limit.Exceeded("the zstd window")
	default:
		err = fmt.Errorf("cannot decompress: %w", err)
	}
	return n, err
}

package parquetio

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/batchdedup/batchdedup/internal/base/pool"
	"github.com/batchdedup/batchdedup/io/parquetio/internal/unsnap"
)

const (
	headerGuess   = 4 << 10
	maxHeaderSize = 16 << 20 // a header may quote its page's least and greatest values
	maxPooled     = 16 << 20
)

var (
	errShortChunk = errors.New("the pages hold fewer rows than the footer says")
	errPageSize   = errors.New("a page is not of the size that its header gives")
)

// A buffer is memory that a reader reuses and that its budget knows of.
type buffer struct {
	data    []byte
	charged int
}

// resize gives size bytes of unknown content.
func (b *buffer) resize(size int, from *budget) ([]byte, error) {
	return b.resizeKeeping(nil, size, from)
}

// resizeKeeping gives size bytes that start with kept, which lies in the buffer. It moves those first, since
// another task may take the old memory as soon as that is back in the pool.
func (b *buffer) resizeKeeping(kept []byte, size int, from *budget) ([]byte, error) {
	if size > b.charged {
		if err := from.take("reading its page", int64(size-b.charged)); err != nil {
			return nil, fmt.Errorf("%w, or rewrite the file with smaller pages", err)
		}
		b.charged = size
	}
	if size > maxPooled && size > cap(b.data) { // the pool would round it up by too much
		b.data = nil
		b.data = make([]byte, 0, size+1<<20)
	}
	b.data = pool.Grow(append(b.data[:0], kept...), size)
	return b.data[:size], nil
}

func (b *buffer) release(to *budget) {
	if cap(b.data) <= maxPooled {
		pool.Put(b.data)
	}
	to.held -= int64(b.charged)
	*b = buffer{}
}

// A pager reads the pages of a column chunk in order.
type pager struct {
	file        *file
	codec       format.CompressionCodec
	offset, end int64  // of what is not yet fetched
	fetched     []byte // and not yet used; the end of window
	window      buffer
	header      format.PageHeader
}

func (p *pager) start(chunk *format.ColumnChunk) error {
	meta := &chunk.MetaData
	p.codec = meta.Codec
	p.fetched = nil
	p.offset = meta.DataPageOffset
	if at := meta.DictionaryPageOffset; at > 0 && (at < p.offset || p.offset == 0) {
		p.offset = at
	}
	p.end = p.offset + meta.TotalCompressedSize
	if chunk.FilePath != "" {
		return fmt.Errorf("its data is in another file, %s", chunk.FilePath)
	}
	if p.offset < 0 || p.end < p.offset || p.end > p.file.Size {
		return errors.New("the footer puts it outside the file")
	}
	return nil
}

// fetch makes size bytes ready, or as many as the chunk has left.
func (p *pager) fetch(size int) error {
	have := len(p.fetched)
	if have >= size || p.offset == p.end {
		return nil
	}
	ahead := int(min(int64(p.file.Block), p.file.budget.Memory/16))
	more := min(int64(max(size-have+headerGuess, ahead)), p.end-p.offset)
	window, err := p.window.resizeKeeping(p.fetched, have+int(more), &p.file.budget)
	if err != nil {
		return err
	}
	if n, err := p.file.ReadAt(window[have:], p.offset); int64(n) < more {
		return err
	}
	p.fetched = window
	p.offset += more
	return nil
}

// readHeader reads the next page's header. Then comes either readBody or skipBody.
func (p *pager) readHeader() error {
	for guess := headerGuess; ; guess *= 8 {
		if err := p.fetch(guess); err != nil {
			return err
		}
		if len(p.fetched) == 0 {
			return errShortChunk
		}
		p.header = format.PageHeader{}
		size, err := decodeThrift(p.fetched, &p.header)
		if err != nil && (len(p.fetched) < guess || guess >= maxHeaderSize) {
			return fmt.Errorf("cannot read a page header: %w", err)
		}
		if err == nil {
			p.fetched = p.fetched[size:]
			left := int64(len(p.fetched)) + p.end - p.offset
			stored := int64(p.header.CompressedPageSize)
			if stored < 0 || stored > left || p.header.UncompressedPageSize < 0 {
				return errPageSize
			}
			return nil
		}
	}
}

func (p *pager) skipBody() {
	size := int(p.header.CompressedPageSize)
	have := min(size, len(p.fetched))
	p.fetched = p.fetched[have:]
	p.offset += int64(size - have)
}

// readBody gives the page as stored, valid until the next readHeader.
func (p *pager) readBody() ([]byte, error) {
	size := int(p.header.CompressedPageSize)
	if err := p.fetch(size); err != nil {
		return nil, err
	}
	body := p.fetched[:size]
	p.fetched = p.fetched[size:]
	if p.header.CRC != 0 && uint32(p.header.CRC) != crc32.ChecksumIEEE(body) {
		return nil, errors.New("a page fails its checksum")
	}
	return body, nil
}

// inflate decompresses stored, which must come to size bytes, into a buffer.
func (p *pager) inflate(into *buffer, stored []byte, size int) ([]byte, error) {
	plain, err := into.resize(size, &p.file.budget)
	if err != nil || size == 0 {
		return plain, err
	}
	n, err := decompress(p.codec, plain, stored)
	if err == nil && n != size {
		err = errPageSize
	}
	if err != nil {
		return nil, fmt.Errorf("cannot decompress a %s page: %w", p.codec, err)
	}
	return plain, nil
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

// decompress calls the codecs directly, as parquet-go's wrappers grow dst without bound on damaged data.
func decompress(codec format.CompressionCodec, dst, src []byte) (int, error) {
	switch codec {
	case format.Uncompressed:
		copy(dst, src)
		return len(src), nil
	case format.Snappy:
		return unsnap.Decode(dst, src)
	case format.Zstd:
		decoder, err := zstdDecoder()
		if err == nil {
			dst, err = decoder.DecodeAll(src, dst[:0])
		}
		return len(dst), err
	case format.Gzip:
		r, err := gzip.NewReader(bytes.NewReader(src))
		if err != nil {
			return 0, err
		}
		return readExactly(r, dst)
	case format.Brotli:
		return readExactly(brotli.NewReader(bytes.NewReader(src)), dst)
	case format.Lz4:
		if decompressHadoopLZ4(dst, src) {
			return len(dst), nil
		}
		return lz4.UncompressBlock(src, dst) // some writers used this name for bare blocks
	case format.Lz4Raw:
		return lz4.UncompressBlock(src, dst)
	}
	return 0, errors.New("the codec is not supported")
}

// readExactly fills dst and reads on to the end, where a stream's own checksum is tested.
func readExactly(r io.Reader, dst []byte) (int, error) {
	n, err := io.ReadFull(r, dst)
	if err != nil {
		return n, err
	}
	extra, err := io.Copy(io.Discard, io.LimitReader(r, 1))
	return n + int(extra), err
}

// decompressHadoopLZ4 reads blocks that each start with their plain size. A block has one chunk or,
// if it is larger than the writer's buffer, several, and each chunk starts with its stored size.
func decompressHadoopLZ4(dst, src []byte) bool {
	const sizeBytes = 4
	left := 0 // plain bytes of the block
	for len(src) >= sizeBytes {
		size := int(binary.BigEndian.Uint32(src))
		src = src[sizeBytes:]
		if left == 0 {
			left = size
			continue
		}
		if left > len(dst) || size > len(src) {
			return false
		}
		n, err := lz4.UncompressBlock(src[:size], dst[:left])
		if err != nil {
			return false
		}
		dst = dst[n:]
		src = src[size:]
		left -= n
	}
	return left == 0 && len(dst) == 0 && len(src) == 0
}

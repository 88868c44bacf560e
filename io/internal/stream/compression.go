package stream

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"path"
	"regexp"
	"strings"

	"github.com/andybalholm/brotli"
	bzip2writer "github.com/dsnet/compress/bzip2"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// headSize is how much of a file shows its compression and, for xz, the size of its dictionary.
const headSize = 64

// gzipLevel packs about as tightly as the gzip program does by default. This library's own default does not.
const gzipLevel = 7

// A compressor stores a copy as the original was stored.
type compressor func(io.Writer) (io.WriteCloser, error)

// bzip2Start includes the mark of a block or of the end, since a text may well start with "BZh".
var bzip2Start = regexp.MustCompile(`^BZh[1-9](1AY&SY|\x17rE8P)`)

// decompress knows a compression by the file's first bytes or, for those that have no mark, by its name.
func (r *Reader) decompress(in *bufio.Reader, head []byte, src corpus.Source) (err error) {
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	largest := int(min(r.largestWindow(), math.MaxInt32))
	switch extension := strings.ToLower(path.Ext(src.Relative)); {
	case len(head) == 0:
	case starts(gzipMagic):
		return r.openGzip(in, src)
	case starts(zstdMagic) || len(head) >= 4 && head[0]&0xf0 == 0x50 && string(head[1:4]) == "\x2a\x4d\x18":
		return r.openZstd(in, head)
	case starts("\xfd7zXZ\x00"):
		r.compress = func(w io.Writer) (io.WriteCloser, error) { return xz.NewWriter(w) }
		if err = r.reserve("the xz dictionary", xzDictionarySize(head)); err == nil {
			r.Reader, err = xz.ReaderConfig{DictCap: largest}.NewReader(in)
		}
	case bzip2Start.Match(head):
		r.compress = func(w io.Writer) (io.WriteCloser, error) {
			return bzip2writer.NewWriter(w, &bzip2writer.WriterConfig{Level: bzip2writer.BestCompression})
		}
		r.Reader = bzip2.NewReader(in)
	case starts("\x04\x22\x4d\x18") || starts("\x02\x21\x4c\x18"):
		r.compress = func(w io.Writer) (io.WriteCloser, error) { return lz4.NewWriter(w), nil }
		r.Reader = lz4.NewReader(in)
	case starts("\xff\x06\x00\x00sNaPpY"):
		r.compress = func(w io.Writer) (io.WriteCloser, error) { return snappy.NewBufferedWriter(w), nil }
		r.Reader = snappy.NewReader(in)
	case starts("PK\x03\x04") && extension == ".zip":
		return r.openZip(src)
	case extension == ".br":
		r.compress = func(w io.Writer) (io.WriteCloser, error) { return brotli.NewWriter(w), nil }
		r.Reader = brotli.NewReader(in)
	case extension == ".deflate" || extension == ".zz":
		r.compress = func(w io.Writer) (io.WriteCloser, error) { return zlib.NewWriterLevel(w, gzipLevel) }
		r.Reader, err = zlib.NewReader(in)
	case extension == ".lzma" && len(head) >= lzma.HeaderLen:
		r.compress = func(w io.Writer) (io.WriteCloser, error) { return lzma.NewWriter(w) }
		if err = r.reserve("the lzma dictionary", int64(binary.LittleEndian.Uint32(head[1:]))); err == nil {
			r.Reader, err = lzma.ReaderConfig{DictCap: largest}.NewReader(in)
		}
	case extension == ".snappy":
		r.openHadoop(in, hadoopSnappy)
	case extension == ".lz4":
		r.openHadoop(in, hadoopLZ4)
	}
	return err
}

// usualWindow is how far back zstd and xz look, unless they are told to try harder.
const usualWindow = 8 << 20

// largestWindow leaves a quarter of the memory for the records.
func (r *Reader) largestWindow() int64 { return max(r.limit.Memory/4*3, usualWindow) }

// reserve sets memory aside for a decompressor.
func (r *Reader) reserve(what string, size int64) error {
	if err := r.limit.Within(r.largestWindow()).CheckMemory(what, size); err != nil {
		return err
	}
	r.limit.Memory = max(r.limit.Memory-size, r.limit.Memory/4)
	return nil
}

// xzDictionarySize reads the LZMA2 filter's property in the first block's header. It gives 0 if there is none.
func xzDictionarySize(head []byte) int64 {
	const blockFlags, hasStoredSize, hasPlainSize = 13, 0x40, 0x80
	if len(head) <= blockFlags {
		return 0
	}
	filters := head[blockFlags+1:]
	for _, flag := range []byte{hasStoredSize, hasPlainSize} {
		if _, length := binary.Uvarint(filters); head[blockFlags]&flag != 0 && length > 0 {
			filters = filters[length:]
		}
	}
	property, isLZMA2 := bytes.CutPrefix(filters, []byte("\x21\x01"))
	if !isLZMA2 || len(property) == 0 {
		return 0
	}
	size, _ := lzma.DecodeDictCap(property[0]) // the decoder reports a bad one
	return size
}

const (
	gzipMagic           = "\x1f\x8b"
	zstdMagic           = "\x28\xb5\x2f\xfd"
	dictionaryFrame     = "\x5d\x2a\x4d\x18" // the skippable frame that starts a .warc.zst
	largestDictionary   = 32 << 20
	skippableHeaderSize = 8
)

func (r *Reader) openGzip(in *bufio.Reader, src corpus.Source) (err error) {
	r.members = gzipCodec
	guesses := min(int64(r.limit.Processors), r.limit.Memory/4/guessMemory, src.Size/chunkSize)
	if guesses < 3 { // one inflater keeps up with fewer processors
		r.Reader, err = gzip.NewReader(in)
		return err
	}
	r.limit.Memory -= guesses * guessMemory
	r.Reader = newMemberReader(in, int(guesses)-1) // as the last guess is still being read
	return nil
}

func (r *Reader) openZstd(in *bufio.Reader, head []byte) error {
	options := []zstd.DOption{
		zstd.WithDecoderConcurrency(1),
		zstd.WithDecoderLowmem(true),
		zstd.WithDecoderMaxWindow(uint64(r.largestWindow())),
	}
	var frame zstd.Header
	if frame.Decode(head) != nil || frame.WindowSize <= usualWindow {
		r.limit.Memory -= min(r.limit.Memory/4, usualWindow)
	} else if err := r.reserve("the zstd window", int64(frame.WindowSize)); err != nil {
		return err
	}
	if len(head) >= skippableHeaderSize && string(head[:4]) == dictionaryFrame {
		dictionary, err := readDictionary(in, int64(binary.LittleEndian.Uint32(head[4:])))
		if err != nil {
			return err
		}
		options = append(options, zstd.WithDecoderDicts(dictionary))
	}
	decoder, err := zstd.NewReader(in, options...)
	if err != nil {
		return err
	}
	r.Reader = decoder
	r.release = decoder.Close
	r.members = zstdCodec
	return nil
}

// readDictionary takes the skippable frame that holds a dictionary, which may itself be compressed.
func readDictionary(in io.Reader, size int64) ([]byte, error) {
	if size > largestDictionary {
		return nil, errors.New("the zstd dictionary is larger than 32 MiB")
	}
	frame := make([]byte, skippableHeaderSize+size)
	if _, err := io.ReadFull(in, frame); err != nil {
		return nil, err
	}
	dictionary := frame[skippableHeaderSize:]
	if !bytes.HasPrefix(dictionary, []byte(zstdMagic)) {
		return dictionary, nil
	}
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(largestDictionary))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	return decoder.DecodeAll(dictionary, nil)
}

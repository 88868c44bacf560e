package parquetio

// This file writes the pages of a copy, in the encodings that keep it as small as its original.

import (
	"cmp"
	"hash/crc32"
	mathbits "math/bits"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/gzip"
	"github.com/parquet-go/parquet-go/compress/zstd"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// largestDictionary is the memory past which the rest of a chunk is written without its dictionary.
const largestDictionary = 64 << 20

func (c *copier) chooseEncoding(old *format.ColumnMetaData) {
	had := func(encoding format.Encoding) bool { return slices.Contains(old.Encoding, encoding) }
	switch {
	case had(format.DeltaBinaryPacked) && (old.Type == format.Int32 || old.Type == format.Int64):
		c.encoding = format.DeltaBinaryPacked
	case had(format.DeltaByteArray) && old.Type == format.ByteArray:
		c.encoding = format.DeltaByteArray
	case had(format.DeltaLengthByteArray) && old.Type == format.ByteArray:
		c.encoding = format.DeltaLengthByteArray
	default:
		c.encoding = format.Plain
	}
	c.dictionary = nil
	if old.Type != format.Boolean && (had(format.RLEDictionary) || had(plainDictionary)) {
		c.spare.reset()
		c.dictionary = &c.spare
	}
}

// endRow ends the dictionary or the page, if it is full.
func (c *copier) endRow() error {
	if c.dictionary != nil && c.dictionary.size() > min(largestDictionary, c.file.budget.Memory/8) {
		return c.endDictionary()
	}
	if len(c.values) >= copyPageBytes || len(c.definitions) >= copyPageEntries {
		return c.endPage()
	}
	return nil
}

// endDictionary ends the page, and writes any dictionary and the pages that wait for it.
func (c *copier) endDictionary() error {
	if err := c.endPage(); err != nil || c.dictionary == nil {
		return err
	}
	d := c.dictionary
	c.dictionary = nil
	c.noteEncoding(format.Plain)
	header, err := c.seal(d.entries, copiedPageHeader{
		Type:       format.DictionaryPage,
		Dictionary: &copiedDictionaryHeader{Entries: int32(len(d.ends)), Values: format.Plain},
	})
	if err != nil {
		return err
	}
	c.meta.DictionaryPageOffset = c.out.offset
	c.meta.DataPageOffset = c.out.offset + int64(len(header)+len(c.stored))
	return cmp.Or(c.out.write(header), c.out.write(c.stored), c.out.write(d.pages))
}

func (c *copier) noteEncoding(encoding format.Encoding) {
	if !slices.Contains(c.meta.Encoding, encoding) {
		c.meta.Encoding = append(c.meta.Encoding, encoding)
	}
}

func (c *copier) appendLevels(levels []byte, greatest uint32) (err error) {
	if greatest > 0 {
		c.stored, err = (&rle.Encoding{BitWidth: mathbits.Len32(greatest)}).EncodeLevels(c.stored, levels)
		c.plain = appendCounted(c.plain, c.stored)
	}
	return err
}

// appendValues adds the page's values to its levels, and says in which encoding.
func (c *copier) appendValues() (encoding format.Encoding, err error) {
	switch {
	case c.dictionary != nil:
		c.plain, err = c.dictionary.appendIndexes(c.plain)
		return format.RLEDictionary, err
	case c.encoding == format.Plain:
		c.plain = append(c.plain, c.values...)
		return format.Plain, nil
	case c.meta.Type == format.Int32:
		c.stored, err = parquet.DeltaBinaryPacked.EncodeInt32(c.stored, integers[int32](c.values, 4))
	case c.meta.Type == format.Int64:
		c.stored, err = parquet.DeltaBinaryPacked.EncodeInt64(c.stored, integers[int64](c.values, 8))
	default:
		joined, offsets := byteArrays(c.values)
		c.stored, err = parquet.LookupEncoding(c.encoding).EncodeByteArray(c.stored, joined, offsets)
	}
	c.plain = append(c.plain, c.stored...)
	return c.encoding, err
}

// byteArrays joins plain values where they lie, and gives their bounds.
func byteArrays(plain []byte) (joined []byte, offsets []uint32) {
	joined = plain[:0]
	offsets = []uint32{0}
	for len(plain) > 0 {
		var value []byte
		value, plain, _ = cutCounted(plain)
		joined = append(joined, value...)
		offsets = append(offsets, uint32(len(joined)))
	}
	return joined, offsets
}

// integers decodes plain values of the given width in bytes.
func integers[T int32 | int64](plain []byte, width int) []T {
	numbers := make([]T, 0, len(plain)/width)
	for raw := range slices.Chunk(plain, width) {
		numbers = append(numbers, T(littleEndian(raw)))
	}
	return numbers
}

func (c *copier) endPage() error {
	if len(c.definitions) == 0 {
		return nil
	}
	c.plain = c.plain[:0]
	if err := c.appendLevels(c.repetitions, c.column.maxRepetition); err != nil {
		return err
	}
	if err := c.appendLevels(c.definitions, c.column.maxDefinition); err != nil {
		return err
	}
	encoding, err := c.appendValues()
	if err != nil {
		return err
	}
	c.noteEncoding(encoding)
	header := copiedPageHeader{
		Data: &copiedDataHeader{
			Entries: int32(len(c.definitions)), Values: encoding, Definitions: format.RLE, Repetitions: format.RLE,
		},
	}
	c.meta.NumValues += int64(len(c.definitions))
	c.repetitions = c.repetitions[:0]
	c.definitions = c.definitions[:0]
	c.values = c.values[:0]
	c.booleans = 0
	if c.dictionary == nil {
		return c.writePage(header)
	}
	encoded, err := c.seal(c.plain, header)
	c.dictionary.pages = append(append(c.dictionary.pages, encoded...), c.stored...)
	return err
}

// seal compresses a page into c.stored, counts it toward the chunk's sizes, and gives its header as it is written.
func (c *copier) seal(plain []byte, header copiedPageHeader) ([]byte, error) {
	page := sealedPage{plain: plain, stored: c.stored}
	err := page.seal(c.meta.Codec, header)
	page.count(&c.meta)
	c.stored = page.stored
	return page.header, err
}

// A sealedPage is a page before and after it is compressed, and its header as it is written.
type sealedPage struct{ plain, stored, header []byte }

func (p *sealedPage) seal(codec format.CompressionCodec, header copiedPageHeader) (err error) {
	if p.stored, err = compressPage(codec, p.stored[:cap(p.stored)], p.plain); err != nil {
		return err
	}
	header.UncompressedSize = int32(len(p.plain))
	header.CompressedSize = int32(len(p.stored))
	header.CRC = int32(crc32.ChecksumIEEE(p.stored))
	p.header, err = thrift.Marshal(new(thrift.CompactProtocol), &header)
	return err
}

func (p *sealedPage) count(chunk *format.ColumnMetaData) {
	chunk.TotalUncompressedSize += int64(len(p.header) + len(p.plain))
	chunk.TotalCompressedSize += int64(len(p.header) + len(p.stored))
}

// At their default levels, these two libraries compress less than the C libraries that wrote most files.
var (
	tighterZstd = &zstd.Codec{Level: zstd.SpeedBetterCompression}
	tighterGzip = &gzip.Codec{Level: 7}
)

func compressPage(codec format.CompressionCodec, dst, page []byte) ([]byte, error) {
	switch codec {
	case format.Snappy: // the library's codec takes twice as long, and this one is as tight as the C library
		return s2.EncodeSnappy(dst, page), nil
	case format.Zstd:
		return tighterZstd.Encode(dst, page)
	case format.Gzip:
		return tighterGzip.Encode(dst, page)
	}
	return parquet.LookupCompressionCodec(codec).Encode(dst, page)
}

// A copiedPageHeader is that of a dictionary or a version 1 data page. The library's own would claim
// in its statistics that the page has no nulls.
type copiedPageHeader struct {
	Type             format.PageType         `thrift:"1,required"`
	UncompressedSize int32                   `thrift:"2,required"`
	CompressedSize   int32                   `thrift:"3,required"`
	CRC              int32                   `thrift:"4,optional"`
	Data             *copiedDataHeader       `thrift:"5,optional"`
	Dictionary       *copiedDictionaryHeader `thrift:"7,optional"`
}

type copiedDictionaryHeader struct {
	Entries int32           `thrift:"1,required"`
	Values  format.Encoding `thrift:"2,required"`
}

type copiedDataHeader struct {
	Entries     int32           `thrift:"1,required"`
	Values      format.Encoding `thrift:"2,required"`
	Definitions format.Encoding `thrift:"3,required"`
	Repetitions format.Encoding `thrift:"4,required"`
}

package parquetio

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"unicode/utf8"

	"github.com/apache/thrift/lib/go/thrift"
	"github.com/klauspost/compress/s2"
	"github.com/xitongsys/parquet-go/common"
	"github.com/xitongsys/parquet-go/layout"
	"github.com/xitongsys/parquet-go/parquet"

	"github.com/batchdedup/batchdedup/internal/base/pool"
	"github.com/batchdedup/batchdedup/io/corpus"
)

const (
	resultPageBytes  = 128 << 10
	resultPageRows   = 1 << 16
	resultGroupBytes = 4 << 20 // compressed
	resultCodec      = parquet.CompressionCodec_SNAPPY
)

// A Writer writes a flat table of nullable columns, and holds one row group of a few megabytes.
//
// It fills xitongsys/parquet-go's pages and chunks directly: that library's row writer boxes
// every value and rewrites column names as Go identifiers.
type Writer struct {
	out        countingWriter
	footer     parquet.FileMetaData
	columns    []resultColumn
	serializer *thrift.TSerializer
	groupRows  int64
	groupBytes int
}

type resultColumn struct {
	schema   *parquet.SchemaElement
	physical parquet.Type
	kind     corpus.Kind
	isText   bool
	pages    []*layout.Page

	rows, defined uint   // in the open page
	present, data []byte // a bit a row, and the plain values
	pooled        []byte // holds the data of a column that is not short, unless a long value has made it outgrow that
}

// NewWriter starts a file with the given scalar columns.
func NewWriter(w io.Writer, columns []corpus.Column) (*Writer, error) {
	t := &Writer{out: countingWriter{w: w}, serializer: thrift.NewTSerializer()}
	t.serializer.Protocol = thrift.NewTCompactProtocolConf(t.serializer.Transport, nil)
	t.footer = parquet.FileMetaData{
		Version: 1, CreatedBy: new("batchdedup"),
		Schema: []*parquet.SchemaElement{{Name: "schema", NumChildren: new(int32(len(columns)))}},
	}
	for _, c := range columns {
		if !c.Type.Scalar() {
			return nil, corpus.BadInputf("column %q is a %s, and a result holds only single values", c.Name, c.Type)
		}
		schema := resultSchema(c)
		t.footer.Schema = append(t.footer.Schema, schema)
		t.columns = append(t.columns, resultColumn{schema: schema, physical: *schema.Type, kind: c.Type.Kind(), isText: c.Type == corpus.String})
	}
	return t, t.out.write([]byte(magic))
}

// Append copies in a row. In a string, bytes that are not UTF-8 become U+FFFD, as readers demand.
func (w *Writer) Append(values []corpus.Value) error {
	for i := range w.columns {
		if err := w.appendValue(&w.columns[i], &values[i]); err != nil {
			return err
		}
	}
	w.groupRows++
	if w.groupBytes >= resultGroupBytes {
		return w.endGroup()
	}
	return nil
}

func (w *Writer) appendValue(c *resultColumn, v *corpus.Value) error {
	if c.rows%8 == 0 {
		c.present = append(c.present, 0)
		if c.pooled == nil && len(c.data) >= resultPageBytes/16 {
			c.pooled = pool.Get[byte](resultPageBytes + 1)
			c.data = append(c.pooled[:0], c.data...)
		}
	}
	if v.Kind != corpus.KindNull {
		if v.Kind != c.kind {
			return fmt.Errorf("column %q cannot hold a value of kind %d", c.schema.Name, v.Kind)
		}
		c.present[c.rows/8] |= 1 << (c.rows % 8)
		c.appendPlain(v)
		c.defined++
	}
	c.rows++
	if c.rows == resultPageRows || len(c.data) >= resultPageBytes {
		return w.endPage(c)
	}
	return nil
}

func (c *resultColumn) appendPlain(v *corpus.Value) {
	switch c.physical {
	case parquet.Type_BOOLEAN:
		if c.defined%8 == 0 {
			c.data = append(c.data, 0)
		}
		c.data[c.defined/8] |= byte(v.Int&1) << (c.defined % 8)
	case parquet.Type_INT32:
		c.data = binary.LittleEndian.AppendUint32(c.data, uint32(v.Int))
	case parquet.Type_INT64:
		c.data = binary.LittleEndian.AppendUint64(c.data, uint64(v.Int))
	case parquet.Type_FLOAT:
		c.data = binary.LittleEndian.AppendUint32(c.data, math.Float32bits(float32(v.Float)))
	case parquet.Type_DOUBLE:
		c.data = binary.LittleEndian.AppendUint64(c.data, math.Float64bits(v.Float))
	case parquet.Type_FIXED_LEN_BYTE_ARRAY: // a UUID is of that size already
		c.data = v.AppendUnscaled(c.data, int(*c.schema.TypeLength))
	default:
		text := v.Bytes
		if c.isText && !utf8.Valid(text) {
			text = bytes.ToValidUTF8(text, []byte(string(utf8.RuneError)))
		}
		c.data = appendCounted(c.data, text)
	}
}

func appendCounted(dst, b []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(b))), b...)
}

func (w *Writer) endPage(c *resultColumn) error {
	if c.rows == 0 {
		return nil
	}
	levels := append(binary.AppendUvarint(nil, uint64(len(c.present))<<1|1), c.present...) // one bit-packed run
	plain := pool.Get[byte](4 + len(levels) + len(c.data))
	defer pool.Put(plain)
	copy(plain[len(appendCounted(plain[:0], levels)):], c.data)
	room := pool.Get[byte](s2.MaxEncodedLen(len(plain)))
	defer pool.Put(room)
	stored := s2.EncodeSnappy(room, plain)
	header := &parquet.PageHeader{
		Type:                 parquet.PageType_DATA_PAGE,
		UncompressedPageSize: int32(len(plain)),
		CompressedPageSize:   int32(len(stored)),
		Crc:                  new(int32(crc32.ChecksumIEEE(stored))),
		DataPageHeader: &parquet.DataPageHeader{
			NumValues:               int32(c.rows),
			Encoding:                parquet.Encoding_PLAIN,
			DefinitionLevelEncoding: parquet.Encoding_RLE,
			RepetitionLevelEncoding: parquet.Encoding_RLE,
		},
	}
	raw, err := w.serializer.Write(context.Background(), header)
	c.pages = append(c.pages, &layout.Page{
		Header: header, RawData: append(raw, stored...), CompressType: resultCodec,
		Schema: &parquet.SchemaElement{Type: c.schema.Type}, Path: []string{c.schema.Name}, Info: &common.Tag{OmitStats: true},
	})
	w.groupBytes += len(raw) + len(stored)
	c.rows = 0
	c.defined = 0
	c.present = c.present[:0]
	c.data = c.data[:0]
	return err
}

func (w *Writer) endGroup() error {
	if w.groupRows == 0 {
		return nil
	}
	group := &parquet.RowGroup{NumRows: w.groupRows}
	for i := range w.columns {
		c := &w.columns[i]
		if err := w.endPage(c); err != nil {
			return err
		}
		chunk := layout.PagesToChunk(c.pages).ChunkHeader
		chunk.MetaData.DataPageOffset = w.out.offset
		chunk.MetaData.Statistics = nil
		for _, page := range c.pages {
			if err := w.out.write(page.RawData); err != nil {
				return err
			}
		}
		c.pages = nil
		group.Columns = append(group.Columns, chunk)
		group.TotalByteSize += chunk.MetaData.TotalUncompressedSize
	}
	w.footer.RowGroups = append(w.footer.RowGroups, group)
	w.footer.NumRows += w.groupRows
	w.groupRows = 0
	w.groupBytes = 0
	return nil
}

// Close ends the file. It leaves the underlying writer open.
func (w *Writer) Close() error {
	if err := w.endGroup(); err != nil {
		return err
	}
	for i := range w.columns {
		pool.Put(w.columns[i].pooled)
	}
	w.columns = nil
	footer, err := w.serializer.Write(context.Background(), &w.footer)
	if err != nil {
		return err
	}
	return w.out.writeFooter(footer)
}

type countingWriter struct {
	w      io.Writer
	offset int64
}

func (c *countingWriter) write(p []byte) error {
	n, err := c.w.Write(p)
	c.offset += int64(n)
	return err
}

func (c *countingWriter) writeFooter(footer []byte) error {
	return c.write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...))
}

var resultTypes = map[corpus.Type]struct {
	physical  parquet.Type
	converted *parquet.ConvertedType
}{
	corpus.Null:        {parquet.Type_BYTE_ARRAY, new(parquet.ConvertedType_UTF8)},
	corpus.String:      {parquet.Type_BYTE_ARRAY, new(parquet.ConvertedType_UTF8)},
	corpus.Binary:      {parquet.Type_BYTE_ARRAY, nil},
	corpus.Bool:        {parquet.Type_BOOLEAN, nil},
	corpus.Int8:        {parquet.Type_INT32, new(parquet.ConvertedType_INT_8)},
	corpus.Int16:       {parquet.Type_INT32, new(parquet.ConvertedType_INT_16)},
	corpus.Int32:       {parquet.Type_INT32, nil},
	corpus.Int64:       {parquet.Type_INT64, nil},
	corpus.Uint8:       {parquet.Type_INT32, new(parquet.ConvertedType_UINT_8)},
	corpus.Uint16:      {parquet.Type_INT32, new(parquet.ConvertedType_UINT_16)},
	corpus.Uint32:      {parquet.Type_INT32, new(parquet.ConvertedType_UINT_32)},
	corpus.Uint64:      {parquet.Type_INT64, new(parquet.ConvertedType_UINT_64)},
	corpus.Float32:     {parquet.Type_FLOAT, nil},
	corpus.Float64:     {parquet.Type_DOUBLE, nil},
	corpus.UUID:        {parquet.Type_FIXED_LEN_BYTE_ARRAY, nil},
	corpus.Date:        {parquet.Type_INT32, new(parquet.ConvertedType_DATE)},
	corpus.MillisUTC:   {parquet.Type_INT64, new(parquet.ConvertedType_TIMESTAMP_MILLIS)},
	corpus.MicrosUTC:   {parquet.Type_INT64, new(parquet.ConvertedType_TIMESTAMP_MICROS)},
	corpus.NanosUTC:    {parquet.Type_INT64, nil},
	corpus.MillisLocal: {parquet.Type_INT64, nil},
	corpus.MicrosLocal: {parquet.Type_INT64, nil},
	corpus.NanosLocal:  {parquet.Type_INT64, nil},
}

func resultSchema(c corpus.Column) *parquet.SchemaElement {
	t := resultTypes[c.Type]
	s := &parquet.SchemaElement{
		Name: c.Name, Type: &t.physical, ConvertedType: t.converted, RepetitionType: new(parquet.FieldRepetitionType_OPTIONAL),
	}
	timestamp := func(unit parquet.TimeUnit, utc corpus.Type) {
		s.LogicalType = &parquet.LogicalType{TIMESTAMP: &parquet.TimestampType{IsAdjustedToUTC: c.Type == utc, Unit: &unit}}
	}
	switch c.Type.Kind() {
	case corpus.KindMillis:
		timestamp(parquet.TimeUnit{MILLIS: &parquet.MilliSeconds{}}, corpus.MillisUTC)
	case corpus.KindMicros:
		timestamp(parquet.TimeUnit{MICROS: &parquet.MicroSeconds{}}, corpus.MicrosUTC)
	case corpus.KindNanos:
		timestamp(parquet.TimeUnit{NANOS: &parquet.NanoSeconds{}}, corpus.NanosUTC)
	case corpus.KindUUID:
		s.TypeLength = new(int32(16))
		s.LogicalType = &parquet.LogicalType{UUID: &parquet.UUIDType{}}
	case corpus.KindDecimal:
		precision, scale := c.Type.Decimal()
		s.Type = new(parquet.Type_FIXED_LEN_BYTE_ARRAY)
		s.ConvertedType = new(parquet.ConvertedType_DECIMAL)
		s.TypeLength = new(int32(math.Ceil((float64(precision)*math.Log2(10) + 1) / 8)))
		s.Precision = new(int32(precision))
		s.Scale = new(int32(scale))
	}
	return s
}

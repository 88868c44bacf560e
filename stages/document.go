package stages

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/batchdedup/batchdedup/internal/corpus"
	"github.com/batchdedup/batchdedup/internal/task"
	"github.com/batchdedup/batchdedup/shuffle"
)

// A document's number is its split, then its place there. Numbers are in input order, and unlike
// positions they are known before the earlier splits have been counted.
const placeBits = 40

func splitRange(first, last int) shuffle.Range {
	return shuffle.Range{First: uint64(first) << placeBits, Last: uint64(last+1)<<placeBits - 1}
}

// bySplit returns the space of the numbers of documents in so many splits.
func bySplit(splits int) task.Space {
	return func(n int) []shuffle.Range {
		n = min(n, splits)
		ranges := make([]shuffle.Range, n)
		for i := range ranges {
			ranges[i] = splitRange(i*splits/n, (i+1)*splits/n-1)
		}
		return ranges
	}
}

// An origin places a split in the whole input.
type origin struct {
	Position int64  `json:"position"` // of its first document
	File     string `json:"file"`     // its first file,
	Row      int64  `json:"row"`      // and how many rows of that earlier splits hold
}

// row turns the row of the split's ith document, counted within its part, into its row in the file.
func (o *origin) row(file []byte, row, i int64) int64 {
	if row == i && string(file) == o.File {
		return o.Row + row
	}
	return row
}

// appendRowName appends the id of a row that has none.
func appendRowName(dst, file []byte, row int64) []byte {
	return strconv.AppendInt(append(append(dst, file...), '#'), row, 10)
}

// A verdict is what the result says of a document that is not alone in its cluster, or not kept.
type verdict struct {
	cluster, size int64
	status        status
	of            []byte // the id of its keeper, as corpus.Value.Append gives it
	similarity    float64
}

type status byte

const (
	statusUnique status = iota
	statusKept
	statusEmpty
	statusSkipped
	statusDuplicate
	statusMatched
	statusRemoved
)

var statusNames = [...][]byte{
	[]byte("unique"), []byte("kept"), []byte("empty"), []byte("skipped"),
	[]byte("duplicate"), []byte("matched"), []byte("removed"),
}

func (s status) kept() bool { return s < statusDuplicate }

func (v *verdict) append(dst []byte) []byte {
	dst = binary.AppendUvarint(append(dst, byte(v.status)), uint64(v.cluster))
	dst = binary.AppendUvarint(dst, uint64(v.size))
	if len(v.of) > 0 {
		dst = append(binary.LittleEndian.AppendUint64(dst, math.Float64bits(v.similarity)), v.of...)
	}
	return dst
}

func decodeVerdict(b []byte) verdict {
	f := fields(b[1:])
	v := verdict{status: status(b[0]), cluster: int64(f.uvarint()), size: int64(f.uvarint())}
	if len(f) > 0 {
		v.similarity, v.of = math.Float64frombits(binary.LittleEndian.Uint64(f)), f[8:]
	}
	return v
}

// A body is what verification and the keep order need of a document. Its features come last, so
// that they are copied once, straight from the sketcher.
type body struct {
	order    []byte // sorts as the keep rules do
	id       []byte // as corpus.Value.Append gives it; without an id column, the file and then the row
	features []byte
}

func (b *body) appendHead(dst []byte) []byte { return appendField(appendField(dst, b.order), b.id) }

func decodeBody(b []byte) body {
	f := fields(b)
	return body{order: f.field(), id: f.field(), features: f}
}

func appendField(dst, field []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(field))), field...)
}

// fields reads a record's value from the front. Checksums have vouched for it.
type fields []byte

func (f *fields) uvarint() uint64 {
	v, n := binary.Uvarint(*f)
	*f = (*f)[n:]
	return v
}

func (f *fields) take(n int) []byte {
	taken := (*f)[:n:n]
	*f = (*f)[n:]
	return taken
}

func (f *fields) field() []byte { return f.take(int(f.uvarint())) }

func (f *fields) uint64() uint64 { return binary.BigEndian.Uint64(f.take(8)) }

func (f *fields) value() (v corpus.Value) {
	v, *f = corpus.DecodeValue(*f)
	return v
}

// scatter is a bijection that spreads any numbers evenly.
func scatter(x uint64) uint64 {
	x *= 0x9e3779b97f4a7c15
	return (x ^ x>>32) * 0xd6e8feb86659fd93
}

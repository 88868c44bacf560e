// Package record encodes what is stored of a document, in work files and in an index alike.
// The bytes are described with the rest of the index's format, in package index.
package record

import (
	"encoding/binary"
	"math"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// A Status is the column of that name in a result.
type Status byte

// The statuses. Their numbers are stored.
const (
	Unique Status = iota
	Kept
	Empty
	Skipped
	Duplicate
	Matched
	Removed
	// Statuses is how many there are.
	Statuses
)

var statusNames = [Statuses]string{"unique", "kept", "empty", "skipped", "duplicate", "matched", "removed"}

func (s Status) String() string { return statusNames[s] }

// IsKept is the column keep.
func (s Status) IsKept() bool { return s < Duplicate }

// HasFeatures reports whether a document is live, and has something to compare.
func (s Status) HasFeatures() bool { return s != Removed && s != Empty && s != Skipped }

// A Verdict is what a result says of a document.
type Verdict struct {
	Status        Status
	Cluster, Size int64
	Of            []byte // the id of its keeper, as corpus.Value.Append gives it; empty if it has none
	Similarity    float64
	RemovedAt     int64 // Unix seconds, for the status Removed, which has no Size
	// NeedsNoDelete marks a removed document that a search engine must not be told to delete: it has left the engine
	// by itself, or its id has returned. So whatever the engine has under that id is live.
	NeedsNoDelete bool
}

// needsNoDeleteBit is added to the status.
const needsNoDeleteBit = 0x80

// Append appends the verdict's bytes.
func (v *Verdict) Append(dst []byte) []byte {
	status := byte(v.Status)
	if v.NeedsNoDelete {
		status |= needsNoDeleteBit
	}
	dst = binary.AppendUvarint(append(dst, status), uint64(v.Cluster))
	if v.Status == Removed {
		dst = binary.AppendUvarint(dst, uint64(v.RemovedAt))
	} else {
		dst = binary.AppendUvarint(dst, uint64(v.Size))
	}
	if len(v.Of) > 0 {
		dst = append(binary.BigEndian.AppendUint64(dst, math.Float64bits(v.Similarity)), v.Of...)
	}
	return dst
}

// DecodeVerdict reads what Append wrote. The verdict points into b.
func DecodeVerdict(b []byte) Verdict {
	f := Fields(b[1:])
	v := Verdict{Status: Status(b[0] &^ needsNoDeleteBit), Cluster: int64(f.Uvarint()), Size: int64(f.Uvarint())}
	v.NeedsNoDelete = b[0]&needsNoDeleteBit != 0
	if v.Status == Removed {
		v.RemovedAt = v.Size
		v.Size = 0
	}
	if len(f) > 0 {
		v.Similarity, v.Of = math.Float64frombits(f.Uint64()), f
	}
	return v
}

// A Match says that a document resembles one in an index of --against. Of several, that of least rank counts.
type Match struct {
	Rank       uint64
	Similarity float64
	Of         []byte // the id of that document
}

// Append appends the match's bytes, which sort by rank.
func (m *Match) Append(dst []byte) []byte {
	dst = binary.BigEndian.AppendUint64(dst, m.Rank)
	dst = binary.BigEndian.AppendUint64(dst, math.Float64bits(m.Similarity))
	return append(dst, m.Of...)
}

// Overrule replaces the verdict by the match that [Match.Append] wrote. The verdict then points into match.
func (v *Verdict) Overrule(match []byte) {
	f := Fields(match[8:])
	v.Status = Matched
	v.Similarity = math.Float64frombits(f.Uint64())
	v.Of = f
}

// A RunNumber says which night of an index wrote a record, counted from 1. Its bytes sort the latest first.
type RunNumber uint32

// RunNumberSize is the length of a RunNumber's bytes.
const RunNumberSize = 4

// Append appends the number's bytes.
func (n RunNumber) Append(dst []byte) []byte { return binary.BigEndian.AppendUint32(dst, ^uint32(n)) }

// RunNumberOf returns the number that a record starts with.
func RunNumberOf(b []byte) RunNumber { return RunNumber(^binary.BigEndian.Uint32(b)) }

// A Body is what verification and the keep order need of a document.
type Body struct {
	Order []byte // sorts as the keep rules do
	ID    []byte // as corpus.Value.Append gives it; without an id column, the file and then the row
	Scope []byte // as the sketcher takes it
	// Source is set in an index only: the values of file, row and each carried column.
	Source   []byte
	Features []byte
}

// AppendHead appends the body's bytes up to its features, which the caller adds without a copy.
func (b *Body) AppendHead(dst []byte, run RunNumber) []byte {
	dst = run.Append(dst)
	dst = AppendField(dst, b.Order)
	dst = AppendField(dst, b.ID)
	dst = AppendField(dst, b.Scope)
	return AppendField(dst, b.Source)
}

// DecodeBody reads a head and the features after it. The body points into b.
func DecodeBody(b []byte) Body {
	f := Fields(b[RunNumberSize:])
	body := Body{Order: f.Field(), ID: f.Field(), Scope: f.Field(), Source: f.Field()}
	body.Features = f
	return body
}

// AppendField appends some bytes after their length.
func AppendField(dst, field []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(field))), field...)
}

// Fields reads a record from the front. Checksums have vouched for it.
type Fields []byte

// Take reads n bytes.
func (f *Fields) Take(n int) []byte {
	taken := (*f)[:n:n]
	*f = (*f)[n:]
	return taken
}

// Byte reads one byte.
func (f *Fields) Byte() byte { return f.Take(1)[0] }

// Field reads what AppendField wrote.
func (f *Fields) Field() []byte { return f.Take(int(f.Uvarint())) }

// Uint64 reads eight bytes, big-endian.
func (f *Fields) Uint64() uint64 { return binary.BigEndian.Uint64(f.Take(8)) }

// Uvarint reads an unsigned varint.
func (f *Fields) Uvarint() uint64 {
	v, n := binary.Uvarint(*f)
	*f = (*f)[n:]
	return v
}

// Varint reads a signed varint.
func (f *Fields) Varint() int64 {
	v, n := binary.Varint(*f)
	*f = (*f)[n:]
	return v
}

// Value reads what corpus.Value.Append wrote.
func (f *Fields) Value() (v corpus.Value) {
	v, *f = corpus.DecodeValue(*f)
	return v
}

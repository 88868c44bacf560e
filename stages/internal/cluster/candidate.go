package cluster

// A candidate's record is
//
//	class:u8 order position:u64 number:uvarint field(label) count:uvarint bucket:u64... form:u8 features length:u32
//
// Records sort by their bytes, and these start with what decides the keep order. The length of the order
// would spoil that if it came first, so it comes last.

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/stages/internal/verify"
)

type candidateWriter struct {
	out  *shuffle.RecordSorter
	head []byte
	tail [4]byte
}

// add writes a candidate under each of some keys.
func (w *candidateWriter) add(keys []uint64, d *verify.Document, order []byte) {
	head := w.head[:0]
	head = append(head, byte(d.Class))
	head = append(head, order...)
	head = binary.BigEndian.AppendUint64(head, uint64(d.Position))
	head = binary.AppendUvarint(head, d.Number)
	head = record.AppendField(head, d.Label)
	head = binary.AppendUvarint(head, uint64(len(d.Buckets)))
	for _, bucket := range d.Buckets {
		head = binary.BigEndian.AppendUint64(head, bucket)
	}
	head = append(head, byte(d.Form))
	w.head = head
	binary.LittleEndian.PutUint32(w.tail[:], uint32(len(order)))
	for _, key := range keys {
		w.out.Add(key, head, d.Features, w.tail[:])
	}
}

// decodeCandidate fills in a document, which then points into b.
func decodeCandidate(b []byte, d *verify.Document) {
	end := len(b) - 4
	orderLength := binary.LittleEndian.Uint32(b[end:])
	f := record.Fields(b[1+orderLength : end])
	d.Class = verify.Class(b[0])
	d.Position = int64(f.Uint64())
	d.Number = f.Uvarint()
	d.Label = f.Field()
	d.Buckets = d.Buckets[:0]
	for range f.Uvarint() {
		d.Buckets = append(d.Buckets, f.Uint64())
	}
	d.Form = verify.Form(f.Byte())
	d.Features = f
}

// blobFeatures resolves the pointers of candidates.
type blobFeatures struct{ blobs *task.BlobReader }

func (blobFeatures) Digest(pointer []byte) xxh3.Uint128 {
	return task.DecodeBlobPointer(pointer).Digest
}

func (f blobFeatures) Fetch(number uint64, pointer []byte) ([]byte, error) {
	return f.blobs.Fetch(number, task.DecodeBlobPointer(pointer))
}

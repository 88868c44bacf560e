package stages

// Gather joins, by document, the bodies that map wrote with the buckets and groups found since, and
// sorts the candidates by group and keep order. A body thus travels once, however many buckets it
// is in, and only if it is in any.

import (
	"encoding/binary"
	"slices"

	"github.com/batchdedup/batchdedup/internal/corpus"
	"github.com/batchdedup/batchdedup/internal/task"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/stages/internal/settle"
)

// Inputs of gather that hold stars.
const (
	groups  = "groups"
	divided = "divided" // the clusters of the giant groups
)

type gatherArgs struct {
	Origin  origin   `json:"origin"`
	RowName bool     `json:"row_name"` // there is no id column
	Giants  []uint64 `json:"giants"`   // sorted
	// Cells, if set, has only the giant groups gathered, each document to the cell of each of its buckets.
	Cells int `json:"cells"`
}

// A class is the first thing that candidates are ordered by.
const (
	classReference byte = iota
	classProtected
	classOrdinary
)

func gatherTask(t *task.Task) error {
	var args gatherArgs
	if err := t.DecodeArgs(&args); err != nil {
		return err
	}
	share := t.Memory / 16
	members, texts := t.ReadPairs(memberships, 4*share), t.ReadRecords(bodies, share)
	stars, clusters, protected := t.ReadPairs(groups, share), t.ReadPairs(divided, share), t.ReadPairs(protections, share)
	out := shuffle.NewRecordSorter(t.Output(candidates), 8*share)
	var d settle.Document
	var head, name []byte
	var tail [4]byte
	var keys []uint64
	for members.Next() {
		d.Number, d.Buckets = members.Key, append(d.Buckets[:0], members.Value)
		for members.NextWith(d.Number) {
			d.Buckets = append(d.Buckets, members.Value)
		}
		if keys = args.destinations(keys[:0], &d, stars, clusters); len(keys) == 0 || !texts.NextWith(d.Number) {
			continue
		}
		b, place := decodeBody(texts.Value), int64(d.Number-t.Keys.First)
		d.Position, d.Protected, d.Label = args.Origin.Position+place, protected.NextWith(d.Number), b.id
		if args.RowName {
			f := fields(b.id)
			file, row := f.value().Bytes, f.value().Int
			name = appendRowName(name[:0], file, args.Origin.row(file, row, place))
			d.Label = corpus.Text(name).Append(name[len(name):])
		}
		head = appendCandidate(head[:0], &d, b.order)
		binary.LittleEndian.PutUint32(tail[:], uint32(len(b.order)))
		for _, key := range keys {
			out.Add(key, head, b.features, tail[:])
		}
	}
	t.Emit(out)
	return nil
}

// destinations appends the keys under which a document is to be sorted.
func (a *gatherArgs) destinations(keys []uint64, d *settle.Document, stars, clusters *shuffle.PairCursor) []uint64 {
	group, linked := centre(stars, d.Number)
	_, giant := slices.BinarySearch(a.Giants, group)
	switch {
	case giant && a.Cells > 0:
		for _, bucket := range d.Buckets {
			keys = append(keys, shuffle.Partition(int(bucket>>(64-cellBits))*a.Cells>>cellBits, a.Cells).First)
		}
		return slices.Compact(keys)
	case giant:
		group, linked = centre(clusters, d.Number)
	}
	if linked && a.Cells == 0 {
		keys = append(keys, scatter(group))
	}
	return keys
}

// appendCandidate appends all of a candidate but its features, such that candidates sort in keep order.
// No order is a prefix of another, so its length can wait until the end.
func appendCandidate(dst []byte, d *settle.Document, order []byte) []byte {
	class := classOrdinary
	if d.Reference {
		class = classReference
	} else if d.Protected {
		class = classProtected
	}
	dst = append(append(dst, class), order...)
	dst = binary.BigEndian.AppendUint64(dst, uint64(d.Position))
	dst = appendField(binary.AppendUvarint(dst, d.Number), d.Label)
	dst = binary.AppendUvarint(dst, uint64(len(d.Buckets)))
	for _, bucket := range d.Buckets {
		dst = binary.BigEndian.AppendUint64(dst, bucket)
	}
	return dst
}

// decodeCandidate is the inverse of appendCandidate, followed by features and the order's length.
func decodeCandidate(b []byte, d *settle.Document) {
	end := len(b) - 4
	f := fields(b[1+binary.LittleEndian.Uint32(b[end:]) : end])
	d.Reference, d.Protected = b[0] == classReference, b[0] == classProtected
	d.Position, d.Number, d.Label, d.Buckets = int64(f.uint64()), f.uvarint(), f.field(), d.Buckets[:0]
	for range f.uvarint() {
		d.Buckets = append(d.Buckets, f.uint64())
	}
	d.Features = f
}

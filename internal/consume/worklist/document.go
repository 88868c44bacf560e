package worklist

import (
	"encoding/binary"

	"github.com/batchdedup/batchdedup/internal/stored/record"
)

// A rank orders the rows of one document. The first row decides whether it is deleted.
type rank byte

const (
	rankHeld rank = iota // no row, but a line of --have
	rankKept
	rankRemoved
	rankSkipped // counts as kept, unless it only tells of a removal
	rankDropped
	rankFormer // removed from an index, where the id may have returned at a later position
)

func (r rank) isKept() bool { return r == rankKept || r == rankSkipped }

func rankOf(r *row) rank {
	switch {
	case r.status == record.Removed && r.mayHaveReturned:
		return rankFormer
	case r.status == record.Removed:
		return rankRemoved
	case r.status == record.Skipped:
		return rankSkipped
	case r.status.IsKept():
		return rankKept
	}
	return rankDropped
}

// The flags of a row.
const (
	notInInput  = 1 << iota // it comes from the index, or from a night's changes
	notInEngine             // it is kept, but a --snapshot has shown that the engine lacks it
)

// A document is what is sorted of one row.
type document struct {
	id, index []byte
	rank      rank
	flags     byte
	routing   []byte
	cluster   int64
	version   Version
	night     int
	group     []byte
}

// set names a row as the target does. It reuses the document's buffers.
func (d *document) set(r *row, o *Options) {
	name := &r.id
	if o.To == Elasticsearch && r.engineID != nil {
		name = r.engineID
	}
	d.id = name.AppendText(d.id[:0])
	if o.To == Elasticsearch && o.Collection == "" {
		d.index = r.index.AppendText(d.index[:0])
	}
	if o.To != IDs {
		d.routing = r.routing.AppendText(d.routing[:0])
	}
	d.rank = rankOf(r)
	d.flags = r.flags
	d.cluster = r.cluster
	d.version = r.version
	d.night = r.night
}

// append appends bytes that sort by id, index and rank.
func (d *document) append(dst []byte) []byte {
	dst = record.AppendField(dst, d.id)
	dst = record.AppendField(dst, d.index)
	dst = append(dst, byte(d.rank), d.flags)
	dst = record.AppendField(dst, d.routing)
	dst = binary.AppendVarint(dst, d.cluster)
	dst = binary.AppendVarint(dst, d.version.Number)
	dst = binary.AppendVarint(dst, d.version.Term)
	dst = binary.AppendUvarint(dst, uint64(d.night))
	return record.AppendField(dst, d.group)
}

// decodeDocument reads what append wrote. The document points into the same bytes.
func decodeDocument(f *record.Fields) *document {
	var d document
	d.id = f.Field()
	d.index = f.Field()
	d.rank = rank(f.Byte())
	d.flags = f.Byte()
	d.routing = f.Field()
	d.cluster = f.Varint()
	d.version.Number = f.Varint()
	d.version.Term = f.Varint()
	d.night = int(f.Uvarint())
	d.group = f.Field()
	return &d
}

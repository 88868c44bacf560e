package vectors

// Each vector goes to some thirty cells. To sort a record for each would be the largest cost of the job, so a task takes its
// vectors in batches, and writes one record for all of a batch that are in one cell. That record is
//
//	family:u16 (signature:8×u64 document:u64)...
//
// in little-endian order.

import (
	"encoding/binary"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/sketch"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

var signStage = task.NewStage("sign", signTask)

// An entry is a vector in a cell.
type entry struct {
	signature sketch.Signature
	document  uint64
}

const (
	signatureSize = 8 * len(sketch.Signature{})
	entrySize     = signatureSize + 8
	familySize    = 2
	// A batch fits in a processor's cache, and a record in a block.
	batchEntries  = 1 << 14
	recordEntries = 256
)

// A batch is some vectors on their way to their cells.
type batch struct {
	families []sketch.Family
	entries  []entry
	encoded  []byte   // the same entries
	scopes   []uint64 // a hash for each
	byCell   *shuffle.PairSorter
	out      *shuffle.RecordSorter
	record   []byte
}

func signTask(env *plan.Env, t *task.Task, _ task.None) (task.None, error) {
	in := t.ReadRecords(bodiesFile, t.Reserve(10))
	draws := t.SortPairs(drawsFile, t.Reserve(5))
	most := min(batchEntries, t.Reserve(20)/(4*entrySize)+1)
	b := &batch{families: env.Scheme.Banding().Families, byCell: shuffle.NewPairSorter(t.Shuffler().Spill(), t.Reserve(10))}
	defer b.byCell.Release()
	b.out = t.SortRecords(cellsFile, t.ReserveRest())
	for document := range in.Keys() {
		t.Advance(int64(len(in.Value)))
		body := record.DecodeBody(in.Value)
		if len(body.Features) == 0 {
			continue
		}
		draws.Add(drawOf(body.Features), document)
		b.add(document, &body)
		if len(b.entries) == most {
			t.Fail(b.flush())
		}
	}
	return task.None{}, b.flush()
}

func (b *batch) add(document uint64, body *record.Body) {
	b.entries = append(b.entries, entry{sketch.SignatureOf(body.Features), document})
	b.scopes = append(b.scopes, sketch.HashScope(body.Scope))
	b.encoded = append(b.encoded, body.Features[:signatureSize]...)
	b.encoded = binary.LittleEndian.AppendUint64(b.encoded, document)
}

// flush writes the batch once for each family, and empties it.
func (b *batch) flush() error {
	for number := range b.families {
		for i := range b.entries {
			b.byCell.Add(b.families[number].CellKey(&b.entries[i].signature, b.scopes[i]), uint64(i))
		}
		b.record = binary.LittleEndian.AppendUint16(b.record[:0], uint16(number))
		cells := b.byCell.Sorted()
		for key := range cells.Keys() {
			for i := range cells.Values() {
				if len(b.record) > recordEntries*entrySize {
					b.write(key)
				}
				b.record = append(b.record, b.encoded[int(i)*entrySize:][:entrySize]...)
			}
			b.write(key)
		}
		if err := cells.Err(); err != nil {
			return err
		}
	}
	b.entries, b.encoded, b.scopes = b.entries[:0], b.encoded[:0], b.scopes[:0]
	return nil
}

func (b *batch) write(key uint64) {
	b.out.Add(key, b.record)
	b.record = b.record[:familySize]
}

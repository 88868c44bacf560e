package vectors

// A task holds one cell at a time, in arrays that move to disk if it is too large. For each band it deals the cell's entries
// out to slots, by a hash of the band's own bits, so that a slot has one bucket or a few. A slot that is too large to hold is
// passed on whole. That costs only time, since verification tests the signatures again.

import (
	"context"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
	"github.com/batchdedup/batchdedup/internal/base/paged"
	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/sketch"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

var thinStage = task.NewStage("thin", thinTask)

const (
	mostSlotBits = 16
	// longScan is the number of signatures from which a scan takes long enough to look for a signal.
	longScan = 1000
)

type thinner struct {
	ctx           context.Context
	mostDiffering int
	out           *shuffle.PairSorter

	// The cell at hand. A slot is a chain of its entries, which are counted from 1.
	family   *sketch.Family
	cellKey  uint64
	cell     *paged.Array[entry]
	band     int
	lasts    []int             // of each slot
	previous *paged.Array[int] // for each entry

	// The slot at hand.
	signatures []sketch.Signature
	documents  []uint64
	mostHeld   int
}

func thinTask(env *plan.Env, t *task.Task, _ task.None) (_ task.None, err error) {
	defer paged.Catch(&err)
	const page = 1 << 10 // as a cell is read at random
	banding, disk := env.Scheme.Banding(), t.Shuffler().TempFile
	in := t.ReadRecords(cellsFile, t.Reserve(25))
	th := &thinner{
		ctx: t.Context(), mostDiffering: banding.MostDiffering, out: t.SortPairs(keysFile, t.Reserve(10)),
		cell: paged.New[entry](disk, t.Reserve(40), page), previous: paged.New[int](disk, t.Reserve(10), page),
		mostHeld: t.ReserveRest()/(3*entrySize) + 1, // which leaves room for the slices to grow
	}
	defer th.cell.Release()
	defer th.previous.Release()
	for th.cellKey = range in.Keys() {
		th.family = &banding.Families[binary.LittleEndian.Uint16(in.Value)]
		th.cell.Reset()
		th.previous.Reset()
		for value := range in.Values() {
			for encoded := range slices.Chunk(value[familySize:], entrySize) {
				th.cell.Append(decodeEntry(encoded))
				th.previous.Append(0)
			}
		}
		for th.band = range th.family.Bands() {
			th.divideCell()
		}
		if err := th.ctx.Err(); err != nil {
			return task.None{}, err
		}
		t.Advance(int64(entrySize * th.cell.Len()))
	}
	return task.None{}, nil
}

// divideCell deals the cell out to slots, and thins each that has several entries.
func (th *thinner) divideCell() {
	slotBits := min(bits.Len(uint(th.cell.Len())), mostSlotBits)
	th.lasts = slices.Grow(th.lasts[:0], 1<<slotBits)[:1<<slotBits]
	clear(th.lasts)
	for i := range th.cell.Len() {
		slot := th.family.OwnBits(th.band, &th.cell.At(i).signature) * kernel.Golden >> (64 - slotBits)
		*th.previous.Edit(i) = th.lasts[slot]
		th.lasts[slot] = i + 1
	}
	for _, last := range th.lasts {
		if last > 0 && *th.previous.At(last - 1) > 0 {
			th.takeSlot(last)
		}
	}
}

// takeSlot reads the chain that ends at an entry, and writes what is left of its buckets.
func (th *thinner) takeSlot(last int) {
	th.signatures, th.documents = th.signatures[:0], th.documents[:0]
	isTooLarge := false
	for at := last; at > 0; at = *th.previous.At(at - 1) {
		if len(th.documents) == th.mostHeld {
			isTooLarge = true
			th.write(th.signatures, th.documents, 0)
			th.signatures, th.documents = th.signatures[:0], th.documents[:0]
		}
		e := th.cell.At(at - 1)
		th.signatures = append(th.signatures, e.signature)
		th.documents = append(th.documents, e.document)
	}
	if isTooLarge {
		th.write(th.signatures, th.documents, 0)
	} else {
		th.thin(th.signatures, th.documents)
	}
}

// thin writes each set of near signatures. It grows a set by moving the neighbours of its members to the front of the rest.
// A crowd of copies is thus taken in by its first member, and costs no more than its size.
func (th *thinner) thin(signatures []sketch.Signature, documents []uint64) {
	for len(signatures) > 1 {
		size := 1
		for member := 0; member < size; member++ {
			if len(signatures)-size > longScan && th.ctx.Err() != nil {
				return
			}
			for next := size; next < len(signatures); next++ {
				next += kernel.FirstNear(signatures[next:], &signatures[member], th.mostDiffering)
				if next < len(signatures) {
					signatures[size], signatures[next] = signatures[next], signatures[size]
					documents[size], documents[next] = documents[next], documents[size]
					size++
				}
			}
		}
		if size > 1 {
			th.write(signatures[:size], documents[:size], documents[0])
		}
		signatures, documents = signatures[size:], documents[size:]
	}
}

// write gives each member of a set its band key, mixed with a name that tells the set from the others of its slot.
func (th *thinner) write(signatures []sketch.Signature, documents []uint64, name uint64) {
	for i, document := range documents {
		th.out.Add(kernel.Mix(th.family.BandKey(th.band, &signatures[i], th.cellKey)+name), document)
	}
}

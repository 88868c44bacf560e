package vectors

// A task holds one cell at a time, in arrays that move to disk if it is too large. For each band it deals the cell's entries
// out to slots, by a hash of the band's own bits, so that a slot has one bucket or a few. A slot that is too large to hold is
// passed on whole. That costs only time, since verification tests the signatures again.

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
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
	// shortSlot is the most entries of a slot that is screened. A longer one is worth a loop of its own.
	shortSlot = 16
	// longScan is the number of signatures from which a scan takes long enough to look for a signal.
	longScan = 1000
)

// A slot is a chain of entries, which are counted from 1.
type slot struct{ last, size uint32 }

// A link says of an entry which slot it is in, and which entry is before it there.
type link struct{ slot, previous uint32 }

type thinner struct {
	ctx           context.Context
	mostDiffering int
	out           *shuffle.PairSorter

	// The cell at hand.
	family         *sketch.Family
	cellKey        uint64
	cellSignatures *paged.Array[sketch.Signature]
	cellDocuments  *paged.Array[uint64]

	// Its division for one band.
	band  int
	slots []slot
	links *paged.Array[link]
	pairs []kernel.Pair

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
		cellSignatures: paged.New[sketch.Signature](disk, t.Reserve(36), page),
		cellDocuments:  paged.New[uint64](disk, t.Reserve(5), page),
		links:          paged.New[link](disk, t.Reserve(10)/2, page), // and as much for the pairs
		mostHeld:       t.ReserveRest()/(3*entrySize) + 1,            // which leaves room for the slices to grow
	}
	defer th.cellSignatures.Release()
	defer th.cellDocuments.Release()
	defer th.links.Release()
	for th.cellKey = range in.Keys() {
		th.family = &banding.Families[binary.LittleEndian.Uint16(in.Value)]
		th.cellSignatures.Reset()
		th.cellDocuments.Reset()
		th.links.Reset()
		for value := range in.Values() {
			th.addEntries(value[familySize:])
		}
		if th.links.Len() >= math.MaxUint32 {
			return task.None{}, errors.New("over 4 billion vectors share half of a band; give --rows more bits")
		}
		for th.band = range th.family.Bands() {
			th.divideCell()
		}
		if err := th.ctx.Err(); err != nil {
			return task.None{}, err
		}
		t.Advance(int64(entrySize * th.links.Len()))
	}
	return task.None{}, nil
}

// addEntries adds those of one record to the cell.
func (th *thinner) addEntries(encoded []byte) {
	th.signatures, th.documents = th.signatures[:0], th.documents[:0]
	for e := range slices.Chunk(encoded, entrySize) {
		th.signatures = append(th.signatures, sketch.SignatureOf(e))
		th.documents = append(th.documents, binary.LittleEndian.Uint64(e[signatureSize:]))
	}
	th.cellSignatures.Append(th.signatures...)
	th.cellDocuments.Append(th.documents...)
	th.links.Append(noLinks[:len(th.documents)]...)
}

var noLinks [recordEntries + 1]link

// divideCell deals the cell out to slots, and thins each that may have a near pair.
func (th *thinner) divideCell() {
	slotBits := min(bits.Len(uint(th.links.Len()))+1, mostSlotBits)
	th.slots = slices.Grow(th.slots[:0], 1<<slotBits)[:1<<slotBits]
	clear(th.slots)
	for i := range th.links.Len() {
		number := th.family.OwnBits(th.band, th.cellSignatures.At(i)) * kernel.Golden >> (64 - slotBits)
		s := &th.slots[number]
		*th.links.Edit(i) = link{uint32(number), s.last}
		*s = slot{last: uint32(i + 1), size: s.size + 1}
	}
	mostPassed := uint32(1)
	if signatures, links := th.cellSignatures.InMemory(), th.links.InMemory(); signatures != nil && links != nil {
		th.screen(signatures, links)
		mostPassed = shortSlot
	}
	for _, s := range th.slots {
		if s.size > mostPassed {
			th.takeSlot(s.last)
		}
	}
}

// screen makes each short slot that has a near pair count as a long one. Nearly all slots are short and have none, and
// a loop for each would be mispredicted at its end. So it goes down all their chains together, one step at a time.
func (th *thinner) screen(signatures []sketch.Signature, links []link) {
	th.pairs = slices.Grow(th.pairs[:0], len(links))
	pairs, n := th.pairs[:len(links)], 0
	for i, l := range links {
		pairs[n] = kernel.Pair{uint32(i), l.previous - 1}
		n += int(min(l.previous, 1) & ((th.slots[l.slot].size - shortSlot - 1) >> 31))
	}
	for n > 0 {
		pairs = pairs[:n]
		for at := 0; at < n; at++ {
			if at += kernel.FirstNearPair(signatures, pairs[at:], th.mostDiffering); at < n {
				th.slots[links[pairs[at][0]].slot].size = shortSlot + 1
			}
		}
		n = 0
		for _, pair := range pairs {
			previous := links[pair[1]].previous
			pairs[n] = kernel.Pair{pair[0], previous - 1}
			n += int(min(previous, 1))
		}
	}
}

// takeSlot reads the chain that ends at an entry, and writes what is left of its buckets.
func (th *thinner) takeSlot(last uint32) {
	th.signatures, th.documents = th.signatures[:0], th.documents[:0]
	isTooLarge := false
	for at := int(last); at > 0; at = int(th.links.At(at - 1).previous) {
		if len(th.documents) == th.mostHeld {
			isTooLarge = true
			th.write(th.signatures, th.documents, 0)
			th.signatures, th.documents = th.signatures[:0], th.documents[:0]
		}
		th.signatures = append(th.signatures, *th.cellSignatures.At(at - 1))
		th.documents = append(th.documents, *th.cellDocuments.At(at - 1))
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

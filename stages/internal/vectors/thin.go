package vectors

// A task holds one cell at a time, in arrays that move to disk if it is too large. For each band it deals the cell's entries
// out to slots, by a hash of the band's own bits, so that a slot has one bucket or a few. Short slots are screened, and only
// those with a near pair are thinned. A slot that is too large to hold is passed on whole. That costs only time, since
// verification tests the signatures again.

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
	taken []uint32 // the slots that must be thinned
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
	count := len(encoded) / entrySize
	th.signatures = slices.Grow(th.signatures[:0], count)[:count]
	th.documents = th.documents[:0]
	for i := range th.signatures {
		e := (*[entrySize]byte)(encoded[i*entrySize:])
		for word := range th.signatures[i] {
			th.signatures[i][word] = binary.LittleEndian.Uint64(e[8*word:])
		}
		th.documents = append(th.documents, binary.LittleEndian.Uint64(e[signatureSize:]))
	}
	th.cellSignatures.Append(th.signatures...)
	th.cellDocuments.Append(th.documents...)
	th.links.Append(noLinks[:count]...)
}

// noLinks makes room for those of a record.
var noLinks [recordEntries]link

// divideCell deals the cell out to slots, and thins each that may have a near pair.
func (th *thinner) divideCell() {
	signatures, links := th.cellSignatures.InMemory(), th.links.InMemory()
	slotBits := min(bits.Len(uint(th.links.Len()))+1, mostSlotBits)
	th.slots = slices.Grow(th.slots[:0], 1<<slotBits)[:1<<slotBits]
	th.taken = th.taken[:0]
	clear(th.slots)
	if signatures != nil && links != nil {
		th.deal(0, signatures, links, shortSlot+1)
		th.screen(signatures, links)
	} else {
		for i := range th.links.Len() {
			var l [1]link
			th.deal(i, []sketch.Signature{*th.cellSignatures.At(i)}, l[:], 2)
			*th.links.Edit(i) = l[0]
		}
	}
	for _, number := range th.taken {
		th.takeSlot(th.slots[number].last)
	}
}

// deal links the entries from some number on to their slots. It takes each slot that reaches a size.
func (th *thinner) deal(first int, signatures []sketch.Signature, links []link, size uint32) {
	slots, shift := th.slots, bits.LeadingZeros64(uint64(len(th.slots)-1))
	word, mask := th.family.OwnBits(th.band)
	for i := range links {
		number := uint32(signatures[i][word] & mask * kernel.Golden >> (shift & 63))
		s := &slots[number]
		links[i] = link{number, s.last}
		s.last = uint32(first + i + 1)
		if s.size++; s.size == size {
			th.taken = append(th.taken, number)
		}
	}
}

// screen takes each short slot that has a near pair. Nearly all slots are short and have none, and a loop for
// each would be mispredicted at its end. So it goes down all their chains together, one step at a time.
func (th *thinner) screen(signatures []sketch.Signature, links []link) {
	th.pairs = slices.Grow(th.pairs[:0], len(links))
	pairs := firstPairs(th.pairs[:len(links)], links, th.slots)
	for ; len(pairs) > 0; pairs = nextPairs(pairs, links) {
		for at := 0; at < len(pairs); at++ {
			if at += kernel.FirstNearPair(signatures, pairs[at:], th.mostDiffering); at == len(pairs) {
				break
			}
			if number := links[pairs[at][0]].slot; th.slots[number].size <= shortSlot {
				th.slots[number].size = shortSlot + 1
				th.taken = append(th.taken, number)
			}
		}
	}
}

// firstPairs pairs each entry of a short slot with the one before it. It has no branch, and neither has nextPairs.
func firstPairs(dst []kernel.Pair, links []link, slots []slot) []kernel.Pair {
	n := 0
	for i, l := range links {
		dst[n][0], dst[n][1] = uint32(i), l.previous-1
		n += isLess(0, l.previous) & isLess(slots[l.slot].size, shortSlot+1)
	}
	return dst[:n]
}

// nextPairs moves the second entry of each pair down its chain, and leaves out those that were at the end.
func nextPairs(pairs []kernel.Pair, links []link) []kernel.Pair {
	n := 0
	for i := range pairs {
		own, previous := pairs[i][0], links[pairs[i][1]].previous
		pairs[n][0], pairs[n][1] = own, previous-1
		n += isLess(0, previous)
	}
	return pairs[:n]
}

// isLess returns 1 or 0.
func isLess(a, b uint32) int { return int((uint64(a) - uint64(b)) >> 63) }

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

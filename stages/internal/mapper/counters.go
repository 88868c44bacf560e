package mapper

import (
	"encoding/binary"
	"iter"

	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/shuffle"
)

const (
	// counterBits gives enough counters that most stay low, unless a document's mean number of shingles divided by
	// the share is about as large. Beyond that, more shingles are sorted, with the same result.
	counterBits  = 19
	counterCount = 1 << counterBits
	// countersInRecord is how many are stored together.
	countersInRecord = 4096
)

// counters count shingles by their leading bits, as one row of a count-min sketch does. The low bytes are kept apart,
// so that those which change often fit in the processor's cache.
type counters struct {
	low  [counterCount]uint8
	high [counterCount]uint32
}

func counterOf(shingle uint64) uint64 { return shingle >> (64 - counterBits) }

func (c *counters) add(shingle uint64) {
	counter := counterOf(shingle)
	c.low[counter]++
	if c.low[counter] == 0 {
		c.high[counter]++
	}
}

// write writes the counts as uvarints. A record's key is the least shingle that its first counter stands for.
func (c *counters) write(out *shuffle.RecordWriter) {
	var value []byte
	for first := uint64(0); first < counterCount; first += countersInRecord {
		value = value[:0]
		for counter := first; counter < first+countersInRecord; counter++ {
			value = binary.AppendUvarint(value, uint64(c.high[counter])<<8|uint64(c.low[counter]))
		}
		out.Add(first<<(64-counterBits), value)
	}
}

// sumCounters yields each counter of the records of one key, with the sum of its counts.
func sumCounters(key uint64, values iter.Seq[[]byte]) iter.Seq2[uint64, uint64] {
	return func(yield func(counter, count uint64) bool) {
		var sums [countersInRecord]uint64
		for value := range values {
			counts := record.Fields(value)
			for i := range sums {
				sums[i] += counts.Uvarint()
			}
		}
		for i, sum := range sums {
			if !yield(counterOf(key)+uint64(i), sum) {
				return
			}
		}
	}
}

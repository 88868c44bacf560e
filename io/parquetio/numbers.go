package parquetio

// A vector has hundreds of numbers in each row, and to walk them entry by entry would take longer than the rest of the job.
// But all of them after the first have the same two levels, which writers store as runs. Such a run is read in one go.

import (
	"encoding/binary"
	"math"

	"github.com/parquet-go/parquet-go/format"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// longestRun bounds the numbers that are read before the size of the row is checked again.
const longestRun = 4096

// repeats returns how many of the next integers are known to be the given one.
func (r *runs) repeats(value uint32) uint64 {
	if r.packed != nil || r.value != value {
		return 0
	}
	return r.left
}

// addNumbers adds the entries that are known to go on with the current list, and to be numbers.
func (c *column) addNumbers(items *corpus.Items) error {
	n := min(c.repetitions.repeats(c.maxRepetition), c.definitions.repeats(c.maxDefinition), uint64(c.inPage), longestRun)
	if n == 0 || c.kind != corpus.KindFloat && c.kind != corpus.KindInt {
		return nil
	}
	c.repetitions.left -= n
	c.definitions.left -= n
	c.inPage -= int(n)
	numbers := items.MoreNumbers(int(n))
	if data := c.values.data; c.physical == format.Float && c.values.storage == fixedWidth && len(data) >= 4*len(numbers) {
		for i := range numbers {
			numbers[i] = float64(math.Float32frombits(binary.LittleEndian.Uint32(data[4*i : 4*i+4 : 4*i+4])))
		}
		c.values.data = data[4*len(numbers):]
		return nil
	}
	for i := range numbers {
		raw, ok := c.values.next(&c.dictionary)
		if !ok {
			return errShortPage
		}
		numbers[i] = c.number(raw)
	}
	return nil
}

// number returns the float or the integer whose plain encoding is raw.
func (l *leaf) number(raw []byte) float64 {
	if l.physical == format.Float {
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(raw)))
	}
	var v corpus.Value
	l.set(&v, raw)
	number, _ := v.Number()
	return number
}

package feature

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
)

// Bytes is shingles of raw bytes. Its stored form is the fields end to end.
type Bytes struct{ Width int }

// Encode implements Extractor.
func (Bytes) Encode(buf []byte, fields []Field) ([]byte, bool, error) {
	stored := buf[:0]
	for _, field := range fields {
		if len(field.Items)+len(field.Numbers) > 0 {
			return nil, false, errors.New("--features bytes needs a binary or text column, not a list or map")
		}
		stored = append(stored, field.Text...)
	}
	return stored, true, nil
}

// Decode implements Extractor.
func (b Bytes) Decode(bag *Bag, stored []byte) {
	tokens := slices.Grow(Reuse(bag.Hashes), len(stored))[:len(stored)]
	for i, c := range stored {
		tokens[i] = byteHashes[c]
	}
	bag.Hashes = kernel.Shingle(tokens, b.Width)
}

// Set is the items of lists, compared byte for byte. Its stored form is their
// distinct hashes, ascending, in 8 bytes each.
type Set struct{ hashes []uint64 }

// Encode implements Extractor.
func (s *Set) Encode(buf []byte, fields []Field) ([]byte, bool, error) {
	s.hashes = Reuse(s.hashes)
	for _, field := range fields {
		if len(field.Text) > 0 {
			return nil, false, errors.New("--features set needs a list column; for the set of a text's words use --width 1")
		}
		for _, item := range field.Items {
			s.hashes = append(s.hashes, xxh3.Hash(item))
		}
		if len(field.Items) == 0 {
			for _, number := range field.Numbers {
				s.hashes = append(s.hashes, kernel.Mix(kernel.Golden+math.Float64bits(number+0))) // -0+0 is 0
			}
		}
	}
	slices.Sort(s.hashes)
	stored := buf[:0]
	for _, h := range slices.Compact(s.hashes) {
		stored = binary.LittleEndian.AppendUint64(stored, h)
	}
	return stored, true, nil
}

// Decode implements Extractor.
func (*Set) Decode(bag *Bag, stored []byte) {
	bag.Hashes = slices.Grow(Reuse(bag.Hashes), len(stored)/8)
	for ; len(stored) >= 8; stored = stored[8:] {
		bag.Hashes = append(bag.Hashes, binary.LittleEndian.Uint64(stored))
	}
}

// Weighted is features with weights: a map, or the counts of a list's items or a
// text's terms, or a vector's values by position. Its stored form is 8 bytes of
// hash and 8 of weight for each feature, in ascending order of hash.
type Weighted struct {
	Terms   *Text
	Factors []float64 // one for each field; nil is all 1

	words          []byte
	terms          Bag
	entries, spare []entry
	starts         []uint32
}

type entry struct {
	hash   uint64
	weight float64
}

// Weights lie between these, or are 0, so that sums and scalings stay finite.
const minWeight, maxWeight = 1e-200, 1e200

// Encode implements Extractor.
func (w *Weighted) Encode(buf []byte, fields []Field) ([]byte, bool, error) {
	if len(w.Factors) > 0 && len(w.Factors) != len(fields) {
		return nil, false, fmt.Errorf("--weights has %d values for %d columns of --text; give one for each",
			len(w.Factors), len(fields))
	}
	w.entries = Reuse(w.entries)
	allValid := true
	for column, field := range fields {
		first := len(w.entries)
		valid, err := w.add(field, column)
		if err != nil {
			return nil, false, err
		}
		allValid = allValid && valid
		for i := first; i < len(w.entries); i++ {
			weight := &w.entries[i].weight
			if len(w.Factors) > 0 && *weight > 0 {
				*weight *= w.Factors[column]
			}
			if !(*weight >= 0 && *weight <= maxWeight) {
				return nil, false, fmt.Errorf("a weight is %v; each must be from 0 to %v", *weight, maxWeight)
			}
		}
	}
	w.sortEntries()
	stored := buf[:0]
	sum := 0.0
	for i, e := range w.entries {
		sum += e.weight
		if i+1 < len(w.entries) && w.entries[i+1].hash == e.hash {
			continue
		}
		if sum >= minWeight {
			stored = binary.LittleEndian.AppendUint64(stored, e.hash)
			stored = binary.LittleEndian.AppendUint64(stored, math.Float64bits(sum))
		}
		sum = 0
	}
	return stored, allValid, nil
}

// sortEntries orders the entries by hash, then weight. Hashes are evenly spread, so dealing them out by their
// leading bits leaves only the repeats of each to be sorted.
func (w *Weighted) sortEntries() {
	width := min(bits.Len(uint(len(w.entries))), 16)
	shift := 64 - width
	w.starts = append(w.starts[:0], make([]uint32, 1<<width+1)...)
	for _, e := range w.entries {
		w.starts[e.hash>>shift+1]++
	}
	for i := 1; i < len(w.starts); i++ {
		w.starts[i] += w.starts[i-1]
	}
	sorted := slices.Grow(Reuse(w.spare), len(w.entries))[:len(w.entries)]
	for _, e := range w.entries {
		sorted[w.starts[e.hash>>shift]] = e
		w.starts[e.hash>>shift]++
	}
	w.entries, w.spare = sorted, w.entries
	for i := 1; i < len(sorted); i++ {
		if compareEntries(sorted[i-1], sorted[i]) > 0 { // so the two were dealt to one place
			place := sorted[i].hash >> shift
			start := i - 1
			for start > 0 && sorted[start-1].hash>>shift == place {
				start--
			}
			i = int(w.starts[place])
			slices.SortFunc(sorted[start:i], compareEntries)
		}
	}
}

func compareEntries(a, b entry) int {
	switch {
	case a == b:
		return 0
	case a.hash < b.hash, a.hash == b.hash && a.weight < b.weight:
		return -1
	}
	return 1
}

func (w *Weighted) add(field Field, column int) (valid bool, err error) {
	switch {
	case len(field.Numbers) == 0:
		for _, item := range field.Items {
			w.entries = append(w.entries, entry{xxh3.Hash(item), 1})
		}
	case len(field.Items) == 0:
		for i, weight := range field.Numbers {
			w.entries = append(w.entries, entry{positionHash(column, i), weight})
		}
	case len(field.Items) == len(field.Numbers):
		for i, weight := range field.Numbers {
			w.entries = append(w.entries, entry{xxh3.Hash(field.Items[i]), weight})
		}
	default:
		return false, fmt.Errorf("a map has %d keys but %d weights", len(field.Items), len(field.Numbers))
	}
	w.words, valid, err = w.Terms.Encode(Reuse(w.words), []Field{{Text: field.Text}})
	w.Terms.Decode(&w.terms, w.words)
	w.entries = slices.Grow(w.entries, len(w.terms.Hashes))
	for _, h := range w.terms.Hashes {
		w.entries = append(w.entries, entry{h, 1})
	}
	return valid, err
}

// Decode implements Extractor.
func (*Weighted) Decode(bag *Bag, stored []byte) {
	bag.Hashes = Reuse(bag.Hashes)
	bag.Weights = Reuse(bag.Weights)
	for ; len(stored) >= 16; stored = stored[16:] {
		bag.Hashes = append(bag.Hashes, binary.LittleEndian.Uint64(stored))
		bag.Weights = append(bag.Weights, math.Float64frombits(binary.LittleEndian.Uint64(stored[8:])))
	}
}

func positionHash(column, i int) uint64 {
	return kernel.Mix(kernel.Golden + uint64(column)<<40 + uint64(i))
}

// Numeric is imprecise features: each value of a vector stands for the multiples
// of Step within Radius of it, at its position. NaN is a missing value. The
// stored form has, for each value, 8 bytes that number its first multiple, with
// the position's hash added, and 2 that count its multiples.
type Numeric struct{ Radius, Step float64 }

// Encode implements Extractor.
func (n Numeric) Encode(buf []byte, fields []Field) ([]byte, bool, error) {
	stored := buf[:0]
	for column, field := range fields {
		values := field.Numbers
		err := error(nil)
		if len(field.Text) > 0 {
			var single [1]float64
			single[0], err = strconv.ParseFloat(string(field.Text), 64)
			values = single[:]
		}
		if err != nil || len(field.Items) > len(values) {
			return nil, false, errors.New("--features numeric needs a column of numbers or of lists of numbers")
		}
		for i, value := range values {
			if math.IsNaN(value) {
				continue
			}
			first := math.Ceil((value - n.Radius) / n.Step)
			end := math.Ceil((value + n.Radius) / n.Step)
			if max(-first, end) > 1<<50 {
				return nil, false, fmt.Errorf("the value %v is too large for a --step of %v", value, n.Step)
			}
			stored = binary.LittleEndian.AppendUint64(stored, positionHash(column, i)+uint64(int64(first)))
			stored = binary.LittleEndian.AppendUint16(stored, uint16(max(end-first, 1)))
		}
	}
	return stored, true, nil
}

// Decode implements Extractor.
func (Numeric) Decode(bag *Bag, stored []byte) {
	bag.Hashes = Reuse(bag.Hashes)
	for ; len(stored) >= 10; stored = stored[10:] {
		first := binary.LittleEndian.Uint64(stored)
		for point := range uint64(binary.LittleEndian.Uint16(stored[8:])) {
			bag.Hashes = append(bag.Hashes, kernel.Mix(first+point))
		}
	}
}

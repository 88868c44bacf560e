package corpus

import (
	"math"
	"slices"
)

// Items builds list and map values, in buffers that it reuses.
type Items struct {
	// Places, if set, is given Place for each item. The reader keeps Place up to date.
	Places *Places
	Place  []int32
	// IsVector is set if numbers are wanted as numbers alone, without their text.
	IsVector bool

	text    []byte
	ends    []int
	numbers []float64
	gaps    int
	items   [][]byte
}

// ItemsFor returns the Items for the values of a column.
func ItemsFor(column Column) Items {
	return Items{Places: column.Places, IsVector: column.Use == Vector}
}

// Reset starts a new value, and ends the life of the last.
func (l *Items) Reset() {
	l.text = l.text[:0]
	l.ends = l.ends[:0]
	l.numbers = l.numbers[:0]
	l.gaps = 0
	if l.Places != nil {
		l.Places.reset()
	}
}

// Add copies in a map's key and value, or a list's element as both. Nulls are left out, but a list's
// keep their place among its numbers, as NaN.
func (l *Items) Add(key, value Value) {
	if key.IsNull() && value.IsNull() {
		l.AddNull()
	}
	if key.IsNull() || value.IsNull() {
		return
	}
	number, isNumber := value.Number()
	if isNumber {
		l.numbers = append(l.numbers, number)
	}
	if isNumber && l.IsVector {
		return
	}
	l.text = key.AppendText(l.text)
	l.ends = append(l.ends, len(l.text))
	if l.Places != nil {
		l.Places.add(l.Place)
	}
}

// AddNull notes a null in a list.
func (l *Items) AddNull() {
	l.numbers = append(l.numbers, math.NaN())
	l.gaps++
}

// MoreNumbers adds n numbers to a vector, and returns them for the caller to fill in.
func (l *Items) MoreNumbers(n int) []float64 {
	start := len(l.numbers)
	l.numbers = slices.Grow(l.numbers, n)[:start+n]
	return l.numbers[start:]
}

// Size is the memory that the value takes.
func (l *Items) Size() int64 { return int64(len(l.text) + 32*len(l.ends) + 8*len(l.numbers)) }

// Value gives what was added, as a KindList or KindMap.
func (l *Items) Value(kind Kind) Value {
	l.items = l.items[:0]
	start := 0
	for _, end := range l.ends {
		l.items = append(l.items, l.text[start:end])
		start = end
	}
	v := Value{Kind: kind, Items: l.items}
	allAreNumbers := len(l.numbers) == len(l.items)+l.gaps
	if l.IsVector {
		allAreNumbers = len(l.items) == 0
	}
	if allAreNumbers && len(l.numbers) > l.gaps {
		v.Numbers = l.numbers
	}
	return v
}

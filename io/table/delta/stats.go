package delta

// Engines skip files by their statistics, and answer min and max from them. So a file that has lost rows cannot keep its
// old bounds, and is measured again, as PROTOCOL.md describes under "Per-file Statistics".

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/table"
)

const (
	usualStatsColumns = 32 // unless delta.dataSkippingNumIndexedCols says otherwise
	boundCharacters   = 32 // of a string
)

// A tree is one of the statistics, with an object for each struct of the table.
type tree = map[string]any

func lookUp(t tree, path []string) any {
	for _, name := range path[:len(path)-1] {
		t, _ = t[name].(tree)
	}
	return t[path[len(path)-1]]
}

func enter(t tree, path []string, value any) {
	for _, name := range path[:len(path)-1] {
		if t[name] == nil {
			t[name] = tree{}
		}
		t = t[name].(tree)
	}
	t[path[len(path)-1]] = value
}

// A measure gathers the statistics of one column.
type measure struct {
	leaf
	nulls             int64
	least, most       corpus.Value
	leastKey, mostKey []byte
	hasNaN            bool
}

// wantsStats reports whether the table's settings ask for statistics of its nth column.
func (s *snapshot) wantsStats(n int, name string) bool {
	if s.has("clustering") { // which needs those of its own columns, wherever they stand
		return true
	}
	if listed := s.metadata.Configuration["delta.dataSkippingStatsColumns"]; listed != "" {
		return slices.ContainsFunc(strings.Split(strings.ToLower(listed), ","), func(column string) bool {
			return strings.HasPrefix(strings.ToLower(name)+".", strings.TrimSpace(strings.ReplaceAll(column, "`", ""))+".")
		})
	}
	count, err := strconv.Atoi(s.metadata.Configuration["delta.dataSkippingNumIndexedCols"])
	if err != nil {
		count = usualStatsColumns
	}
	return count < 0 || n < count
}

// measure gives the statistics of the file without some rows, for the columns that had them or should have.
func (w *rewrite) measure(without *roaring64.Bitmap) (tree, error) {
	var earlier struct{ NullCount, MinValues tree }
	_ = json.Unmarshal([]byte(w.add.Stats), &earlier) // they are optional
	least, most, nulls := tree{}, tree{}, tree{}
	var measures []measure
	var fields []table.Field
	for n, l := range w.definition.storedLeaves() {
		earlierNulls := lookUp(earlier.NullCount, l.path)
		switch {
		case !l.Type.Scalar() && earlierNulls == 0.0: // a list or a map has only this, and fewer rows have no more nulls
			enter(nulls, l.path, 0)
		case !l.Type.Scalar() || l.Type == corpus.Null:
		case earlierNulls != nil || lookUp(earlier.MinValues, l.path) != nil || w.snapshot.wantsStats(n, l.Name):
			measures = append(measures, measure{leaf: l})
			fields = append(fields, l.Field)
		}
	}
	var position uint64
	var key []byte
	err := table.ReadFields(w.src, 0, w.rows, fields, nil, w.Limits, func(row *corpus.Row) error {
		if !without.Contains(position) {
			for i, v := range row.Values {
				key = measures[i].add(v, key)
			}
		}
		position++
		return nil
	})
	for _, m := range measures {
		enter(nulls, m.path, m.nulls)
		if lower, upper := m.bounds(); lower != nil && upper != nil {
			enter(least, m.path, lower)
			enter(most, m.path, upper)
		}
	}
	rows := uint64(w.rows) - without.GetCardinality()
	return tree{"numRecords": rows, "minValues": least, "maxValues": most, "nullCount": nulls}, err
}

// add takes a value, and gives back the buffer for the next call.
func (m *measure) add(v corpus.Value, key []byte) []byte {
	switch {
	case v.IsNull():
		m.nulls++
		return key
	case v.Kind == corpus.KindFloat && math.IsNaN(v.Float):
		m.hasNaN = true
	case v.Kind == corpus.KindText:
		v.Bytes = v.Bytes[:min(len(v.Bytes), utf8.UTFMax*(boundCharacters+1))]
	}
	key = v.AppendOrdered(key[:0], false)
	if m.leastKey == nil || bytes.Compare(key, m.leastKey) < 0 {
		m.least, m.leastKey = v, bytes.Clone(key)
		m.least.Bytes = bytes.Clone(v.Bytes)
	}
	if m.mostKey == nil || bytes.Compare(key, m.mostKey) > 0 {
		m.most, m.mostKey = v, bytes.Clone(key)
		m.most.Bytes = bytes.Clone(v.Bytes)
	}
	return key
}

// bounds gives the column's bounds as JSON values. One that cannot be written safely is nil.
func (m *measure) bounds() (lower, upper any) {
	switch kind := m.least.Kind; {
	case m.Type == corpus.String && kind == corpus.KindText:
		return textBound(m.least.Bytes, false), textBound(m.most.Bytes, true)
	case kind == corpus.KindDate:
		const day = 24 * 60 * 60
		return timeBound(time.Unix(m.least.Int*day, 0), time.DateOnly), timeBound(time.Unix(m.most.Int*day, 0), time.DateOnly)
	case kind == corpus.KindMicros: // written to the millisecond, so the upper bound is rounded up
		layout := "2006-01-02T15:04:05.000"
		if m.Type == corpus.MicrosUTC {
			layout += "Z"
		}
		return timeBound(time.UnixMicro(m.least.Int), layout), timeBound(time.UnixMicro(m.most.Int).Add(999*time.Microsecond), layout)
	case kind == corpus.KindText, kind == corpus.KindNull, m.hasNaN, math.IsInf(m.least.Float, 0), math.IsInf(m.most.Float, 0):
		return nil, nil
	}
	return json.RawMessage(m.least.AppendText(nil)), json.RawMessage(m.most.AppendText(nil))
}

// textBound cuts a long text short. An upper bound then ends in the highest character, to stay above it.
func textBound(text []byte, isUpper bool) any {
	characters := []rune(string(text))
	if slices.Contains(characters[:min(len(characters), boundCharacters+1)], utf8.RuneError) {
		return nil
	}
	switch {
	case len(characters) <= boundCharacters:
		return string(text)
	case !isUpper:
		return string(characters[:boundCharacters])
	case characters[boundCharacters] == utf8.MaxRune:
		return nil
	}
	return string(append(characters[:boundCharacters], utf8.MaxRune))
}

// timeBound gives none before 1900, where writers differ in their calendars.
func timeBound(t time.Time, layout string) any {
	if t = t.UTC(); t.Year() < 1900 || t.Year() > 9999 {
		return nil
	}
	return t.Format(layout)
}

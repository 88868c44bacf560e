package mapper

import (
	"encoding/binary"
	"math"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/dataset"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/sketch"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// A catalogueWriter writes the id and the table's row for each row, and counts them.
type catalogueWriter struct {
	reader  *Reader
	note    *Note
	ids     *idWriter
	digests *shuffle.PairSorter // in place of the ids, if those need only be counted
	table   *tableWriter
	pass    pass
	order   plan.KeepOrder
	buffer  []byte

	protected *shuffle.PairSorter   // in a run that protects rows by what they say
	names     *shuffle.RecordSorter // in a night on a table whose index protects some ids

	split          string // of the last row
	isSplitHeldOut bool
}

func newCatalogueWriter(reader *Reader, p pass, note *Note) *catalogueWriter {
	t, columns := reader.task, reader.env.Columns
	var protected *shuffle.PairSorter
	if columns.HasConditions() && p != catalogueOnly {
		protected = t.SortPairs(protectedFile, t.Reserve(3))
	}
	w := &catalogueWriter{
		protected: protected,
		reader:    reader, note: note, pass: p, order: columns.KeepOrder(),
		table: newTableWriter(t, columns),
	}
	if follows := reader.env.Follows; follows != nil && follows.Seen.Lists != "" {
		w.names = t.SortRecords(namesFile, t.Reserve(15))
	}
	if onlyCountsIDs(reader.env) {
		w.digests = t.SortPairs(digestsFile, t.ReserveRest())
	} else {
		w.ids = newIDWriter(t)
	}
	return w
}

func (w *catalogueWriter) add(r *Row) error {
	status := r.Status
	if w.pass == catalogueOnly {
		if err := w.addFactForIndex(r); err != nil {
			return err
		}
		status = record.Skipped // unless the night finds that the row stands for its id
	} else if r.Status != record.Skipped && w.reader.env.Columns.HasID() {
		w.addFact(r, HasRow, nil)
	}
	switch {
	case r.Status == record.Skipped:
	case w.reader.env.Columns.Protects(&r.Cells):
		w.note.ProtectedRows++
		w.protect(r)
	case w.reader.env.Columns.ProtectsHeldOut && w.isHeldOut(r):
		w.protect(r)
	}
	if w.names != nil && r.Status != record.Skipped && !r.ID.IsNull() {
		w.buffer = r.ID.AppendText(w.buffer[:0])
		key, head := w.ids.start(w.buffer, namesPlace)
		w.names.Add(key, head, r.Place)
	}
	w.count(r)
	return w.table.add(r, status)
}

// isHeldOut reports whether a row belongs to a test or validation split.
func (w *catalogueWriter) isHeldOut(r *Row) bool {
	if string(r.Split.Bytes) != w.split {
		w.split = string(r.Split.Bytes)
		w.isSplitHeldOut = dataset.IsHeldOut(strings.ToLower(w.split))
	}
	return w.isSplitHeldOut || w.reader.env.HeldOut[string(r.File)]
}

// protect marks a row as never to be dropped. A night does so by its id, as for --protect.
func (w *catalogueWriter) protect(r *Row) {
	if w.protected != nil {
		w.protected.Add(r.Number, 0)
	} else if r.hasKey() {
		w.ids.add(r, MeetsCondition, nil)
		w.note.Content++
	}
}

func (w *catalogueWriter) close() error { return w.table.close() }

func (w *catalogueWriter) count(r *Row) {
	for len(w.note.Rows) <= r.part {
		w.note.Rows = append(w.note.Rows, 0)
	}
	w.note.Rows[r.part]++
	w.note.Documents++
	w.note.Bytes += r.Size
	if r.Bad != nil {
		w.note.addBad(r.Bad)
	}
}

func (w *catalogueWriter) addFact(r *Row, fact IDFact, details []byte) {
	switch {
	case !r.hasKey():
		w.note.NullIDs++
	case w.digests != nil:
		w.buffer = r.ID.AppendText(w.buffer[:0])
		digest := xxh3.Hash128(w.buffer)
		w.digests.Add(digest.Hi, digest.Lo)
		w.note.Digested++
	default:
		w.ids.add(r, fact, details)
	}
}

// addFactForIndex says of the row's id what a night needs to know, and adds the row to the split's content.
func (w *catalogueWriter) addFactForIndex(r *Row) error {
	w.note.Content *= contentBase
	seen, err := w.dateOf(r)
	switch {
	case err != nil:
		return err
	case r.Status != record.Skipped:
		digest := w.digest(r)
		w.buffer = binary.AppendVarint(append(w.buffer[:0], digest[:]...), seen.Unix())
		w.buffer = w.reader.env.Columns.AppendAddress(w.buffer, r.Carry)
		w.addFact(r, HasRow, w.buffer)
		w.buffer = r.Date.AppendText(r.ID.AppendText(w.buffer[:len(digest)]))
		w.note.Content += xxh3.Hash(w.buffer)
	case !r.hasKey():
		if r.Bad != nil {
			w.note.BadIDs++
		}
	case r.Gone:
		w.addFact(r, HasGoneRow, nil)
	default:
		w.buffer = binary.AppendVarint(w.buffer[:0], seen.Unix())
		w.addFact(r, HasSkippedRow, w.buffer)
		w.buffer = r.ID.AppendText(w.buffer[:0])
		w.note.Content += xxh3.Hash(w.buffer)
	}
	return nil
}

// digest sums up all that would make a row with a known id an edit, alike for every input format.
// A change in an index of --against counts, so that the row is looked up there again. Digests are stored in the index.
func (w *catalogueWriter) digest(r *Row) [16]byte {
	b := w.buffer[:0]
	for i := range r.Fields {
		f := &r.Fields[i]
		if f.Use == sketch.AsTitleOnly && len(f.Text) == 0 {
			continue
		}
		text := xxh3.Hash128(f.Text).Bytes()
		b = append(b, text[:]...)
		b = binary.AppendUvarint(b, uint64(len(f.Items)))
		for _, item := range f.Items {
			b = record.AppendField(b, item)
		}
		for _, number := range f.Numbers {
			b = binary.BigEndian.AppendUint64(b, math.Float64bits(number))
		}
	}
	if w.reader.env.Columns.Settings.Rule().TestsCopies() { // so that a row which was stored without evidence is read again
		b = append(b, "evidence"...)
	}
	b = record.AppendField(b, r.ScopeKey)
	b = w.order.Append(b, &r.Cells, r.Size)
	for _, v := range r.Carry {
		b = append(v.AppendText(b), 0)
	}
	for _, other := range w.reader.env.Against {
		b = append(b, other.Name...)
		b = append(b, w.reader.env.Measure...)
	}
	w.buffer = b
	return xxh3.Hash128(b).Bytes()
}

// dateOf returns when a row was seen. One whose date cannot be read becomes a bad record.
func (w *catalogueWriter) dateOf(r *Row) (time.Time, error) {
	env := w.reader.env
	if r.Date.IsNull() {
		return env.Date, nil
	}
	text := string(r.Date.AppendText(nil))
	if seen, ok := plan.ParseDate(text); ok {
		return seen, nil
	}
	if r.Status == record.Skipped {
		return env.Date, nil
	}
	cause := corpus.BadInputf("%q in column %q is not a date such as 2026-01-31 or 2026-01-31T08:00:00Z", text, env.Columns.Date.Name)
	return env.Date, w.reader.reject(cause)
}

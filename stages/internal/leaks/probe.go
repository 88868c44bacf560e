package leaks

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/batchdedup/batchdedup/internal/base/words"
	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/sketch"
	"github.com/batchdedup/batchdedup/stages/internal/mapper"
	"github.com/batchdedup/batchdedup/stages/internal/passage"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

var probeStage = task.NewStage("probe-items", probeTask)

type probeArgs struct {
	mapper.Source
	Batch shuffle.Range `json:"batch"` // of the items; the first also has the rows catalogued
}

// A hit is one occurrence of an item in a document.
type hit struct {
	item       uint64
	share      float64
	start, end int // bytes
	name       []byte
}

// append appends bytes that sort by item, with the best occurrence first.
func (h *hit) append(dst []byte) []byte {
	dst = binary.BigEndian.AppendUint64(dst, h.item)
	dst = binary.BigEndian.AppendUint64(dst, ^math.Float64bits(h.share))
	dst = binary.BigEndian.AppendUint64(dst, uint64(h.start))
	dst = binary.AppendUvarint(dst, uint64(h.end))
	return append(dst, h.name...)
}

func decodeHit(f record.Fields) hit {
	h := hit{item: f.Uint64(), share: math.Float64frombits(^f.Uint64()), start: int(f.Uint64()), end: int(f.Uvarint())}
	h.name = f
	return h
}

// A wordReader turns rows into words, as items have them.
type wordReader struct {
	passage.Tokeniser
	isMarkup bool
	page     []byte
	words    []uint32
	ends     []int // of the last row's fields or turns, in words
}

func newWordReader(env *plan.Env) *wordReader {
	return &wordReader{isMarkup: env.Columns.Settings.Kind().IsMarkup}
}

// read returns the words of a row, valid until the next call. It blanks out the row's markup.
func (w *wordReader) read(r *mapper.Row) []uint32 {
	if w.isMarkup {
		w.page = appendWithoutMarkup(w.page[:0], r.Fields[0].Text)
		r.Fields[0].Text = w.page
		r.Text[0].Bytes = w.page
	}
	w.words, w.ends = w.words[:0], w.ends[:0]
	for field := range w.Fields(r) {
		if len(field) > passage.PieceBytes { // so that the list grows only once
			w.words = slices.Grow(w.words, w.Count(field))
		}
		for piece := range words.Pieces(field, passage.PieceBytes) {
			w.words = shorten(w.words, w.Hashes(piece))
		}
		w.ends = append(w.ends, len(w.words))
	}
	if title := r.Fields[len(r.Fields)-1]; title.Use == sketch.AsTitleOnly && len(title.Text) > 0 && len(w.ends) > 0 {
		w.ends[len(w.ends)-1] = math.MaxInt32 // as a short item may be all of a title by chance
	}
	return w.words
}

func probeTask(env *plan.Env, t *task.Task, args probeArgs) (mapper.Note, error) {
	window := t.Reserve(10)
	items, err := plan.Shared(env, task.Digest(args.Batch), func() (*table, error) {
		return loadTable(t, args.Batch, env.Leaks.Ngram, window)
	})
	if err != nil {
		return mapper.Note{}, err
	}
	if t.Number == 0 {
		unsearched := t.SortPairs(unsearchedFile, t.Reserve(2))
		for _, e := range items.entries {
			if e.anchor == 0 {
				unsearched.Add(e.number, 0)
			}
		}
	}
	out := t.SortRecords(hitsFile, t.Reserve(15))
	aligner := &aligner{table: items, minShare: env.Leaks.MinShare}
	var buffer []byte
	document := newWordReader(env)
	locator := document.NewLocator()
	probe := func(r *mapper.Row) error {
		read := document.read(r)
		found := aligner.align(read, document.ends)
		if len(found) == 0 {
			return nil
		}
		locator.Reset(document.Text(r))
		for _, o := range found {
			place := locator.Bytes(o.start, o.end)
			h := hit{item: o.entry.number, share: o.share, start: place.Start, end: place.End, name: o.entry.name}
			buffer = h.append(buffer[:0])
			out.Add(r.Number, buffer)
		}
		return nil
	}
	reader := args.Open(env, t)
	if args.Batch.First == 0 {
		return reader.Catalogue(probe)
	}
	return mapper.Note{}, reader.Each(probe)
}

package mapper

import (
	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/sketch"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// A sketchWriter writes the band keys and the bodies of rows.
type sketchWriter struct {
	reader   *Reader
	sketcher *sketch.Sketcher
	order    plan.KeepOrder
	note     *Note

	bands  *shuffle.PairSorter
	bodies *shuffle.RecordWriter
	next   uint64 // the least number that those can still take
	body   record.Body
	head   []byte

	// These are set if long documents are stored apart.
	heads    *shuffle.RecordWriter
	features *task.BlobWriter

	// The rest is set for a night.
	selected   *shuffle.PairCursor
	strays     *shuffle.RecordSorter // the bodies that come out of order, since an edited row keeps its old position
	samples    *index.Sampler
	unsketched *shuffle.PairSorter
	origin     plan.Origin
}

func newSketchWriter(reader *Reader, args mapArgs, note *Note) (*sketchWriter, error) {
	env, t := reader.env, reader.task
	scheme, err := env.SchemeFor(t)
	if err != nil {
		return nil, err
	}
	newSketcher := func() *sketch.Sketcher { return scheme.NewSketcherFor(env.Columns.Settings.Rule()) }
	w := &sketchWriter{reader: reader, sketcher: task.Tool(t, newSketcher), order: env.Columns.KeepOrder(), note: note}
	w.bodies = t.WriteRecords(bodiesFile)
	if args.Pass == catalogueAndSketch {
		// A run finds the buckets of vectors from their bodies, and needs their keys only to look them up in an index.
		if !env.Columns.Settings.Kind().IsVector || len(env.Against) > 0 {
			w.bands = t.SortPairs(bandsFile, t.Reserve(33))
		}
		if args.Blobs > 0 {
			w.heads = t.WriteRecords(headsFile)
			w.features = t.WriteBlob(featuresFile, args.Blobs)
		}
		return w, nil
	}
	w.selected = t.ReadPairs(selectedFile, t.Reserve(5))
	w.bands = t.SortPairs(bandsFile, t.Reserve(15))
	w.samples = index.NewSampler(t.SortPairs(samplesFile, t.Reserve(15)), scheme)
	w.strays = t.SortRecords(straysFile, t.Reserve(12))
	w.unsketched = t.SortPairs(unsketchedFile, t.Reserve(3))
	w.origin = args.Origin
	return w, nil
}

func (w *sketchWriter) add(r *Row) error {
	if w.selected != nil && !w.selected.Seek(r.Number) {
		return nil
	}
	document, err := w.reader.sketch(w.sketcher, w.bands != nil)
	if err != nil {
		return err
	}
	if document.InvalidUTF8 {
		w.note.noteInvalidUTF8(r)
	}
	w.body.Order = w.order.Append(w.body.Order[:0], &r.Cells, r.Size)
	w.body.ID = r.ID.Append(w.body.ID[:0])
	w.body.Scope = r.ScopeKey
	if w.selected != nil {
		w.addToIndex(r, w.selected.Value, &document)
	} else if r.Status == record.Unique {
		w.addToRun(r, &document)
	}
	return nil
}

func (w *sketchWriter) addToRun(r *Row, document *sketch.Document) {
	if !w.reader.env.Columns.HasID() {
		w.body.ID = corpus.Text(r.File).Append(w.body.ID[:0])
		w.body.ID = corpus.Int(r.RowInPart).Append(w.body.ID)
	}
	w.write(r.Number, 0, document)
}

// addToIndex stores a body even for a row that has nothing to compare, and with it the row's source.
func (w *sketchWriter) addToIndex(r *Row, position uint64, document *sketch.Document) {
	_, place := plan.SplitOf(r.Number)
	row := w.origin.RowInFile(r.File, r.RowInPart, place)
	if !w.reader.env.Columns.HasID() {
		w.body.ID = corpus.Text(plan.AppendRowName(nil, r.File, row)).Append(w.body.ID[:0])
	}
	w.body.ID = append(w.body.ID, r.Place...)
	w.samples.AddName(position, w.body.ID)
	source := corpus.Int(row).Append(corpus.Text(r.File).Append(w.body.Source[:0]))
	for _, v := range r.Carry {
		source = v.Append(source)
	}
	w.body.Source = source
	w.write(position, w.reader.env.RunNumber(), document)
	if r.Status == record.Unique {
		w.samples.Add(position, w.sketcher.Shingles(document.Features))
	} else {
		w.unsketched.Add(position, uint64(r.Status))
	}
	if r.Bad != nil {
		w.note.addBad(r.Bad)
	}
}

func (w *sketchWriter) write(number uint64, run record.RunNumber, document *sketch.Document) {
	if w.bands != nil {
		w.bands.AddAll(document.Keys, number)
	}
	w.head = w.body.AppendHead(w.head[:0], run)
	switch {
	case w.features != nil && w.features.IsWorthAdding(document.Features):
		w.head = w.features.Add(document.Features).Append(w.head)
		w.heads.Add(number, w.head)
	case number >= w.next:
		w.bodies.Add(number, w.head, document.Features)
		w.next = number + 1
	default:
		w.strays.Add(number, w.head, document.Features)
	}
}

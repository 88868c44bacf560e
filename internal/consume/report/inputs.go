package report

// An input of any size cannot be read in a bounded time, so the report has a window on it: all of it
// up to windowBytes, and else as much in blocks from all over it. A row of Parquet can be read alone,
// wherever it is. Other formats are read from their start, so only the window is within reach.

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/batchdedup/batchdedup/internal/base/weburl"
	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/sketch"
)

const (
	windowBytes  = 1 << 30
	windowBlocks = 16
	spanBytes    = 64 << 20 // of Parquet, for one worker
	gapBytes     = 4 << 20  // of Parquet, that are read rather than skipped
	// The samples are sized for this much heap, or what there is.
	usualHeap = 512 << 20
	maxProbes = 2000
	maxText   = 128 << 10 // of one document, that is kept for display
)

// A span is the positions from start up to end, all in one file.
type span struct {
	file       int
	start, end int64
}

// A document is a row that has been fetched.
type document struct {
	id       string
	features []byte
	text     string // empty if there are only features to show
}

// inputs reads the files of a result by position.
type inputs struct {
	*result.Sources
	settings result.Settings
	limits   corpus.Limits
	workers  int
	starts   []int64 // the position of each file, and of the end
	meanSize int64

	demanded   map[int64]bool // rows that are read wherever they lie
	window     []span
	windowRows int64
	probes     int // how many kept documents the survey can afford

	mutex     sync.Mutex
	documents map[int64]*document
	faults    map[int]error // by file
}

func newInputs(sources *result.Sources, summary *result.Summary, limits corpus.Limits, resources task.Resources) *inputs {
	in := &inputs{
		Sources: sources, settings: summary.Settings, limits: limits, workers: resources.Workers, starts: []int64{0},
		meanSize: max(summary.Bytes/max(summary.Documents, 1), 16), documents: map[int64]*document{}, faults: map[int]error{},
		demanded: map[int64]bool{},
	}
	for _, file := range sources.Files {
		in.starts = append(in.starts, in.rows()+file.Rows)
	}
	// A row of the window costs its keys. A probe brings other samples and candidates, each held twice.
	heap := min(max(resources.Heap()-corpus.SizeOf(sources.All()).Bytes(), resources.Heap()/4), usualHeap)
	in.probes = int(min(max(heap/2/(16*in.meanSize), 2), maxProbes))
	in.openWindow(max(min(windowBytes/in.meanSize, heap/1024), windowBlocks))
	return in
}

func (in *inputs) rows() int64 { return in.starts[len(in.starts)-1] }

func (in *inputs) fileOf(position int64) int {
	return sort.Search(len(in.Files), func(file int) bool { return in.starts[file+1] > position })
}

func (in *inputs) seekable(file int) bool {
	return in.Files[file].Format == "parquet" && !in.Files[file].Table.HasLog() // whose deleted rows have no number
}

func (in *inputs) openWindow(rows int64) {
	blocks := int64(windowBlocks)
	if in.rows() <= rows {
		blocks, rows = 1, in.rows()
	}
	var position int64
	for block := range blocks {
		if start := in.rows() / blocks * block; start > position {
			if file := in.fileOf(start); !in.seekable(file) {
				start = in.starts[file]
			}
			position = max(position, start)
		}
		for end := min(position+rows/blocks, in.rows()); position < end; {
			file := in.fileOf(position)
			next := min(end, in.starts[file+1])
			if in.seekable(file) {
				next = min(next, position+spanBytes/in.meanSize+1)
			}
			if n := len(in.window) - 1; !in.seekable(file) && n >= 0 && in.window[n].file == file {
				in.window[n].end = next
			} else {
				in.window = append(in.window, span{file, position, next})
			}
			in.windowRows, position = in.windowRows+next-position, next
		}
	}
}

func (in *inputs) inWindow(position int64) bool {
	at := sort.Search(len(in.window), func(i int) bool { return in.window[i].end > position })
	return at < len(in.window) && in.window[at].start <= position
}

// reaches reports whether a row can be fetched in a bounded time.
func (in *inputs) reaches(position int64) bool {
	return position >= 0 && position < in.rows() && (in.demanded[position] || in.inWindow(position) || in.seekable(in.fileOf(position)))
}

// A record is a row that is being read. It is valid until the next one is.
type record struct {
	position int64
	fields   []sketch.Field
	id       corpus.Value
	scope    []byte // its values, with commas between them
}

var errEndOfSpan = errors.New("end of span")

// read has workers read the spans, each into the function that begin returns for it. A file that is
// gone, changed or unreadable is noted among the faults.
func (in *inputs) read(ctx context.Context, spans []span, begin func(span int) func(*record)) error {
	return task.Each(ctx, in.workers, len(spans), func(ctx context.Context, i int) error {
		if err := in.readSpan(ctx, spans[i], begin(i)); err != nil && !errors.Is(err, errEndOfSpan) {
			in.mutex.Lock()
			defer in.mutex.Unlock()
			in.faults[spans[i].file] = err
		}
		return ctx.Err()
	})
}

func (in *inputs) readSpan(ctx context.Context, s span, each func(*record)) error {
	file, first := *in.Files[s.file].File, in.starts[s.file]
	if err := checkUnchanged(ctx, file); err != nil {
		return err
	}
	columns := slices.Clone(in.Text)
	addText := func(name string) {
		columns = append(columns, corpus.Column{Name: name, Type: corpus.String, Optional: true})
	}
	var scopeParts []weburl.Part
	for scope := range strings.FieldsFuncSeq(in.settings.Scope, func(r rune) bool { return r == ',' }) {
		name, part := weburl.CutPart(scope)
		addText(name)
		scopeParts = append(scopeParts, part)
	}
	if in.settings.ID != "" {
		addText(in.settings.ID)
	}
	fields := input.NewFields(in.Text, in.settings.Kind())
	r := record{position: s.start}
	split := corpus.Split{Parts: []corpus.Part{{File: &file, Start: s.start - first, End: s.end - first}}}
	if !in.seekable(s.file) {
		whole, err := input.Splits(ctx, []corpus.File{file}, nil, func(total int64) int64 { return total + 1 })
		if len(whole) == 0 {
			return err
		}
		split, r.position = whole[0], first
	}
	return input.Read(ctx, split, columns, in.limits, func(row *corpus.Row) error {
		if r.position >= s.start && !row.Skipped && row.Bad == nil {
			r.fields = fields.Of(row.Values)
			r.scope = appendScope(r.scope[:0], row.Values[len(in.Text):], scopeParts)
			if in.settings.ID != "" {
				r.id = row.Values[len(columns)-1]
			}
			each(&r)
		}
		r.position++
		if r.position == s.end {
			return errEndOfSpan
		}
		return ctx.Err()
	})
}

func appendScope(dst []byte, values []corpus.Value, parts []weburl.Part) []byte {
	for i, part := range parts {
		if i > 0 && !values[i].IsNull() {
			dst = append(dst, ',')
		}
		if part != "" && !values[i].IsNull() {
			dst = append(dst, part.Of(string(values[i].Bytes))...)
		} else {
			dst = values[i].AppendText(dst)
		}
	}
	return dst
}

func checkUnchanged(ctx context.Context, file corpus.File) error {
	s, name, err := input.Locate(ctx, file.Path)
	if err != nil {
		return err
	}
	entry, err := s.Stat(ctx, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s is gone", file.Name)
	case err == nil && !input.IsUnchanged(file, entry):
		return fmt.Errorf("%s has changed since the run", file.Name)
	}
	return err
}

// fetch reads into in.documents those of the positions that are within reach. Of one that is only to
// be shown, and not measured, it keeps the beginning.
func (in *inputs) fetch(ctx context.Context, scheme *sketch.Scheme, measured, shown []int64) error {
	positions := slices.Concat(measured, shown)
	slices.Sort(positions)
	slices.Sort(measured)
	positions = slices.DeleteFunc(positions, func(p int64) bool { return !in.reaches(p) || in.documents[p] != nil })
	var spans []span
	for _, p := range positions {
		file, n := in.fileOf(p), len(spans)-1
		if n >= 0 && spans[n].file == file && (!in.seekable(file) ||
			(p-spans[n].end)*in.meanSize < gapBytes && (p-spans[n].start)*in.meanSize < spanBytes) {
			spans[n].end = p + 1
		} else {
			spans = append(spans, span{file, p, p + 1})
		}
	}
	return in.read(ctx, spans, func(int) func(*record) {
		sketcher := scheme.NewSketcherFor(in.settings.Rule())
		return func(r *record) {
			if _, wanted := slices.BinarySearch(positions, r.position); !wanted {
				return
			}
			sketched, err := sketcher.Sketch(r.fields, nil)
			if err != nil {
				return // the run skipped it too
			}
			if _, whole := slices.BinarySearch(measured, r.position); !whole && in.settings.Kind().IsProse {
				sketched.Features = head(sketch.Words(sketched.Features), maxText)
			}
			d := &document{text(r.id), bytes.Clone(sketched.Features), in.display(r.fields)}
			if file := in.fileOf(r.position); in.settings.ID == "" {
				d.id = fmt.Sprintf("%s#%d", in.Files[file].Name, r.position-in.starts[file])
			}
			in.mutex.Lock()
			defer in.mutex.Unlock()
			in.documents[r.position] = d
		}
	})
}

// display returns a row's text as a person would want to read it. That is never markup.
func (in *inputs) display(fields []sketch.Field) string {
	if in.settings.Kind().IsMarkup {
		return ""
	}
	var parts []string
	for _, f := range fields {
		if f.Use == sketch.AsTitleOnly || in.settings.Kind().IsVector && len(f.Items) < len(f.Numbers) {
			continue
		}
		items := make([]string, len(f.Items))
		for i, item := range f.Items {
			items[i] = string(item)
			if len(f.Numbers) > 0 && in.settings.Kind().IsWeighted {
				items[i] += fmt.Sprint(": ", f.Numbers[i])
			}
		}
		if in.settings.Kind().TakesItems {
			slices.Sort(items) // their order makes no difference
		}
		parts = append(parts, cmp.Or(string(head(f.Text, maxText)), strings.Join(items, ", ")))
	}
	joined := strings.Join(parts, "\n")
	return strings.Clone(joined[:min(len(joined), maxText)])
}

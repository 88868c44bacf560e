package mapper

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/sketch"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// A Row is one row of a split, ready to be sketched. It is valid until the next one is read.
type Row struct {
	plan.Cells
	Number    uint64
	File      []byte
	RowInPart int64
	Place     []byte // in a night on a table
	Fields    []sketch.Field
	Size      int64  // of the fields, in bytes
	ScopeKey  []byte // its scope, as the sketcher takes it

	Status record.Status // Unique, unless it is skipped or turns out empty
	Gone   bool          // see corpus.Row
	Bad    error         // why it is skipped, if it cannot be read

	part int
	path string // of the file
}

// A Reader reads the rows of one split for a task.
type Reader struct {
	env    *plan.Env
	task   *task.Task
	split  corpus.Split
	limits corpus.Limits

	row        Row
	placer     placer
	fields     *input.Fields
	rowsBefore int64 // of the row's file before its part, or -1 if they have not been counted
	sample     int64
	unread     int64
}

// partOf returns what the runner must know of the task that reads the ith split.
func partOf(i int, split corpus.Split) task.Part {
	return task.Part{Keys: plan.SplitRange(i, i), Weight: split.Bytes, Chain: chainOf(split)}
}

// chainOf names the chain of the tasks that share a split's decoder, if any do.
func chainOf(split corpus.Split) string {
	if !split.Relayed {
		return ""
	}
	return split.Parts[0].File.Path
}

// NewReader returns a reader, which reserves half of the task's memory.
func NewReader(env *plan.Env, t *task.Task, split corpus.Split) *Reader {
	// A document must fit several times over, as its shingles take more room than it does, and two
	// documents are compared at once.
	copies := 12
	if env.Columns.Settings.Kind().IsDense {
		copies = 48
	}
	return &Reader{
		env: env, task: t, split: split,
		limits: corpus.Limits{
			Memory: int64(max(t.Reserve(50), 8<<20)), Document: int64(min(max(t.Total()/copies, 64<<10), 1<<30)),
			Processors: t.Processors(), Relay: t.Relay(),
		},
		row:    Row{Number: t.Keys.First, part: -1},
		fields: input.NewFields(env.Columns.Text, env.Columns.Settings.Kind()),
	}
}

var errSampled = errors.New("the sample is complete")

// progressStep is how many bytes are read between two reports of progress.
const progressStep = 1 << 20

// Each calls do for every row.
func (r *Reader) Each(do func(*Row) error) error {
	var unreported, total int64
	row := &r.row
	err := input.Read(r.task.Context(), r.split, r.env.Columns.All(), r.limits, func(read *corpus.Row) error {
		if read.Bad != nil && r.env.SkipBad == 0 {
			return fmt.Errorf("%w (--skip-bad lets a run go on past such records)", read.Bad)
		}
		r.load(read)
		if err := cmp.Or(r.place(read), r.heedStatus()); err != nil {
			return err
		}
		if err := r.checkKeep(); err != nil {
			return err
		}
		if err := do(row); err != nil {
			return err
		}
		row.Number++
		row.RowInPart++
		total += row.Size
		if r.sample > 0 && total > r.sample {
			return errSampled
		}
		unreported += row.Size + 1
		if unreported < progressStep {
			return nil
		}
		r.task.Advance(unreported)
		unreported = 0
		return r.task.Context().Err()
	})
	if errors.Is(err, errSampled) {
		r.unread = max(r.split.Bytes-total, 0)
		return nil
	}
	return err
}

// load fills in the reader's row.
func (r *Reader) load(read *corpus.Row) {
	row := &r.row
	if read.Part != row.part {
		row.part = read.Part
		row.File = []byte(r.split.Parts[read.Part].File.Name)
		row.path = r.split.Parts[read.Part].File.Path
		row.RowInPart = 0
		r.rowsBefore = -1
	}
	r.env.Columns.Divide(read.Values, &row.Cells)
	row.Gone = read.Gone
	row.Bad = read.Bad
	row.Status = record.Unique
	if read.Skipped || read.Bad != nil {
		row.Status = record.Skipped
	}
	row.Size = 0
	row.Fields = r.fields.Of(row.Text)
	for i := range row.Fields {
		row.Size += sizeOf(&row.Fields[i])
	}
	row.ScopeKey = r.env.Columns.AppendScope(row.ScopeKey[:0], row.Scope)
}

// heedStatus skips a row whose --status is not 200, as such a record of a WARC is.
func (r *Reader) heedStatus() error {
	row := &r.row
	column := r.env.Columns.Status.Name
	if column == "" || row.Status == record.Skipped {
		return nil
	}
	status, ok := plan.ParseStatus(row.HTTPStatus)
	if !ok {
		return r.reject(corpus.BadInputf("%q in column %q is not an HTTP status; if it holds something else, give --status none", row.HTTPStatus.AppendText(nil), column))
	}
	if status != http.StatusOK {
		row.Status = record.Skipped
		row.Gone = corpus.IsGoneStatus(status)
	}
	return nil
}

func (r *Reader) checkKeep() error {
	if err := r.env.Columns.CheckKeep(&r.row.Cells); err != nil && r.row.Status != record.Skipped {
		return r.reject(err)
	}
	return nil
}

func sizeOf(f *sketch.Field) int64 {
	if f.Use == sketch.AsTitleOnly {
		return 0
	}
	size := len(f.Text)
	if len(f.Items) == 0 {
		size += 4 * len(f.Numbers) // as a vector is stored
	}
	for _, item := range f.Items {
		size += len(item)
	}
	return int64(size)
}

// sketch returns the current row's features and, if they are wanted, its band keys. A skipped row has none. A value
// that the kind of features cannot take makes it a bad record.
func (r *Reader) sketch(sketcher *sketch.Sketcher, wantsKeys bool) (document sketch.Document, err error) {
	row := &r.row
	if row.Status == record.Skipped {
		return sketch.Document{}, nil
	}
	if wantsKeys {
		document, err = sketcher.Sketch(row.Fields, row.ScopeKey)
	} else {
		document, err = sketcher.Encode(row.Fields)
	}
	if err != nil {
		return sketch.Document{}, r.reject(err)
	}
	if len(document.Features) == 0 || wantsKeys && len(document.Keys) == 0 {
		row.Status = record.Empty
		document.Features = nil
	}
	return document, nil
}

// reject makes the current row a bad record, and returns an error unless those are to be skipped.
func (r *Reader) reject(cause error) error {
	if err := r.countRowsBefore(); err != nil {
		return err
	}
	row := &r.row
	row.Status = record.Skipped
	row.Bad = corpus.BadInputf("%s: row %d: %w", row.File, r.rowsBefore+row.RowInPart, cause)
	if r.env.SkipBad == 0 {
		return row.Bad
	}
	return nil
}

// countRowsBefore reads the start of the current file, once, so that a message can name a row.
func (r *Reader) countRowsBefore() error {
	if r.rowsBefore >= 0 {
		return nil
	}
	r.rowsBefore = 0
	part := r.split.Parts[r.row.part]
	if part.Start == 0 || r.split.Relayed {
		r.rowsBefore = r.limits.Relay.RowsBefore
		return nil
	}
	head := corpus.Split{Parts: []corpus.Part{{File: part.File, End: part.Start}}}
	return input.Read(r.task.Context(), head, r.env.Columns.Text[:1], r.limits, func(*corpus.Row) error {
		r.rowsBefore++
		return nil
	})
}

// Package task runs a job as stages of tasks over a store.
//
// A task is a pure function from the runs that its [Spec] names to new runs. It writes one file for
// each output, named by attempt, and commits by writing a small manifest last. That one rule gives
// resume (a task with a manifest is not run again), retries and duplicate attempts (they write other
// files with the same contents), and clusters (any process that sees the store can run any task).
//
// In the store, below [Folder]:
//
//	STAGE/NUMBER.done              the manifest: a checksum, a newline, then JSON
//	STAGE/NUMBER-ATTEMPT.OUTPUT    runs, in the format of package shuffle
//
// and, only where other processes run the tasks:
//
//	STAGE/NUMBER.specs             a page of specs, from that task on
//	STAGE/pages                    the numbers at which the pages start
//	STAGE/summary                  all manifests, once the stage is finished
package task

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"strings"
	"time"

	"github.com/batchdedup/batchdedup/internal/base/budget"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/shuffle"
)

// A Task is one attempt at a [Spec]. Its buffers reserve their memory from its Budget.
//
// Errors of its inputs and outputs are sticky: the task's function reads and writes without checks,
// and the first failure fails the task.
type Task struct {
	*budget.Budget
	Number int           // within its stage
	Keys   shuffle.Range // the part of the inputs that it reads

	ctx         context.Context
	runner      *Runner
	shuffler    *shuffle.Shuffler
	spec        *storedSpec
	inputs      Files
	attempt     string
	cursors     []interface{ Err() error }
	outputs     []taskOutput
	files       []*outputFile
	blobReaders []*BlobReader
	toolbox     *toolbox
	tools       []any // that it has taken or made
	keptIn      store.Store
	keptStem    string
	advanced    int64
	uploadSlots int  // that are free
	volatile    bool // an output is only in memory
	err         error
}

// Context returns a context that ends when the task should stop.
func (t *Task) Context() context.Context { return t.ctx }

// Shuffler returns the task's reader of runs and maker of temporary files.
func (t *Task) Shuffler() *shuffle.Shuffler { return t.shuffler }

// Runs returns the runs of an input, for a task that reads it other than once over its own keys.
func Runs[Name ~string](t *Task, input Name) []shuffle.Run { return t.inputs[string(input)] }

// ReadPairs merges the task's part of an input.
func (t *Task) ReadPairs(input PairFile, memory int) *shuffle.PairCursor {
	return watch(t, t.shuffler.Pairs(Runs(t, input), t.Keys, memory))
}

// ReadRecords merges the task's part of an input.
func (t *Task) ReadRecords(input RecordFile, memory int) *shuffle.RecordCursor {
	return watch(t, t.shuffler.Records(Runs(t, input), t.Keys, memory))
}

// FindPairs looks keys up in an input.
func (t *Task) FindPairs(input PairFile) *shuffle.Finder {
	return watch(t, t.shuffler.Finder(Runs(t, input)))
}

// FindRecords looks keys up in an input.
func (t *Task) FindRecords(input RecordFile) *shuffle.Finder {
	return watch(t, t.shuffler.Finder(Runs(t, input)))
}

// ReadStream returns the bytes of an input.
func (t *Task) ReadStream(input StreamFile) io.Reader {
	return watch(t, &streamReader{Reader: t.shuffler.Stream(Runs(t, input))})
}

// watch makes the task fail if the cursor does.
func watch[Cursor interface{ Err() error }](t *Task, cursor Cursor) Cursor {
	t.cursors = append(t.cursors, cursor)
	return cursor
}

// A streamReader keeps its error, which the library that reads it may not pass on intact.
type streamReader struct {
	io.Reader
	err error
}

func (s *streamReader) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	if err != io.EOF {
		s.err = cmp.Or(s.err, err)
	}
	return n, err
}

func (s *streamReader) Err() error { return s.err }

// Fail makes the task fail, for a cause that its function cannot return at once.
func (t *Task) Fail(err error) { t.err = cmp.Or(t.err, err) }

// Err returns the first failure of the task so far.
func (t *Task) Err() error {
	for _, cursor := range t.cursors {
		if err := cursor.Err(); err != nil {
			return err
		}
	}
	return cmp.Or(t.err, t.Overdraft())
}

// Advance reports progress, out of the spec's Weight.
func (t *Task) Advance(n int64) {
	n = min(n, t.spec.Weight-t.advanced)
	if n > 0 {
		t.advanced += n
		t.runner.advance(n)
	}
}

// Notify tells the user something about the work in progress, which is no part of the result.
func (t *Task) Notify(message string) {
	if r := t.runner; r.Notify != nil {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		r.Notify(message)
	}
}

// A taskFunc is the function of a Stage with its types erased.
type taskFunc func(*Task) (note json.RawMessage, err error)

// attempt runs a task once, and commits it.
func (r *Runner) attempt(ctx context.Context, spec *storedSpec, do taskFunc, tools *toolbox) (*manifest, error) {
	slots := 0
	if store.IsURL(r.Store.URL("")) {
		slots = uploadSlots(r.Memory)
	}
	t := &Task{
		Budget: budget.New(r.Memory - slots*uploadMemory), uploadSlots: slots, Number: spec.Number, Keys: spec.Keys,
		ctx: ctx, runner: r, shuffler: r.Shuffler(ctx), spec: spec, inputs: spec.Files(), toolbox: tools,
		attempt: strings.ToLower(rand.Text()[:10]),
	}
	defer t.close()
	done := &manifest{Spec: spec.Digest, Run: spec.Run, Start: time.Now()}
	note, err := do(t)
	// A failed input comes first, since the function's own error is likely to follow from it.
	if err := cmp.Or(t.Err(), err, ctx.Err()); err != nil {
		return nil, err
	}
	done.Note = note
	done.Outputs, err = t.commitOutputs()
	if err != nil {
		return nil, err
	}
	t.Advance(spec.Weight)
	done.End = time.Now()
	if t.volatile {
		return done, nil
	}
	return done, Save(ctx, r.Store, spec.stem()+".done", done)
}

func (t *Task) close() {
	for _, file := range t.files {
		file.abort()
	}
	_ = t.shuffler.Close() // only temporary files are left, which nothing reads
	for _, reader := range t.blobReaders {
		reader.close()
	}
	t.toolbox.leave(t.tools)
}

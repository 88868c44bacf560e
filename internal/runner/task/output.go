package task

import (
	"context"
	"fmt"

	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/shuffle"
)

// A taskOutput is written until the task's function returns, and then finished.
type taskOutput struct {
	name   string
	finish func() ([]shuffle.Run, error)
}

// SortPairs starts an output that takes pairs in any order.
func (t *Task) SortPairs(name PairFile, memory int) *shuffle.PairSorter {
	sorter := shuffle.NewPairSorter(t.newFile(string(name)), memory)
	t.outputs = append(t.outputs, taskOutput{string(name), sorter.Finish})
	return sorter
}

// SortRecords starts an output that takes records in any order.
func (t *Task) SortRecords(name RecordFile, memory int) *shuffle.RecordSorter {
	sorter := shuffle.NewRecordSorter(t.newFile(string(name)), memory)
	t.outputs = append(t.outputs, taskOutput{string(name), sorter.Finish})
	return sorter
}

// WriteRecords starts an output that takes records in order.
func (t *Task) WriteRecords(name RecordFile) *shuffle.RecordWriter {
	writer := shuffle.NewRecordWriter(t.newFile(string(name)))
	t.outputs = append(t.outputs, taskOutput{string(name), writer.Finish})
	return writer
}

// WriteStream starts an output of plain bytes.
func (t *Task) WriteStream(name StreamFile) shuffle.StreamWriter {
	file := t.newFile(string(name))
	file.Compact = true // it is read once and in order, and ids and names have much in common
	writer := shuffle.NewStreamWriter(file)
	t.outputs = append(t.outputs, taskOutput{string(name), writer.Finish})
	return writer
}

// A Cursor is one of package shuffle.
type Cursor interface {
	Save(*shuffle.File) ([]shuffle.Run, error)
}

// Save makes an output of all that a cursor has left.
func (t *Task) Save(name string, cursor Cursor) {
	file := t.newFile(name)
	t.outputs = append(t.outputs, taskOutput{name, func() ([]shuffle.Run, error) { return cursor.Save(file) }})
}

// Keep sends the outputs that the task starts from now on to another store, where they outlive the job.
// Their files' names start with stem.
func (t *Task) Keep(s store.Store, stem string) {
	t.keptIn = s
	t.keptStem = stem
}

func (t *Task) newOutputFile(name string) *outputFile {
	s, stem := t.runner.Store, t.spec.stem()
	if t.keptIn != nil {
		s, stem = t.keptIn, t.keptStem
	}
	w := &outputFile{task: t, store: s, name: fmt.Sprintf("%s-%s.%s", stem, t.attempt, name)}
	t.files = append(t.files, w)
	return w
}

func (t *Task) newFile(name string) *shuffle.File {
	w := t.newOutputFile(name)
	file := shuffle.NewFile(w.name, w)
	file.Compact = t.keptIn != nil || store.IsURL(w.store.URL(""))
	return file
}

// commitOutputs finishes the outputs, makes their files visible, and returns their runs.
func (t *Task) commitOutputs() (Files, error) {
	written := Files{}
	for _, out := range t.outputs {
		runs, err := out.finish()
		if err != nil {
			return nil, err
		}
		if len(runs) > 0 {
			written[out.name] = runs
		}
	}
	atOnce := max(t.Total()/2/uploadMemory, 1)
	return written, Each(t.ctx, atOnce, len(t.files), func(_ context.Context, i int) error { return t.files[i].commit() })
}

// An outputFile is created at the first write, so that an empty output costs no request.
type outputFile struct {
	task  *Task
	store store.Store
	name  string
	file  store.Writer
}

func (o *outputFile) Write(p []byte) (int, error) {
	err := o.task.ctx.Err()
	if err == nil && o.file == nil {
		o.file, err = o.create()
	}
	if err != nil {
		return 0, err
	}
	return o.file.Write(p)
}

func (o *outputFile) create() (store.Writer, error) {
	if store.IsURL(o.store.URL("")) {
		return newUpload(o)
	}
	file, err := o.store.Create(o.task.ctx, o.name)
	if err != nil {
		return nil, err
	}
	return file, nil
}

func (o *outputFile) commit() error {
	file := o.file
	o.file = nil
	if file == nil {
		return nil
	}
	defer file.Abort()
	return file.Commit()
}

func (o *outputFile) abort() {
	if o.file != nil {
		o.file.Abort()
	}
}

package arrowio

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// A file is Arrow IPC in either form: the file, whose footer lets it be cut by batch, or the stream.
// Memory is one batch with all its columns, twice.
type file struct {
	schema *arrow.Schema
	random *ipc.FileReader
	stream *ipc.Reader
	memory *allocator
}

func open(src corpus.Source, limit corpus.Limits) (f *file, err error) {
	defer catch(&err)
	f = &file{memory: &allocator{limit: limit}}
	whole := io.NewSectionReader(src, 0, src.Size)
	head := make([]byte, len(ipc.Magic))
	if _, err := whole.ReadAt(head, 0); err != nil {
		return nil, fmt.Errorf("not an Arrow file: %w", err)
	}
	isFile := string(head) == string(ipc.Magic)
	if !isFile && string(head[:len(continuation)]) != continuation {
		return nil, errors.New("not an Arrow IPC file or stream")
	}
	if err := checkSchema(src, isFile); err != nil {
		return nil, err
	}
	if isFile {
		if f.random, err = ipc.NewFileReader(whole, ipc.WithAllocator(f.memory)); err == nil {
			f.schema = f.random.Schema()
		}
		return f, err
	}
	in := bufio.NewReaderSize(whole, int(min(int64(src.Block), src.Size)))
	messages := messages{ipc.NewMessageReader(in, ipc.WithAllocator(f.memory)), in}
	if f.stream, err = ipc.NewReaderFromMessageReader(messages, ipc.WithAllocator(f.memory)); err == nil {
		f.schema = f.stream.Schema()
	}
	return f, err
}

// messages tells a stream that stops inside a message from one that ends, which the library does not.
type messages struct {
	ipc.MessageReader
	in *bufio.Reader
}

func (m messages) Message() (*ipc.Message, error) {
	prefix, err := m.in.Peek(prefixSize)
	if len(prefix) == 0 {
		return nil, err
	}
	if err != nil || string(prefix[:4]) != continuation || binary.LittleEndian.Uint32(prefix[4:]) > maxMetadata {
		return nil, errCut
	}
	message, err := m.MessageReader.Message()
	isEndMarker := err == io.EOF //nolint:errorlint // only the bare error is
	if !isEndMarker && (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)) {
		err = errCut
	}
	return message, err
}

// batch gives the nth batch, valid until the next, or nil after the last. A stream's come in order.
func (f *file) batch(n int) (record arrow.Record, err error) {
	defer catch(&err)
	switch {
	case f.random != nil && n < f.random.NumRecords():
		return f.random.Record(n)
	case f.random != nil:
		return nil, nil
	case f.stream.Next():
		return f.stream.Record(), nil
	}
	return nil, f.stream.Err()
}

// An allocator stops the library, by a panic that catch turns into an error, before it passes the limit.
type allocator struct {
	memory.GoAllocator
	limit corpus.Limits
	held  int64
}

func (a *allocator) Allocate(size int) []byte {
	if err := a.limit.CheckMemory("the record batch", a.held+int64(size)); err != nil {
		panic(fmt.Errorf("%w, or rewrite the file with smaller batches", err))
	}
	a.held += int64(size)
	return a.GoAllocator.Allocate(size)
}

func (a *allocator) Reallocate(size int, b []byte) []byte {
	grown := a.Allocate(size)
	copy(grown, b)
	a.Free(b)
	return grown
}

func (a *allocator) Free(b []byte) { a.held -= int64(len(b)) }

// catch, when deferred, turns the library's panic on damaged data into an error.
func catch(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("cannot read the Arrow data: %v", cause)
	}
}

// Inspect reads the schema. Pieces are counted in batches, and a stream is one piece.
func Inspect(src corpus.Source, probe corpus.Probe) (layout corpus.Layout, err error) {
	f, err := open(src, probe.Limits())
	if err != nil {
		return layout, err
	}
	for _, field := range flatten(f.schema) {
		layout.Columns = append(layout.Columns, field.Column)
	}
	if f.random == nil {
		layout.Pieces = []corpus.Piece{{End: src.Size, Bytes: src.Size}} // there are fewer batches than bytes
		return layout, nil
	}
	batches := int64(f.random.NumRecords())
	pieces := min(batches, src.Size/int64(src.Block)+1)
	for i := range pieces {
		layout.Pieces = append(layout.Pieces, corpus.Piece{
			Start: batches * i / pieces, End: batches * (i + 1) / pieces, Bytes: src.Size / pieces,
		})
	}
	return layout, nil
}

// Read calls each for the rows of the batches from start to end. A column that the file lacks is null.
func Read(src corpus.Source, start, end int64, columns []corpus.Column, limit corpus.Limits, each corpus.RowFunc) error {
	f, err := open(src, limit)
	if err != nil {
		return err
	}
	offered := flatten(f.schema)
	fields := make([]*field, len(columns))
	items := make([]corpus.Items, len(columns))
	for i, c := range columns {
		if at := slices.IndexFunc(offered, func(f field) bool { return f.Name == c.Name }); at >= 0 {
			fields[i] = &offered[at]
			items[i] = corpus.ItemsFor(c)
		}
	}
	row := corpus.Row{Values: make([]corpus.Value, len(columns))}
	fill := func(record arrow.Record, n int) (err error) {
		defer catch(&err)
		var size int64
		for i, field := range fields {
			if field != nil {
				row.Values[i] = field.value(record, n, &items[i])
				size += int64(len(row.Values[i].Bytes)) + items[i].Size()
			}
		}
		return limit.CheckDocument(size)
	}
	for b := int(start); b < int(end); b++ {
		record, err := f.batch(b)
		if err != nil {
			return fmt.Errorf("batch %d: %w", b, err)
		} else if record == nil {
			break
		}
		for n := range int(record.NumRows()) {
			if err := fill(record, n); err != nil {
				return fmt.Errorf("batch %d, row %d: %w", b, n, err)
			}
			if err := each(&row); err != nil {
				return err
			}
		}
	}
	return nil
}

package task

// A blob holds large values, so that a sort can move short pointers to them instead, as Pebble
// separates values from keys. It is the values' bytes and nothing else: a pointer has the checksum.
//
// A blob stays in the runner's memory while there is room, and the rest of it goes to a file. A manifest
// must not outlive its outputs, so a task with a blob in memory saves none, and a later run redoes it.

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"sort"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/base/pool"
	"github.com/batchdedup/batchdedup/shuffle"
)

// Blobs are listed as runs, one for each task that wrote one, with the keys of that task. A run's Bytes is the
// size of the whole blob, and its End is the size of the tail that went to a file.
type Blobs []shuffle.Run

// A BlobFile names [Blobs].
type BlobFile string

const blobSuffix = ".blob"

// From returns an input in which a task can fetch any value.
func (f BlobFile) From(blobs Blobs) Input {
	return Input{name: string(f) + blobSuffix, runs: blobs, access: whole}
}

// Blobs returns all blobs of an output, in the order of their keys.
func (r Result[Note]) Blobs(output BlobFile) Blobs {
	return Blobs(r.Records(RecordFile(output) + blobSuffix))
}

// A BlobPointer says where in a blob a value is.
type BlobPointer struct {
	Digest xxh3.Uint128
	Offset int64
	Length int
}

// Append appends the pointer's bytes.
func (r BlobPointer) Append(dst []byte) []byte {
	dst = binary.LittleEndian.AppendUint64(dst, r.Digest.Hi)
	dst = binary.LittleEndian.AppendUint64(dst, r.Digest.Lo)
	dst = binary.AppendUvarint(dst, uint64(r.Offset))
	return binary.AppendUvarint(dst, uint64(r.Length))
}

// DecodeBlobPointer reads what Append wrote.
func DecodeBlobPointer(b []byte) BlobPointer {
	digest := xxh3.Uint128{Hi: binary.LittleEndian.Uint64(b), Lo: binary.LittleEndian.Uint64(b[8:])}
	offset, n := binary.Uvarint(b[16:])
	length, _ := binary.Uvarint(b[16+n:])
	return BlobPointer{digest, int64(offset), int(length)}
}

// chunkSize is how much memory is taken for blobs at a time.
const chunkSize = 8 << 20

// residents are the parts of blobs that a runner holds.
type residents struct {
	mutex sync.Mutex
	used  int64
	spare [][]byte           // the unused ends of chunks
	blobs map[string][]chunk // by file name
}

// A chunk is the bytes of a blob from some offset on. No value spans two.
type chunk struct {
	offset int64
	data   []byte
}

// take returns an empty buffer for at least n bytes, or nil if that would pass the limit.
func (r *residents) take(n int, limit int64) []byte {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if last := len(r.spare) - 1; last >= 0 && cap(r.spare[last]) >= n {
		buffer := r.spare[last]
		r.spare = r.spare[:last]
		return buffer
	}
	size := max(n, chunkSize)
	if r.used+int64(size) > limit {
		return nil
	}
	r.used += int64(size)
	return pool.Lasting(size)
}

func (r *residents) add(name string, chunks []chunk) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.blobs == nil {
		r.blobs = map[string][]chunk{}
	}
	r.blobs[name] = chunks
	last := chunks[len(chunks)-1].data
	r.spare = append(r.spare, last[len(last):])
}

func (r *residents) chunksOf(name string) []chunk {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.blobs[name]
}

// A BlobWriter writes one blob.
type BlobWriter struct {
	task   *Task
	limit  int64 // for the runner's residents; zero once the blob has gone on to its file
	chunks []chunk
	file   *bufio.Writer
	run    shuffle.Run
}

// WriteBlob starts an output of values. It goes to memory if that can take all blobs of the stage, which
// are expected to have so many bytes.
func (t *Task) WriteBlob(output BlobFile, expected int64) *BlobWriter {
	name := string(output) + blobSuffix
	file := t.newOutputFile(strings.ReplaceAll(name, ".", "_"))
	w := &BlobWriter{
		task: t, file: bufio.NewWriterSize(file, 256<<10),
		run: shuffle.Run{File: file.name, First: t.Keys.First, Last: t.Keys.Last},
	}
	if expected <= t.runner.Resident {
		w.limit = t.runner.Resident
	}
	t.outputs = append(t.outputs, taskOutput{name, w.finish})
	return w
}

// These are the sizes from which it is cheaper to fetch a value than to sort it. To fetch one from a
// file takes a system call, and a whole page from the disk if the cache has lost it.
const (
	leastInMemory = 128
	leastInFile   = 512
)

// IsWorthAdding reports whether a value is long enough to be stored apart.
func (w *BlobWriter) IsWorthAdding(value []byte) bool {
	if w.limit == 0 {
		return len(value) >= leastInFile
	}
	return len(value) >= leastInMemory
}

// Add adds a value.
func (w *BlobWriter) Add(value []byte) BlobPointer {
	r := BlobPointer{Digest: xxh3.Hash128(value), Offset: w.run.Bytes, Length: len(value)}
	if last := w.chunkFor(len(value)); last != nil {
		last.data = append(last.data, value...)
	} else {
		_, _ = w.file.Write(value) // a failure sticks until Flush
		w.run.End += int64(len(value))
	}
	w.run.Count++
	w.run.Bytes += int64(len(value))
	w.run.Sum = w.run.Sum*31 + r.Digest.Lo
	return r
}

// chunkFor returns a chunk with room for n more bytes, or nil.
func (w *BlobWriter) chunkFor(n int) *chunk {
	if w.limit == 0 {
		return nil
	}
	if last := len(w.chunks) - 1; last >= 0 && cap(w.chunks[last].data)-len(w.chunks[last].data) >= n {
		return &w.chunks[last]
	}
	buffer := w.task.runner.residents.take(n, w.limit)
	if buffer == nil {
		w.limit = 0
		return nil
	}
	w.chunks = append(w.chunks, chunk{w.run.Bytes, buffer})
	return &w.chunks[len(w.chunks)-1]
}

func (w *BlobWriter) finish() ([]shuffle.Run, error) {
	if w.run.Count == 0 {
		return nil, nil
	}
	if len(w.chunks) > 0 {
		w.task.runner.residents.add(w.run.File, w.chunks)
		w.task.volatile = true
	}
	return []shuffle.Run{w.run}, w.file.Flush()
}

// A BlobReader fetches values. Blobs are only ever in a local folder.
type BlobReader struct {
	task   *Task
	blobs  []shuffle.Run
	chunks [][]chunk  // of each blob
	files  []*os.File // of each blob, once the runner shares it
	buffer []byte
}

// ReadBlobs returns a reader of an input. It holds the largest value that it has read from a file.
func (t *Task) ReadBlobs(input BlobFile) *BlobReader {
	r := &BlobReader{task: t, blobs: Runs(t, input+blobSuffix)}
	for _, blob := range r.blobs {
		r.chunks = append(r.chunks, t.runner.residents.chunksOf(blob.File))
	}
	r.files = make([]*os.File, len(r.blobs))
	t.runner.blobFiles.enter()
	t.blobReaders = append(t.blobReaders, r)
	return r
}

// Fetch returns a value of the blob that covers a key. It is valid until the next call.
func (r *BlobReader) Fetch(key uint64, ref BlobPointer) ([]byte, error) {
	i := sort.Search(len(r.blobs), func(i int) bool { return r.blobs[i].Last >= key })
	blob, chunks := &r.blobs[i], r.chunks[i]
	offset := ref.Offset - (blob.Bytes - blob.End)
	if offset < 0 {
		c := chunks[sort.Search(len(chunks), func(i int) bool { return chunks[i].offset > ref.Offset })-1]
		return c.data[ref.Offset-c.offset:][:ref.Length:ref.Length], nil
	}
	r.buffer = pool.Grow(r.buffer[:0], ref.Length)[:ref.Length]
	n, err := r.readAt(i, offset)
	switch {
	case n == ref.Length && xxh3.Hash128(r.buffer) == ref.Digest:
		return r.buffer, nil
	case n == ref.Length || errors.Is(err, io.EOF) || errors.Is(err, fs.ErrNotExist):
		return nil, &shuffle.CorruptError{File: blob.File, Offset: offset, Cause: "a value is missing or has the wrong checksum"}
	}
	return nil, cmp.Or(err, io.ErrUnexpectedEOF)
}

// readAt fills the buffer from the file of the ith blob.
func (r *BlobReader) readAt(i int, offset int64) (int, error) {
	file := r.files[i]
	if file == nil {
		runner := r.task.runner
		opened, shared, err := runner.blobFiles.open(runner.Store.URL(r.blobs[i].File), openBlobs*runner.Sizes.Workers)
		if err != nil {
			return 0, err
		}
		file = opened
		if shared {
			r.files[i] = file
		} else {
			defer file.Close()
		}
	}
	return file.ReadAt(r.buffer, offset)
}

func (r *BlobReader) close() { r.task.runner.blobFiles.leave() }

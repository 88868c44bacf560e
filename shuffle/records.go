package shuffle

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/batchdedup/batchdedup/internal/base/pool"
)

const (
	recordBlockSize = 64 << 10
	lookupBlockSize = 8 << 10
	arenaChunkSize  = 256 << 10
)

// A RecordWriter writes records that are already in order, by key and then by value, as one run.
type RecordWriter struct {
	file        *File
	count       int
	first, last uint64
	blockSize   int
}

// NewRecordWriter starts a run in file.
func NewRecordWriter(file *File) *RecordWriter {
	return &RecordWriter{file: file, blockSize: recordBlockSize}
}

// ForLookups has the run written in small blocks, so that a Finder decodes little but the records that it is asked for.
func (w *RecordWriter) ForLookups() { w.blockSize = lookupBlockSize }

// Add adds a record whose value is the parts, joined.
func (w *RecordWriter) Add(key uint64, parts ...[]byte) {
	size := length(parts)
	if size >= w.blockSize { // its neighbours can then be found without decoding it
		w.endBlock()
	}
	if w.count == 0 {
		w.first = key
	}
	w.last = key
	w.count++
	room := w.file.extend(8 + (bits.Len(uint(size|1))+6)/7 + size)
	binary.LittleEndian.PutUint64(room, key)
	appendValue(room[8:8], parts)
	if w.file.open >= w.blockSize {
		w.endBlock()
	}
}

func (w *RecordWriter) endBlock() {
	if w.count > 0 {
		w.file.add(true, w.count, w.first, w.last)
		w.count = 0
	}
}

// Finish ends the run, and returns it if it has any records.
func (w *RecordWriter) Finish() ([]Run, error) {
	w.endBlock()
	runs := w.file.endRun(nil)
	return runs, w.file.err
}

func length(parts [][]byte) (n int) {
	for _, part := range parts {
		n += len(part)
	}
	return n
}

func appendValue(dst []byte, parts [][]byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(length(parts)))
	for _, part := range parts {
		dst = append(dst, part...)
	}
	return dst
}

func cutValue(b []byte) (value, rest []byte) {
	size, n := binary.Uvarint(b)
	end := n + int(size)
	return b[n:end:end], b[end:]
}

// A RecordSorter writes records, in any order, to a file as runs sorted by key and then by value.
// Values stay where they were put; only pairs of key and address are sorted.
type RecordSorter struct {
	writer  RecordWriter
	memory  int
	used    int
	chunks  [][]byte
	entries []Pair
	radix   radix
	runs    []Run
	touched byte // keeps the compiler from dropping the loads of touch
}

// NewRecordSorter returns a sorter that holds about memory bytes, and one record more.
func NewRecordSorter(file *File, memory int) *RecordSorter {
	return &RecordSorter{writer: *NewRecordWriter(file), memory: min(memory, 4*maxPairs*pairSize)}
}

// Add adds a record whose value is the parts, joined.
func (s *RecordSorter) Add(key uint64, parts ...[]byte) {
	size := length(parts) + binary.MaxVarintLen32
	last := len(s.chunks) - 1
	if last < 0 || cap(s.chunks[last])-len(s.chunks[last]) < size {
		last++
		if last > 0 {
			s.used += cap(s.chunks[last-1]) - len(s.chunks[last-1])
		}
		s.chunks = append(s.chunks, pool.Get[byte](max(size, arenaChunkSize))[:0])
	}
	chunk := &s.chunks[last]
	s.entries = append(pool.Grow(s.entries, max(len(s.entries)+1, 1024)), Pair{key, uint64(last)<<32 | uint64(len(*chunk))})
	*chunk = appendValue(*chunk, parts)
	s.used += size + 3*pairSize
	if s.used >= s.memory {
		s.spill()
	}
}

func (s *RecordSorter) value(entry Pair) []byte {
	value, _ := cutValue(s.chunks[entry.Value>>32][uint32(entry.Value):])
	return value
}

// touch brings the values of the first few entries into the cache, and returns how many those are. Their
// loads wait for memory side by side, where copying them would wait for one after another.
func (s *RecordSorter) touch(entries []Pair) int {
	entries = entries[:min(len(entries), 64)]
	for _, entry := range entries {
		s.touched += s.chunks[entry.Value>>32][uint32(entry.Value)]
	}
	return len(entries)
}

func (s *RecordSorter) spill() {
	s.radix.sort(s.entries)
	touched := 0
	for rest := s.entries; len(rest) > 0; {
		if done := len(s.entries) - len(rest); done >= touched {
			touched = done + s.touch(rest)
		}
		n := 1
		for n < len(rest) && rest[n].Key == rest[0].Key {
			n++
		}
		if n > 1 {
			slices.SortFunc(rest[:n], func(a, b Pair) int { return bytes.Compare(s.value(a), s.value(b)) })
		}
		for _, entry := range rest[:n] {
			s.writer.Add(entry.Key, s.value(entry))
		}
		rest = rest[n:]
	}
	s.writer.endBlock()
	s.runs = s.writer.file.endRun(s.runs)
	for _, chunk := range s.chunks {
		pool.Put(chunk)
	}
	s.chunks, s.entries, s.used = nil, s.entries[:0], 0
}

// Finish writes what is left, and returns the runs.
func (s *RecordSorter) Finish() ([]Run, error) {
	s.spill()
	pool.Put(s.entries)
	s.entries = nil
	s.radix.release()
	_, err := s.writer.Finish()
	return s.runs, err
}

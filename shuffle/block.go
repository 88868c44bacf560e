package shuffle

// The format of a file, version 1. Numbers are little-endian.
//
//	file   = run...
//	run    = block... index
//	block  = "BD" version:u8 codec:u8 length:u32 crc:u32 payload
//	index  = a block of pairs: (key, offset of a block), for every block or every 2^k-th
//
// A block's key in the index is at most its first key, and at least the last key before it. The lower of these is
// written, which spares a reader who wants the block's first key the block before.
//
// The CRC-32C covers the first eight bytes of the header and the payload as stored. Codec 0 is
// none and 1 is S2. A payload of pairs is
//
//	count:u16 keyWidth:u8 valueWidth:u8 firstKey:u64 leastValue:u64 (keyDelta value-leastValue)... 0:u64
//
// with each delta and value cut to its width in bytes. A payload of records is
//
//	(key:u64 length:uvarint value)...
//
// and a payload of a stream is its bytes.

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"sort"

	"github.com/klauspost/compress/s2"

	"github.com/batchdedup/batchdedup/internal/base/ahead"
	"github.com/batchdedup/batchdedup/internal/base/pool"
)

const (
	magic      = "BD"
	version    = 1
	headerSize = 12
	codecNone  = 0
	codecS2    = 1

	// maxMarks bounds a run's index. A longer run marks only every second block, and so on.
	maxMarks = 1 << 15
	// writeSize is what writes are aligned to, which lets the kernel cache them in large pieces.
	writeSize = 256 << 10
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A CorruptError reports a file that is missing, cut short or fails its checksum.
type CorruptError struct {
	File   string
	Offset int64
	Cause  string
}

func (e *CorruptError) Error() string {
	return fmt.Sprintf("%s is damaged at byte %d: %s", e.File, e.Offset, e.Cause)
}

// A File receives runs, one after another.
type File struct {
	// Compact has records compressed wherever that saves space, which pays in a bucket or in a file
	// that is kept. Otherwise they are compressed only where they shrink so much that it saves time.
	Compact bool

	name    string
	w       io.Writer
	spiller *Shuffler // set for a temporary file, which is created when first needed
	pending []byte    // whole blocks, and then the one that is open
	open    int       // bytes of that one so far, with its header
	offset  int64     // of the end of the last whole block
	err     error

	run    Run
	marks  []Pair
	blocks int // in the run so far
	stride int // blocks from one mark to the next
	skip   int // bytes to store before compression is tried again

	tried, packed int // the size of the latest payloads, before and after compression
}

// NewFile returns a File that writes to w, and whose runs will be read from the Source under name.
func NewFile(name string, w io.Writer) *File { return &File{name: name, w: w} }

// Spill returns a temporary File, whose runs only this Shuffler can read.
func (s *Shuffler) Spill() *File { return &File{name: "temporary file", spiller: s} }

// extend returns n more bytes of the open block's payload to fill in. It opens a block if need be.
func (f *File) extend(n int) []byte {
	end := len(f.pending) + n
	if f.open == 0 {
		end += headerSize
	}
	if end > cap(f.pending) {
		f.pending = pool.Grow(f.pending, max(end, min(4*end, 2*writeSize)))
	}
	f.open += end - len(f.pending)
	f.pending = f.pending[:end]
	return f.pending[end-n:]
}

// add enters the open block, of count records with keys from first to last, in the current run.
func (f *File) add(compress bool, count int, first, last uint64) {
	if f.blocks == 0 {
		f.run = Run{File: f.name, Start: f.offset, First: first, Last: first}
		f.marks, f.stride = f.marks[:0], 1
	}
	if f.blocks%f.stride == 0 {
		if len(f.marks) == maxMarks {
			for i := range maxMarks / 2 {
				f.marks[i] = f.marks[2*i]
			}
			f.marks, f.stride = f.marks[:maxMarks/2], 2*f.stride
		}
		f.marks = append(f.marks, Pair{f.run.Last, uint64(f.offset)})
	}
	f.blocks++
	f.run.Last = last
	f.run.Count += int64(count)
	f.run.Bytes += int64(f.open - headerSize)
	f.run.Largest = max(f.run.Largest, f.open-headerSize)
	f.frame(compress)
}

// shrink compresses a payload in place, unless it would grow, and returns its size and codec. Data
// that proves not worth the trouble is then left alone for a while.
func (f *File) shrink(payload []byte) (size int, codec byte) {
	packed := s2.Encode(pool.Get[byte](s2.MaxEncodedLen(len(payload))), payload) //nolint:staticcheck // S2 is part of the stored format
	defer pool.Put(packed)
	f.tried += len(payload)
	f.packed += len(packed)
	if f.tried >= recordBlockSize/2 { // a small block says too little of the next
		if f.packed > f.tried/4*3 || !f.Compact && f.packed > f.tried/10 {
			f.skip = 8 << 20
		}
		f.tried, f.packed = 0, 0
	}
	if len(packed) >= len(payload) {
		return len(payload), codecNone
	}
	return copy(payload, packed), codecS2
}

// frame closes the open block.
func (f *File) frame(compress bool) {
	start, size, codec := len(f.pending)-f.open, f.open-headerSize, byte(codecNone)
	f.skip -= size
	if compress && f.skip < 0 {
		size, codec = f.shrink(f.pending[start+headerSize:])
	}
	block := f.pending[start : start+headerSize+size]
	copy(block, magic)
	block[2], block[3] = version, codec
	binary.LittleEndian.PutUint32(block[4:], uint32(size))
	crc := checksum(block)
	binary.LittleEndian.PutUint32(block[8:], crc)
	f.run.Sum = fold(f.run.Sum, crc)
	f.pending, f.open = f.pending[:start+len(block)], 0
	f.offset += int64(len(block))
	if rest := int(f.offset % writeSize); len(f.pending) > rest {
		f.flush(rest)
	}
}

// fold adds a block's checksum to a run's.
func fold(sum uint64, crc uint32) uint64 { return (sum + uint64(crc)) * 0x9e3779b97f4a7c15 }

func checksum(block []byte) uint32 {
	return crc32.Update(crc32.Checksum(block[:8], castagnoli), castagnoli, block[headerSize:])
}

// flush writes all but the last so many bytes.
func (f *File) flush(rest int) {
	whole := len(f.pending) - rest
	if f.err == nil && f.w == nil {
		f.w, f.err = f.spiller.TempFile()
	}
	if f.err == nil {
		_, f.err = f.w.Write(f.pending[:whole])
	}
	f.pending = f.pending[:copy(f.pending, f.pending[whole:])]
	if cap(f.pending) > 4*writeSize {
		stretched := f.pending
		f.pending = pool.Get[byte](2 * writeSize)[:len(stretched)]
		copy(f.pending, stretched)
		pool.Put(stretched)
	}
}

// reuse empties a buffer, and lets go of one that a huge record has stretched.
func reuse(buffer []byte) []byte {
	if cap(buffer) > 4*writeSize {
		pool.Put(buffer)
		return nil
	}
	return buffer[:0]
}

// endRun writes the index of the current run, if it has any records, and appends the run to runs.
func (f *File) endRun(runs []Run) []Run {
	if f.blocks == 0 {
		return runs
	}
	f.blocks = 0
	f.run.Index = f.offset
	f.packPairs(f.marks)
	f.frame(false)
	f.flush(0)
	pool.Put(f.pending)
	f.pending, f.run.End = nil, f.offset
	if f.spiller != nil {
		f.run.temp, _ = f.w.(*os.File)
	}
	return append(runs, f.run)
}

// A blockReader reads the blocks of one run that lie between two offsets.
type blockReader struct {
	shuffler    *Shuffler
	run         Run
	request     int
	offset, end int64         // of the next block, and past the last one wanted
	ahead       []byte        // what has been read from offset on
	remote      *ahead.Reader // if set, it fetches what follows that
	buffer      []byte
	decoded     []byte
	marks       []Pair
	sum         uint64 // of the blocks read
}

// blocks returns a reader of those blocks of the run that may hold keys of the range.
func (s *Shuffler) blocks(run Run, keys Range, request int) (*blockReader, error) {
	r := &blockReader{shuffler: s, run: run, request: request, offset: run.Start, end: run.Index}
	if keys.First <= run.First && keys.Last >= run.Last || run.Index-run.Start <= int64(s.request/8) {
		return r, nil
	}
	if err := r.seek(keys.First); err != nil {
		return nil, err
	}
	if i := sort.Search(len(r.marks), func(i int) bool { return r.marks[i].Key > keys.Last }); i < len(r.marks) {
		r.end = int64(r.marks[i].Value)
	}
	r.marks = nil
	return r, nil
}

// seek skips blocks that the index shows to hold only keys below key.
func (r *blockReader) seek(key uint64) error {
	if r.marks == nil {
		index := blockReader{shuffler: r.shuffler, run: r.run, request: int(r.run.End - r.run.Index), offset: r.run.Index, end: r.run.End}
		payload, err := index.next()
		if err != nil {
			return err
		}
		r.marks = unpackPairs(nil, payload)
		index.release()
	}
	i := sort.Search(len(r.marks), func(i int) bool { return r.marks[i].Key >= key })
	if i > 0 && int64(r.marks[i-1].Value) > r.offset {
		target := int64(r.marks[i-1].Value)
		r.ahead = r.ahead[min(target-r.offset, int64(len(r.ahead))):]
		r.offset = target
	}
	return nil
}

// next returns the payload of the next block, valid until the next call, or nil at the end.
func (r *blockReader) next() ([]byte, error) {
	if r.offset >= r.end {
		r.release()
		return nil, nil
	}
	if err := r.fill(headerSize); err != nil {
		return nil, err
	}
	if string(r.ahead[:2]) != magic || r.ahead[2] != version {
		return nil, r.corrupt("no block of format version 1 starts here")
	}
	size := headerSize + int(binary.LittleEndian.Uint32(r.ahead[4:]))
	if size > headerSize+s2.MaxEncodedLen(max(r.run.Largest, int(r.run.End-r.run.Index))) {
		return nil, r.corrupt("impossible block length")
	}
	if err := r.fill(size); err != nil {
		return nil, err
	}
	block := r.ahead[:size]
	crc := checksum(block)
	if crc != binary.LittleEndian.Uint32(block[8:]) {
		return nil, r.corrupt("wrong checksum")
	}
	r.sum = fold(r.sum, crc)
	r.ahead, r.offset = r.ahead[size:], r.offset+int64(size)
	if block[3] == codecNone {
		return block[headerSize:], nil
	}
	size, err := s2.DecodedLen(block[headerSize:])
	if err == nil {
		r.decoded = pool.Grow(reuse(r.decoded), size)[:size]
		_, err = s2.Decode(r.decoded, block[headerSize:])
	}
	if err != nil {
		return nil, r.corrupt(err.Error())
	}
	return r.decoded, nil
}

// release gives up the reader's buffers, and with them the last payload.
func (r *blockReader) release() {
	pool.Put(r.buffer)
	pool.Put(r.decoded)
	if r.remote != nil {
		r.remote.Close()
	}
	r.buffer, r.decoded, r.ahead = nil, nil, nil
}

// fill reads until at least n bytes lie ahead.
func (r *blockReader) fill(n int) error {
	have := len(r.ahead)
	if have >= n {
		return nil
	}
	if int64(n) > r.end-r.offset {
		return r.corrupt("a block overruns its run")
	}
	if err := r.shuffler.ctx.Err(); err != nil {
		return err
	}
	want, old := int(min(int64(max(n, pool.Fit[byte](r.request))), r.end-r.offset)), r.buffer
	if cap(old) < want || cap(old) > 2*max(want, r.request, writeSize) {
		r.buffer = pool.Get[byte](want)
		defer pool.Put(old)
	}
	copy(r.buffer[:want], r.ahead)
	r.ahead = r.buffer[:want]
	got, err := r.readAt(r.ahead[have:], r.offset+int64(have))
	switch {
	case got == want-have:
		return nil
	case errors.Is(err, io.EOF):
		return r.corrupt("the file is cut short")
	case errors.Is(err, fs.ErrNotExist):
		return r.corrupt("the file is missing")
	}
	return err
}

func (r *blockReader) readAt(p []byte, offset int64) (int, error) {
	switch {
	case r.run.temp != nil:
		return r.run.temp.ReadAt(p, offset)
	case r.remote != nil:
		n, err := r.remote.ReadAt(p, offset)
		r.remote.Expect(offset+int64(n), r.end)
		return n, err
	}
	return r.shuffler.source.ReadAt(r.shuffler.ctx, r.run.File, p, offset)
}

func (r *blockReader) corrupt(cause string) error {
	return &CorruptError{File: r.run.File, Offset: r.offset, Cause: cause}
}

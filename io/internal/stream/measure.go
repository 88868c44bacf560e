package stream

import (
	"encoding/binary"
	"io"
	"math"

	"github.com/klauspost/compress/zstd"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// measuredBytes is how much content shows how tightly a file is packed.
const measuredBytes = 4 << 20

// Measure tells what the planner needs in order to cut a file into parts for [OpenPart].
func Measure(src corpus.Source) (corpus.Content, error) {
	src = src.ForHead()
	src.Block *= 4
	counted := &countedFile{ReaderAt: src.ReaderAt}
	src.ReaderAt = counted
	limit := corpus.ProcessLimits()
	r, err := Open(src, 0, limit)
	if err != nil {
		return corpus.Content{}, err
	}
	defer r.Close()
	content := corpus.Content{Size: src.Size, Decoder: limit.Memory - r.limit.Memory}
	if r.Plain() {
		return content, nil
	}
	content.Size, err = io.CopyN(io.Discard, r, measuredBytes)
	if err != nil { // the end, or a fault that reading the rows will report
		return content, nil //nolint:nilerr // see above
	}
	estimate := float64(src.Size) * measuredBytes / float64(counted.bytes)
	stated, err := statedSize(src, estimate)
	// An estimate that is too low leaves the last part large, while one that is too high only leaves it empty.
	content.Size = int64(estimate * 1.2)
	if r.encoding == nil && stated > estimate*0.7 && stated < estimate*1.5 {
		content.Size = int64(stated)
	}
	return content, err
}

// statedSize gives the size that the first zstd frame or the last gzip member claims, or 0. That is the whole
// content's if there is no other. A member gives only 32 bits of it, so the rest is taken from an estimate.
func statedSize(src corpus.Source, estimate float64) (float64, error) {
	head := make([]byte, min(headSize, src.Size))
	if _, err := io.ReadFull(io.NewSectionReader(src, 0, src.Size), head); err != nil {
		return 0, err
	}
	if string(head[:len(gzipMagic)]) != gzipMagic {
		var frame zstd.Header
		_ = frame.Decode(head) // which leaves the size at 0 for any other compression
		return float64(frame.FrameContentSize), nil
	}
	var low uint32
	err := binary.Read(io.NewSectionReader(src, src.Size-4, 4), binary.LittleEndian, &low)
	const wrap = 1 << 32
	return float64(low) + wrap*math.Round((estimate-float64(low))/wrap), err
}

// A countedFile counts the bytes that are read of it.
type countedFile struct {
	io.ReaderAt
	bytes int64
}

func (f *countedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.ReaderAt.ReadAt(p, offset)
	f.bytes += int64(n)
	return n, err
}

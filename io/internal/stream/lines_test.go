package stream

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/batchdedup/batchdedup/io/corpus"
)

type countingReader struct {
	*strings.Reader
	read int64
}

func (c *countingReader) ReadAt(p []byte, offset int64) (int, error) {
	c.read += int64(len(p))
	return c.Reader.ReadAt(p, offset)
}

func TestNumberingBadLinesReadsAFileAboutOnce(t *testing.T) {
	const line, lines, linesInPiece = "123456789\n", 100_000, 1000
	file := &countingReader{Reader: strings.NewReader(strings.Repeat(line, lines))}
	src := corpus.Source{ReaderAt: file, File: corpus.File{Path: t.TempDir(), Size: file.Size()}, Block: 1 << 10}
	for first := lines - linesInPiece; first > 0; first -= linesInPiece {
		w, err := OpenWindow(src, int64(first*len(line)), corpus.ProcessLimits())
		if err != nil {
			t.Fatal(err)
		}
		if got, want := w.At(0, errors.New("bad")).Error(), fmt.Sprintf("line %d: bad", first+1); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	if file.read > 2*src.Size {
		t.Errorf("read %d bytes of a file of %d", file.read, src.Size)
	}
}

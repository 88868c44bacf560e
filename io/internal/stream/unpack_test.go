package stream

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/gzip"
)

func packed(level int, texts ...[]byte) []byte {
	var file bytes.Buffer
	w, _ := gzip.NewWriterLevel(nil, level)
	for _, text := range texts {
		w.Reset(&file)
		_, _ = w.Write(text)
		_ = w.Close()
	}
	return file.Bytes()
}

func TestMembersSideBySideReadAsOneAfterAnother(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var text []byte
	for len(text) < 8*chunkSize {
		text = fmt.Appendf(text, "%x ", random.Uint32())
	}
	many := packed(1, slices.Collect(slices.Chunk(text, 20_000))...)
	flipped := bytes.Clone(many)
	flipped[len(many)/2] ^= 1
	for name, file := range map[string][]byte{
		"one":           packed(1, text),
		"many":          many,
		"empty ones":    slices.Concat(packed(1, nil, nil), many, packed(1, nil)),
		"stored inside": slices.Concat(many, packed(gzip.NoCompression, many), many),
		"swelling":      slices.Concat(packed(1, text[:9], make([]byte, guessContent), text[:9]), many),
		"cut":           many[:len(many)-chunkSize],
		"flipped":       flipped,
		"garbage":       slices.Concat(many, text[:99], many),
	} {
		oracle, _ := gzip.NewReader(bytes.NewReader(file))
		want, wantErr := io.ReadAll(oracle)
		got, err := io.ReadAll(newMemberReader(bytes.NewReader(file), 3))
		if !bytes.Equal(got, want) || fmt.Sprint(err) != fmt.Sprint(wantErr) {
			t.Errorf("%s: read %d bytes and %v, want %d and %v", name, len(got), err, len(want), wantErr)
		}
	}
	g := guess{chunk: many[chunkSize : 2*chunkSize]}
	if g.inflate(); g.end-g.start < chunkSize*9/10 {
		t.Errorf("only the bytes from %d to %d of a chunk were inflated ahead", g.start, g.end)
	}
}

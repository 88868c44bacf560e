package task

import (
	"bytes"
	"testing"

	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/shuffle"
)

func TestABlobGoesOnToItsFileWhenMemoryIsFull(t *testing.T) {
	work, err := store.OpenScratch(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	r := NewRunner(WithScale(t.Context(), Scale{Resident: 2 * chunkSize}), work, Resources{Memory: 1 << 30, Workers: 1})
	value := func(i int) []byte { return bytes.Repeat([]byte{byte(i)}, 3<<20+i) }
	write := NewStage("write", func(_ *Runner, task *Task, _ None) (pointers []BlobPointer, _ error) {
		w := task.WriteBlob("values", 1)
		short := make([]byte, leastInFile-1)
		worthInMemory := w.IsWorthAdding(short)
		for i := range 7 {
			pointers = append(pointers, w.Add(value(i)))
		}
		if !worthInMemory || w.IsWorthAdding(short) {
			t.Error("a short value should be worth adding to memory, and not to the file")
		}
		return pointers, nil
	})
	written, err := write.Run(t.Context(), r, []Spec[None]{{Part: Part{Keys: shuffle.All()}}})
	if err != nil {
		t.Fatal(err)
	}
	blob := written.Blobs("values")[0]
	if inFile := int(blob.End >> 20); inFile != 3*3 {
		t.Errorf("%d MiB are in the file, where three values should be", inFile)
	}
	read := NewStage("read", func(_ *Runner, task *Task, _ None) (None, error) {
		reader := task.ReadBlobs("values")
		for i, pointer := range written.Notes[0] {
			got, err := reader.Fetch(0, DecodeBlobPointer(pointer.Append(nil)))
			if err != nil || !bytes.Equal(got, value(i)) {
				t.Errorf("value %d has %d bytes, with %v", i, len(got), err)
			}
		}
		return None{}, nil
	})
	var part Part
	part.Add(BlobFile("values").From(written.Blobs("values")))
	if _, err := read.Run(t.Context(), r, []Spec[None]{{Part: part}}); err != nil {
		t.Fatal(err)
	}
}

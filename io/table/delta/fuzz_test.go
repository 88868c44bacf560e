package delta

import (
	"bytes"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/batchdedup/batchdedup/io/corpus"
)

func FuzzLog(f *testing.F) {
	f.Add([]byte(`{"protocol":{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":["deletionVectors"]}}
{"metaData":{"schemaString":"{}","partitionColumns":["day"],"configuration":{}}}
{"add":{"path":"a%20b.parquet","size":1,"deletionVector":{"storageType":"u","pathOrInlineDv":"ab^-aqEH.-t@S}K{vb[*k^","offset":1}}}
{"txn":{"appId":"x"}}`))
	f.Fuzz(func(t *testing.T, log []byte) {
		s := snapshot{transactions: map[string]bool{}}
		actions := 0
		src := corpus.Source{ReaderAt: bytes.NewReader(log), File: corpus.File{Size: int64(len(log))}, Block: 64}
		_ = readJSON(src, func(a *action) error { // a damaged log is refused
			s.note(a, "0.json")
			actions++
			return nil
		})
		if 2*actions > len(log) {
			t.Errorf("%d bytes gave %d actions", len(log), actions)
		}
	})
}

// A vector that is accepted is written and read back unchanged.
func FuzzDeletionVector(f *testing.F) {
	native, _ := decodeZ85("wi5b=000010000siXQKl0rr91000f55c8Xg0@@D72lkbi5=-{L")
	f.Add(native, int64(6))
	portable := newVectorFile("")
	if _, err := portable.add(roaring64.BitmapOf(1, 2, 3, 70_000, 1<<33)); err != nil {
		f.Fatal(err)
	}
	f.Add(portable.data[5:len(portable.data)-4], int64(5))
	f.Fuzz(func(t *testing.T, data []byte, cardinality int64) {
		positions, err := (&vector{Cardinality: cardinality}).decode(data)
		if err != nil {
			return
		}
		file := newVectorFile("")
		written, err := file.add(positions.Clone())
		if err != nil {
			t.Fatal(err)
		}
		again, err := written.read(corpus.Source{ReaderAt: bytes.NewReader(file.data)})
		if err != nil || !again.Equals(positions) {
			t.Errorf("the vector came back as another: %v", err)
		}
	})
}

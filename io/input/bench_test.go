package input_test

import (
	"os"
	"testing"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
)

// BenchmarkRead reads the text column of the corpus that BATCHDEDUP_CORPUS names.
func BenchmarkRead(b *testing.B) {
	location := os.Getenv("BATCHDEDUP_CORPUS")
	if location == "" {
		b.Skip("BATCHDEDUP_CORPUS is not set")
	}
	columns := []corpus.Column{{Name: "text", Type: corpus.String}}
	files, err := input.List(b.Context(), []string{location}, nil)
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		splits, err := input.Splits(b.Context(), files, columns, func(total int64) int64 { return total / 16 })
		if err != nil {
			b.Fatal(err)
		}
		var size int
		for _, split := range splits {
			err := input.Read(b.Context(), split, columns, corpus.Limits{Memory: 1 << 30, Document: 1 << 30}, func(row *corpus.Row) error {
				size += len(row.Values[0].Bytes)
				return nil
			})
			if err != nil {
				b.Fatal(err)
			}
		}
		b.SetBytes(int64(size))
	}
}

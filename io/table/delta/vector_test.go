package delta

import (
	"slices"
	"testing"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// The values are the examples in the protocol's section on deletion vector descriptors.
func TestVectorsOfTheProtocol(t *testing.T) {
	stored := vector{StorageType: storedByUUID, PathOrInlineDv: "ab^-aqEH.-t@S}K{vb[*k^"}
	const want = "s3://mytable/ab/deletion_vector_d2c639aa-8816-431a-aaf6-d3fe2512ff61.bin"
	if got, err := stored.location("s3://mytable"); got != want {
		t.Errorf("got %s, %v", got, err)
	}
	inline := vector{
		StorageType: storedInline, PathOrInlineDv: "wi5b=000010000siXQKl0rr91000f55c8Xg0@@D72lkbi5=-{L",
		SizeInBytes: 40, Cardinality: 6,
	}
	limit := corpus.Limits{Memory: 1 << 20}
	if got, err := inline.load(t.Context(), "", limit); err != nil || !slices.Equal(got.ToArray(), []uint64{3, 4, 7, 11, 18, 29}) {
		t.Errorf("got %v, %v", got, err)
	}
	inline.Cardinality++
	if _, err := inline.load(t.Context(), "", limit); !corpus.IsInputError(err) {
		t.Errorf("a vector with too few positions gave %v", err)
	}
}

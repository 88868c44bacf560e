package cluster

import (
	"bytes"
	"slices"
	"testing"

	"github.com/batchdedup/batchdedup/io/corpus"
)

func TestTheIDOfALabelLacksItsPlace(t *testing.T) {
	for _, value := range []corpus.Value{corpus.Text([]byte("page")), corpus.Int(7), {}} {
		id := value.Append(nil)
		for _, place := range [][]byte{nil, {13, 1, 2, 3}} {
			if got := idOf(slices.Concat(id, place)); !bytes.Equal(got, id) {
				t.Errorf("got %q, want %q", got, id)
			}
		}
	}
}

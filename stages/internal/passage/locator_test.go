package passage

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/batchdedup/batchdedup/internal/base/words"
)

func TestALocatorAgreesWithAListOfAllWordsAndHoldsFew(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	parts := []string{"a", "word", " ", "\n", "½", "é", "e\u0301", "漢字", "。", strings.Repeat("-", 700)}
	var text []byte
	for range 20_000 {
		text = append(text, parts[random.IntN(len(parts))]...)
	}
	var tokeniser Tokeniser
	locator := tokeniser.NewLocator()
	for _, text := range [][]byte{text, text[:2_000], []byte(strings.Repeat("没有空格的句子。", 5_000))} {
		all := new(words.Splitter).Locate(nil, text)
		locator.Reset(text)
		for range 5_000 {
			first := random.IntN(len(all))
			last := first + random.IntN(len(all)-first)
			want := words.Range{Start: all[first].Start, End: all[last].End}
			if got := locator.Bytes(first, last+1); got != want {
				t.Fatalf("words %d to %d are at %v, want %v", first, last, got, want)
			}
		}
	}
	if held := cap(locator.units); held > locatedBytes {
		t.Errorf("it has held the places of %d words at once", held)
	}
}

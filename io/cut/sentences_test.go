package cut

import (
	"slices"
	"strings"
	"testing"

	"github.com/clipperhouse/uax29/v2/sentences"
	"pgregory.net/rapid"
)

func TestSentencesAreThoseOfTheWholeText(t *testing.T) {
	pieces := []string{
		"a", "B", "word", "U.S", "7", " ", " ", ".", ".", ". ", "!", "?", ",", ")", `"`, "-", "\n", "\r", "\t", "é", "É", "漢", "。", "”", "\u0301",
		"\u00ad", "\u2029", "\u0085", "\xff", "\xe4", "\xf0\x9f", "\x80",
	}
	rapid.Check(t, func(t *rapid.T) {
		text := []byte(strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 10, 200).Draw(t, "pieces"), ""))
		var want []int
		for all := sentences.FromBytes(text); all.Next() && all.End() < len(text); {
			want = append(want, all.End())
		}
		if got := slices.Collect(new(Cutter).sentenceStarts(text)); !slices.Equal(got, want) {
			t.Fatalf("%q: got %v, want %v", text, got, want)
		}
	})
}

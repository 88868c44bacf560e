package words

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestEachLocatedRangeHoldsItsWord(t *testing.T) {
	pieces := []string{
		"a", "Zz", "7", " ", ".", "\n", "<", "é", "e\u0301", "\u0301", "\u0338", "ß", "İ", "ﬁ", "Ｗ", "½", "㍿", "\u00ad", "\ufeff",
		"漢", "字", "か\u3099", "ไท", "\u0e48", "कि", "Жж", "ع", "\u1100", "\u1161", "\u0345", "\xff", "\xe4", "😀", "-", "℃", "ﷺ", "→",
		"some plain words, and-more", "Averyveryveryveryveryveryveryveryveryveryveryveryveryveryverylongword",
	}
	rapid.Check(t, func(t *rapid.T) {
		text := []byte(strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 30).Draw(t, "pieces"), ""))
		var s Splitter
		all, _ := s.Append(nil, text)
		want, ranges := strings.Fields(string(all)), s.Locate(nil, text)
		if len(ranges) != len(want) || s.Count(text) != len(want) {
			t.Fatalf("%q has the words %q, but the ranges %v", text, want, ranges)
		}
		at := BreakAfter(text, len(text)/2)
		gaps, end := s.DigestGaps(s.DigestGaps(nil, text[:at]), text[at:]), 0
		for i, r := range append(ranges, Range{len(text), len(text)}) {
			if len(gaps) != len(ranges)+1 || gaps[i] != DigestSigns(0, text[end:max(r.Start, end)]) {
				t.Fatalf("%q has the ranges %v, but the gaps %v", text, ranges, gaps)
			}
			end = r.End
		}
		for i, r := range ranges {
			if inside, _ := s.Append(nil, text[r.Start:r.End]); !slices.Contains(strings.Fields(string(inside)), want[i]) {
				t.Fatalf("%q: %v holds %q, not %q", text, r, inside, want[i])
			}
		}
	})
}

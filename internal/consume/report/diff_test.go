package report

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

// marked writes each side's passages with brackets around what differs.
func marked(passages []passage) (sides [2]string) {
	for _, p := range passages {
		for side, fragments := range p {
			for _, f := range fragments {
				if f.Differs {
					f.Text = "[" + f.Text + "]"
				}
				sides[side] += f.Text
			}
		}
	}
	return sides
}

func TestCompareMarksTheDifferingWords(t *testing.T) {
	unmark := strings.NewReplacer("[", "", "]", "").Replace
	for _, want := range [][2]string{
		{"Sow the [basil] in early spring.", "Sow the [dill] in early spring."},
		{"Sow it in early spring.", "Sow it [under glass] in early spring."},
		{"[First] sow it all.", "Sow it all [today]."},
		{"Ｓｏｗ it, then wait", "sow IT; then wait!"},
		{"バジルは[春]に種をまきます。", "バジルは[秋]に種をまきます。"},
		{"ازرع [الرَّيحان] في أوائل الربيع", "ازرع [النعناع] في أوائل الربيع"},
		{"", "[new text]"},
	} {
		passages, _, _ := compare(unmark(want[0]), unmark(want[1]))
		if got := marked(passages); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestEditsTurnOneTextIntoTheOther(t *testing.T) {
	texts := rapid.StringOf(rapid.SampledFrom([]rune("ab  語\u0301.")))
	rapid.Check(t, func(t *rapid.T) {
		a, b := splitWords(texts.Draw(t, "a")), splitWords(texts.Draw(t, "b"))
		var got []word
		at := 0
		for _, e := range align(a, b) {
			got, at = append(append(got, a[at:e[0].start]...), b[e[1].start:e[1].end]...), e[0].end
		}
		got = append(got, a[at:]...)
		if len(got) != len(b) {
			t.Fatalf("%d words, want %d", len(got), len(b))
		}
		for i := range got {
			if got[i].hash != b[i].hash {
				t.Fatalf("word %d differs", i)
			}
		}
	})
}

func TestLongTextsGiveShortExcerpts(t *testing.T) {
	for _, filler := range []string{" same old words here ", "同じ言葉が続きます", strings.Repeat("\xff語", 100)} {
		var a, b strings.Builder
		for i := range 300 {
			fmt.Fprint(&a, filler, "a", i)
			fmt.Fprint(&b, filler, "b", i)
		}
		passages, omitted, differing := compare(a.String(), b.String())
		shown := marked(passages)[0]
		if len(shown) > 2*excerptBytes || !utf8.ValidString(shown) || omitted != 300-strings.Count(shown, "[") || differing != 600 {
			t.Errorf("%d omitted, %d differing, in %q", omitted, differing, shown)
		}
	}
}

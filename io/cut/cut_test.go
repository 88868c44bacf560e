package cut

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// cutMarked cuts a text in which each passage stands between ‹ and ›.
func cutMarked(marked string) string {
	var text string
	var passages []corpus.Span
	for {
		before, rest, found := strings.Cut(marked, "‹")
		text += before
		if !found {
			break
		}
		var passage string
		passage, marked, _ = strings.Cut(rest, "›")
		passages = append(passages, corpus.Span{Start: len(text), End: len(text) + len(passage)})
		text += passage
	}
	return without(text, passages)
}

func without(text string, passages []corpus.Span) string {
	var c Cutter
	spans := c.Whole([]byte(text), passages)
	if len(spans) == 0 {
		return text
	}
	cuts, _ := c.Apply([]byte(text), spans, 0)
	return string(corpus.AppendCut(nil, []byte(text), cuts))
}

func TestWhole(t *testing.T) {
	const unchanged = ""
	var menu string
	for i := range 200 {
		menu += fmt.Sprintf("Aisle x%02d ", i%100)
	}
	for name, c := range map[string]struct{ marked, want string }{
		"sentences":    {"Mint ‹spreads. Sow basil. Pot sage. The› river froze.", "Mint spreads. The river froze."},
		"a number":     {"‹It rose by 3›.75 today.", unchanged},
		"a title":      {"‹We met Dr›. Jones there.", unchanged},
		"a URL":        {"‹See example.com/a›?Page=2 first.", unchanged},
		"the last":     {"Mint spreads. ‹Sow basil›.\n", "Mint spreads.\n"},
		"a line's end": {"Mint spreads. ‹Sow basil›.\n\nPot sage.", "Mint spreads.\n\nPot sage."},
		"lines":        {"‹Home\nAbout us›\nMint spreads.", "Mint spreads."},
		"wrapped":      {"‹Sow the basil›\nin spring.", unchanged},
		"Japanese":     {"春が‹来た。種を蒔く。水›をやる。", "春が来た。水をやる。"},
		"Hindi":        {"वह आया। ‹बीज बोओ›। पानी दो।", "वह आया। पानी दो।"},
		"a bracket":    {"‹Sow basil. Water it (twice. Or›, in May, more).", "Water it (twice. Or, in May, more)."},
		"a quote":      {`‹She said "Sow basil. Pot sage. Then› rest."`, `She said "Sow basil. Then rest."`},
		"a fence":      {"Run this.\n\n```\nMake tea.\n‹Make toast›.\nEat.\n```\n\nThen rest.", unchanged},
		"a chat":       {"<|im_start|>user\nHello. ‹Sow basil. Pot sage›. Why?<|im_end|>", unchanged},
		"one line":     {"### Human: Hello. ‹Sow basil. Pot sage›. Why?### Assistant: To eat.", unchanged},
		"a table":      {"Ones\n‹" + strings.Repeat("0 1 0 0\n", 10) + "0›\nEnd", unchanged},
		"a run-on": {
			"Basil ‹" + menu + "The› harvest was late.",
			"Basil " + menu[:250] + menu[len(menu)-230:] + "The harvest was late.",
		},
		"a licence":   {"#!/bin/sh\n# ‹Free to use\n# and share\n\nimport› os\n", "#!/bin/sh\n\nimport os\n"},
		"a function":  {"x = 1\n\n‹def f():\n    pass\n\ndef g():\n    a = 1\n\n    b› = 2\n", "x = 1\n\ndef g():\n    a = 1\n\n    b = 2\n"},
		"an else":     {"‹if a:\n    b()\n\nelse›:\n    c()\n", unchanged},
		"a decorator": {"@cache\n\n‹def f():\n    pass›\n", unchanged},
		"a string":    {"x = '''\n\n# ‹no comment\n\ny = 1›\n\nz'''\n", unchanged},
		"a comment":   {"def f():\n    # ‹Add one\n    return› a + 1\n", "def f():\n    return a + 1\n"},
		"C":           {"/* ‹Free (to\n use */\n\nint f() {\n\nint a›;\n\nreturn b;\n}\n", "int f() {\n\nint a;\n\nreturn b;\n}\n"},
	} {
		want := c.want
		if want == unchanged {
			want = strings.NewReplacer("‹", "", "›", "").Replace(c.marked)
		}
		if got := cutMarked(c.marked); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestNoWordOutsideAPassageIsCut(t *testing.T) {
	pieces := []string{"Basil", "sage", ". ", "\n", "\n\n", " ", "(", ")", `"`, "```", "# ", "x = 1;", "/*", "*/", "'''", "。", "\\", "\xff"}
	rapid.Check(t, func(t *rapid.T) {
		part := rapid.Map(rapid.SliceOf(rapid.SampledFrom(pieces)), func(p []string) string { return strings.Join(p, "") })
		before, passage, after := part.Draw(t, "before"), part.Draw(t, "passage"), part.Draw(t, "after")
		left := without(before+passage+after, []corpus.Span{{Start: len(before), End: len(before) + len(passage)}})
		for _, word := range pieces[:2] {
			if strings.Count(left, word) < strings.Count(before+after, word) {
				t.Fatalf("%q is left", left)
			}
		}
	})
}

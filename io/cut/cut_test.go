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
		"an operator":  {"‹Sow basil. So impl› ! Send for Args.", "So impl ! Send for Args."},
		"French":       {"Il a semé. ‹Pourquoi› ? Parce que le sol est bon.", "Il a semé. Parce que le sol est bon."},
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
		"a licence":       {"#!/bin/sh\n# ‹Free to use\n# and share\n\nimport› os\n", "#!/bin/sh\n\nimport os\n"},
		"a function":      {"x = 1\n\n‹def f():\n    pass\n\ndef g():\n    a = 1\n\n    b› = 2\n", "x = 1\n\ndef g():\n    a = 1\n\n    b = 2\n"},
		"an else":         {"‹if a:\n    b()\n\nelse›:\n    c()\n", unchanged},
		"a decorator":     {"@cache\n\n‹def f():\n    pass›\n", unchanged},
		"a string":        {"x = '''\n\n# ‹no comment\n\ny = 1›\n\nz'''\n", unchanged},
		"a comment":       {"def f():\n    # ‹Add one\n    return› a + 1\n", "def f():\n    return a + 1\n"},
		"an element":      {"Hello.\n‹<think>\nSow basil. Pot sage›.\nRelax.\n</think>\nEnjoy.", unchanged},
		"a whole element": {"Hello.\n\n‹<p>Sow basil. <p/>Pot sage.</p>\n\nRelax›.\n\nEnjoy.", "Hello.\n\nEnjoy."},
		"attributes":      {"‹<a b='1'>\n\n<c d='2'/>›\n\n<c d='3'/>\n</a>\n", unchanged},
		"XML":             {"‹<?xml version='1.0'?>\n\n<a›>Sow basil.</a>\n", unchanged},
		"an environment":  {"Hello.\n\n‹\\begin{proof}\nSow basil. Pot sage›.\nRelax.\n\\end{proof}\n", unchanged},
		"a preamble":      {"‹\\documentclass{book}\n\n\\begin{document}›\nRelax.\n\\end{document}\n", unchanged},
		"tildes":          {"Run this.\n\n‹~~~\nMake tea›.\nEat it.\n~~~\n\nThen rest.", unchanged},
		"a long fence":    {"Hello.\n\n````\n```\nEat it.\n‹Make tea›.\nEat it.\n```\n````\n\nThen rest.", unchanged},
		"a header row":    {"Hello.\n\n‹| Herb | Sown |\n|---|---|›\n| Basil | May |\n", unchanged},
		"a whole table":   {"Hello.\n\n‹| Herb | Sown |\n|---|---|\n| Basil | May› |\n\nRelax.", "Hello.\n\nRelax."},
		"a sublist":       {"Hello.\n- Trees\n‹- Herbs\n  - Basil›\n  - Sage\n", unchanged},
		"YAML":            {"# ‹Free to use\n\nsoil›: Wet. ‹Dig it\nherbs:\n- Basil›\n- Sage\n", "soil: Wet. Dig it\nherbs:\n- Basil\n- Sage\n"},
		"an anchor":       {"---\n‹a: &x 1›\n\nb: [*x]\n", unchanged},
		"TOML":            {"[a]\nx = 1\n\n‹[b]\ny = 2›\n\nz = 3\n", unchanged},
		"a script":        {"‹#!/bin/sh\n# Free to use\n\nif a; then\n\nb›\n\nc\nfi\n", "#!/bin/sh\n\nif a; then\n\nb\n\nc\nfi\n"},
		"a #! line":       {"‹#!/bin/python\n\nimport os›\n\nx = 1\n", "#!/bin/python\n\nx = 1\n"},
		"a package":       {"// ‹Free to use\n\npackage a›\n\nfunc f() {\n}\n", "package a\n\nfunc f() {\n}\n"},

		"a colon":         {"Hello. Never do this:\n\n‹Sow basil.\nPot sage›.\n\nWater daily.", unchanged},
		"a colon's list":  {"Hello. Never do this:\n\n1. Dig it.\n\n2. ‹Sow basil›.\n\nWater daily.", unchanged},
		"a colon's words": {"Hello. ‹Never do this›:\n\nSow basil.", unchanged},
		"with the colon":  {"Hello. ‹Never do this:\n\nSow basil›.\n\nWater daily.", "Hello.\n\nWater daily."},
		"past the colon":  {"Hello. Do this:\nDig it.\n‹Sow basil›.\nWater daily.", "Hello. Do this:\nDig it.\nWater daily."},
		"C":               {"/* ‹Free (to\n use */\n\nint f() {\n\nint a›;\n\nreturn b;\n}\n", "int f() {\n\nint a;\n\nreturn b;\n}\n"},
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

func TestDialoguesStayWhole(t *testing.T) {
	const passage = "‹Sow basil. Pot sage›."
	for template, isDialogue := range map[string]bool{
		"Context: %s\n\nQuestion: Why?\nAnswer: To eat.": true,
		"Read this. %s Question: Why? Answer: To eat.":   true,
		"%s\n\nQ: Why?\nA: To eat.":                      true,
		"### Question:\n%s\n\n### Answer:\nTo eat.":      true,
		"Be brief.\nuser: %s\nassistant: To eat.":        true,
		"<human>: %s Why? <bot>: To eat.":                true,
		"用户：%s\n助手：好。":                                   true,
		"**Frage:** %s\nWarum?\n**Antwort:** Darum.":     true,
		"%s Here is the answer: to eat.":                 false,
		"Note: Dig it. %s\nRelax.\nNote: Water.":         false,
		"%s\nPosted: May\nTags: herbs":                   false,
	} {
		left := cutMarked(fmt.Sprintf(template, passage))
		if strings.Contains(left, "Pot sage") != isDialogue {
			t.Errorf("%q: %q is left", template, left)
		}
	}
}

func TestNoWordOutsideAPassageIsCut(t *testing.T) {
	pieces := []string{
		"Basil", "sage", ". ", "\n", "\n\n", " ", "(", ")", `"`, "```", "# ", "x = 1;", "/*", "*/", "'''", "。", "\\", "\xff",
		"<a>", "</a>", ":", "|", "  ", "#!", "$$",
	}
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

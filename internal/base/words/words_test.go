package words

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// plainWords is the rule in separate passes over the whole text.
func plainWords(text string) string {
	properties := denseProperties()
	visible := strings.Map(func(r rune) rune {
		switch p := properties.of(r); {
		case p&invisible != 0:
			return -1
		case p&unassigned != 0:
			return ' '
		}
		return r
	}, text)
	var folded []byte
	for _, r := range norm.NFKC.String(visible) {
		folded = appendFolded(folded, r)
	}
	var out strings.Builder
	open := uint8(separator)
	for _, r := range string(folded) + " " {
		class := properties.of(r) & classMask
		if continues := class == mark || class == spaced && open == spaced; !continues {
			if open != separator {
				out.WriteByte(' ')
			}
			open = class
		}
		if open != separator {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func TestWords(t *testing.T) {
	var s Splitter
	for text, want := range map[string]string{
		"Red fox!":                   "red fox ",
		"don't snake_case 3.14":      "don t snake case 3 14 ",
		"STRASSE straße ẞ":           "strasse strasse ss ",
		"Cafe\u0301 CAF\u00c9":       "caf\u00e9 caf\u00e9 ",
		"ｆｕｌｌ　ｗｉｄｔｈ１":                "full width1 ",
		"hy\u00adphen e\u200d\u0301": "hyphen \u00e9 ",
		"हिन्दी भाषा":                "हिन्दी भाषा ",
		"Go言語、ｶﾞ2":                   "go 言 語 ガ 2 ",
		"ดีมาก":                      "ดี ม า ก ",
		"\u0301 \u0301a":             "a ",
		"\u1112\u1161\u11ab ½ ™":     "한 1 2 tm ",
		"bad\xffbyte\xe2\x82":        "bad byte ",
		"?! 😀":                       "",
	} {
		if got, valid := s.Append(nil, []byte(text)); string(got) != want || valid != utf8.ValidString(text) {
			t.Errorf("%+q gives %+q, valid %v; want %+q", text, got, valid, want)
		}
	}
}

func TestOnePassAgreesWithSeparatePasses(t *testing.T) {
	pieces := strings.Split("a|Z|7| |,|<|é|É|ß|İ|я|Я|言|ｶ|ﾞ|゛|，|㌀|ก|\u0e33|\u0e49|\u0301|\u0323|\u0338|\u0345|\u00ad|\u200d|\u1112|\u1161|\u11ab|하|\u09c7|\u09be|😀|𠀀|𝐀|\ufe0f|\U000e0100|\u0378|\ufffd|\xff|\xe8|\xed\xa0\x80|\xc0\xaf|\xe0\x80\x80|"+strings.Repeat("Some Words, ", 6), "|")
	random := rand.New(rand.NewPCG(1, 1))
	var s Splitter
	for range 100_000 {
		var text string
		for range random.IntN(9) {
			text += pieces[random.IntN(len(pieces))]
		}
		got, valid := s.Append([]byte("x "), []byte(text))
		if want := "x " + plainWords(text); string(got) != want || valid != utf8.ValidString(text) {
			t.Fatalf("%+q gives %+q, valid %v; want %+q", text, got, valid, want)
		}
	}
}

func TestAMarkAfterAWholeChunk(t *testing.T) {
	text := strings.Repeat("e", asciiChunk) + "\u0301"
	if got, _ := new(Splitter).Append(nil, []byte(text)); string(got) != plainWords(text) {
		t.Errorf("ends in %+q", got[len(got)-5:])
	}
}

// If this fails after an upgrade, words have changed, and with them every index.
func TestEveryCodePointIsPinned(t *testing.T) {
	var s Splitter
	var text, out []byte
	sum := sha256.New()
	for r := range rune(utf8.MaxRune + 1) {
		text = fmt.Appendf(text[:0], "a%[1]cb %[1]c\u0301", r)
		out, _ = s.Append(out[:0], text)
		sum.Write(out)
	}
	if got, want := fmt.Sprintf("%x", sum.Sum(nil)), "4bf62ce8ef487596847936c8aa3ecbc26618c9f21193be5fddda605f9af2bb86"; got != want {
		t.Errorf("digest %s, want %s", got, want)
	}
}

package markup

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"
)

func scan(s *Scanner, page string) string {
	var out strings.Builder
	s.Reset([]byte(page))
	for more := true; more; {
		var text, link []byte
		text, link, more = s.Next()
		out.Write(text)
		if len(link) > 0 {
			out.WriteString(" [" + string(link) + "] ")
		}
	}
	return strings.Join(strings.Fields(out.String()), " ")
}

func oracle(page string) string {
	var out strings.Builder
	z, hidden, inText := html.NewTokenizer(strings.NewReader(page)), false, false
	for z.Next() != html.ErrorToken {
		cutOff := string(z.Raw()) == "</" && !inText
		token, wasHidden := z.Token(), hidden
		hidden, inText = false, false
		switch token.Type {
		case html.TextToken:
			if !wasHidden && !cutOff { // we drop any tag that is cut off
				out.WriteString(token.Data + " ")
			}
		case html.StartTagToken, html.SelfClosingTagToken:
			hidden = slices.Contains([]string{"script", "style", "iframe", "noembed", "noframes"}, token.Data)
			inText = token.Data == "title" || token.Data == "textarea"
			if slices.Contains([]string{"noscript", "xmp", "plaintext"}, token.Data) {
				z.NextIsNotRawText()
			}
			key := map[string]string{"a": "href", "area": "href", "img": "src"}[token.Data]
			if i := slices.IndexFunc(token.Attr, func(a html.Attribute) bool { return a.Key == key }); i >= 0 && token.Attr[i].Val != "" {
				out.WriteString(" [" + token.Attr[i].Val + "] ")
			}
		}
	}
	return strings.Join(strings.Fields(out.String()), " ")
}

func TestParts(t *testing.T) {
	const page = `<title>T&amp;C</title><style>p{}</style><NAV><nav>in</nav><a href=/up>menu</a></nav>
		<div role="Banner"><div>logo</div>slogan</div><p>1 < 2 <img alt=">" SRC='a.png?x&copy=1'><!-- no -->
		<script>if (a<b) write("</p>")</script>caf&eacute;<footer>end</footer>`
	for want, s := range map[string]*Scanner{
		"T&C in [/up] menu logo slogan 1 < 2 [a.png?x&copy=1] café end": {Links: true},
		"T&C in menu logo slogan 1 < 2 café end":                        {},
		"T&C 1 < 2 café": {MainOnly: true},
	} {
		if got := scan(s, page); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAnUnclosedHeaderKeepsThePage(t *testing.T) {
	if got := scan(&Scanner{MainOnly: true}, "<nav>a</nav>b<header>c<p>d"); got != "b c d" {
		t.Errorf("got %q", got)
	}
}

func TestAgreesWithOracleOnTagSoup(t *testing.T) {
	pieces := strings.Split(`<|>|</|/|=|"|'| |x|é|<a href=|<A HREF="|<img src|<p |<b>|</b>|<!--|-->|--!>|-|<!|<?|<script>|</script>|</SCRIPT |<style>|</style>|<title>|</title>|<noscript>|&amp;|&amp|&copy|&notit;|&#233;|&#x41|&|;`, "|")
	random, s := rand.New(rand.NewPCG(1, 1)), &Scanner{Links: true}
	for range 50_000 {
		var page string
		for range random.IntN(12) {
			page += pieces[random.IntN(len(pieces))]
		}
		if got, want := scan(s, page), oracle(page); got != want {
			t.Fatalf("%q gives %q, want %q", page, got, want)
		}
	}
}

// Spaces and the ends of pieces decide which symbols an index stores, so the two ways must agree in those too.
func TestPlainTagsChangeNoByte(t *testing.T) {
	pieces := strings.Split(`<|>|</|=|"|'| |x|&amp;|&|<p>|</p>|<p>|<b class="x">|<i a='b' c="d">|<i a="|<i a= '|<p b=c="|<div>|</div>|`+
		`<div role="banner">|<P ROLE = navigation>|<nav>|</nav>|<a href="u">|<img src=v>|<!--|-->|<script>|</script>|<title>|</title>|`+
		`a text that is too long to be copied at once`, "|")
	random := rand.New(rand.NewPCG(2, 2))
	for round := range 6000 {
		var page []byte
		for range 1 << random.IntN(9+round%100/99*7) {
			page = append(page, pieces[random.IntN(len(pieces))]...)
		}
		quick := &Scanner{Links: round%3 == 0, MainOnly: round%2 == 0}
		slow := &Scanner{Links: quick.Links, MainOnly: quick.MainOnly}
		quick.Reset(page)
		slow.Reset(page)
		for more := true; more; {
			var text, link []byte
			text, link, more = quick.Next()
			slow.text, slow.link = nil, nil
			for len(slow.rest) > 0 && len(slow.link) == 0 && len(slow.text) < pieceSize {
				slow.takeAny()
			}
			if string(text) != string(slow.text) || string(link) != string(slow.link) || more != (len(slow.rest) > 0) {
				t.Fatalf("%.500q gives %.500q [%s], want %.500q [%s]", page, text, link, slow.text, slow.link)
			}
		}
	}
}

func FuzzScanner(f *testing.F) {
	f.Add(`<title>a</title><nav><a href="x&amp;y">b</a></nav><script><!--<script></script>--></script>c`)
	f.Fuzz(func(t *testing.T, page string) {
		scan(&Scanner{MainOnly: true}, page)
		// Only the oracle replaces NUL; the two libraries read odd numeric references differently.
		if strings.Contains(page, "\x00") || strings.Contains(page, "&#") {
			return
		}
		if got, want := scan(&Scanner{Links: true}, page), oracle(page); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

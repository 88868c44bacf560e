package sketch

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// prose returns made-up words, the same for the same seed.
func prose(seed uint64, n int) string {
	random := rand.New(rand.NewPCG(seed, 1))
	words := make([]string, n)
	for i := range words {
		for range 4 + random.IntN(5) {
			words[i] += string(rune('a' + random.IntN(26)))
		}
	}
	return strings.Join(words, " ")
}

// han is prose in Chinese characters.
func han(seed uint64, n int) string {
	random := rand.New(rand.NewPCG(seed, 1))
	characters := make([]rune, n)
	for i := range characters {
		characters[i] = 0x4e00 + random.Int32N(3000)
	}
	return string(characters)
}

func difference(config Config, rule Rule, kept, later []Field) Difference {
	scheme, _ := New(config)
	sketcher := scheme.NewSketcherFor(rule)
	first, _ := sketcher.Sketch(kept, nil)
	keptFeatures := slices.Clone(first.Features)
	second, _ := sketcher.Sketch(later, nil)
	return scheme.NewCopyTest(rule).Compare(second.Features, keptFeatures)
}

func columns(texts ...string) (fields []Field) {
	for _, text := range texts {
		fields = append(fields, Field{Text: []byte(text)})
	}
	return fields
}

var copiesOnly = Rule{Drop: DropCopies}

func TestWhatIsACopyOfAText(t *testing.T) {
	story, menu, rest := prose(1, 300), prose(2, 50), prose(3, 100)
	// Each case is a template, with the words that the kept text and the later one have at each @.
	for name, c := range map[string]struct {
		template, kept, later string
		want                  Reason
	}{
		"a mirror":                  {"Ferry crews strike again - @ " + story + " © @ 2026", "Harbour Post", "Valley News", ""},
		"a mirror with a footer":    {"Ferry crews strike again - @ " + story + " @. All rights reserved. Terms and contact", "Harbour Post", "Valley News", ""},
		"a site that signs first":   {"@: Ferry crews strike " + story + " @", "Harbour Post", "Valley News", ""},
		"another headline":          {"@ " + story, "Ferry crews strike over pay", "Union says crews will walk out", ""},
		"a headline below a menu":   {menu + " @ " + story, "Ferry crews strike over pay", "Union says crews will walk out", ""},
		"dates":                     {"@ " + story + " updated @ " + rest, "Tuesday, 3 March 2026", "Thursday, April 9th, 2026", ""},
		"counters":                  {story + " @ views " + rest + " @", "118", "2,406", ""},
		"another spelling":          {menu + " @ " + story + " @ " + rest, "colour", "color", ""},
		"one word":                  {story + " @ " + rest, "happy", "glad", ""},
		"a missing end":             {story + " @", prose(4, 40), "", ""},
		"markup":                    {"@ " + story, "# Title\n\n+ **5** items\n> \"one\" - two\n=====\n", "Title: 5 items. “one” — two", ""},
		"spaces around a sign":      {"What is @?", "12+7 = 19 and 3 × 4", "12 + 7=19 and 3*4", ""},
		"a Chinese headline":        {"@" + han(1, 500), han(2, 18), han(3, 18), ""},
		"a negation spelt out":      {menu + " it @ safe " + story, "isn't", "is not", ""},
		"a unit set apart":          {story + " take @ daily " + rest, "5mg", "5 mg", ""},
		"a timer":                   {story + " made in @ ms " + rest, "5", "500", ""},
		"a name before a unit":      {story + " @ mm " + rest, "x86", "x86_64", ""},
		"a negation":                {story + " it @ safe " + rest, "is", "is not", "wording"},
		"a lost negation":           {story + " it @ safe " + rest, "isn't", "is", "wording"},
		"a Chinese negation":        {han(1, 300) + "@" + han(2, 100), "可以", "不可以", "wording"},
		"a dose":                    {story + " take @ mg daily " + rest, "5", "500", "numbers"},
		"a fraction":                {story + " take @ daily " + rest, "2.5mg", "7.5mg", "numbers"},
		"a unit":                    {story + " take 5 @ daily " + rest, "mg", "µg", "numbers"},
		"a subject":                 {"Struct @ " + story + " methods of @ " + rest, "Skip", "Take", "subject"},
		"a subject below a menu":    {menu + " @ " + story + " @ " + rest, "Skip", "Take", "subject"},
		"a numbered section":        {"6.1.31. The @ cards " + menu + " @ " + story, "Alcor", "Terratec", "subject"},
		"a longer name":             {"@ " + story + " @ " + rest, "Box", "Box.Filler", "subject"},
		"a name that looks a typo":  {"@ " + story + " @ " + rest, "mask", "maskz", "subject"},
		"a Russian subject":         {menu + " @ " + story + " @ " + rest, "Москва", "Казань", "subject"},
		"a Chinese subject":         {han(1, 50) + "@" + han(2, 300) + "@" + han(3, 50) + "@" + han(4, 50), "北京", "上海", "subject"},
		"a subject with endings":    {menu + " @ " + story, "Москва ждёт вас, вакансии Москвы", "Самара ждёт вас, вакансии Самары", "subject"},
		"a Chinese title":           {"@" + han(1, 20) + "@" + han(2, 300), "北京", "上海", "subject"},
		"the number of a model":     {"RTX @ " + menu + " the @ " + story + " buy the @ " + rest, "4060", "4090", "subject"},
		"a version":                 {"Manual @ " + menu + " for @ " + story + " release @ " + rest, "3.9", "3.11", ""},
		"changed places":            {"Flights from @ " + story, "London to Paris", "Paris to London", "subject"},
		"a name turned round":       {"By @ " + story, "Ingrid Berg", "Berg, Ingrid", ""},
		"a form":                    {"Invoice @ " + story, "1 to Anna Berg, 2 Mill Lane, item: table", "7 to Wei Li, 88 Dock Road, item: bed", "subject"},
		"a reply":                   {"@\n\n> " + story, "Yes", "No", "wording"},
		"a quotation":               {"@" + story, "", "> ", ""},
		"a passage in each":         {"@ " + story, prose(4, 20), prose(5, 20), "passage"},
		"an end that would be lost": {story + " @", "", prose(4, 40), "passage"},
		"a question on a passage":   {story + " @", "When did the crews go back to work at the port?", "Why were the talks on pay broken off so soon?", "passage"},
		"a short question":          {"Write an essay on the history and the culture of the people of @", "Iran", "Iraq", "wording"},
		"a sign":                    {story + " @ " + rest, "12 + 7", "12 - 7", "symbols"},
		"a sign beside an edit":     {"Posted @ " + rest, "1 " + story + " if x < y", "2 " + story + " if x > y", "symbols"},
		"a logical operator":        {"What does left @ right return?", "&&", "||", "symbols"},
		"the borders of a table":    {"@ " + story, "| name | size |\n| tom & co | 5 |", "name size tom co 5", ""},
		"a minus":                   {"It was @ degrees", "5", "-5", "symbols"},
		"a language":                {"How do I read a file in @", "C++", "C#", "symbols"},
		"a currency":                {story + " @20", "$", "€", "symbols"},
		"no words at all":           {"@  !", "    !", "", "text"},
		"an emoji":                  {"Great product @", "👍", "👎", "symbols"},
		"bytes that are not UTF-8":  {"@ " + story, "\xcf\xf0\xe8", "\xcc\xe8\xf0", "text"},
	} {
		fill := func(words string) []Field { return columns(strings.ReplaceAll(c.template, "@", words)) }
		if got := difference(Config{}, copiesOnly, fill(c.kept), fill(c.later)); got.Reason != c.want {
			t.Errorf("%s: got %q, want %q: %v", name, got.Reason, c.want, got)
		}
	}
}

func TestWhatIsACopyOfARecordOrAPage(t *testing.T) {
	story := prose(1, 300)
	titled := func(title, text string) []Field {
		return append(columns(text), Field{Text: []byte(title), Use: AsTitleOnly})
	}
	chat := func(turns ...string) []Field {
		field := Field{Use: AsChat}
		for _, turn := range turns {
			field.Items = append(field.Items, []byte(turn))
		}
		return []Field{field}
	}
	request := func(text string) []Field { return []Field{{Text: []byte(text), Use: AsRequest}} }
	html, code := Config{Features: "html"}, Config{Features: "code"}
	for name, c := range map[string]struct {
		config      Config
		rule        Rule
		kept, later []Field
		want        Reason
	}{
		"a reworded title":       {kept: titled("Ferry crews strike", story), later: titled("Crews walk out", story)},
		"a missing title":        {kept: titled("Ferry crews strike", story), later: titled("", story)},
		"titles of one site":     {kept: titled("The red shoe | Shop", story), later: titled("The tax form | Shop", story), want: "title"},
		"titles over no text":    {kept: titled("Shoe, red", "Coming soon"), later: titled("Shoe, blue", "Coming soon"), want: "title"},
		"a subject in the title": {kept: titled("Cook - Leeds", "A cook in Leeds "+story), later: titled("Cook - Bath", "A cook in Bath "+story), want: "subject"},
		"a title and a heading":  {kept: titled("Crews strike", "Crews strike "+story), later: titled("Crews walk out", "Crews walk out "+story)},
		"a site in the title":    {kept: titled("Crews strike | Post", story+" © Post"), later: titled("Crews strike | News", story+" © News")},
		"a short reply":          {kept: titled("Offer", story), later: titled("Re: Offer", "No thanks. "+story), want: "wording"},
		"a word in a long turn":  {kept: chat(story + " Answer in French"), later: chat(story + " Answer in German"), want: "part"},
		"a word that is gone":    {kept: chat("Is it?", "It is not "+story), later: chat("Is it?", "It is "+story), want: "part"},
		"a turn cut short":       {kept: chat("Is it?", story+" "+prose(2, 20)), later: chat("Is it?", story)},
		"a number in a request":  {kept: request(story + " Find x + 3"), later: request(story + " Find x + 4"), want: "part"},
		"one slip in each part":  {kept: columns("On Iceland", "Iceland "+story), later: columns("On Ireland", "Ireland "+story), want: "subject"},
		"a request and a text":   {kept: request(story), later: columns(story)},
		"another answer":         {kept: columns(story, "It is 30"), later: columns(story, "It is 31"), want: "part"},
		"an empty column":        {kept: columns(story, ""), later: columns(story, "in French"), want: "part"},
		"swapped preferences":    {kept: columns(story, prose(2, 50), prose(3, 50)), later: columns(story, prose(3, 50), prose(2, 50)), want: "part"},
		"words in other order":   {kept: chat(story, "Is Oslo bigger than Bergen?"), later: chat(story, "Is Bergen bigger than Oslo?"), want: "part"},
		"a typo in a turn":       {kept: chat(story, "Translate this"), later: chat(story, "Trasnlate this!")},
		"a chat cut short":       {kept: chat(story, "Yes", "Thanks"), later: chat(story, "Yes")},
		"a chat that goes on":    {kept: chat(story, "Yes"), later: chat(story, "Yes", "Thanks"), want: "part"},
		"other markup":           {config: html, kept: columns("<p>" + story), later: columns("<nav>Home</nav><div>" + story)},
		"pages of scripts":       {config: html, kept: columns("Loading<script>a</script>"), later: columns("Loading<script>b</script>"), want: "text"},
		"the titles of pages":    {config: html, kept: columns("<title>Shoe</title>" + story), later: columns("<title>Form</title>" + story), want: "title"},
		"a licence's year":       {config: code, kept: columns("// 2025 " + story), later: columns("// 2026 " + story)},
		"an operator":            {config: code, kept: columns(story + " a + b"), later: columns(story + " a - b"), want: "wording"},
		"numbers, on request":    {rule: Rule{DropCopies, true}, kept: columns(story + " 200mg"), later: columns(story + " 400mg"), want: "numbers"},
		"identical but spacing":  {rule: Rule{Drop: DropIdentical}, kept: columns("Red  fox\n"), later: columns(" Red\tfox")},
		"not identical":          {rule: Rule{Drop: DropIdentical}, kept: columns("Red fox"), later: columns("red fox"), want: "text"},
		"similarity alone":       {rule: Rule{Drop: DropSimilar}, kept: columns("12 + 7"), later: columns("12 - 7")},
	} {
		if c.rule.Drop == "" {
			c.rule = copiesOnly
		}
		if got := difference(c.config, c.rule, c.kept, c.later); got.Reason != c.want {
			t.Errorf("%s: got %q, want %q: %v", name, got.Reason, c.want, got)
		}
	}
}

func TestADifferenceNamesItsWords(t *testing.T) {
	got := difference(Config{}, copiesOnly, columns("What is 12 + 7?"), columns("What is 12 - 7?")).String()
	if want := `their symbols differ: this one has "12 - 7" where the other has "12 + 7"`; got != want {
		t.Errorf("got %s", got)
	}
}

// If this fails, the stored form has changed, and with it every index.
func TestEvidenceIsPinned(t *testing.T) {
	var text strings.Builder
	for r := range rune(0x20000) {
		fmt.Fprintf(&text, "1%[1]c2 %[1]c x%[1]cy word %[1]c word\n%[1]c 3 c%[1]c%[1]c ", r)
	}
	fields := []Field{{Text: []byte("A title"), Use: AsTitle}, {Text: []byte(text.String())}, {Items: [][]byte{{'a'}, {}}, Use: AsChat}}
	scheme, _ := New(Config{})
	plain, _ := scheme.NewSketcher().Sketch(fields, nil)
	document, _ := scheme.NewSketcherFor(Rule{Drop: DropIdentical}).Sketch(fields, nil)
	if !slices.Equal(Words(document.Features), plain.Features) || !slices.Equal(document.Keys, plain.Keys) {
		t.Error("evidence has changed the words")
	}
	if got, want := fmt.Sprintf("%x", sha256.Sum256(document.Features)), "d24de2bf1fba6968482d2f72dd458812b0d08f1edb803d11e91f01328eae6015"; got != want {
		t.Errorf("digest %s, want %s", got, want)
	}
}

// Evidence never changes the words, and any two texts can be tested.
func FuzzCopies(f *testing.F) {
	f.Add("x^2 - 5x + 6 = 0", "3 March 2026 ", "a ≠ b", uint16(0))
	f.Add(prose(1, 700), "12+7 ", "", uint16(4090))
	f.Add("  !", "    !", "", uint16(0))
	f.Add("", "<title>?", "\xff+", uint16(1))
	f.Fuzz(func(t *testing.T, shared, first, second string, at uint16) {
		cut := int(at) % (len(shared) + 1)
		kept, later := shared[:cut]+first+shared[cut:], shared[:cut]+second+shared[cut:]
		for _, config := range []Config{{}, {Features: "html"}, {Features: "code"}} {
			scheme, _ := New(config)
			plain, _ := scheme.NewSketcher().Sketch(columns(kept), nil)
			document, _ := scheme.NewSketcherFor(copiesOnly).Sketch(columns(kept), nil)
			if !slices.Equal(Words(document.Features), plain.Features) {
				t.Fatalf("the words are %q, and %q without evidence", Words(document.Features), plain.Features)
			}
			_ = difference(config, Rule{DropCopies, at%2 == 0}, columns(kept), columns(later)).String()
			_ = difference(config, copiesOnly, columns(kept, first, shared), columns(later, second, shared)).String()
		}
	})
}

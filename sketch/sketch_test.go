package sketch

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"
)

func mustNew(t testing.TB, config Config) *Scheme {
	t.Helper()
	scheme, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	return scheme
}

// sketched returns a Document that outlives the Sketcher's next call.
func sketched(t testing.TB, s *Sketcher, fields ...Field) Document {
	t.Helper()
	d, err := s.Sketch(fields, nil)
	if err != nil {
		t.Fatal(err)
	}
	return Document{bytes.Clone(d.Features), slices.Clone(d.Keys), d.InvalidUTF8}
}

func text(s string) Field { return Field{Text: []byte(s)} }

func list(items string, weights ...float64) Field {
	return Field{Items: bytes.Fields([]byte(items)), Numbers: weights}
}

func numbers(values ...float64) Field { return Field{Numbers: values} }

// numbered returns the words prefix0, prefix1 and so on.
func numbered(prefix string, n int) string {
	var words []byte
	for i := range n {
		words = fmt.Appendf(words, "%s%d ", prefix, i)
	}
	return string(words)
}

func sharedKeys(a, b Document) (n int) {
	for _, key := range a.Keys {
		if slices.Contains(b.Keys, key) {
			n++
		}
	}
	return n
}

// verify judges a pair as the job does, and checks that no filter loses one that passes.
func verify(t testing.TB, v *Verifier, a, b Document) (float64, bool) {
	t.Helper()
	first := slices.Clone(v.Expand(a.Features))
	second := v.Expand(b.Features)
	v.Hold(second)
	back, _ := v.Against(first)
	v.Hold(first)
	similarity, ok := v.Against(second)
	if !ok || math.IsNaN(similarity) {
		return similarity, ok
	}
	if back != similarity {
		t.Fatalf("similarity %v, the other way %v", similarity, back)
	}
	held, overlap, total := map[uint64]float64{}, 0.0, 0.0
	for _, set := range [][]uint64{first, second} {
		hashes, weights := v.Elements(set)
		for i, h := range hashes {
			weight := 1.0
			if weights != nil {
				weight = weights[i]
			}
			overlap, held[h] = overlap+min(held[h], weight), weight
			total += weight
		}
	}
	if jaccard := overlap / (total - overlap); jaccard < v.Floor()-1e-12 {
		t.Fatalf("elements have similarity %v, below the floor %v", jaccard, v.Floor())
	}
	return similarity, ok
}

func TestSimilarity(t *testing.T) {
	han := func(changed rune) Field {
		paragraph := make([]rune, 105)
		for i := range paragraph {
			paragraph[i] = '一' + rune(i)
		}
		paragraph[50] = changed
		return text(string(paragraph))
	}
	html, long := Config{Features: "html", Width: 1}, strings.Repeat("x", 10_000)
	for name, c := range map[string]struct {
		config Config
		a, b   Field
		want   float64
	}{
		"shorter than a shingle": {Config{}, text("red fox"), text("blue hen"), 0},
		"short and alike":        {Config{}, text("red fox"), text("Red fox!"), 1},
		"word order":             {Config{}, text("red fox"), text("fox red"), 0},
		"wordless":               {Config{}, text("???"), text("!!!"), 0},
		"other emoji":            {Config{}, text("😀😀"), text("😀🎉"), 0},
		"same emoji":             {Config{}, text("😀🎉"), text("😀🎉"), 1},
		"Arabic":                 {Config{}, text("صباح الخير"), text("مساء النور"), 0},
		"Hindi vowel signs":      {Config{}, text("दिन"), text("दान"), 0},
		"Russian case":           {Config{}, text("Добрый ДЕНЬ"), text("добрый день"), 1},
		"one Han character":      {Config{}, han('言'), han('語'), 96.0 / 106},
		"normal forms":           {Config{}, text("Cafe\u0301 ＳＴＲＡＳＳＥ co\u00adop"), text("café straße coop"), 1},
		"numbers":                {Config{}, text("total 10 20"), text("total 11 21"), 0},
		"exactly the threshold":  {Config{}, text(numbered("w", 8)), text(numbered("w", 9)), 0.8},
		"many chunks":            {Config{}, text(numbered("w", 4004)), text(numbered("w", 5004)), 0.8},
		"long words":             {Config{Width: 1}, text("a " + long + "y b " + long), text(long + " b a " + long + "z"), 0.6},
		"repeats":                {Config{Width: 2}, text("a b a b a b"), text("b a b"), 1},
		"1 character":            {Config{Features: "chars", Width: 1}, text("baca"), text("vaca"), 0.5},
		"2 characters":           {Config{Features: "chars", Width: 2}, text("baca"), text("vaca"), 0.5},
		"3 characters":           {Config{Features: "chars", Width: 3}, text("báca"), text("VÁCA"), 1.0 / 3},
		"bytes":                  {Config{Features: "bytes", Width: 2}, text("\x00\xffAb"), text("\x00\xffAB"), 0.5},
		"split URLs":             {Config{Width: 1}, text("see http://a.b/c"), text("see http://a.b/d"), 4.0 / 6},
		"whole URLs":             {Config{Width: 1, WholeURLs: true}, text("see (HTTP://a.b/c), http://a.b/e"), text("see http://a.b/c"), 2.0 / 3},
		"markup":                 {html, text("<P>One<br>two<script>x</script>"), text("one <i>TWO</i>"), 1},
		"links":                  {Config{Features: "html", HTML: "all", Width: 1}, text(`<a href="#a/b">one</a>`), text(`<a href="#a/c">one</a>`), 1.0 / 3},
		"visible":                {Config{Features: "html", HTML: "visible"}, text(`<a href=a>one</a>`), text(`<a href=b>one</a>`), 1},
		"main":                   {Config{Features: "html", HTML: "main"}, text(`<nav>a</nav>one`), text(`one<footer>b</footer>`), 1},
		"baskets":                {Config{Features: "set"}, list("tea jam tea egg"), list("egg tea Jam"), 0.5},
		"numbered baskets":       {Config{Features: "set"}, numbers(1, 2, 0), numbers(2, math.Copysign(0, -1)), 2.0 / 3},
		"real weights":           {Config{Features: "weighted"}, list("a b c", 0.5, 2, 0), list("b a", 1.5, 2), 0.5},
		"whole weights":          {Config{Features: "weighted"}, list("a b", 3, 1), list("a b a a"), 1},
		"term counts":            {Config{Features: "weighted"}, text("to be or not to be"), text("To be"), 1.0 / 3},
		"histograms":             {Config{Features: "weighted"}, numbers(1, 3), numbers(3, 1), 1.0 / 3},
		"close values":           {Config{Features: "numeric", Radius: 4, Step: 1}, numbers(10, -50), numbers(12, -50), 14.0 / 18},
		"single values":          {Config{Features: "numeric", Radius: 4, Step: 1}, text("10"), numbers(12), 0.6},
		"far values":             {Config{Features: "numeric", Radius: 4}, numbers(10, 50, math.NaN()), numbers(50, 10), 0},
	} {
		t.Run(name, func(t *testing.T) {
			scheme := mustNew(t, c.config)
			s := scheme.NewSketcher()
			a, b := sketched(t, s, c.a), sketched(t, s, c.b)
			if got := scheme.Compare(a.Features, b.Features).Jaccard; got != c.want {
				t.Errorf("Jaccard %v, want %v", got, c.want)
			}
			if got, ok := verify(t, scheme.NewVerifier(), a, b); ok != (c.want >= 0.8) || ok && got != c.want {
				t.Errorf("verified as %v, %v; want %v", got, ok, c.want)
			}
			if shared := sharedKeys(a, b); len(a.Keys) == 0 || c.want == 0 && shared > 0 || c.want > 0.9 && shared == 0 {
				t.Errorf("%d of %d keys are shared", shared, len(a.Keys))
			}
		})
	}
}

func TestEmptyAndInvalidText(t *testing.T) {
	s := mustNew(t, Config{}).NewSketcher()
	for _, blank := range []Field{{}, text(""), text(" \t\n\u3000\x1c")} {
		if d := sketched(t, s, blank, blank); len(d.Keys)+len(d.Features) > 0 {
			t.Errorf("%q gives %+v", blank.Text, d)
		}
	}
	if d := sketched(t, s, text("one\xfftwo"), Field{}, list("Three")); !d.InvalidUTF8 || string(d.Features) != "one two three" {
		t.Errorf("got %q, invalid %v", d.Features, d.InvalidUTF8)
	}
}

func TestCompare(t *testing.T) {
	scheme := mustNew(t, Config{Width: 4})
	s := scheme.NewSketcher()
	a, b := sketched(t, s, text("To be or not to be, that is the question")), sketched(t, s, text("So: to be or not to be"))
	got := scheme.Compare(a.Features, b.Features)
	want := Comparison{[2]int{7, 4}, 3, 3.0 / 8, 6.0 / 11, [2]float64{3.0 / 7, 0.75}, got.Estimate, got.StandardError, [2][]string{{"that is the question"}, {"so"}}}
	if !reflect.DeepEqual(got, want) || math.Abs(got.Estimate-got.Jaccard) > 3*got.StandardError {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestColumnWeights(t *testing.T) {
	scheme := mustNew(t, Config{Features: "weighted", Weights: []float64{4, 1}})
	s := scheme.NewSketcher()
	a, b := sketched(t, s, text("title"), text("one")), sketched(t, s, text("title"), text("two"))
	if got := scheme.Compare(a.Features, b.Features).Jaccard; got != 4.0/6 {
		t.Errorf("Jaccard %v", got)
	}
}

func TestIgnoringATemplate(t *testing.T) {
	plain, template := mustNew(t, Config{}), numbered("t", 600)
	s := plain.NewSketcher()
	ignoring := plain.Ignoring(s.Shingles(sketched(t, s, text(template)).Features))
	passes := func(scheme *Scheme, a, b string) bool {
		s := scheme.NewSketcher()
		p, q := sketched(t, s, text(template+a)), sketched(t, s, text(template+b))
		_, ok := verify(t, scheme.NewVerifier(), p, q)
		return ok && sharedKeys(p, q) > 0
	}
	a, b := numbered("a", 40), numbered("b", 40)
	got := [...]bool{passes(plain, a, b), passes(ignoring, a, b), passes(ignoring, a, a+"more"), passes(ignoring, "", "")}
	if got != [...]bool{true, false, true, true} {
		t.Errorf("other bodies, the same ignoring the template, a copy, the template alone: %v", got)
	}
}

func TestBadValues(t *testing.T) {
	for want, c := range map[string]struct {
		config Config
		field  Field
	}{
		"a weight is -1":      {Config{Features: "weighted"}, list("a", -1)},
		"a weight is NaN":     {Config{Features: "weighted"}, list("a", math.NaN())},
		"2 keys but 1":        {Config{Features: "weighted"}, list("a b", 1)},
		"2 values for 1":      {Config{Features: "weighted", Weights: []float64{1, 2}}, text("a")},
		"needs a list":        {Config{Features: "set"}, text("a")},
		"needs a binary":      {Config{Features: "bytes"}, list("a")},
		"a column of numbers": {Config{Features: "numeric", Radius: 1}, text("one")},
		"+Inf is too large":   {Config{Features: "numeric", Radius: 1}, numbers(math.Inf(1))},
	} {
		if _, err := mustNew(t, c.config).NewSketcher().Sketch([]Field{c.field}, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// Keys are a stored format: an index made by one version is read by the next.
func TestKeysArePinnedAndCostNoAllocation(t *testing.T) {
	page := text("<p>Größe &amp; 言語 <a href=http://a.example/b>incomprehensibilities</a> " + numbered("w", 150))
	for i, c := range []struct {
		config Config
		field  Field
		digest string
	}{
		{Config{}, page, "6ede221e18005ea3"},
		{Config{}, text("a short one"), "63db0af6836441a0"},
		{Config{Features: "chars", Verify: "estimate", Bits: 2}, page, "e256f9e4e99735f9"},
		{Config{Features: "bytes", Sketch: "oph", Verify: "estimate"}, page, "86baf5b854272934"},
		{Config{Preset: "altavista"}, page, "47effc8f6b9a3c34"},
		{Config{Features: "set", Sketch: "bottom-k", Verify: "estimate"}, list("a b c d e"), "b13a060994391f24"},
		{Config{Sketch: "mod-m", WholeURLs: true}, page, "4423d6e2a301d1ba"},
		{Config{Features: "weighted"}, page, "1ffbe2ef0fdc7a7f"},
		{Config{Features: "numeric", Radius: 0.3}, numbers(0.1, -7), "56b463bddbd8fb2d"},
		{Config{Sketch: "minhash", Selector: "rabin"}, page, "6415624c3b0e4a66"},
		{Config{Sketch: "minhash", Selector: "prefix4"}, page, "cf74265898fac12b"},
		{Config{Sketch: "minhash", Selector: "prefix8"}, page, "804514f7f1975c4b"},
		{Config{Sketch: "minhash", Selector: "geometric"}, page, "b398febe6eee0853"},
		{Config{Sketch: "minhash", Selector: "biased"}, page, "4183469bcc814ac7"},
	} {
		scheme := mustNew(t, c.config)
		s, v, fields := scheme.NewSketcher(), scheme.NewVerifier(), []Field{c.field}
		d := sketched(t, s, c.field)
		if got := fmt.Sprintf("%016x", xxh3.HashString(fmt.Sprintf("%v %v %v", d.Features, d.Keys, v.Expand(d.Features)))); got != c.digest {
			t.Errorf("case %d: digest %s, want %s", i, got, c.digest)
		}
		if !slices.Equal(s.Keys(d.Features, nil), d.Keys) || sharedKeys(d, Document{Keys: s.Keys(d.Features, []byte("scope"))}) > 0 {
			t.Errorf("case %d: keys do not follow from features and scope", i)
		}
		if n := testing.AllocsPerRun(5, func() {
			d, _ := s.Sketch(fields, nil)
			set := v.Expand(d.Features)
			v.Hold(set)
			v.Against(set)
		}); n > 0 {
			t.Errorf("case %d: %v allocations", i, n)
		}
	}
}

func TestAHugeDocumentTakesTheStatedMemoryAndIsLetGo(t *testing.T) {
	if build, _ := debug.ReadBuildInfo(); slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("under the race detector, growing a slice allocates twice")
	}
	scheme := mustNew(t, Config{})
	s, v, huge := scheme.NewSketcher(), scheme.NewVerifier(), text(strings.Repeat("a b ", 5<<20))
	sketched(t, s, text("warm"))
	var before, after runtime.MemStats
	spent := func(work func()) float64 {
		runtime.ReadMemStats(&before)
		work()
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc-before.TotalAlloc) / float64(len(huge.Text))
	}
	var d Document
	if factor := spent(func() { d, _ = s.Sketch([]Field{huge}, nil) }); factor > 6 {
		t.Errorf("Sketch takes %.1f times the text", factor)
	}
	if factor := spent(func() { v.Expand(d.Features) }); factor > 10 {
		t.Errorf("Expand takes %.1f times the text", factor)
	}
	v.Expand(sketched(t, s, text("small")).Features)
	if kept := cap(s.stored) + cap(s.bag.Hashes) + cap(v.decoder.bag.Hashes) + cap(v.decoder.seen.wide); kept > 1000 {
		t.Errorf("buffers of %d elements are kept", kept)
	}
}

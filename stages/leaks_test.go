package stages

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/batchdedup/batchdedup/internal/runner/task"
)

func TestLeaksOfEachKind(t *testing.T) {
	w := newWriter(1, 1<<30)
	long, other := w.words(40), w.words(40)
	const stock = "Which of the following is true"
	items := []doc{
		{id: "long", text: strings.Join(long, " ")}, {id: "other", text: strings.Join(other, " ")},
		{id: "short", text: "Who wrote Emma?"}, {id: "stock", text: stock + "?"},
	}
	for i := range 5 {
		items = append(items, doc{id: fmt.Sprint("choice", i), text: fmt.Sprint(stock, " of topic", i, "?")})
	}
	join := func(parts ...[]string) string {
		var words []string
		for _, part := range parts {
			words = append(words, part...)
		}
		return strings.Join(words, " ")
	}
	edited := join(long[:5], w.words(1), long[6:8], w.words(2), long[9:30], long[31:])
	passages := []struct {
		text     string
		item     string // that it is a leak of by default,
		ngramHit bool   // and with --ngram 13
	}{
		{strings.ToUpper(join(long)), "long", true},
		{join(long[:20], w.words(9), long[20:]), "long", true},
		{edited, "long", true},
		{join(long[20:], long[:20]), "long", true},
		{join(long[30:], w.words(9), long[20:30], w.words(9), long[10:20], w.words(9), long[:10]), "", false}, // scraps
		{join(long[:10], w.words(30), long[10:20], w.words(30), long[20:30], w.words(30), long[30:]), "", false},
		{join(other[:13]), "", true},
		{join(other[:12]), "", false},
		{"who wrote EMMA", "", true}, // which may stand in a page by chance
		{"who wrote", "", false},
		{stock + " of cats", "", true}, // for papers' rule, the item that is only this phrase
		{stock + " of topic3", "", true},
	}
	var docs []doc
	var want, wantByNgram [][]string
	for i, p := range passages {
		id, before := fmt.Sprint("d", i), "Ünï "+w.text(50)+"\n"
		docs = append(docs, doc{id: id, text: before + p.text + ". " + w.text(50)})
		if p.item != "" {
			want = append(want, []string{id, p.item, fmt.Sprint(len(before)), fmt.Sprint(len(before) + len(p.text))})
		}
		wantByNgram = append(wantByNgram, []string{id, fmt.Sprint(p.ngramHit)})
	}
	config := Config{Inputs: []string{writeDocs(t, t.TempDir(), docs, 2)}, Out: t.TempDir()}
	config.Leaks = &LeaksConfig{Reference: []string{writeDocs(t, t.TempDir(), items, 1)}}
	summary := must(Run(t.Context(), config))
	same(t, readColumns(t, filepath.Join(config.Out, "leaks"), "id", "reference_id", "start", "end"), want)
	same(t, readColumns(t, filepath.Join(config.Out, "leaks"), "share")[:3], [][]string{{"1"}, {"1"}, {"0.925"}})
	same(t, readColumns(t, filepath.Join(config.Out, "items"), "reference_id", "documents", "searched")[:4],
		[][]string{{"long", "4", "true"}, {"other", "0", "true"}, {"short", "0", "true"}, {"stock", "0", "true"}})
	if r := summary.Passages.References[0]; r.Items != 9 || r.Leaked != 1 || r.Unsearched != 0 {
		t.Errorf("the reference has %+v", r)
	}

	config.Out = t.TempDir()
	config.Leaks.Ngram = 13
	must(Run(t.Context(), config))
	got := readColumns(t, filepath.Join(config.Out, "documents"), "id", "leaks")
	for _, row := range got {
		row[1] = fmt.Sprint(row[1] != "0")
	}
	same(t, got, wantByNgram)
}

func TestSiftingALargeReferenceLosesNoLeak(t *testing.T) {
	w := newWriter(1, 1<<30)
	const stock = "which one of the following four things is the best and most likely answer"
	var items, docs []doc
	for i := range 3000 {
		words := w.words([]int{2, 4, 12, 30, 60}[i%5])
		if i%7 == 0 {
			words = slices.Concat(strings.Fields(stock), words[:i%3])
		}
		items = append(items, doc{id: fmt.Sprint(i), text: strings.Join(words, " ")})
		if i%22 == 0 && len(words) >= 30 {
			words[10], words[25] = "other", "words"
		}
		if i%11 == 0 {
			docs = append(docs, doc{id: fmt.Sprint(i), text: strings.Join(words, " ")})
		}
	}
	input, reference := writeDocs(t, t.TempDir(), docs, 2), writeDocs(t, t.TempDir(), items, 2)
	for _, ngram := range []int{0, 3, 13} {
		leaksWith := func(resident int64) (rows [][]string, isSifted bool) {
			config := Config{Inputs: []string{input}, Out: t.TempDir(), Leaks: &LeaksConfig{Reference: []string{reference}, Ngram: ngram}}
			for _, stage := range must(Run(task.WithScale(t.Context(), task.Scale{Resident: resident}), config)).Stages {
				isSifted = isSifted || stage.Name == "sift-corpus"
			}
			return readColumns(t, filepath.Join(config.Out, "leaks"), "id", "reference_id", "start", "end", "share"), isSifted
		}
		want, isSiftedAnyway := leaksWith(1 << 30)
		got, isSifted := leaksWith(50 << 10)
		if len(want) < 200 || isSiftedAnyway || !isSifted {
			t.Fatalf("%d leaks; sifted with much memory: %v, and with little: %v", len(want), isSiftedAnyway, isSifted)
		}
		same(t, got, want)
	}
}

func TestLeaksAmongFewDistinctWords(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	grid := func(cells int) string {
		var text strings.Builder
		for range cells {
			fmt.Fprint(&text, random.IntN(2), " ")
		}
		return text.String()
	}
	items := []doc{{id: "planted", text: grid(400)}, {id: "absent", text: grid(400)}}
	edited := items[0].text[:300] + "7 " + items[0].text[302:]
	docs := []doc{{id: "unrelated", text: grid(50_000)}, {id: "leak", text: grid(1000) + edited + grid(1000)}}
	config := Config{Inputs: []string{writeDocs(t, t.TempDir(), docs, 1)}, Out: t.TempDir()}
	config.Leaks = &LeaksConfig{Reference: []string{writeDocs(t, t.TempDir(), items, 1)}}
	must(Run(t.Context(), config))
	same(t, readColumns(t, filepath.Join(config.Out, "leaks"), "id", "reference_id"), [][]string{{"leak", "planted"}})
}

package stages

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/batchdedup/batchdedup/internal/runner/task"
)

// spellings has the ways to write each word of a small vocabulary. Many change length when normalised.
var spellings = [][]string{
	{"strasse", "STRASSE", "straße"}, {"fine", "ﬁne", "ＦＩＮＥ"}, {"café", "cafe\u0301", "CAFÉ"}, {"hyphen", "hy\u00adphen"},
	{"漢"}, {"が", "か\u3099"}, {"Жук", "жук"}, {"किताब"}, {"42", "４２"},
}

// A knownText is a text whose words are known without reading it.
type knownText struct {
	text  string
	words []knownWord
}

type knownWord struct {
	word       int
	start, end int
	block      map[string][2]int // the bytes of its line and its paragraph
}

func (w writer) knownText(words []int) (k knownText) {
	lineStart, paragraphStart, line, paragraph := 0, 0, 0, 0
	closeBlock := func(unit string, first *int, start int) {
		for ; *first < len(k.words); *first++ {
			k.words[*first].block[unit] = [2]int{start, len(strings.TrimRight(k.text, "\n"))}
		}
	}
	for _, word := range words {
		start := len(k.text)
		k.text += spellings[word][w.IntN(len(spellings[word]))]
		k.words = append(k.words, knownWord{word, start, len(k.text), map[string][2]int{}})
		k.text += []string{"", ",", " —"}[w.IntN(3)]
		switch word { // so that equal words make equal lines
		case 0:
			closeBlock("line", &line, lineStart)
			closeBlock("paragraph", &paragraph, paragraphStart)
			k.text += []string{"\n\n", "\r\n \r\n"}[w.IntN(2)]
			lineStart, paragraphStart = len(k.text), len(k.text)
		case 1, 2:
			closeBlock("line", &line, lineStart)
			k.text += "\n"
			lineStart = len(k.text)
		default:
			k.text += " "
		}
	}
	closeBlock("line", &line, lineStart)
	closeBlock("paragraph", &paragraph, paragraphStart)
	return k
}

// A window is the words of a document from first up to end.
type window struct{ doc, first, end int }

func (k knownText) windows(doc int, c SpansConfig) (all []window) {
	for first := 0; first < len(k.words); first++ {
		end := first + c.MinWords
		if c.Unit != "window" {
			block := k.words[first].block[c.Unit]
			for end = first; end < len(k.words) && k.words[end].block[c.Unit] == block; {
				end++
			}
		}
		if end <= len(k.words) && end-first >= c.MinWords {
			all = append(all, window{doc, first, end})
		}
		if c.Unit != "window" {
			first = end - 1
		}
	}
	return all
}

// spansOf works out the rows of the table spans from the definition.
func spansOf(docs []doc, texts []knownText, order []int, protected []string, c SpansConfig, scoped bool) (rows [][]string) {
	places := map[string][]window{}
	for _, i := range order {
		for _, w := range texts[i].windows(i, c) {
			key := ""
			if scoped {
				key = docs[i].scope
			}
			for _, word := range texts[i].words[w.first:w.end] {
				key += fmt.Sprint(" ", word.word)
			}
			places[key] = append(places[key], w)
		}
	}
	covered, sources := map[[2]int]bool{}, map[[2]int]window{}
	for _, all := range places {
		apart := func(earlier, later window) bool { return earlier.doc != later.doc || earlier.end <= later.first }
		counted := all[:1:1]
		for _, w := range all {
			if apart(counted[len(counted)-1], w) {
				counted = append(counted, w)
			}
		}
		for _, w := range all {
			if len(counted) >= c.MinCount && (c.Cut == "all" || apart(all[0], w)) && !slices.Contains(protected, docs[w.doc].id) {
				sources[[2]int{w.doc, w.first}] = all[0]
				for word := w.first; word < w.end; word++ {
					covered[[2]int{w.doc, word}] = true
				}
			}
		}
	}
	bytesOf := func(doc, word int) [2]int {
		if w := texts[doc].words[word]; c.Unit == "window" {
			return [2]int{w.start, w.end}
		}
		return texts[doc].words[word].block[c.Unit]
	}
	for i, k := range texts {
		for first := range k.words {
			if !covered[[2]int{i, first}] || covered[[2]int{i, first - 1}] {
				continue
			}
			end := first
			for covered[[2]int{i, end}] {
				end++
			}
			source := sources[[2]int{i, first}]
			rows = append(rows, strings.Fields(fmt.Sprintln(
				docs[i].id, bytesOf(i, first)[0], bytesOf(i, end-1)[1], end-first, docs[source.doc].id, bytesOf(source.doc, source.first)[0])))
		}
	}
	return rows
}

func TestSpansAreThoseOfBruteForce(t *testing.T) {
	root := t.TempDir()
	for _, unit := range []string{"window", "line", "paragraph"} {
		t.Run(unit, rapid.MakeCheck(func(t *rapid.T) {
			dir := must(os.MkdirTemp(root, ""))
			defer os.RemoveAll(dir)
			w := newWriter(rapid.Uint64().Draw(t, "seed"), 0)
			texts := make([]knownText, rapid.IntRange(0, 80).Draw(t, "documents"))
			docs := numbered(make([]string, len(texts))...)
			var stream []int
			for i := range texts {
				start := len(stream)
				for range w.IntN(5) {
					if from := w.IntN(len(stream) + 1); w.IntN(2) == 0 {
						stream = append(stream, stream[from:min(from+w.IntN(50), len(stream))]...)
					}
					for range w.IntN(8) {
						stream = append(stream, w.IntN(len(spellings)))
					}
				}
				texts[i] = w.knownText(stream[start:])
				docs[i].text, docs[i].scope, docs[i].rank = texts[i].text, fmt.Sprint(w.IntN(2)), int64(w.IntN(4))
			}
			flags := SpansConfig{
				Unit: unit, MinWords: rapid.SampledFrom([]int{1, 2, 3, 5, 8, 12, 13, 20}).Draw(t, "min-words"), MinCount: rapid.IntRange(2, 4).Draw(t, "min-count"),
				Cut: rapid.SampledFrom([]string{"later", "all"}).Draw(t, "cut"),
			}
			config := Config{Inputs: []string{writeDocs(t, filepath.Join(dir, "in"), docs, 1+w.IntN(5))}, Out: filepath.Join(dir, "out"), Spans: &flags}
			config.Keep = rapid.SampledFrom([][]string{nil, {"rank:desc"}, {"longest"}}).Draw(t, "keep")
			config.Scope = rapid.SampledFrom([]string{"", "site"}).Draw(t, "scope")
			var protected []string
			if rapid.Bool().Draw(t, "protect") {
				protected = someIDs(w, docs)
				config.Protect = protectList(t, filepath.Join(dir, "protect"), protected)
			}
			scale := rapid.SampledFrom([]task.Scale{{}, {Sizes: task.Sizes{Workers: 2, Least: 256, Most: 2 << 10, FanIn: 3}}}).Draw(t, "scale")
			_, err := Run(task.WithScale(context.Background(), scale), config)
			check(t, err)
			order := (&oracle{Settings: config.Settings, docs: docs}).keepOrder(protected)
			got := readColumns(t, filepath.Join(config.Out, "spans"), "id", "start", "end", "words", "source_id", "source_start")
			same(t, got, spansOf(docs, texts, order, protected, flags, config.Scope != ""))
		}))
	}
}

// runAsTasks runs a job as a cluster does, with a process for each step.
func runAsTasks(ctx context.Context, t *testing.T, config Config) {
	check(t, must(Start(ctx, config)).Close())
	open := func() *Job { return must(Open(ctx, config.Out, 0)) }
	for {
		stage, tasks, err := open().Next(ctx)
		check(t, err)
		if tasks == 0 {
			job := open()
			defer job.Close()
			must(job.Finish(ctx))
			return
		}
		for i := range tasks {
			check(t, open().RunTask(ctx, stage, i))
		}
	}
}

func TestCleanHasOneAnswerOnAClusterAndAfterAKill(t *testing.T) {
	docs := newWriter(1, 100_000).corpus(120)
	c := Config{
		Inputs: []string{writeDocs(t, t.TempDir(), docs, 3)}, Clean: &CleanConfig{CutConfig: CutConfig{CutAt: "word", MinLeft: new(0)}},
		Spans: &SpansConfig{MinWords: 10}, Leaks: &LeaksConfig{Reference: []string{writeDocs(t, t.TempDir(), docs[:5], 1)}},
	}
	rowsOf := func(run func(Config)) [][]string {
		c.Out = t.TempDir()
		run(c)
		verdicts := readColumns(t, filepath.Join(c.Out, "documents"), "id", "reason", "duplicate_of", "cut_bytes")
		return append(verdicts, readColumns(t, filepath.Join(c.Out, "kept"), "id", "text")...)
	}
	want := rowsOf(func(c Config) {
		if all := must(Run(t.Context(), c)).Clean.All; all.Leak.Rows == 0 || all.Duplicate.Rows == 0 || all.Cut.Rows == 0 {
			t.Fatalf("a step has found nothing: %+v", all)
		}
	})
	same(t, rowsOf(func(c Config) { runAsTasks(task.WithScale(t.Context(), task.Scale{Sizes: tiny.Sizes}), t, c) }), want)
	same(t, rowsOf(func(c Config) {
		ctx := task.WithScale(t.Context(), onDisk)
		interrupt(ctx, t, c, "write-documents")
		if must(Run(ctx, c)).TasksReused == 0 {
			t.Error("it started again")
		}
	}), want)
}

func TestPassagesHaveOneAnswerOnAClusterAndAfterAKill(t *testing.T) {
	docs := newWriter(1, 100_000).corpus(120)
	input, items := writeDocs(t, t.TempDir(), docs, 3), writeDocs(t, t.TempDir(), docs[:30], 2)
	for job, c := range map[string]Config{"spans": {Spans: &SpansConfig{MinWords: 10}}, "leaks": {Leaks: &LeaksConfig{Reference: []string{items}}}} {
		c.Inputs = []string{input}
		rowsOf := func(run func(Config)) [][]string {
			c.Out = t.TempDir()
			run(c)
			return readColumns(t, filepath.Join(c.Out, job), "id", "start", "end")
		}
		want := rowsOf(func(c Config) { must(Run(t.Context(), c)) })
		if len(want) < 20 {
			t.Fatalf("%s: only %d rows", job, len(want))
		}
		same(t, rowsOf(func(c Config) { runAsTasks(task.WithScale(t.Context(), task.Scale{Sizes: tiny.Sizes}), t, c) }), want)
		same(t, rowsOf(func(c Config) {
			ctx := task.WithScale(t.Context(), onDisk) // which also takes the items in several batches
			interrupt(ctx, t, c, "write-"+job)
			if must(Run(ctx, c)).TasksReused == 0 {
				t.Errorf("%s started again", job)
			}
		}), want)
	}
}

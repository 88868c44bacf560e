package stages

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/sketch"
)

func TestBoilerplateSeparatesPagesOnOneTemplate(t *testing.T) {
	w := newWriter(1, 1<<30)
	template := w.text(600)
	var texts []string
	for range 50 {
		texts = append(texts, template+" "+w.text(40))
	}
	input := writeDocs(t, t.TempDir(), numbered(append(texts, texts[7], texts[8]+" more", template, template)...), 2)
	plain := must(Run(t.Context(), Config{Inputs: []string{input}, Out: t.TempDir()}))
	if plain.Clusters != 1 || plain.Kept != 50 {
		t.Errorf("%d clusters, and %d kept", plain.Clusters, plain.Kept)
	}
	index := t.TempDir()
	for _, way := range []struct {
		scale task.Scale
		index string
	}{{}, {scale: tiny}, {index: index}} {
		config := Config{Inputs: []string{input}, Out: t.TempDir(), Index: way.index}
		config.Boilerplate = 0.2
		must(Run(task.WithScale(t.Context(), way.scale), config))
		keepers := slices.Concat(readColumns(t, filepath.Join(config.Out, "clusters"), "duplicate_of")...)
		if want := append(make([]string, 50), "d7", "d8", "", "d52"); !slices.Equal(keepers, want) {
			t.Errorf("keepers are %q", keepers)
		}
	}
	// An index keeps ignoring the shingles that it found at first.
	later := []doc{{id: "new", text: template + " " + w.text(40)}, {id: "copy", text: texts[3]}}
	if s := must(Run(t.Context(), Config{Inputs: []string{writeDocs(t, t.TempDir(), later, 1)}, Out: t.TempDir(), Index: index})); s.Dropped != 1 {
		t.Errorf("a later night drops %d", s.Dropped)
	}
}

func TestBoilerplateIsCountedToTheLastDocument(t *testing.T) {
	w := newWriter(1, 1<<30)
	justUnder, justOver := w.text(600), w.text(5000)
	var texts []string
	for i := range 601 {
		texts = append(texts, []string{justOver, justUnder}[i%2]+" "+w.text(10))
	}
	config := Config{Inputs: []string{writeDocs(t, t.TempDir(), numbered(texts...), 3)}, Out: t.TempDir()}
	config.Boilerplate, config.Drop = 0.5, "similar"
	if summary := must(Run(t.Context(), config)); summary.Kept != 301+1 {
		t.Errorf("%d are kept, not each page of the template that over half have and one of the other", summary.Kept)
	}
}

func TestRepeatedIDsAreCountedWithOrWithoutAList(t *testing.T) {
	w := newWriter(1, 1<<30)
	var docs []doc
	for i := range 90 {
		docs = append(docs, doc{id: fmt.Sprint("https://example.com/", i%40), text: w.text(20)})
	}
	input := writeDocs(t, t.TempDir(), docs, 3)
	for _, protect := range []string{"", writeLines(t, filepath.Join(t.TempDir(), "protect"), []string{docs[0].id})} {
		summary := must(Run(task.WithScale(t.Context(), tiny), Config{Inputs: []string{input}, Out: t.TempDir(), Protect: protect}))
		if summary.RepeatedIDs != 50 {
			t.Errorf("with the list %q, %d ids are repeats", protect, summary.RepeatedIDs)
		}
	}
}

func TestEveryMethodRunsThroughTheJob(t *testing.T) {
	w := newWriter(2, 1<<30)
	var lines []string
	var want [][]string // each row's id and keeper
	for i := range 60 {
		words, numbers := w.words(200), make([]string, 30)
		for k := range numbers {
			numbers[k] = fmt.Sprint(w.IntN(1000))
		}
		for copies := range 1 + i%2 {
			words[199], numbers[0] = fmt.Sprint("last", copies), fmt.Sprint(copies)
			keeper := ""
			if copies > 0 {
				keeper = fmt.Sprint(len(lines) - 1)
			}
			want = append(want, []string{fmt.Sprint(len(lines)), keeper})
			lines = append(lines, fmt.Sprintf(`{"id": %d, "text": %q, "items": ["%s"], "vector": [%s], "counts": {"%s": 2.5}}`,
				len(lines), strings.Join(words, " "), strings.Join(words, `","`), strings.Join(numbers, ","), strings.Join(words, `": 1, "`)))
		}
	}
	input := writeLines(t, filepath.Join(t.TempDir(), "in.jsonl"), lines)
	for _, s := range []Settings{
		{Config: sketch.Config{Features: "chars"}}, {Config: sketch.Config{Features: "bytes"}}, {Config: sketch.Config{Features: "html"}},
		{Config: sketch.Config{Features: "weighted"}}, {Text: []string{"counts"}, Config: sketch.Config{Features: "weighted"}},
		{Text: []string{"items"}, Config: sketch.Config{Features: "set"}}, {Text: []string{"items"}},
		{Text: []string{"vector"}, Config: sketch.Config{Features: "numeric", Radius: 4}},
		{Config: sketch.Config{Sketch: "minhash"}}, {Config: sketch.Config{Sketch: "oph"}}, {Config: sketch.Config{Sketch: "bottom-k"}},
		{Config: sketch.Config{Sketch: "mod-m"}}, {Config: sketch.Config{Verify: "estimate", Bits: 2}},
		{Config: sketch.Config{Preset: "altavista"}}, {Drop: "cluster", Config: sketch.Config{Preset: "bing", Verify: "estimate"}},
	} {
		name := strings.Join(strings.Fields(fmt.Sprintln(strings.Join(s.Text, ","), s.Features, s.Sketch, s.Preset, s.Verify)), "-")
		for job, index := range map[string]string{"run": "", "night": t.TempDir()} {
			t.Run(name+"/"+job, func(t *testing.T) {
				config := Config{Inputs: []string{input}, Out: t.TempDir(), Settings: s, Index: index, WritePairs: true}
				must(Run(t.Context(), config))
				same(t, readColumns(t, filepath.Join(config.Out, "clusters"), "id", "duplicate_of"), want)
			})
		}
	}
}

func TestRowsAreCountedAcrossTheSplitsOfOneFile(t *testing.T) {
	w := newWriter(3, 1<<30)
	var lines []string
	for range 3000 {
		lines = append(lines, fmt.Sprintf(`{"text": %q}`, w.text(20)))
	}
	input := writeLines(t, filepath.Join(t.TempDir(), "in.jsonl"), append(lines, lines[2500]))
	config := Config{Inputs: []string{input}, Out: t.TempDir(), WriteKept: true}
	scale := task.Scale{Sizes: tiny.Sizes}
	scale.Sizes.Most = 128 << 10
	summary := must(Run(task.WithScale(t.Context(), scale), config))
	last := readColumns(t, filepath.Join(config.Out, "clusters"), "id", "row", "duplicate_of")[3000]
	if want := []string{input + "#3000", "3000", input + "#2500"}; !slices.Equal(last, want) || summary.Stages[0].Tasks < 3 {
		t.Errorf("got %q from %d splits", last, summary.Stages[0].Tasks)
	}
	if kept := must(os.ReadFile(filepath.Join(config.Out, "kept/in.jsonl"))); string(kept) != strings.Join(lines, "\n")+"\n" {
		t.Errorf("the filtered copy has %d bytes", len(kept))
	}
}

func TestInvalidUTF8IsCountedAndHugeDocumentsAreNamed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "in.parquet")
	writeParquet(t, path, []corpus.Column{{Name: "text", Type: corpus.Binary}},
		[]corpus.Value{text("one two")}, []corpus.Value{text("one\xfftwo")}, []corpus.Value{text(strings.Repeat("word ", 1<<20))})
	if s := must(Run(t.Context(), Config{Inputs: []string{path}, Out: t.TempDir(), Memory: 1 << 30, Workers: 1})); s.InvalidUTF8 != 1 || s.Spared != 1 {
		t.Errorf("%+v", s)
	}
	_, err := Run(t.Context(), Config{Inputs: []string{path}, Out: t.TempDir(), Memory: 100 << 20})
	if !IsBadInput(err) || !strings.Contains(err.Error(), "row 2") || !strings.Contains(err.Error(), "--memory") {
		t.Errorf("got %v", err)
	}
}

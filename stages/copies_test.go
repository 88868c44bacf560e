package stages

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/batchdedup/batchdedup/internal/runner/task"
)

// manual returns the pages of one template, each about a name of its own, as a release has them.
func manual(pages int, release string) []doc {
	w := newWriter(1, 1<<30)
	menu, methods := w.text(60), w.text(500)
	docs := make([]doc, pages)
	for i := range docs {
		name := w.text(1)
		docs[i].id = fmt.Sprint(release, "/", i)
		docs[i].text = strings.Join([]string{menu, "struct", name, "since", release, methods, "methods of", name, methods[:200], name, menu}, " ")
	}
	return docs
}

func keepers(t *testing.T, out string) []string {
	return slices.Concat(readColumns(t, filepath.Join(out, "clusters"), "duplicate_of")...)
}

func idsOf(docs []doc) (ids []string) {
	for _, d := range docs {
		ids = append(ids, d.id)
	}
	return ids
}

func TestEachPageOfACrowdedClusterFindsItsCopy(t *testing.T) {
	const pages = 700
	first, second := manual(pages, "1"), manual(pages, "2")
	twins := slices.Clone(second) // which a small group will have forgotten
	input := writeDocs(t, t.TempDir(), slices.Concat(first, second, twins), 3)
	for _, scale := range []task.Scale{{}, {TaskMemory: 256 << 10}} {
		config := Config{Inputs: []string{input}, Out: t.TempDir()}
		summary := must(Run(task.WithScale(t.Context(), scale), config))
		same(t, keepers(t, config.Out), slices.Concat(make([]string, pages), idsOf(first), idsOf(first)))
		spared := readColumns(t, filepath.Join(config.Out, "spared"), "id", "resembles", "reason")
		if summary.Clusters != 1 || summary.Spared != pages-1 || len(spared) != pages-1 {
			t.Fatalf("%d clusters, %d spared, and %d rows of them", summary.Clusters, summary.Spared, len(spared))
		}
		same(t, spared[0], []string{"1/1", "1/0", "subject"})
	}
}

func TestAgainstDropsOnlyCopies(t *testing.T) {
	known, input := manual(30, "1"), manual(40, "2")
	for _, drop := range []string{"copies", "similar"} { // of which the second stores no evidence
		index := t.TempDir()
		must(Run(t.Context(), Config{
			Inputs: []string{writeDocs(t, t.TempDir(), known, 1)}, Out: t.TempDir(), Index: index, Settings: Settings{Drop: drop},
		}))
		config := Config{Inputs: []string{writeDocs(t, t.TempDir(), input, 2)}, Out: t.TempDir(), Against: []string{index}}
		must(Run(t.Context(), config))
		same(t, keepers(t, config.Out), append(idsOf(known), make([]string, 10)...))
	}
}

func TestAnIndexMovesToTheTestForCopies(t *testing.T) {
	docs := append(manual(10, "1"), doc{id: "plus", text: "What is 12 + 7?"}, doc{id: "minus", text: "What is 12 - 7?"})
	night := Config{Inputs: []string{writeDocs(t, t.TempDir(), docs, 1)}, Index: t.TempDir(), Overwrite: true, Out: t.TempDir()}
	night.Drop = "similar"
	same(t, must(Run(t.Context(), night)).Index.Dropped, 10)
	night.Drop = ""
	same(t, must(Run(t.Context(), night)).Settings.Drop, "similar")

	rebuilt := must(Rebuild(t.Context(), Config{Index: night.Index, Out: t.TempDir(), Settings: Settings{Drop: "copies"}}))
	same(t, rebuilt.Index.Restored, 9)
	// The index has no symbols until it reads the rows again.
	same(t, must(Run(t.Context(), night)).Index.Dropped, 0)
}

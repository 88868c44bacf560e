package stages

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/sketch"
)

// vectors returns documents whose texts are their vectors: new ones, copies, near copies and chains of those, and a few null.
func (w writer) vectors(n, dimension int) []doc {
	var all [][]float64
	var docs []doc
	for i := range n {
		base, noise := make([]float64, dimension), 1.0
		if i > 0 && w.IntN(3) > 0 {
			base, noise = all[w.IntN(min(i, 1+w.IntN(n)))], []float64{0, 0.05, 0.3, 0.5}[w.IntN(4)]
		}
		all = append(all, w.moved(base, noise))
		docs = append(docs, doc{id: fmt.Sprint("d", i), text: vectorText(all[i]), scope: fmt.Sprint(w.IntN(2)), rank: w.Int64N(5)})
		if w.IntN(30) == 0 {
			docs[i].text = ""
		}
	}
	return docs
}

func (w writer) moved(vector []float64, noise float64) []float64 {
	vector = slices.Clone(vector)
	for i := range vector {
		vector[i] += noise * w.NormFloat64()
	}
	return vector
}

func vectorText(numbers []float64) string {
	var texts []string
	for _, number := range numbers {
		texts = append(texts, strconv.FormatFloat(number, 'f', 3, 64))
	}
	return strings.Join(texts, ",")
}

func writeVectors(t failer, path string, docs []doc) string {
	var lines []string
	for _, d := range docs {
		rank := "null"
		if d.rank != 0 {
			rank = fmt.Sprint(d.rank)
		}
		lines = append(lines, fmt.Sprintf(`{"id": %q, "site": %q, "rank": %s, "embedding": [%s]}`, d.id, d.scope, rank, d.text))
	}
	return writeLines(t, path, lines)
}

// newVectorOracle takes keys and signatures from package sketch, whose own tests hold the cosine.
func newVectorOracle(docs []doc, settings Settings) *oracle {
	settings.Features = sketch.VectorFeatures
	scheme := must(sketch.New(settings.Config))
	o := &oracle{Settings: settings, docs: docs, need: 1, test: scheme.NewCopyTest(sketch.Rule{})}
	o.Config = scheme.Config()
	sketcher, verifier := scheme.NewSketcher(), scheme.NewVerifier()
	for _, d := range docs {
		var field sketch.Field
		for number := range strings.FieldsFuncSeq(d.text, func(r rune) bool { return r == ',' }) {
			field.Numbers = append(field.Numbers, must(strconv.ParseFloat(number, 64)))
		}
		var scope []byte
		if settings.Scope != "" {
			scope = []byte("=" + d.scope)
		}
		sketched := must(sketcher.Sketch([]sketch.Field{field}, scope))
		o.features = append(o.features, slices.Clone(sketched.Features))
		o.keys = append(o.keys, slices.Sorted(slices.Values(sketched.Keys)))
		o.sets = append(o.sets, slices.Clone(verifier.Expand(sketched.Features)))
	}
	o.passes = func(i, j int) bool {
		verifier.Hold(o.sets[i])
		_, ok := verifier.Against(o.sets[j])
		return ok
	}
	return o
}

func drawVectorSettings(t *rapid.T) Settings {
	return Settings{
		Vector: "embedding",
		Keep:   rapid.SliceOfN(rapid.SampledFrom([]string{"first", "rank:asc", "rank:desc"}), 0, 1).Draw(t, "keep"),
		Drop:   rapid.SampledFrom([]string{"", "", "cluster"}).Draw(t, "drop"),
		Scope:  rapid.SampledFrom([]string{"", "site"}).Draw(t, "scope"),
		Config: sketch.Config{
			Threshold: rapid.SampledFrom([]float64{0.9, 0.8, 0.97, 1}).Draw(t, "threshold"),
			Recall:    rapid.SampledFrom([]float64{0.99, 0.3}).Draw(t, "recall"),
			Bands:     rapid.SampledFrom([]int{0, 20}).Draw(t, "bands"),
		},
	}
}

func TestVectorsGetTheVerdictsOfBruteForce(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		dir := t.TempDir()
		w := newWriter(rapid.Uint64().Draw(r, "seed"), 1)
		docs := w.vectors(rapid.IntRange(40, 250).Draw(r, "documents"), rapid.SampledFrom([]int{5, 24}).Draw(r, "dimension"))
		config := Config{Inputs: []string{writeVectors(r, filepath.Join(dir, "in.jsonl"), docs)}, Out: filepath.Join(dir, "out")}
		config.Settings, config.MaxDrop = drawVectorSettings(r), new(1.0)
		protected := someIDs(w, docs)
		config.Protect = protectList(r, filepath.Join(dir, "protect"), protected)
		scale := rapid.SampledFrom([]task.Scale{{}, tiny}).Draw(r, "scale")
		must(Run(task.WithScale(t.Context(), scale), config))
		want, _ := newVectorOracle(docs, config.Settings).verdicts(protected)
		same(r, readVerdicts(r, config.Out, "clusters"), want)
	})
}

func TestACrowdOfVectorsThatDoesNotFitInMemory(t *testing.T) {
	w := newWriter(1, 1)
	docs := w.vectors(100, 8)
	centre := w.moved(make([]float64, 8), 1)
	for i := range 900 {
		docs = append(docs, doc{id: fmt.Sprint("crowd", i), text: vectorText(w.moved(centre, 0.1))})
	}
	config := Config{Inputs: []string{writeVectors(t, filepath.Join(t.TempDir(), "in.jsonl"), docs)}, Out: t.TempDir(), MaxDrop: new(1.0)}
	config.Settings = Settings{Vector: "embedding", Config: sketch.Config{Threshold: 0.99, Bands: 10, Rows: 12}}
	must(Run(task.WithScale(t.Context(), task.Scale{TaskMemory: 64 << 10}), config))
	want, _ := newVectorOracle(docs, config.Settings).verdicts(nil)
	same(t, readVerdicts(t, config.Out, "clusters"), want)
}

func TestThreeNightsOfVectorsEqualAFreshRun(t *testing.T) {
	for seed := range uint64(4) {
		dir, w := t.TempDir(), newWriter(seed, 1)
		all := w.vectors(500, 24)
		ends := []int{0, 300, 320, 400} // of each night's new rows, so that one night is small
		settings := Settings{Vector: "embedding", Keep: []string{"rank:desc"}, Config: sketch.Config{Recall: 0.8}}
		var live []doc
		for night := range 3 {
			live = slices.DeleteFunc(live, func(doc) bool { return w.IntN(10) == 0 })
			for i := range live {
				if w.IntN(20) == 0 {
					live[i].text = all[400+w.IntN(100)].text
				}
			}
			live = append(live, all[ends[night]:ends[night+1]]...)
			for i := range 20 * (night % 2) { // a crowd of copies, which all have the same keys
				live = append(live, doc{id: fmt.Sprint("copy", i), text: live[0].text})
			}
			out := filepath.Join(dir, fmt.Sprint("night", night))
			config := Config{Inputs: []string{writeVectors(t, out+".jsonl", live)}, Out: out, Index: filepath.Join(dir, "index")}
			config.SnapshotAll, config.MaxChange = true, new(1.0)
			if night == 0 {
				config.Settings = settings
			}
			summary := must(Run(t.Context(), config))
			thinsHits := slices.ContainsFunc(summary.Stages, func(stage task.Report) bool { return stage.Name == "near" })
			if thinsHits != (night == 1) || summary.Dropped < 20 {
				t.Fatalf("night %d drops %d, in the stages %v", night, summary.Dropped, summary.Stages)
			}
			fresh := Config{Inputs: config.Inputs, Out: out + "-fresh", Settings: settings}
			must(Run(t.Context(), fresh))
			columns := []string{"id", "cluster_size", "keep", "duplicate_of", "similarity", "status"}
			same(t, readColumns(t, filepath.Join(out, "clusters"), columns...), readColumns(t, filepath.Join(fresh.Out, "clusters"), columns...))
		}
	}
}

func TestAModelThatPutsAllTextsCloseTogetherIsStopped(t *testing.T) {
	const dimension = 200
	w := newWriter(1, 1)
	run := func(docs []doc, threshold float64, maxDrop *float64) (*Summary, error) {
		config := Config{Inputs: []string{writeVectors(t, filepath.Join(t.TempDir(), "in.jsonl"), docs)}, Out: t.TempDir(), MaxDrop: maxDrop}
		config.Vector, config.Threshold = "embedding", threshold
		return Run(t.Context(), config)
	}
	around := func(centre []float64, cosine float64, n int) (docs []doc) {
		for range n {
			docs = append(docs, doc{id: fmt.Sprint(w.Uint64()), text: vectorText(w.moved(centre, math.Sqrt(1/cosine-1)))})
		}
		return docs
	}
	centre := slices.Repeat([]float64{1}, dimension)
	crowded := around(centre, 0.75, 300)
	crowded = append(crowded, doc{id: "copy", text: crowded[0].text})
	if _, err := run(crowded, 0, nil); !errors.Is(err, ErrGuard) || !strings.Contains(err.Error(), "give --threshold 0.97,") {
		t.Errorf("got %v", err)
	}
	if summary := must(run(crowded, 0.97, nil)); summary.Dropped != 1 {
		t.Errorf("at the threshold that suits, %d are dropped", summary.Dropped)
	}
	if summary := must(run(crowded, 0, new(0.1))); summary.Dropped != 1 {
		t.Errorf("with --max-drop, %d are dropped", summary.Dropped)
	}
	if _, err := run(around(centre, 0.995, 300), 0, nil); !errors.Is(err, ErrGuard) || !strings.Contains(err.Error(), "give --threshold 0.9993,") {
		t.Errorf("with a model whose every pair looks like copies, got %v", err)
	}
	few := around(centre, 0.75, 6)
	if summary := must(run(append(around(centre, 0.75, 6), few[0], few[0]), 0, nil)); summary.Dropped != 1 {
		t.Errorf("of a few vectors with no pair in doubt, %d are dropped", summary.Dropped)
	}
	alike := around(centre, 0.94, 20)
	if _, err := run(append(few, alike...), 0, nil); !errors.Is(err, ErrGuard) || !strings.Contains(err.Error(), "these few vectors") {
		t.Errorf("with a few vectors, got %v", err)
	}
	if summary := must(run(around(centre, 0.97, 5), 0, nil)); summary.Dropped != 4 {
		t.Errorf("of a few near copies, %d are dropped", summary.Dropped)
	}
	// One that is far from the others shows that those are duplicates.
	if summary := must(run(append(alike, around(centre, 0.05, 1)...), 0, nil)); summary.Dropped != 19 {
		t.Errorf("of a few duplicates, %d are dropped", summary.Dropped)
	}
	// Under a usual model, a corpus may well be mostly copies of one text.
	if summary := must(run(append(around(centre, 0.995, 280), around(centre, 0.05, 20)...), 0, nil)); summary.Dropped != 279 {
		t.Errorf("of a corpus of copies, %d are dropped", summary.Dropped)
	}
}

func TestRowsThatTouchOneCrowdOfAnIndexAreNotStopped(t *testing.T) {
	dir, w := t.TempDir(), newWriter(1, 1)
	write := func(name string, alike, unrelated int) []string {
		var docs []doc
		for i := range alike + unrelated {
			vector := w.moved(slices.Repeat([]float64{1}, 64), 0.25)
			if i >= alike {
				vector = w.moved(make([]float64, 64), 1)
			}
			docs = append(docs, doc{id: fmt.Sprint(name, i), text: vectorText(vector)})
		}
		return []string{writeVectors(t, filepath.Join(dir, name+".jsonl"), docs)}
	}
	index := filepath.Join(dir, "index")
	must(Run(t.Context(), Config{Inputs: write("first", 60, 400), Out: t.TempDir(), Index: index, Settings: Settings{Vector: "embedding"}}))
	for _, config := range []Config{{Against: []string{index}}, {Index: index}} {
		config.Inputs, config.Out = write("later", 2, 0), t.TempDir()
		if summary := must(Run(t.Context(), config)); summary.Dropped != 2 {
			t.Errorf("%d are dropped", summary.Dropped)
		}
	}
	// A night that is all such rows may come from another model, however small it is beside the index.
	if _, err := Run(t.Context(), Config{Inputs: write("crowd", 50, 0), Out: t.TempDir(), Index: index}); !errors.Is(err, ErrGuard) {
		t.Errorf("got %v", err)
	}
}

func TestSmallNightsDoNotHideTheirModel(t *testing.T) {
	dir, w := t.TempDir(), newWriter(1, 1)
	config := Config{Index: filepath.Join(dir, "index"), Settings: Settings{Vector: "embedding"}}
	night := func(name string, rows int) error {
		var docs []doc
		for i := range rows {
			docs = append(docs, doc{id: fmt.Sprint(name, i), text: vectorText(w.moved(slices.Repeat([]float64{1}, 200), 0.5))})
		}
		config.Inputs, config.Out = []string{writeVectors(t, filepath.Join(dir, name+".jsonl"), docs)}, t.TempDir()
		_, err := Run(t.Context(), config)
		return err
	}
	check(t, night("first", 20))
	if err := night("second", 20); !errors.Is(err, ErrGuard) || !strings.Contains(err.Error(), "to index rebuild") {
		t.Errorf("got %v", err)
	}
}

func TestOneVectorForDifferentTextsIsStopped(t *testing.T) {
	run := func(texts ...string) error {
		lines := []string{`{"text":"another","v":[0,1]}`}
		for _, text := range texts {
			lines = append(lines, fmt.Sprintf(`{"text":%q,"v":[1,0]}`, text))
		}
		input := writeLines(t, filepath.Join(t.TempDir(), "in.jsonl"), lines)
		_, err := Run(t.Context(), Config{Inputs: []string{input}, Out: t.TempDir(), Settings: Settings{Vector: "v"}})
		return err
	}
	check(t, run("red fox", "Red fox", "red  fox", "red fox!", "RED FOX", "red fox"))
	if err := run("red fox", "blue hen", "owl", "green frog", "hare"); !errors.Is(err, ErrGuard) || !strings.Contains(err.Error(), "5 rows") {
		t.Errorf("got %v", err)
	}
}

func TestPlaceholdersAddUpOverNights(t *testing.T) {
	config := Config{Index: filepath.Join(t.TempDir(), "index"), Settings: Settings{Vector: "v"}}
	night := func(lines ...string) error {
		config.Inputs, config.Out = []string{writeLines(t, filepath.Join(t.TempDir(), "in.jsonl"), lines)}, t.TempDir()
		_, err := Run(t.Context(), config)
		return err
	}
	failed := func(text string) string { return fmt.Sprintf(`{"id":%q,"text":%[1]q,"v":[1,0]}`, text) }
	check(t, night(`{"id":"other","text":"other","v":[0,1]}`, failed("red fox"), failed("blue hen"), failed("owl"), failed("hare")))
	if err := night(failed("green frog")); !errors.Is(err, ErrGuard) {
		t.Errorf("got %v", err)
	}
}

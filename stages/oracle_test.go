package stages

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"
	"pgregory.net/rapid"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/sketch"
)

// An oracle judges documents by comparing every pair. It takes band keys and the test for copies from
// package sketch, and works out everything else from the words.
type oracle struct {
	Settings
	given Settings
	docs  []doc
	keys  [][]uint64
	sets  [][]uint64
	need  int
	// passes is set for vectors, of which a pair must have near signatures too.
	passes func(i, j int) bool

	test     *sketch.CopyTest
	features [][]byte
	fresh    []verdict // of a run, if one has been needed

	matches map[int]verdict // the keeper and similarity of the documents that an index of --against has
}

func newOracle(docs []doc, settings Settings) *oracle {
	scheme := must(sketch.New(settings.Config))
	o := &oracle{Settings: settings, given: settings, docs: docs, need: scheme.MinSharedKeys()}
	o.Config = scheme.Config()
	rule := must(scheme.Resolve(settings.Rule()))
	o.test = scheme.NewCopyTest(rule)
	sketcher := scheme.NewSketcherFor(rule)
	for _, d := range docs {
		var scope []byte
		if settings.Scope != "" {
			scope = []byte("=" + d.scope)
		}
		sketched := must(sketcher.Sketch([]sketch.Field{{Text: []byte(d.text)}}, scope))
		keys := slices.Sorted(slices.Values(sketched.Keys))
		o.features = append(o.features, slices.Clone(sketched.Features))
		var set []uint64
		words := strings.Fields(strings.ToLower(d.text))
		for i, width := 0, min(o.Width, len(words)); i+width <= len(words); i++ {
			set = append(set, xxh3.HashString(strings.Join(words[i:i+width], " ")))
		}
		slices.Sort(set)
		o.keys, o.sets = append(o.keys, keys), append(o.sets, slices.Compact(set))
	}
	return o
}

// common counts what two sorted sets share.
func common(a, b []uint64) (n int) {
	for _, x := range a {
		for len(b) > 0 && b[0] < x {
			b = b[1:]
		}
		if len(b) > 0 && b[0] == x {
			n++
		}
	}
	return n
}

func (o *oracle) similarity(i, j int) float64 {
	if o.Verify == "none" {
		return math.NaN()
	}
	if o.passes != nil {
		return sketch.Cosine(o.features[i], o.features[j])
	}
	n := common(o.sets[i], o.sets[j])
	return float64(n) / float64(len(o.sets[i])+len(o.sets[j])-n)
}

func (o *oracle) found(i, j int) bool {
	if o.passes != nil && !o.passes(i, j) {
		return false
	}
	return common(o.keys[i], o.keys[j]) >= o.need && !(o.similarity(i, j) < o.Threshold)
}

func (o *oracle) keepOrder(protected []string) []int {
	order := make([]int, len(o.docs))
	for i := range order {
		order[i] = i
	}
	key := func(i int) []int64 {
		d := o.docs[i]
		key := []int64{1}
		if slices.Contains(protected, d.id) {
			key[0] = 0
		}
		for _, rule := range o.Keep {
			key = append(key, map[string]int64{
				"first": int64(i), "longest": -int64(len(d.text)), "shortest": int64(len(d.text)),
				"rank:asc": cmp.Or(d.rank, math.MaxInt64), "rank:desc": -d.rank,
			}[rule])
		}
		return key
	}
	slices.SortStableFunc(order, func(a, b int) int { return slices.Compare(key(a), key(b)) })
	return order
}

// verdicts returns the rows of the result, and the found pairs in small clusters.
func (o *oracle) verdicts(protected []string) (rows []verdict, pairs map[[2]string]bool) {
	n := len(o.docs)
	cluster, found := make([]int, n), make([][]bool, n)
	for i := range n {
		cluster[i], found[i] = i, make([]bool, n)
		for j := range i {
			found[i][j] = o.found(i, j)
			found[j][i] = found[i][j]
			if found[i][j] {
				low, high := min(cluster[i], cluster[j]), max(cluster[i], cluster[j])
				for k := range cluster[:i+1] {
					if cluster[k] == high {
						cluster[k] = low
					}
				}
			}
		}
	}
	sizes := map[int]int{}
	for _, c := range cluster {
		sizes[c]++
	}
	rows, pairs = make([]verdict, n), map[[2]string]bool{}
	var kept []int
	order := o.keepOrder(protected)
	for at, i := range order {
		d := o.docs[i]
		for _, j := range order[:at] {
			if found[i][j] {
				pairs[[2]string{o.docs[j].id, d.id}] = sizes[cluster[i]] <= 256
			}
		}
		row := &rows[i]
		*row = verdict{ID: d.id, Cluster: cluster[i], Size: sizes[cluster[i]], Keep: true, Status: "kept"}
		match, matched := o.matches[i]
		keeper := o.keeperAmong(slices.DeleteFunc(slices.Clone(kept), func(j int) bool {
			return !found[i][j] && (o.Drop != "cluster" || cluster[i] != cluster[j])
		}), i, protected)
		switch {
		case matched:
			row.drop("matched", match.Of, match.Similarity)
		case len(o.keys[i]) == 0:
			row.Status = "empty"
		case sizes[cluster[i]] == 1:
			row.Status = "unique"
		case keeper < 0 || slices.Contains(protected, d.id):
			kept = append(kept, i)
		default:
			row.drop("duplicate", o.docs[keeper].id, formatSimilarity(o.similarity(i, keeper)))
		}
	}
	return rows, pairs
}

// keeperAmong returns the first of some kept documents that another is a copy of, or -1. Past the first four a job tests
// only the likely ones. So there the oracle follows a fresh run, provided that this names a copy.
func (o *oracle) keeperAmong(similar []int, i int, protected []string) int {
	var tested [][]byte
	for _, j := range similar {
		if slices.ContainsFunc(tested, func(features []byte) bool { return bytes.Equal(features, o.features[j]) }) {
			continue // a protected twin
		}
		if o.test.Compare(o.features[i], o.features[j]).IsCopy() && (len(tested) < 4 || o.freshVerdict(i, protected).Of == o.docs[j].id) {
			return j
		}
		if len(tested) < 4 {
			tested = append(tested, o.features[j])
		}
	}
	return -1
}

func (o *oracle) freshVerdict(i int, protected []string) verdict {
	if o.fresh == nil {
		dir := must(os.MkdirTemp("", "oracle"))
		defer os.RemoveAll(dir)
		config := Config{Inputs: []string{writeDocs(panicker{}, filepath.Join(dir, "in"), o.docs, 1)}, Out: filepath.Join(dir, "out"), Settings: o.given}
		live := slices.DeleteFunc(slices.Clone(protected), func(id string) bool {
			return !slices.ContainsFunc(o.docs, func(d doc) bool { return d.id == id })
		})
		config.Protect = protectList(panicker{}, filepath.Join(dir, "protect"), live)
		must(Run(context.Background(), config))
		o.fresh = readVerdicts(panicker{}, config.Out, "clusters")
	}
	return o.fresh[i]
}

type panicker struct{}

func (panicker) Helper()                           {}
func (panicker) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }

func (v *verdict) drop(status, of, similarity string) {
	*v = verdict{ID: v.ID, Cluster: v.Cluster, Size: v.Size, Status: status, Of: of, Similarity: similarity}
}

func formatSimilarity(s float64) string {
	if math.IsNaN(s) {
		return ""
	}
	return string(corpus.Float(s).AppendText(nil))
}

func drawSettings(t *rapid.T) Settings {
	return Settings{
		Keep:  rapid.SliceOfN(rapid.SampledFrom([]string{"first", "longest", "shortest", "rank:asc", "rank:desc"}), 0, 2).Draw(t, "keep"),
		Drop:  rapid.SampledFrom([]string{"", "", "similar", "identical", "cluster"}).Draw(t, "drop"),
		Scope: rapid.SampledFrom([]string{"", "site"}).Draw(t, "scope"),
		Config: sketch.Config{
			Threshold:  rapid.SampledFrom([]float64{0.8, 0.5, 0.75, 0.9}).Draw(t, "threshold"),
			Width:      rapid.SampledFrom([]int{5, 1, 3}).Draw(t, "width"),
			Recall:     rapid.SampledFrom([]float64{0.99, 0.6}).Draw(t, "recall"),
			MinMatches: rapid.SampledFrom([]int{1, 1, 1, 2}).Draw(t, "min-matches"),
			Verify:     rapid.SampledFrom([]string{"exact", "exact", "exact", "none"}).Draw(t, "verify"),
		},
	}
}

func someIDs(w writer, docs []doc) (ids []string) {
	for _, d := range docs {
		if w.IntN(15) == 0 {
			ids = append(ids, d.id)
		}
	}
	return ids
}

func TestVerdictsAreThoseOfBruteForce(t *testing.T) {
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir := must(os.MkdirTemp(root, ""))
		defer os.RemoveAll(dir)
		w := newWriter(rapid.Uint64().Draw(t, "seed"), rapid.SampledFrom([]int{100_000, 40}).Draw(t, "vocabulary"))
		docs := w.corpus(rapid.IntRange(0, 400).Draw(t, "documents"))
		config := Config{
			Inputs: []string{writeDocs(t, filepath.Join(dir, "in"), docs, rapid.IntRange(1, 9).Draw(t, "files"))},
			Out:    filepath.Join(dir, "out"), Settings: drawSettings(t), WritePairs: true,
			Workers: rapid.IntRange(1, 4).Draw(t, "workers"),
		}
		ctx := context.Background()
		ctx = task.WithScale(ctx, rapid.SampledFrom([]task.Scale{{}, tiny, onDisk}).Draw(t, "scale"))
		var protected []string
		if rapid.Bool().Draw(t, "protect") {
			protected = someIDs(w, docs)
			config.Protect = protectList(t, filepath.Join(dir, "protect.txt"), protected)
		}
		summary, err := Run(ctx, config)
		check(t, err)

		want, pairs := newOracle(docs, config.Settings).verdicts(protected)
		same(t, readVerdicts(t, config.Out, "clusters"), want)
		var clusters, dropped int64
		for i, row := range want {
			if row.Cluster == i {
				clusters++
			}
			if !row.Keep {
				dropped++
			}
		}
		if summary.Documents != int64(len(docs)) || summary.Clusters != clusters || summary.Dropped != dropped {
			t.Fatalf("summary %+v, want %d clusters and %d dropped", summary, clusters, dropped)
		}
		for _, row := range readColumns(t, filepath.Join(config.Out, "pairs"), "id_a", "id_b") {
			if _, found := pairs[[2]string(row)]; !found {
				t.Fatalf("pair %v is repeated, or was not found", row)
			}
			delete(pairs, [2]string(row))
		}
		for pair, required := range pairs {
			if required {
				t.Fatalf("pair %v is missing", pair)
			}
		}
	})
}

// Shapes that drive package verify to its later blockings, in both of its passes.
func TestHardShapesAreThoseOfBruteForce(t *testing.T) {
	const n = 900
	w := newWriter(1, 1<<30)
	template, stream := w.text(100), w.words(4*n+80)
	shapes := map[string]func(i int) string{
		"template": func(int) string { return template + " " + w.text(8+w.IntN(22)) },
		"chain":    func(i int) string { return strings.Join(stream[4*i:4*i+80], " ") },
		"hub": func(i int) string { // all but the first are like the second, which is dropped, and not each other
			if i == 1 {
				return template
			}
			return template + " " + w.text(18)
		},
	}
	for name, shape := range shapes {
		texts := make([]string, n)
		for i := range texts {
			texts[i] = shape(i)
		}
		docs := numbered(texts...)
		for _, settings := range []Settings{{Drop: "similar"}, {Drop: "copies"}} {
			want, _ := newOracle(docs, settings).verdicts(nil)
			for _, scale := range []task.Scale{{}, {TaskMemory: 256 << 10}} {
				t.Run(name, func(t *testing.T) {
					config := Config{Inputs: []string{writeDocs(t, t.TempDir(), docs, 3)}, Out: t.TempDir(), Settings: settings}
					must(Run(task.WithScale(t.Context(), scale), config))
					same(t, readVerdicts(t, config.Out, "clusters"), want)
				})
			}
		}
	}
}

package report

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/sketch"
	"github.com/batchdedup/batchdedup/stages"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// writeRows writes a JSON Lines file of ids and texts.
func writeRows(t *testing.T, rows [][2]string) string {
	file := must(os.Create(filepath.Join(t.TempDir(), "rows.jsonl")))
	defer file.Close()
	for _, r := range rows {
		must(0, json.NewEncoder(file).Encode(map[string]string{"id": r[0], "text": r[1]}))
	}
	return file.Name()
}

func run(t *testing.T, settings sketch.Config, inputs ...string) (dir string, summary *result.Summary) {
	dir = t.TempDir()
	return dir, must(stages.Run(t.Context(), stages.Config{Inputs: inputs, Out: dir, Settings: result.Settings{Drop: "similar", Config: settings}}))
}

func write(t *testing.T, config Config) (outcome *Outcome, html string) {
	outcome = must(Write(t.Context(), config))
	return outcome, string(must(os.ReadFile(outcome.File)))
}

func randomWords(random *rand.Rand, n int) []string {
	words := make([]string, n)
	for i := range words {
		words[i] = fmt.Sprintf("w%x", random.Uint32()>>12)
	}
	return words
}

// edited returns shuffled pairs of texts whose similarities spread from 0.4 to 1.
func edited(pairs int, template string) (rows [][2]string) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range pairs {
		words, changed := randomWords(random, 40), random.IntN(16)
		other := slices.Concat(words[changed:], randomWords(random, changed))
		rows = append(rows, [2]string{fmt.Sprint("a", i), template + strings.Join(words, " ")}, [2]string{fmt.Sprint("b", i), template + strings.Join(other, " ")})
	}
	random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	return rows
}

func TestEstimatesAgreeWithRuns(t *testing.T) {
	template := strings.Join(randomWords(rand.New(rand.NewPCG(2, 2)), 60), " ") + " "
	for _, c := range []struct {
		name, template string
		pairs          int
		memory         int64
		boilerplate    float64
	}{
		{name: "whole input", pairs: 3000},
		{name: "boilerplate", pairs: 1500, template: template, boilerplate: 0.05},
		{name: "part of the input", pairs: 35_000, memory: 80 << 20},
	} {
		t.Run(c.name, func(t *testing.T) {
			file := writeRows(t, edited(c.pairs, c.template))
			dir, _ := run(t, sketch.Config{Boilerplate: c.boilerplate}, file)
			outcome, html := write(t, Config{Result: dir, Memory: c.memory})
			if partial := strings.Contains(html, "They are rough"); partial != (c.memory > 0) {
				t.Errorf("the page calls its estimates rough: %v", partial)
			}
			for _, threshold := range []float64{0.6, 0.9} {
				_, truth := run(t, sketch.Config{Threshold: threshold, Boilerplate: c.boilerplate}, file)
				got := outcome.Thresholds[slices.IndexFunc(outcome.Thresholds, func(t Threshold) bool { return t.Threshold == threshold })]
				if got.Basis != basisEstimate || math.Abs(float64(got.Dropped)/float64(truth.Dropped)-1) > 0.1 {
					t.Errorf("got %+v, but a run drops %d", got, truth.Dropped)
				}
			}
		})
	}
}

func TestWorkersDoNotChangeThePage(t *testing.T) {
	rows := edited(1500, "")
	dir, _ := run(t, sketch.Config{}, writeRows(t, rows[:1000]), writeRows(t, rows[1000:2000]), writeRows(t, rows[2000:]))
	_, one := write(t, Config{Result: dir, Workers: 1})
	if _, three := write(t, Config{Result: dir, Workers: 3}); one != three {
		t.Error("the pages differ")
	}
}

func TestAdviceFollowsTheData(t *testing.T) {
	words := randomWords(rand.New(rand.NewPCG(3, 3)), 600)
	var chain [][2]string
	for i := range 100 {
		chain = append(chain, [2]string{fmt.Sprint(i), strings.Join(words[5*i:][:100], " ")})
	}
	flags := []string{"--drop cluster", "--text COLUMN", "--id COLUMN"}
	for want, rows := range map[string][][2]string{
		"":       edited(100, ""),
		flags[0]: append(edited(400, ""), chain...),
		flags[1]: {{"a", ""}, {"b", "some text"}},
		flags[2]: {{"a", "one text"}, {"a", "another"}},
	} {
		dir, _ := run(t, sketch.Config{}, writeRows(t, rows))
		_, html := write(t, Config{Result: dir})
		for _, flag := range flags {
			if given := strings.Contains(html, "<code>"+flag); given != (flag == want) {
				t.Errorf("data that calls for %q: advice to use %s is %v", want, flag, given)
			}
		}
	}
}

func TestGroupsStayBoundedAndKeepTheLargest(t *testing.T) {
	var g groups
	for i := range 3 * maxGroups {
		g.add(fmt.Append(nil, i), false)
		g.add([]byte("mirror"), true)
	}
	if top := *g.sorted()[0]; len(g.byName) > maxGroups || !g.pruned || top != (group{"mirror", 3 * maxGroups, 3 * maxGroups}) {
		t.Errorf("%d groups, led by %+v", len(g.byName), top)
	}
}

func TestEstimatesAgreeWithRunsOnVectors(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	file := must(os.Create(filepath.Join(t.TempDir(), "rows.jsonl")))
	defer file.Close()
	vector := make([]float64, 64)
	for pair := range 1500 {
		for _, noise := range []float64{100, 100 * random.Float64()} { // which gives cosines from 0.7 to 1
			for i := range vector {
				vector[i] += math.Round(noise * random.NormFloat64())
			}
			must(0, json.NewEncoder(file).Encode(map[string]any{"site": pair % 3, "v": vector}))
		}
		clear(vector)
	}
	runAt := func(threshold float64) (string, *result.Summary) {
		config := stages.Config{Inputs: []string{file.Name()}, Out: t.TempDir()}
		config.Vector, config.Scope, config.Threshold = "v", "site", threshold
		return config.Out, must(stages.Run(t.Context(), config))
	}
	dir, _ := runAt(0.9)
	outcome, _ := write(t, Config{Result: dir})
	for _, threshold := range []float64{0.75, 0.95} {
		_, truth := runAt(threshold)
		got := outcome.Thresholds[slices.IndexFunc(outcome.Thresholds, func(t Threshold) bool { return t.Threshold == threshold })]
		if math.Abs(float64(got.Dropped)/float64(truth.Dropped)-1) > 0.1 {
			t.Errorf("got %+v, but a run drops %d", got, truth.Dropped)
		}
	}
}

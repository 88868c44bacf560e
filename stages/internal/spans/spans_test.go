package spans

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// answersOf runs the job on a file, up to the located spans.
func answersOf(t *testing.T, path string) (answers []string) {
	ctx := t.Context()
	session := must(result.Open(ctx, t.TempDir(), "", task.Resources{Memory: 1 << 30, Workers: 1}))
	config := &plan.Config{Inputs: []string{path}, Format: "lines", Spans: &result.SpansConfig{MinWords: 6}}
	p, in, err := plan.Resolve(ctx, plan.Spans, config, session.Runner.Sizes, func(string) {})
	env := must(plan.NewEnv(ctx, *must(p, err), session))
	rows, sizes, err := Measure(ctx, env, in)
	layout := must(Rank(ctx, env, must(sizes, err), nil, nil))
	located := must(Locate(ctx, env, in, rows, layout, must(Mark(ctx, env, in, rows, layout))))
	for cursor := session.Runner.Shuffler(ctx).Records(located, shuffle.All(), 1<<24); cursor.Next(); {
		answers = append(answers, string(cursor.Value))
	}
	return answers
}

// A corpus that needs two rounds has over four billion words, so the limit is lowered instead.
func TestTwoRoundsFindWhatOneDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	for i := range 4000 {
		fmt.Fprint(&text, random.IntN(5), []string{" ", "\n"}[i%40/39])
	}
	path := filepath.Join(t.TempDir(), "in.txt")
	if err := os.WriteFile(path, []byte(text.String()), 0o666); err != nil {
		t.Fatal(err)
	}
	want := answersOf(t, path)
	defer func(bits int) { oneRoundBits = bits }(oneRoundBits)
	oneRoundBits = 4
	if got := answersOf(t, path); len(want) < 100 || codeFor(4000).Rounds != 2 || !slices.Equal(got, want) {
		t.Errorf("two rounds give %d answers, and one %d", len(got), len(want))
	}
}

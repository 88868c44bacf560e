package spans

import (
	"fmt"
	"math/rand/v2"
	"os"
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

// answersOf runs the job on some lines, up to the located spans.
func answersOf(t *testing.T, text string, flags result.SpansConfig) (answers []string) {
	const path = "in.txt" // which is part of each id
	t.Chdir(t.TempDir())
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	ctx := t.Context()
	session := must(result.Open(ctx, t.TempDir(), "", task.Resources{Memory: 1 << 30, Workers: 1}))
	config := &plan.Config{Inputs: []string{path}, Format: "lines", Spans: &flags}
	p, in, err := plan.Resolve(ctx, plan.Spans, config, session.Runner.Sizes, func(string) {})
	env := must(plan.NewEnv(ctx, *must(p, err), session))
	m := must(Measure(ctx, env, in, nil))
	layout := must(Rank(ctx, env, m, nil, nil))
	located := must(Locate(ctx, env, in, m.Rows, layout, must(Mark(ctx, env, in, m, layout))))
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
	flags := result.SpansConfig{MinWords: 6}
	want := answersOf(t, text.String(), flags)
	defer func(bits int) { oneRoundBits = bits }(oneRoundBits)
	oneRoundBits = 4
	if got := answersOf(t, text.String(), flags); len(want) < 100 || codeFor(4000).Rounds != 2 || !slices.Equal(got, want) {
		t.Errorf("two rounds give %d answers, and one %d", len(got), len(want))
	}
}

// patchwork returns lines that copy each other and themselves, now and then with another word or symbol.
func patchwork(random *rand.Rand) string {
	var tokens []string
	for len(tokens) < 20_000 {
		from := len(tokens) - random.IntN(min(len(tokens), 1<<random.IntN(14))+1)
		for i := range random.IntN(120) * min(len(tokens)-from, 1) {
			tokens = append(tokens, tokens[from+i])
		}
		for range random.IntN(4) {
			tokens = append(tokens, []string{"a ", "b ", "c ", "d ", "é ", "½ ", "+", "- ", "\n"}[random.IntN(9)])
		}
	}
	return strings.Join(tokens, "")
}

func TestStreaksFindWhatSortingEveryWindowDoes(t *testing.T) {
	defer func(least, piece, bits int) { leastStreakWords, pieceBytes, oneRoundBits = least, piece, bits }(leastStreakWords, pieceBytes, oneRoundBits)
	for seed := range uint64(36) {
		text := patchwork(rand.New(rand.NewPCG(seed, 2)))
		flags := result.SpansConfig{MinWords: 3 + int(seed), MinCount: 2 + int(seed%3), Cut: []string{"later", "all"}[seed%2]}
		leastStreakWords, pieceBytes, oneRoundBits = 100, 1<<20, 32
		want := answersOf(t, text, flags)
		leastStreakWords, pieceBytes, oneRoundBits = 3, 1<<(seed%11), 4<<(seed%5)
		if got := answersOf(t, text, flags); len(want) < 20 || !slices.Equal(got, want) {
			t.Errorf("%+v: streaks give %d answers, and every window %d", flags, len(got), len(want))
		}
	}
}

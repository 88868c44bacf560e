//go:build integration && linux

package integration

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
)

// writeVectors writes rows of which every tenth is a near copy of the one before. Some of those are just similar.
func writeVectors(dir string, rows int) string {
	random := rand.New(rand.NewPCG(1, 2))
	vector := make([]float64, 48)
	var lines []byte
	for row := range rows {
		lines = fmt.Appendf(lines, `{"id": %d, "v": [`, row)
		for i := range vector {
			if row%10 == 9 {
				vector[i] += 0.45 * random.NormFloat64()
			} else {
				vector[i] = random.NormFloat64()
			}
			lines = fmt.Appendf(lines, "%.3f,", vector[i])
		}
		lines = append(lines[:len(lines)-1], "]}\n"...)
	}
	writeIn(dir, "vectors.jsonl", lines)
	return filepath.Join(dir, "vectors.jsonl")
}

func TestVectorsGetOneAnswerEverywhere(t *testing.T) {
	input := writeVectors(t.TempDir(), 10_000)
	answer := func(flags ...string) string {
		out := t.TempDir()
		output(t, command(slices.Concat([]string{"run", input, "--vector", "v", "--out", out}, flags)...))
		return verdicts(t, out)
	}
	want := answer()
	if answer(onSpark...) != want {
		t.Error("the verdicts differ on Spark")
	}
	for _, off := range []string{"cpu.avx512f=off", "cpu.avx512f=off,cpu.avx2=off"} {
		t.Setenv("GODEBUG", off)
		if answer("--workers", "3", "--memory", "200MiB") != want {
			t.Errorf("the verdicts differ with %s", off)
		}
	}
}

func TestVectorsStayInsideTheirMemory(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeVectors(dir, 150_000)
	for _, line := range []string{"run vectors.jsonl --vector v --out run", "report run", "explain run 149999"} {
		within(t, dir, 96, 0, line)
	}
}

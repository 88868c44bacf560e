//go:build integration && linux

package integration

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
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

// checkVectorsInOpenSearch keeps the vectors in a field of floats, as this OpenSearch lacks the plugin for knn_vector.
func checkVectorsInOpenSearch(t *testing.T, url string) {
	s := &shop{T: t, dir: t.TempDir(), direct: url}
	send(t, http.MethodPut, url, []byte(`{"mappings":{"properties":{"v":{"type":"float"}}}}`))
	var body []byte
	for row, line := range bytes.Split(bytes.TrimSpace(must(os.ReadFile(writeVectors(s.dir, 200)))), []byte("\n")) {
		_, vector, _ := bytes.Cut(line, []byte(`"v": `))
		body = fmt.Appendf(body, `{"index":{"_id":"%d"}}`+"\n"+`{"text":"page %[1]d","v":%s`+"\n", row, vector)
	}
	send(t, http.MethodPost, url+"/_bulk", body)
	before := s.contents()
	night := func() applied {
		output(t, command("pull", url, "--out", s.dir+"/pulled", "--overwrite"))
		runJob(t, s.dir+"/pulled", "--vector", "v", "--threshold", "0.8", "--index", s.dir+"/index", "--out", t.TempDir(), "--snapshot")
		return apply(t, s.dir+"/index", "--to", url)
	}
	expect(t, night().Done, 20)
	expect(t, len(s.contents()), 180)
	expect(t, apply(t, s.dir+"/index", "--to", url, "--undo").Done, 20)
	if !maps.Equal(s.contents(), before) {
		t.Fatal("after --undo, the engine is not as it was")
	}

	// One deleted page is fed with a new text that has no vector yet, and another gets only a vector.
	expect(t, night().Done, 20)
	send(t, http.MethodPost, url+"/_bulk", fmt.Appendf(nil, `{"index":{"_id":"9"}}`+"\n"+`{"text":"a new text"}`+"\n"+
		`{"update":{"_id":"19"}}`+"\n"+`{"doc":{"v":[1%s]},"doc_as_upsert":true}`+"\n", bytes.Repeat([]byte(",0"), 47)))
	night()
	night()
	held := heldBy(t, url)
	expect(t, []string{held["9"], held["19"]}, []string{"a new text", "page 19"})
}

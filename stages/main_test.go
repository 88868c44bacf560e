package stages

import (
	"flag"
	"os"
	"testing"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.checks", "30") // each check is a whole job; -rapid.checks asks for more
	os.Exit(m.Run())
}

var benchInput = flag.String("input", "../testdata/sample.parquet", "what BenchmarkRun reads")

// BenchmarkRun is for profiles. The published figures come from the folder bench.
func BenchmarkRun(b *testing.B) {
	for b.Loop() {
		must(Run(b.Context(), Config{Inputs: []string{*benchInput}, Out: b.TempDir()}))
	}
}

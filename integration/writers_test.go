//go:build integration

package integration

import (
	"os/exec"
	"testing"
)

// TestCopiesSuitTheirWriters has each program write files, and judge the filtered copies of them.
func TestCopiesSuitTheirWriters(t *testing.T) {
	t.Parallel()
	for _, writer := range []string{"pyarrow", "polars", "duckdb", "spark"} {
		t.Run(writer, func(t *testing.T) {
			t.Parallel()
			t.Log(string(output(t, exec.Command("python3", "testdata/writers.py", writer, binary, t.TempDir()))))
		})
	}
}

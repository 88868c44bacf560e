//go:build integration

package integration

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// TestTablesSuitTheirWriters has each library write tables, and read them back once they are cleaned.
func TestTablesSuitTheirWriters(t *testing.T) {
	t.Parallel()
	t.Run("spark", func(t *testing.T) {
		t.Parallel()
		jars := must(filepath.Abs("testdata/table-jars"))
		output(t, exec.Command("python3", "-B", "testdata/lake_spark.py", binary, t.TempDir(), jars))
	})
	for _, kind := range []string{"delta", "iceberg"} {
		t.Run("thirty days of "+kind, func(t *testing.T) {
			t.Parallel()
			t.Log(string(output(t, exec.Command("python3", "-B", "testdata/lake_days.py", binary, t.TempDir(), kind))))
		})
	}
	for _, library := range []string{"delta-rs", "pyiceberg", "datasets"} {
		t.Run(library, func(t *testing.T) {
			t.Parallel()
			output(t, exec.Command("python3", "-B", "testdata/lake_python.py", binary, t.TempDir(), library))
		})
	}
}

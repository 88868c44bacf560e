package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"batchdedup": main})
}

// TestScripts runs testdata/script. $DATA is the repository's testdata folder.
func TestScripts(t *testing.T) {
	data, err := filepath.Abs("../../testdata")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("DATA", data)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// exits CODE COMMAND... runs a command that must end with that exit code.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				code := 0
				if exit, ok := ts.Exec(args[1], args[2:]...).(*exec.ExitError); ok { //nolint:errorlint // Exec does not wrap
					code = exit.ExitCode()
				}
				if strconv.Itoa(code) != args[0] {
					ts.Fatalf("exit code %d, want %s", code, args[0])
				}
			},
			// fixture NAME copies the contents of a folder of this package's testdata.
			"fixture": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(os.CopyFS(ts.MkAbs("."), os.DirFS(filepath.Join("testdata", args[0]))))
			},
			// table FOLDER COLUMN... prints those columns of a folder of Parquet files, separated by "|".
			"table": func(ts *testscript.TestScript, _ bool, args []string) {
				var text strings.Builder
				limits := corpus.Limits{Memory: 1 << 28, Document: 1 << 26}
				ts.Check(result.ReadTable(t.Context(), ts.MkAbs(args[0]), args[1:], limits, func(values []corpus.Value) error {
					cells := make([]string, len(values))
					for i, v := range values {
						cells[i] = string(v.AppendText(nil))
					}
					text.WriteString(strings.Join(cells, "|") + "\n")
					return nil
				}))
				_, err := ts.Stdout().Write([]byte(text.String()))
				ts.Check(err)
			},
		},
	})
}

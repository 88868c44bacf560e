package main

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/batchdedup/batchdedup/stages"
)

func TestCompareCommand(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"hamlet": "To be or not to be, that is the question",
		"start":  "So: to be or not to be",
		"baca":   "baca",
		"empty":  "",
		"a.html": "<p>one <b>two</b>",
		"b.HTM":  "<script>x</script>ONE TWO",
		"list":   "tea\njam\n",
		"saved":  "\ufeffjam\r\n\r\ntea",
		"vector": "[1.5, 2]",
		"column": "1.5\n2\n",
	} {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for args, want := range map[string]string{
		"hamlet start --width 4 --json":               `"shingles":[7,4],"shared":3,"passages":[["that is the question"],["so"]]`,
		"hamlet start --width 4":                      "Jaccard      0.3750  not similar",
		"baca - --features chars --width 2 --json":    `{"jaccard":0.5,`,
		"empty empty --json":                          `{"jaccard":0,"dice":0,"containment":0,`,
		"a.html b.HTM":                                "Jaccard      1.0000  similar",
		"list saved --features set":                   "Jaccard      1.0000",
		"vector column --features numeric --radius 1": "Jaccard      1.0000",
		"vector list --features numeric --radius 1":   `bad input: list: value 1 is "tea"`,
		"hamlet absent":                               "bad input: absent: ",
		"hamlet start --sketch best":                  "bad input: --sketch",
		"hamlet start --boilerplate 0.1":              "bad input: --boilerplate",
	} {
		var out strings.Builder
		cmd := newCompare()
		cmd.SetArgs(strings.Fields(args))
		cmd.SetIn(strings.NewReader("vaca"))
		cmd.SetOut(&out)
		cmd.SetErr(io.Discard)
		if err := cmd.ExecuteContext(t.Context()); stages.IsBadInput(err) {
			out.WriteString("bad input: " + err.Error())
		}
		if !strings.Contains(out.String(), want) {
			t.Errorf("compare %s printed %q, want %q", args, out.String(), want)
		}
	}
}

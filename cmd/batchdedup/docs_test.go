package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"testing"
)

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

// TestDocs runs the sh blocks of each page, in order, in a folder with a copy of testdata. Commands
// that need other programs or a service are fenced as console.
func TestDocs(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the manual's commands are for a POSIX shell")
	}
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	pages, _ := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	for _, page := range append(pages, filepath.Join(root, "README.md")) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(page)
			dir := t.TempDir()
			if err == nil {
				err = os.CopyFS(filepath.Join(dir, "testdata"), os.DirFS(filepath.Join(root, "testdata")))
			}
			if err != nil {
				t.Fatal(err)
			}
			// Go's own commands run in the checkout. This test is part of the one that tests.
			script := `go() { case $1 in test) ;; run) shift; command go -C "$ROOT" build -o "$PWD/built" "$1"; shift; ./built "$@" ;; *) command go -C "$ROOT" "$@" ;; esac; }` + "\n"
			for _, block := range shellBlock.FindAllSubmatch(text, -1) {
				script += string(block[1])
			}
			shell := exec.CommandContext(t.Context(), "sh", "-ec", script)
			shell.Dir, shell.Env = dir, append(os.Environ(), "ROOT="+root, "GOBIN="+dir)
			if output, err := shell.CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, output)
			}
			for _, link := range regexp.MustCompile(`\]\(([^)#:]+)[)#]`).FindAllStringSubmatch(string(text), -1) {
				if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
					t.Errorf("broken link: %v", err)
				}
			}
		})
	}
}

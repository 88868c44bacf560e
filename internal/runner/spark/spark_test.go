package spark

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

func TestClusterDeployModeIsRefused(t *testing.T) {
	for options, refused := range map[string]bool{
		"--master yarn --deploy-mode cluster":    true,
		"--deploy-mode=cluster":                  true,
		"--conf spark.submit.deployMode=cluster": true,
		"--deploy-mode client --name cluster":    false,
	} {
		if err := checkOptions(strings.Fields(options)); (err != nil) != refused {
			t.Errorf("%s gave %v", options, err)
		}
	}
}

// Python 3.8 and 3.9 can parse the driver's annotations, but not evaluate them.
func TestDriverLeavesAnnotationsUnevaluated(t *testing.T) {
	if !strings.Contains(Driver, "\nfrom __future__ import annotations\n") {
		t.Error("the driver needs Python 3.10")
	}
}

// runSlurmRecipe runs the manual's script on a job that has one stage of 2,500 tasks.
func runSlurmRecipe(t *testing.T, sbatch string) (string, error) {
	if runtime.GOOS == "windows" {
		t.Skip("needs a POSIX shell")
	}
	manual, err := os.ReadFile(filepath.Join("..", "..", "..", "docs", "clusters.md"))
	if err != nil {
		t.Fatal(err)
	}
	recipe := regexp.MustCompile("(?s)```console\n([^`]*sbatch[^`]*)```").FindSubmatch(manual)[1]
	const batchdedup = `batchdedup() {
		case $2 in next) [ -e done ] || echo map 2500; : > done;; run) echo "task $5";; finish) echo finished;; esac
	}`
	shell := exec.CommandContext(t.Context(), "sh", "-c", batchdedup+"\n"+sbatch+"\n"+string(recipe))
	shell.Dir = t.TempDir()
	output, err := shell.Output()
	return string(output), err
}

func TestSlurmRecipeKeepsArraysSmall(t *testing.T) {
	got, err := runSlurmRecipe(t, `sbatch() { for SLURM_ARRAY_TASK_ID in 0 ${2#--array=0-}; do eval "$5"; done; }`)
	if err != nil || got != "task 0\ntask 999\ntask 1000\ntask 1999\ntask 2000\ntask 2499\nfinished\n" {
		t.Errorf("the arrays' first and last tasks were %q, %v", got, err)
	}
}

func TestSlurmRecipeStopsAtAFailure(t *testing.T) {
	if got, err := runSlurmRecipe(t, `sbatch() { echo failed; return 1; }`); err == nil || got != "failed\n" {
		t.Errorf("got %q, %v", got, err)
	}
}

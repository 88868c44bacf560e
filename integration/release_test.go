//go:build integration && linux

package integration

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestInstallFromGit(t *testing.T) {
	t.Parallel()
	clone, bin := t.TempDir(), t.TempDir()
	output(t, exec.Command("git", "clone", "--quiet", "file://"+must(filepath.Abs("..")), clone))
	output(t, exec.Command("env", "GOBIN="+bin, "go", "-C", clone, "install", "./cmd/batchdedup"))
	job := exec.Command(bin+"/batchdedup", "run", pages, "--out", "result")
	job.Dir = t.TempDir()
	output(t, job)
	if verdicts(t, job.Dir+"/result") != localVerdicts(t) {
		t.Error("the installed program gives other verdicts")
	}
}

// Arm has no assembly kernels, and its compiler fuses multiplications with additions.
func TestReleaseForArmGivesTheSameVerdicts(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	output(t, exec.Command("../scripts/release", "v0.0.0", dir, "linux/arm64"))
	output(t, exec.Command("tar", "-C", dir, "--strip-components=1", "-xzf", dir+"/batchdedup-v0.0.0-linux-arm64.tar.gz"))
	if version := string(output(t, exec.Command("qemu-aarch64", dir+"/batchdedup", "--version"))); !strings.Contains(version, "v0.0.0") {
		t.Errorf("the release calls itself %s", version)
	}
	sample := dir + "/testdata/sample.parquet"
	for _, args := range [][]string{
		{pages},
		{sample, "--features", "weighted", "--threshold", "0.7"},
		{sample, "--features", "chars", "--sketch", "minhash", "--verify", "estimate", "--bits", "2"},
		{sample, "--sketch", "minhash", "--selector", "biased", "--verify", "none"},
	} {
		here, there := t.TempDir(), t.TempDir()
		runJob(t, append(args, "--out", here)...)
		output(t, exec.Command("qemu-aarch64", append([]string{dir + "/batchdedup", "run", "--out", there}, args...)...))
		if verdicts(t, here) != verdicts(t, there) {
			t.Errorf("the verdicts differ for %v", args)
		}
	}
}

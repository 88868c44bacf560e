//go:build integration

package integration

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/cpu"
)

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestEveryCPUTierGivesTheSameVerdicts(t *testing.T) {
	want := localVerdicts(t)
	for _, tier := range []struct {
		name, off string
		isHere    bool
	}{
		{"avx512", "", strings.Contains(string(output(t, command("--version"))), "(avx512)")},
		{"avx2", "cpu.avx512f=off", cpu.X86.HasAVX2},
		{"go", "cpu.avx512f=off,cpu.avx2=off", true},
	} {
		if !tier.isHere {
			fmt.Println("CPU tier", tier.name, "did NOT run, as this processor lacks it")
			continue
		}
		t.Setenv("GODEBUG", tier.off)
		if version := string(output(t, command("--version"))); !strings.Contains(version, "("+tier.name+")") {
			t.Fatalf("the tier %s was asked for, and the program is %s", tier.name, version)
		}
		if localVerdicts(t, "--workers", "3", "--memory", "200MiB") != want {
			t.Errorf("the verdicts differ in the tier %s", tier.name)
		}
		fmt.Println("CPU tier", tier.name, "ran")
	}
}

func TestKillAtRandomMoments(t *testing.T) {
	start := time.Now()
	want := localVerdicts(t)
	whole := time.Since(start)
	kills, reused := 0, 0
	for round := range 4 {
		out := t.TempDir()
		args := []string{pages, "--out", out}
		if round%2 == 1 {
			args = append(args, "--index", t.TempDir())
		}
		for kill := range 6 {
			cmd := command(append([]string{"run"}, args...)...)
			check(cmd.Start())
			if kill == 0 { // so that there is always a task to reuse
				waitFor(t, "a finished task", func() bool {
					return len(must(filepath.Glob(out+"/_batchdedup/map/*.done"))) > 0 || exists(out+"/summary.json")
				})
			} else {
				time.Sleep(rand.N(whole / 4))
			}
			_ = cmd.Process.Kill()
			if cmd.Wait() != nil {
				kills++
			}
		}
		reused += runJob(t, append(args, "--skip-done")...).TasksReused
		if verdicts(t, out) != want {
			t.Fatalf("round %d: the verdicts differ from those of an unbroken run", round)
		}
	}
	t.Logf("%d kills, %d tasks reused", kills, reused)
	if kills == 0 || reused == 0 {
		t.Error("no killed run was resumed from its finished tasks")
	}
}

func TestInterruptStopsCleanly(t *testing.T) {
	out := t.TempDir()
	cmd := command("run", pages, "--out", out, "--sketch", "minhash", "--features", "chars")
	stderr := bufio.NewScanner(must(cmd.StderrPipe()))
	check(cmd.Start())
	waitFor(t, "the plan", func() bool { return exists(filepath.Join(out, "_batchdedup/plan")) })
	check(cmd.Process.Signal(os.Interrupt))
	var last string
	for stderr.Scan() {
		last = stderr.Text()
	}
	_ = cmd.Wait()
	if cmd.ProcessState.ExitCode() != 130 || !strings.Contains(last, "interrupted") || exists(filepath.Join(out, "summary.json")) {
		t.Errorf("%v, after %q", cmd.ProcessState, last)
	}
}

func limited(limit string, args ...string) *exec.Cmd {
	return exec.Command("sh", append([]string{"-c", "trap '' XFSZ; ulimit " + limit + ` && exec "$@"`, "sh", binary}, args...)...)
}

func TestManyFilesWithFewDescriptors(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for i := range 20_000 {
		check(os.WriteFile(filepath.Join(dir, fmt.Sprintf("%05d.jsonl", i)), fmt.Appendf(nil, `{"text": "page %d"}`, i/2), 0o666))
	}
	if got := string(output(t, limited("-n 256", "run", dir, "--out", t.TempDir(), "--json"))); !strings.Contains(got, `"documents":20000,"clusters":10000,`) {
		t.Error(got)
	}
}

// A limit on the size of a file fails a write as a full disk does.
func TestFailedWriteKeepsTheEarlierResult(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	runJob(t, "../testdata/sample.parquet", "--out", out)
	earlier := verdicts(t, out)
	cmd := limited("-f 1000", "run", pages, "--out", out, "--overwrite")
	message, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(message), out) || verdicts(t, out) != earlier {
		t.Fatalf("%v: %s", cmd.ProcessState, message)
	}
	runJob(t, pages, "--out", out, "--overwrite")
	if verdicts(t, out) != localVerdicts(t) {
		t.Error("the verdicts differ after resuming")
	}
}

func TestOtherProgramsJoinTheResultToTheInput(t *testing.T) {
	t.Parallel()
	output(t, exec.Command("python3", "testdata/readers.py", binary, t.TempDir()))
}

//go:build integration && linux

package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

const cleanATable = `
import batchdedup, pyarrow
table = pyarrow.table({"text": ["Sow the basil.", "sow the basil", "Pot the mint."]})
print(batchdedup.dedup(table)["text"].to_pylist())`

// installAndClean has pip install into a fresh environment, and uses the package and the command there without Go.
func installAndClean(t *testing.T, requirement string) {
	dir := t.TempDir()
	output(t, exec.Command("python3", "-m", "venv", "--without-pip", dir))
	output(t, exec.Command("python3", "-m", "pip", "--python", dir+"/bin/python", "install", "--no-compile", requirement))
	inEnvironment := func(args ...string) string {
		cmd := exec.Command("env", append([]string{"-i", "PATH=" + dir + "/bin"}, args...)...)
		cmd.Dir = t.TempDir()
		return strings.TrimSpace(string(output(t, cmd)))
	}
	if kept := inEnvironment("python", "-c", cleanATable); kept != "['Sow the basil.', 'Pot the mint.']" {
		t.Errorf("kept %s", kept)
	}
	if version := inEnvironment("batchdedup", "--version"); version != inEnvironment("python", "-m", "batchdedup", "--version") {
		t.Errorf("the module is not the command, which is %s", version)
	}
}

func TestPythonWheel(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	name := output(t, exec.Command("python3", "-B", "../python/build_backend.py", binary, "v1.2.0-rc.1", "linux/"+runtime.GOARCH, dir))
	wheel := filepath.Join(dir, strings.TrimSpace(string(name)))
	installAndClean(t, wheel)

	// The package's own tests need the libraries of data frames, which this Python has.
	output(t, exec.Command("python3", "-m", "pip", "install", "--no-deps", "--target", dir+"/site", wheel))
	tests := exec.Command("python3", "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", must(filepath.Abs("../python/tests")))
	tests.Env = append(os.Environ(), "PYTHONPATH="+dir+"/site", "HF_HUB_OFFLINE=1")
	if report, err := tests.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, report)
	}

	// Another Python has what the extra "embed" asks for, and downloads a model.
	output(t, exec.Command("embedding-python", "-m", "pip", "install", "--dry-run", "--no-index", wheel+"[embed]"))
	tests = exec.Command("embedding-python", "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", must(filepath.Abs("../python/tests/real_model.py")))
	tests.Env = append(os.Environ(), "PYTHONPATH="+dir+"/site")
	if report, err := tests.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, report)
	}
}

func TestPythonInstallFromGit(t *testing.T) {
	t.Parallel()
	installAndClean(t, "git+file://"+must(filepath.Abs("..")))
}

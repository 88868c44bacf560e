package task

import (
	"os"
	"path/filepath"
	"testing"
)

func TestBlobFilesAreSharedUpToALimitUntilTheLastReaderLeaves(t *testing.T) {
	var files blobFiles
	dir := t.TempDir()
	open := func(name string) (*os.File, bool) {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		file, shared, err := files.open(path, 1)
		if err != nil {
			t.Fatal(err)
		}
		return file, shared
	}
	files.enter()
	files.enter()
	first, _ := open("a")
	if again, shared := open("a"); again != first || !shared {
		t.Error("the file was opened twice")
	}
	if extra, shared := open("b"); shared || extra.Close() != nil {
		t.Error("a file past the limit is not the caller's own")
	}
	files.leave()
	if _, err := first.Stat(); err != nil {
		t.Errorf("while a reader is left: %v", err)
	}
	files.leave()
	if _, err := first.Stat(); err == nil {
		t.Error("the file is still open")
	}
}

package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// A folder is a store on a file system.
type folder struct {
	root    string
	durable bool
	// exclusive makes a commit fail if the file exists, even against programs that know nothing of our locks.
	exclusive bool
}

func (f *folder) URL(name string) string { return filepath.Join(f.root, filepath.FromSlash(name)) }

func (f *folder) ReadAt(ctx context.Context, name string, p []byte, offset int64) (int, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	file, err := os.Open(f.URL(name))
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return file.ReadAt(p, offset)
}

func (f *folder) Stat(_ context.Context, name string) (Entry, error) {
	info, err := os.Stat(f.URL(name))
	switch {
	case errors.Is(err, syscall.ENOTDIR) || err == nil && info.IsDir(): // as in a bucket, only files exist
		return Entry{}, &fs.PathError{Op: "stat", Path: f.URL(name), Err: fs.ErrNotExist}
	case err != nil:
		return Entry{}, err
	case !info.Mode().IsRegular():
		return Entry{}, corpus.BadInputf("%s is a pipe or device, which cannot be read twice: save it to a file", f.URL(name))
	}
	return entryOf(name, info), nil
}

func entryOf(name string, info fs.FileInfo) Entry {
	return Entry{name, info.Size(), fmt.Sprintf("%d@%d", info.Size(), info.ModTime().UnixNano()), info.ModTime()}
}

func (f *folder) List(ctx context.Context, prefix string) ([]Entry, error) {
	return list(ctx, f, prefix)
}

// Walk follows links to files, as dataset caches are made of them, but not links to folders.
func (f *folder) Walk(ctx context.Context, prefix string, visit func(Entry) error) error {
	const namesAtOnce = 1024
	dir, err := os.Open(f.URL(prefix) + string(filepath.Separator)) // the separator makes it fail for any file
	if err != nil {
		return unlessGone(err)
	}
	defer dir.Close()
	for ctx.Err() == nil {
		children, err := dir.ReadDir(namesAtOnce)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return unlessGone(err)
		}
		for _, child := range children {
			if err := f.walkChild(ctx, path.Join(prefix, child.Name()), child.IsDir(), visit); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

func (f *folder) walkChild(ctx context.Context, name string, isFolder bool, visit func(Entry) error) error {
	if isFolder {
		return f.Walk(ctx, name, visit)
	}
	info, err := os.Stat(f.URL(name))
	if err != nil || !info.Mode().IsRegular() {
		return unlessGone(err)
	}
	return visit(entryOf(name, info))
}

// unlessGone returns nil in place of an error which says that there is no such file or folder.
func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	return err
}

func (f *folder) Remove(_ context.Context, name string) error {
	path := f.URL(name)
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// Unlike os.Remove, Rmdir spares a link to a folder.
	for dir := filepath.Dir(path); len(dir) > len(f.root) && syscall.Rmdir(dir) == nil; {
		dir = filepath.Dir(dir)
	}
	return nil
}

func (f *folder) Move(_ context.Context, from, to string) error {
	if err := os.MkdirAll(filepath.Dir(f.URL(to)), 0o777); err != nil {
		return err
	}
	if err := os.Rename(f.URL(from), f.URL(to)); err != nil {
		return err
	}
	if err := f.syncAbove(f.URL(to)); err != nil {
		return err
	}
	return f.Remove(context.Background(), from) // for the folders that are left empty
}

func (f *folder) Create(ctx context.Context, name string) (Writer, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	w := &fileWriter{folder: f, path: f.URL(name)}
	if info, err := os.Stat(w.path); err == nil && info.IsDir() {
		return nil, corpus.BadInputf("%s is a folder, where a file is to be written", w.path)
	}
	dir := filepath.Dir(w.path)
	var err error
	for range 10 { // a concurrent Remove may prune the folder just made
		if err = os.MkdirAll(dir, 0o777); err == nil {
			temporary := filepath.Join(dir, fmt.Sprintf(".%016x.tmp", rand.Uint64()))
			w.file, err = os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		}
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist) {
			break
		}
	}
	if err != nil {
		return nil, w.explain(err)
	}
	return w, nil
}

// uncacheStep is how much of a durable file is written between two calls of uncache. Such a file must reach the disk
// anyway, and the job does not read it again. In the cache it would only push out scratch, and other programs' files.
const uncacheStep = 2 << 20

type fileWriter struct {
	folder    *folder
	path      string
	file      *os.File
	written   int64
	failed    error
	committed bool
}

func (w *fileWriter) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	if err != nil {
		w.failed = w.explain(err)
	}
	steps := w.written / uncacheStep
	w.written += int64(n)
	if w.folder.durable && w.written/uncacheStep > steps {
		uncache(w.file)
	}
	return n, w.failed
}

func (w *fileWriter) Commit() error {
	defer w.Abort()
	if w.failed != nil {
		return w.failed
	}
	if err := w.publish(); err != nil {
		return w.explain(err)
	}
	return nil
}

func (w *fileWriter) publish() error {
	if w.folder.durable {
		if err := w.file.Sync(); err != nil {
			return err
		}
		if w.written >= uncacheStep {
			uncache(w.file)
		}
	}
	if err := w.file.Close(); err != nil {
		return err
	}
	if err := w.rename(); err != nil {
		return err
	}
	w.committed = true
	return w.folder.syncAbove(w.path)
}

func (w *fileWriter) rename() error {
	if w.folder.exclusive {
		err := os.Link(w.file.Name(), w.path)
		if err == nil {
			return os.Remove(w.file.Name())
		}
		if errors.Is(err, fs.ErrExist) {
			return ErrConflict
		}
		// Some file systems have no hard links. There, only the lock guards the name.
	}
	return os.Rename(w.file.Name(), w.path)
}

// syncAbove syncs the folders that lead to a file, as any of them may be new.
func (f *folder) syncAbove(path string) error {
	if !f.durable || runtime.GOOS == "windows" { // which cannot sync a folder
		return nil
	}
	for dir := filepath.Dir(path); ; dir = filepath.Dir(dir) {
		if err := syncFolder(dir); err != nil || len(dir) <= len(f.root) {
			return err
		}
	}
}

func syncFolder(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	err = dir.Sync()
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) {
		return nil // some network file systems have no such call
	}
	return err
}

func (w *fileWriter) Abort() {
	if !w.committed {
		_ = w.file.Close()
		_ = os.Remove(w.file.Name())
	}
}

// explain names the folder in place of the temporary file, which the user will not find.
func (w *fileWriter) explain(err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return fmt.Errorf("cannot write %s in %s: %w", filepath.Base(w.path), filepath.Dir(w.path), err)
}

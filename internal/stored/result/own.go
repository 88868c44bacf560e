package result

// An output replaces only what batchdedup wrote there as the same kind of output. A result says what that is in its
// ledger. A single file says so by its first bytes or, if its format leaves no room for that, in a hidden mark beside it.
// A filtered copy has one hidden mark for all of its files.

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/io/store"
)

// A Kind is a kind of output that is a single file.
type Kind struct {
	Name  string // with its article, as in "an export"
	Start string // what every such file starts with, if anything
}

// An Output is a single file that is being written. It is invisible until Commit.
type Output struct {
	// Replaces is set if an earlier output is there.
	Replaces bool

	kind    Kind
	store   store.Store
	name    string
	file    store.Writer
	sum     xxh3.Hasher
	earlier string // the line of the mark for the file that is there
}

// Create starts a file of this kind, unless that would replace anything else than one.
func (k Kind) Create(ctx context.Context, location string) (_ *Output, err error) {
	o := &Output{kind: k}
	if o.store, o.name, err = input.Locate(ctx, location); err != nil {
		return nil, err
	}
	if err := cmp.Or(checkOutsideLog(o.store.URL(o.name)), o.checkEarlier(ctx)); err != nil {
		return nil, err
	}
	o.file, err = o.store.Create(ctx, o.name)
	return o, err
}

func (o *Output) markName() string {
	folder, name := path.Split(o.name)
	return folder + "." + name + ".batchdedup"
}

// markLine returns the line by which a mark knows one content.
func (o *Output) markLine(sum *xxh3.Hasher) string {
	return fmt.Sprintf("%016x is %s\n", sum.Sum64(), o.kind.Name)
}

func (o *Output) checkEarlier(ctx context.Context) error {
	entry, err := o.store.Stat(ctx, o.name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if o.Replaces = true; err != nil || entry.Size == 0 {
		return err
	}
	isOurs, err := o.isOurs(ctx, task.Open(ctx, o.store, entry))
	if err == nil && !isOurs {
		err = corpus.BadInputf("%s exists, and is not %s as batchdedup wrote it; remove it, or name another file",
			o.store.URL(o.name), o.kind.Name)
	}
	return err
}

func (o *Output) isOurs(ctx context.Context, content io.Reader) (bool, error) {
	if o.kind.Start != "" {
		start, err := io.ReadAll(io.LimitReader(content, int64(len(o.kind.Start))))
		return string(start) == o.kind.Start, err
	}
	mark, err := store.ReadFile(ctx, o.store, o.markName())
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	sum := xxh3.New()
	_, err = io.Copy(sum, content)
	o.earlier = o.markLine(sum)
	return bytes.Contains(mark, []byte(o.earlier)), err
}

func (o *Output) Write(p []byte) (int, error) {
	_, _ = o.sum.Write(p) // it never fails
	return o.file.Write(p)
}

// Commit puts the file in place. The mark comes first and names the earlier content too, in case of a crash in between.
func (o *Output) Commit(ctx context.Context) error {
	if o.kind.Start == "" {
		if err := store.WriteFile(ctx, o.store, o.markName(), []byte(o.earlier+o.markLine(&o.sum))); err != nil {
			return err
		}
	}
	return o.file.Commit()
}

// Abort discards the file, unless it has been committed.
func (o *Output) Abort() { o.file.Abort() }

const copyMarkPrefix = ".batchdedup-copy-"

// copyMark returns the name of the mark of a copy, which sums up the names and contents of its files, in any order.
// The mark itself is empty, since some loaders pass over empty files but not over hidden ones.
func copyMark(files []File) string {
	var sum uint64
	for _, file := range files {
		sum += xxh3.HashStringSeed(file.Name, file.Sum)
	}
	return fmt.Sprintf("%s%016x", copyMarkPrefix, sum)
}

func isCopyMark(entry store.Entry) bool {
	return entry.Size == 0 && strings.HasPrefix(entry.Name, copyMarkPrefix)
}

// checkIsCopy refuses some files unless they are all of a copy, and just as one of the marks knows it. It reads them all.
func (f Folder) checkIsCopy(ctx context.Context, entries []store.Entry, marks []string) error {
	if len(marks) > 0 {
		files := make([]File, len(entries))
		err := task.Each(ctx, filesAtOnce, len(entries), func(ctx context.Context, i int) (err error) {
			files[i].Name = entries[i].Name
			files[i].Sum, err = f.sumOf(ctx, entries[i])
			return err
		})
		if err != nil || slices.Contains(marks, copyMark(files)) {
			return err
		}
	}
	return corpus.BadInputf("%s is not a copy as batchdedup wrote it, or its files have changed since; remove it, or name another folder", f.URL(""))
}

// filesAtOnce is how many files are read side by side. In a bucket, each takes a large buffer.
const filesAtOnce = 4

// checkOwn refuses an output folder that lies in a table's log, or that has someone else's summary.
func (f Folder) checkOwn(ctx context.Context) error {
	if err := checkOutsideLog(f.URL("")); err != nil {
		return err
	}
	_, err := f.Stat(ctx, SummaryFile)
	if err == nil {
		if _, err = f.Stat(ctx, ledger); errors.Is(err, fs.ErrNotExist) {
			return errForeign(f.URL(SummaryFile))
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// CheckOutsideInput refuses to write a file where the job that made a result would read it, if it were run again.
func CheckOutsideInput(ctx context.Context, result, file string) error {
	s, err := store.Open(ctx, result)
	if err != nil {
		return err
	}
	sources, err := Folder{s}.readSources(ctx, false)
	if errors.Is(err, fs.ErrNotExist) { // as in an index
		return nil
	} else if err != nil {
		return err
	}
	for _, pattern := range sources.Patterns {
		if input.Covers(pattern, file) {
			return corpus.BadInputf("%s would lie in the input %s, and the next job would read it; write somewhere else", file, pattern)
		}
	}
	return nil
}

func errForeign(location string) error {
	return corpus.BadInputf("%s was not written here by this command; move it away, or write to another folder", location)
}

func checkOutsideLog(location string) error {
	if slices.Contains(strings.Split(filepath.ToSlash(location), "/"), "_delta_log") {
		return corpus.BadInputf("%s lies in the log of a Delta table; write somewhere else", location)
	}
	return nil
}

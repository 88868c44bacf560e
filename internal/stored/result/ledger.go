package result

// The ledger lists a result's files: see [input.LedgerEntry]. A file is read to compare its sum only if its fingerprint
// has changed, as it does when the file is edited or the whole result is copied.

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
)

const ledger = input.Ledger

func (f Folder) readLedger(ctx context.Context) (entries []input.LedgerEntry, err error) {
	_, err = f.ReadJSON(ctx, ledger, &entries)
	for _, entry := range entries {
		if !fs.ValidPath(entry.Name) {
			return nil, corpus.BadInputf("%s names %q, which is outside the result", f.URL(ledger), entry.Name)
		}
	}
	return entries, err
}

// writeLedger encodes one entry at a time, since a copy may have very many files.
func (f Folder) writeLedger(ctx context.Context, entries []input.LedgerEntry) error {
	file, err := f.Create(ctx, ledger)
	if err != nil {
		return err
	}
	defer file.Abort()
	w := bufio.NewWriter(file) // which keeps its first error for Flush
	_, _ = w.WriteString("[")
	for i, entry := range entries {
		if i > 0 {
			_, _ = w.WriteString(",\n")
		}
		if entry.Fingerprint == "" {
			_, _ = w.Write(task.Encode(entry.Name))
		} else {
			_, _ = w.Write(task.Encode(entry))
		}
	}
	_, _ = w.WriteString("]\n")
	if err := w.Flush(); err != nil {
		return err
	}
	return file.Commit()
}

// Files returns the names of the result's files, in the order they were staged.
func (f Folder) Files(ctx context.Context) ([]string, error) {
	entries, err := f.readLedger(ctx)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name
	}
	return names, err
}

// CheckFree refuses files that are not ours, which would be replaced or be taken for part of the result.
// Each name is that of a file or of a subfolder.
func (f Folder) CheckFree(ctx context.Context, subfolders ...string) error {
	names, err := f.Files(ctx)
	if err != nil {
		return err
	}
	ours := setOf(names)
	for _, subfolder := range subfolders {
		entries, err := f.List(ctx, subfolder)
		if err != nil {
			return err
		}
		if entry, err := f.Stat(ctx, subfolder); err == nil {
			entries = append(entries, entry)
		}
		for _, entry := range entries {
			if !ours[entry.Name] && !strings.ContainsAny(path.Base(entry.Name)[:1], "._") {
				return errForeign(f.URL(entry.Name))
			}
		}
	}
	return nil
}

// CheckUnedited refuses if someone has edited one of the result's files whose names start with prefix.
// [Folder.Replace] checks that too, but a command should know before it does its work.
func (f Folder) CheckUnedited(ctx context.Context, prefix string) error {
	entries, err := f.readLedger(ctx)
	if err != nil {
		return err
	}
	return f.checkEntries(ctx, entries, prefix)
}

func (f Folder) checkEntries(ctx context.Context, entries []input.LedgerEntry, prefix string) error {
	var reading sync.Mutex // one file at a time, since in a bucket each takes a large buffer
	return task.EachFile(ctx, "check", len(entries), func(ctx context.Context, i int) error {
		written := entries[i]
		if written.Fingerprint == "" || !strings.HasPrefix(written.Name, prefix) {
			return nil
		}
		now, err := f.Stat(ctx, written.Name)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil || now.Fingerprint == written.Fingerprint {
			return err
		}
		reading.Lock()
		defer reading.Unlock()
		if sum, err := f.sumOf(ctx, now); err != nil || sum == written.Sum {
			return err
		}
		return corpus.BadInputf("%s has been edited; move it away, or write to another folder", f.URL(written.Name))
	})
}

// Replace moves staged files into place, and removes the earlier files whose names start with
// prefix, unless one of those has been edited. With no prefix it replaces the whole result, which then lacks its summary.
func (f Folder) Replace(ctx context.Context, prefix string, files []File) error {
	entries, err := f.withdraw(ctx, prefix, files)
	if err != nil {
		return err
	}
	others := len(entries)
	entries = slices.Grow(entries, len(files))
	for _, file := range files {
		entries = append(entries, input.LedgerEntry{Name: file.Name, Sum: file.Sum})
	}
	if err := f.writeLedger(ctx, entries); err != nil {
		return err
	}
	err = task.EachFile(ctx, "move", len(files), func(ctx context.Context, i int) error {
		entry := &entries[others+i]
		err := f.Move(ctx, stagedName(entry.Name), entry.Name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // one that is missing may have been moved before a crash
			return err
		}
		moved, err := f.Stat(ctx, entry.Name)
		entry.Fingerprint = moved.Fingerprint
		return err
	})
	if err != nil {
		return err
	}
	return f.writeLedger(ctx, entries)
}

// withdraw removes the files under a prefix that none of the next ones will replace. It returns the entries outside the prefix.
func (f Folder) withdraw(ctx context.Context, prefix string, next []File) (others []input.LedgerEntry, _ error) {
	earlier, err := f.readLedger(ctx)
	if err := cmp.Or(err, f.checkEntries(ctx, earlier, prefix)); err != nil {
		return nil, err
	}
	if prefix == "" {
		if err := f.Remove(ctx, SummaryFile); err != nil {
			return nil, err
		}
	}
	isNext := make(map[string]bool, len(next))
	for _, file := range next {
		isNext[file.Name] = true
	}
	var stale []string
	for _, entry := range earlier {
		if !strings.HasPrefix(entry.Name, prefix) {
			others = append(others, entry)
		} else if !isNext[entry.Name] {
			stale = append(stale, entry.Name)
		}
	}
	return others, task.Remove(ctx, f.Store, stale)
}

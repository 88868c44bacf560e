package result

// A filtered copy may go to a folder of the user's, where nothing of ours is to stay that a loader would take for data.

import (
	"context"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/io/store"
)

// CheckDeliverable refuses a folder for a copy of the sources if it has any files but hidden ones and those of a delivery
// that was cut short. With overwrite it also allows an earlier copy. It returns the files that the new one is to replace.
func (f Folder) CheckDeliverable(ctx context.Context, sources *Sources, overwrite bool) (earlier []string, _ error) {
	earlier, err := f.Files(ctx)
	if err != nil {
		return nil, err
	}
	others, marks, err := f.listBeside(ctx, setOf(earlier), sources)
	if err != nil || len(others) == 0 {
		return append(earlier, marks...), err
	}
	if !overwrite {
		return nil, corpus.BadInputf("%s is not empty, as it has %s; name a new folder, or replace an earlier copy with --overwrite",
			f.URL(""), others[0].Name)
	}
	if err := f.checkIsCopy(ctx, others, marks); err != nil {
		return nil, err
	}
	if file := input.FirstInside(f.URL(""), sources.All()); file != "" {
		return nil, corpus.BadInputf("%s holds the input %s; name another folder", f.URL(""), file)
	}
	for _, entry := range others {
		earlier = append(earlier, entry.Name)
	}
	return append(earlier, marks...), nil
}

// listBeside returns the files that stand in the way of a copy of the sources, other than some of ours, and the marks of copies.
func (f Folder) listBeside(ctx context.Context, ours map[string]bool, sources *Sources) (others []store.Entry, marks []string, _ error) {
	isHidden := func(name string) bool { return strings.HasPrefix(name, ".") || strings.HasPrefix(path.Base(name), ".") }
	hiddenSources := map[string]bool{}
	for file := range sources.All() {
		if isHidden(file.Relative) {
			hiddenSources[file.Relative] = true
		}
	}
	entries, err := f.List(ctx, "")
	others = slices.DeleteFunc(entries, func(entry store.Entry) bool {
		name := entry.Name
		if isCopyMark(entry) {
			marks = append(marks, name)
		}
		isResult := name == SourcesFile || name == SummaryFile
		return ours[name] && !isResult || name == ledger || strings.HasPrefix(name, task.Folder) || isHidden(name) && !hiddenSources[name]
	})
	return others, marks, err
}

// Deliver replaces the earlier files by the staged ones and their mark, and leaves no ledger.
func (f Folder) Deliver(ctx context.Context, files []File, earlier []string) error {
	mark, err := f.Stage(ctx, copyMark(files), func(io.Writer) error { return nil })
	if err != nil {
		return err
	}
	// Half of a copy fits no mark, so until the new one is whole, a ledger says which files are ours.
	if err := store.WriteFile(ctx, f, ledger, task.Encode(earlier)); err != nil {
		return err
	}
	if err := f.Replace(ctx, "", append(files, mark)); err != nil {
		return err
	}
	return f.Remove(ctx, ledger)
}

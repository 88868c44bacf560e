package result

// A filtered copy may go to a folder of the user's, where nothing of ours is to stay: loaders would take it for data.

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/io/corpus"
)

// CheckDeliverable refuses a folder that has any files but hidden ones and those of a delivery that was cut short.
// It also allows the replaceable ones, and returns those of them that are there.
func (f Folder) CheckDeliverable(ctx context.Context, replaceable func(name string) bool) (earlier []string, _ error) {
	names, err := f.Files(ctx)
	if err != nil {
		return nil, err
	}
	ours := setOf(append(names, ledger))
	entries, err := f.List(ctx, "")
	for _, entry := range entries {
		isHidden := strings.HasPrefix(entry.Name, ".") || strings.HasPrefix(path.Base(entry.Name), ".")
		isScratch := strings.HasPrefix(entry.Name, task.Folder)
		switch isResult := entry.Name == SourcesFile || entry.Name == SummaryFile; {
		case !isResult && (ours[entry.Name] || isHidden || isScratch):
		case !isResult && replaceable(entry.Name):
			earlier = append(earlier, entry.Name)
		default:
			return nil, corpus.BadInputf("%s is not empty, as it has %s; name a new folder, or replace an earlier copy of this input with --overwrite",
				f.URL(""), entry.Name)
		}
	}
	return earlier, err
}

// Deliver moves staged files into place, removes the other files of an earlier copy, and leaves no ledger.
func (f Folder) Deliver(ctx context.Context, files []File, earlier []string) error {
	if err := f.Replace(ctx, "", files); err != nil {
		return err
	}
	stale := setOf(earlier)
	for _, file := range files {
		delete(stale, file.Name)
	}
	if err := task.Remove(ctx, f.Store, slices.Sorted(maps.Keys(stale))); err != nil {
		return err
	}
	return f.Remove(ctx, ledger)
}

package result

// A filtered copy may go to a folder of the user's, where nothing of ours is to stay: loaders would take it for data.

import (
	"context"
	"path"
	"strings"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/io/corpus"
)

// CheckDeliverable refuses a folder that has any files but hidden ones and those of a delivery that was cut short.
func (f Folder) CheckDeliverable(ctx context.Context) error {
	names, err := f.Files(ctx)
	if err != nil {
		return err
	}
	ours := setOf(append(names, ledger))
	entries, err := f.List(ctx, "")
	for _, entry := range entries {
		isHidden := strings.HasPrefix(entry.Name, ".") || strings.HasPrefix(path.Base(entry.Name), ".")
		isScratch := strings.HasPrefix(entry.Name, task.Folder)
		if entry.Name == SourcesFile || entry.Name == SummaryFile || !ours[entry.Name] && !isHidden && !isScratch {
			return corpus.BadInputf("%s is not empty, as it has %s; name a new folder", f.URL(""), entry.Name)
		}
	}
	return err
}

// Deliver moves staged files into place, and leaves no ledger.
func (f Folder) Deliver(ctx context.Context, files []File) error {
	if err := f.Replace(ctx, "", files); err != nil {
		return err
	}
	return f.Remove(ctx, ledger)
}

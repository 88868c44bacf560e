package export

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"path"
	"slices"

	"github.com/batchdedup/batchdedup/internal/consume/search"
	"github.com/batchdedup/batchdedup/internal/consume/worklist"
	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/store"
)

const (
	// largestRequest is what Elasticsearch accepts by default.
	largestRequest = 100_000_000
	// folderRequest is the size at which a folder's requests are cut. Larger ones are no faster to apply.
	folderRequest = 10_000_000
)

// requests cuts a series of documents into requests.
type requests struct {
	search.Body
	next    func() (*worklist.Change, error, bool)
	err     error
	pending []byte // the first document of the next request
}

// more reports whether any document is left.
func (r *requests) more() bool {
	if r.pending == nil && r.err == nil {
		var change *worklist.Change
		if change, r.err, _ = r.next(); change != nil {
			r.pending = r.Encode(change)
		}
	}
	return r.pending != nil
}

// write writes one request of at most limit bytes, or of one document.
func (r *requests) write(to io.Writer, limit int) error {
	w := bufio.NewWriter(to) // which keeps its first error for Flush
	_, _ = w.WriteString(r.Start)
	for size, separator := len(r.Start)+len(r.End), ""; r.more(); separator = r.Separator {
		first := size == len(r.Start)+len(r.End)
		size += len(separator) + len(r.pending)
		if size > limit && !first {
			break
		}
		_, _ = w.WriteString(separator)
		_, _ = w.Write(r.pending)
		r.pending = nil
	}
	if r.err != nil {
		return r.err
	}
	_, _ = w.WriteString(r.End)
	return w.Flush()
}

func (o *Options) write(ctx context.Context, r *requests, summary *Summary) error {
	switch {
	case o.Out == "":
		return r.write(o.Stdout, math.MaxInt)
	case r.Extension == "":
		return o.writeFile(ctx, r, math.MaxInt, summary)
	case slices.Contains([]string{".json", ".ndjson", ".jsonl"}, path.Ext(o.Out)):
		return o.writeFile(ctx, r, cmp.Or(o.requestSize, largestRequest), summary)
	}
	return o.writeFolder(ctx, r, summary)
}

func (o *Options) exists() error {
	return corpus.BadInputf("%s already exists; replace it with --overwrite, or choose another --out", o.Out)
}

func (o *Options) writeFile(ctx context.Context, r *requests, limit int, summary *Summary) error {
	summary.Files = []string{o.Out}
	return o.Create(ctx, func(w io.Writer) error {
		if err := r.write(w, limit); err != nil || !r.more() {
			return err
		}
		return corpus.BadInputf("this is too much for one request; give --out a folder, for several")
	})
}

// Create writes the one file Out, whole or not at all.
func (o *Options) Create(ctx context.Context, write func(io.Writer) error) error {
	if err := result.CheckOutsideInput(ctx, o.From, o.Out); err != nil {
		return err
	}
	w, err := result.Kind{Name: "an export"}.Create(ctx, o.Out)
	if err != nil {
		return err
	}
	defer w.Abort()
	if w.Replaces && !o.Overwrite {
		return o.exists()
	}
	if err := write(w); err != nil {
		return err
	}
	return w.Commit(ctx)
}

// writeFolder replaces all of an earlier export, as a request left over would delete what is now kept.
func (o *Options) writeFolder(ctx context.Context, r *requests, summary *Summary) (err error) {
	session, err := result.Open(ctx, o.Out, "", task.Resources{Workers: 1})
	if err != nil {
		return err
	}
	if err := session.Lock(ctx); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, session.Close()) }()
	folder := session.Out
	if err := folder.CheckFree(ctx, ""); err != nil {
		return err
	}
	if earlier, err := folder.Files(ctx); err != nil || len(earlier) > 0 && !o.Overwrite {
		return cmp.Or(err, o.exists())
	}
	return session.CompleteAfresh(ctx, result.Steps{
		Stage:   func(ctx context.Context) ([]result.File, error) { return o.stageRequests(ctx, folder, r, summary) },
		Publish: func(ctx context.Context, files []result.File) error { return folder.Replace(ctx, "part-", files) },
	})
}

func (o *Options) stageRequests(
	ctx context.Context, folder result.Folder, r *requests, summary *Summary,
) (files []result.File, _ error) {
	for r.more() {
		name := fmt.Sprintf("part-%05d%s", len(files), r.Extension)
		file, err := folder.Stage(ctx, name, func(w io.Writer) error { return r.write(w, cmp.Or(o.requestSize, folderRequest)) })
		if err != nil {
			return nil, err
		}
		files = append(files, file)
		summary.Files = append(summary.Files, store.Join(o.Out, name))
	}
	return files, r.err
}

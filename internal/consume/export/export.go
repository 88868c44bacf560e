// Package export writes a work list as a list of ids, or as requests for a search engine. It sends nothing.
package export

import (
	"cmp"
	"context"
	"io"
	"iter"

	"github.com/batchdedup/batchdedup/internal/consume/search"
	"github.com/batchdedup/batchdedup/internal/consume/worklist"
	"github.com/batchdedup/batchdedup/io/corpus"
)

// Options describe an export.
type Options struct {
	worklist.Options
	Out       string // a file or a folder; if empty, Stdout
	Stdout    io.Writer
	Overwrite bool

	requestSize int // lets tests make small requests
}

// A Summary says what an export wrote.
type Summary struct {
	*worklist.Counts
	Files []string `json:"files"`
}

// Run writes an export.
func Run(ctx context.Context, o Options) (_ *Summary, err error) {
	if o.To != worklist.IDs && o.Action == worklist.Restore {
		return nil, corpus.BadInputf("export has no texts to feed a search engine with; " +
			"list their ids with --to ids --action restore, or let apply put back what it has saved")
	}
	list, err := worklist.Open(ctx, o.Options)
	if err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, list.Close()) }()
	next, stop := iter.Pull2(list.Changes(ctx, o.Action))
	defer stop()
	r := &requests{Body: search.BodyFor(&o.Options), next: next}
	if r.more(); r.err != nil { // a refusal comes first, and must leave no file or folder
		return nil, r.err
	}
	summary := &Summary{&list.Counts, []string{}}
	return summary, o.write(ctx, r, summary)
}

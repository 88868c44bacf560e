// Package export turns verdicts into what a search engine must be told. It writes files and sends nothing.
//
// An id may have several rows, and must not be deleted if any of them is kept. So rows are sorted by
// id, with the kept ones first, and on disk where they outgrow sortMemory.
package export

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"time"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/shuffle"
)

const sortMemory = 32 << 20

// The actions of an export.
const (
	Delete  = "delete"  // remove what is not kept
	Restore = "restore" // feed again what has been brought back
	Cluster = "cluster" // set each document's cluster id
	Group   = "group"   // set on each document the id of the kept one that stands for it
)

// Options describe an export.
type Options struct {
	From       string // a result or an index
	To, Action string
	Out        string // a file or a folder; if empty, Stdout
	Stdout     io.Writer
	Overwrite  bool

	Have   string    // of an index: a list of the ids that the engine has
	Since  time.Time // of an index: only the nights after this one count
	DryRun bool      // nothing will be sent, so the result of a dry run may be applied

	Collection string // the Elasticsearch index, in place of any carried _index
	Key, Field string // the names of Solr's unique key, and of the field that updates set

	requestSize int // lets tests make small requests
}

// A Summary says what an export wrote.
type Summary struct {
	Documents int64    `json:"documents"`
	Files     []string `json:"files"`
	Spared    int64    `json:"spared"`               // dropped rows that are not deleted, as their id has a kept row too
	Unusable  int64    `json:"unusable"`             // rows left out for an id that is null, empty or too long
	Restored  int64    `json:"restored"`             // documents that the night brought back
	OfDryRun  bool     `json:"of_dry_run,omitempty"` // the night was a dry run
}

// Run writes an export.
func Run(ctx context.Context, o Options) (*Summary, error) {
	f, err := o.format()
	if err != nil {
		return nil, err
	}
	e := newExporter(o, f)
	return e.summary, e.read(ctx, func(in *shuffle.RecordCursor) error {
		return o.write(ctx, &requests{format: f, next: e.documents(in), err: in.Err}, e.summary)
	})
}

// An exporter finds the documents that an action is for.
type exporter struct {
	Options
	format   *format
	summary  *Summary
	applying bool // the documents are about to be sent, so each delete needs its keeper
}

func newExporter(o Options, f *format) *exporter {
	return &exporter{Options: o, format: f, summary: &Summary{Files: []string{}}}
}

// read sorts the source's rows, and hands them to use.
func (e *exporter) read(ctx context.Context, use func(*shuffle.RecordCursor) error) (err error) {
	s, err := store.Open(ctx, e.From)
	if err != nil {
		return err
	}
	from, err := e.openSource(ctx, s)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, from.close()) }()
	e.summary.Restored = from.restored
	shuffler := task.Reader(ctx, s)
	defer func() { err = cmp.Or(err, shuffler.Close()) }()
	sorter := shuffle.NewRecordSorter(shuffler.Spill(), sortMemory)
	if e.applying && e.Action == Delete {
		err = e.addWithKeepers(from, shuffler, sorter)
	} else {
		err = e.eachDocument(from, func(_ *row, encoded []byte) { sorter.Add(0, encoded) })
	}
	if err == nil && e.Have != "" {
		err = e.addHeld(ctx, sorter)
	}
	runs, sortErr := sorter.Finish()
	if err := cmp.Or(err, sortErr); err != nil {
		return err
	}
	return use(shuffler.Records(runs, shuffle.All(), sortMemory))
}

// wants reports whether the action is for a row.
func (e *exporter) wants(r *row) bool {
	switch {
	case r.standing:
		return false
	case e.Action == Delete:
		return !r.status.IsKept()
	case e.Action == Restore:
		return r.status.IsKept()
	}
	return r.status != record.Removed && r.status != record.Skipped
}

// eachDocument gives the rows that matter, with their documents' bytes, which are valid until the next call.
func (e *exporter) eachDocument(from *source, each func(r *row, encoded []byte)) error {
	var d document
	var encoded []byte
	return from.rows(func(r *row) error {
		mayRepeat := from.idsRepeat || e.format.byEngineID && r.engineID != nil
		wanted := e.wants(r)
		mayShield := e.Action == Delete && mayRepeat && r.status.IsKept()
		if !wanted && !mayShield {
			return nil
		}
		d.set(r, e.format)
		if wanted && (len(d.id) == 0 || len(d.id) > e.format.longestID) {
			e.summary.Unusable++
			return nil
		}
		if fault := e.format.check(d.id); wanted && fault != "" {
			return corpus.BadInputf("%s, row %d: the id %q %s", r.file, r.number, d.id, fault)
		}
		if e.Action == Group {
			d.group = r.appendGroup(d.group[:0])
		}
		encoded = d.append(encoded[:0])
		each(r, encoded)
		return nil
	})
}

// addHeld adds the ids that the engine has.
func (e *exporter) addHeld(ctx context.Context, sorter *shuffle.RecordSorter) error {
	var encoded []byte
	return readIDs(ctx, e.Have, func(id []byte) {
		d := document{id: id, rank: rankHeld}
		encoded = d.append(encoded[:0])
		sorter.Add(0, encoded)
	})
}

// documents returns a function that gives each document in turn, valid until the next call, and then nil.
func (e *exporter) documents(in *shuffle.RecordCursor) func() *document {
	var id, index []byte
	var isHeld bool               // the engine has the id
	var hasKept bool              // the id has a kept row in this index
	var keptInAnyIndex bool       // the id has a kept row that does not say which index it is in
	given := map[[2]string]bool{} // the places, of index and routing, at which id has been given
	return func() *document {
		for in.Next() {
			f := record.Fields(in.Value)
			d := decodeDocument(&f)
			isNewID := !bytes.Equal(d.id, id)
			if isNewID {
				isHeld = d.rank == rankHeld
				keptInAnyIndex = false
			}
			if isNewID || !bytes.Equal(d.index, index) {
				id = append(id[:0], d.id...)
				index = append(index[:0], d.index...)
				hasKept = keptInAnyIndex
				clear(given)
			}
			if d.rank == rankHeld || e.Have != "" && isHeld == (e.Action == Restore) {
				continue
			}
			if isFirst := len(given) == 0; isFirst && d.rank.isKept() {
				hasKept = true
				keptInAnyIndex = keptInAnyIndex || len(d.index) == 0
			}
			if e.Action == Delete && (hasKept || d.rank.isKept()) {
				if d.rank == rankDropped || d.rank == rankRemoved {
					e.summary.Spared++
				}
				continue
			}
			if place := e.format.place(d); !given[place] {
				given[place] = true
				e.summary.Documents++
				d.keeper = f
				return d
			}
		}
		return nil
	}
}

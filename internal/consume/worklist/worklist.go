// Package worklist turns the verdicts of a result or an index into the changes that a search engine needs.
// It is the one place that decides what may be deleted: export writes these changes, and apply sends them.
//
// An id may have several rows, and must not be deleted if any of them is kept. So rows are sorted by
// id, with the kept ones first, and on disk where they outgrow sortMemory.
package worklist

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/batchdedup/batchdedup/internal/base/budget"
	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/shuffle"
)

const (
	longestElasticID = 512
)

// The actions.
const (
	Delete  = "delete"  // remove what is not kept
	Restore = "restore" // feed again what has been brought back
	Cluster = "cluster" // set each document's cluster id
	Group   = "group"   // set on each document the id of the kept one that stands for it
)

// Seen is no action of the user's. It lists the documents that an index has read from an engine, removed ones too.
const Seen = "seen"

// The kinds of system that changes are for.
const (
	IDs           = "ids" // any that takes a list of ids
	Elasticsearch = "elasticsearch"
	Solr          = "solr"
)

// Options say which changes are wanted.
type Options struct {
	From       string // a result or an index
	To, Action string

	Have    string    // of an index: a list of the ids that the engine has
	Since   time.Time // of an index: only the nights after this one count
	Applied bool      // the changes are about to be sent, so each delete needs its keeper
	DryRun  bool      // nothing will be deleted or written, so any night and any id will do

	Collection string // the Elasticsearch index, in place of any carried _index
	Key, Field string // the names of Solr's unique key, and of the field that updates set
}

// IsUpdate reports whether the action sets a field.
func (o *Options) IsUpdate() bool { return o.Action == Cluster || o.Action == Group }

// FieldName gives the field that the action sets, if any.
func (o *Options) FieldName() string {
	if !o.IsUpdate() {
		return ""
	}
	return cmp.Or(o.Field, o.Action+"_id")
}

func (o *Options) check() error {
	switch {
	case o.Action != Delete && o.Action != Restore && !o.IsUpdate():
		return corpus.BadInputf("--action is delete, restore, cluster or group, not %q", o.Action)
	case o.To != IDs && o.To != Elasticsearch && o.To != Solr:
		return corpus.BadInputf("there is no format %q; see batchdedup export --help", o.To)
	case o.IsUpdate() && !o.Since.IsZero():
		return corpus.BadInputf("--since is for deletes and restores, not --action %s", o.Action)
	case o.To == IDs && o.IsUpdate():
		return corpus.BadInputf("--action %s writes updates, for --to elasticsearch or --to solr", o.Action)
	case o.Field != "" && !o.IsUpdate():
		return corpus.BadInputf("--field is for --action cluster or group")
	case o.To != Solr && o.Key != "" && o.Key != "id":
		return corpus.BadInputf("--key is for Solr")
	case o.To != Elasticsearch && o.Collection != "":
		return corpus.BadInputf("--collection is for --to elasticsearch; Solr takes the collection from the URL")
	}
	return nil
}

// Counts describe the changes that a list has given.
type Counts struct {
	Documents int64 `json:"documents"`
	Removed   int64 `json:"-"`        // those of them that are not duplicates, but gone
	Spared    int64 `json:"spared"`   // dropped rows that are not deleted, as their id has a kept row too
	Waiting   int64 `json:"waiting"`  // duplicates that are not deleted, as the engine is known to lack their keeper
	Unusable  int64 `json:"unusable"` // rows left out for an id that is null, empty or too long
	Restored  int64 `json:"restored"` // documents that the night brought back
}

// A List finds the documents that an action is for.
type List struct {
	Options
	Counts
	source
}

// Open opens a result or an index, and refuses one whose deletes would do harm.
func Open(ctx context.Context, o Options) (*List, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	l := &List{Options: o}
	if err := l.open(ctx); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// Changes gives one change for each document that an action is for, sorted by id as [record.AppendField] writes it.
// The counts are then those of this action.
func (l *List) Changes(ctx context.Context, action string) iter.Seq2[*Change, error] {
	return func(yield func(*Change, error) bool) {
		l.Counts = Counts{Restored: l.Restored}
		if err := l.read(ctx, action, func(c *Change) bool { return yield(c, nil) }); err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}

var errStopped = errors.New("the caller wants no more")

// read sorts the source's rows, and yields their changes.
func (l *List) read(ctx context.Context, action string, yield func(*Change) bool) (err error) {
	shuffler := task.Reader(ctx, l.store)
	defer func() { err = cmp.Or(err, shuffler.Close()) }()
	sorter := shuffle.NewRecordSorter(shuffler.Spill(), sortMemory())
	if action == Delete && (l.Applied || l.keepersWait) {
		err = l.addWithKeepers(shuffler, sorter)
	} else {
		err = l.eachDocument(action, func(_ *row, encoded []byte) { sorter.Add(0, encoded) })
	}
	if err == nil && l.Have != "" {
		err = l.addHeld(ctx, sorter)
	}
	runs, sortErr := sorter.Finish()
	if err := cmp.Or(err, sortErr); err != nil {
		return err
	}
	return l.decide(action, shuffler.Records(runs, shuffle.All(), sortMemory()), yield)
}

// isFor reports whether an action is for a row.
func isFor(action string, r *row) bool {
	switch {
	case action == Seen:
		return r.version != Version{} && r.status != record.Empty
	case r.standing:
		return false
	case action == Delete:
		return !r.status.IsKept()
	case action == Restore:
		return r.status.IsKept()
	}
	return r.status != record.Removed && r.status != record.Skipped
}

// eachDocument gives the rows that matter, with their documents' bytes, which are valid until the next call.
func (l *List) eachDocument(action string, each func(r *row, encoded []byte)) error {
	var d document
	var encoded []byte
	rows := l.rows
	if action == Seen {
		rows = func(_ string, each func(*row) error) error { return l.indexRows(time.Time{}, each) }
	}
	return rows(action, func(r *row) error {
		mayRepeat := l.idsRepeat || l.To == Elasticsearch && r.engineID != nil
		wanted := isFor(action, r)
		mayShield := action == Delete && mayRepeat && r.status.IsKept()
		if !wanted && !mayShield {
			return nil
		}
		d.set(r, &l.Options)
		if wanted && (len(d.id) == 0 || l.To == Elasticsearch && len(d.id) > longestElasticID) {
			l.Unusable++
			return nil
		}
		if fault := l.faultOf(d.id); wanted && fault != "" {
			return corpus.BadInputf("%s, row %d: the id %q %s", r.file, r.number, d.id, fault)
		}
		if action == Group {
			d.group = r.appendGroup(d.group[:0])
		}
		encoded = d.append(encoded[:0])
		each(r, encoded)
		return nil
	})
}

// faultOf says why an id cannot be written, if so.
func (l *List) faultOf(id []byte) string {
	switch {
	case l.To == IDs && !l.DryRun && bytes.ContainsAny(id, "\r\n"):
		return "has a line break, so a list would show it as two ids"
	case l.To != IDs && !utf8.Valid(id):
		return "is not UTF-8, so JSON would name another document"
	}
	return ""
}

// addHeld adds the ids that the engine has. Spaces around an id may or may not be part of it, so both spellings count.
func (l *List) addHeld(ctx context.Context, sorter *shuffle.RecordSorter) error {
	var encoded []byte
	return input.ReadLines(ctx, l.Have, nil, input.LongestListLine, func(line []byte, _ int) error {
		for _, id := range slices.CompactFunc([][]byte{line, bytes.TrimSpace(line)}, bytes.Equal) {
			d := document{id: id, rank: rankHeld}
			encoded = d.append(encoded[:0])
			sorter.Add(0, encoded)
		}
		return nil
	})
}

// decide reads the sorted rows, and yields a change for each document that needs one.
func (l *List) decide(action string, in *shuffle.RecordCursor, yield func(*Change) bool) error {
	var id, index []byte
	var isHeld bool            // the engine has the id
	var hasKept bool           // the id has a kept row in this index
	var keptInAnyIndex bool    // the id has a kept row that does not say which index it is in
	given := map[string]bool{} // the routings under which the id has been given in this index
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
		if d.rank == rankHeld || l.Have != "" && isHeld == (action == Restore) {
			continue
		}
		if isFirst := len(given) == 0; isFirst && d.rank.isKept() {
			hasKept = true
			keptInAnyIndex = keptInAnyIndex || len(d.index) == 0
		}
		if action == Delete && (hasKept || d.rank.isKept()) {
			if d.rank == rankDropped || d.rank == rankRemoved {
				l.Spared++
			}
			continue
		}
		if given[string(d.routing)] {
			continue
		}
		given[string(d.routing)] = true
		var keeper *document
		if len(f) > 0 {
			keeper = decodeDocument(&f)
		}
		// Apply asks the engine itself, after it has put back what it can.
		if keeper != nil && keeper.flags&notInEngine != 0 && !l.Applied {
			l.Waiting++
			continue
		}
		l.Documents++
		if d.rank == rankRemoved || d.rank == rankFormer {
			l.Removed++
		}
		if !yield(l.changeOf(d, keeper)) {
			return errStopped
		}
	}
	return in.Err()
}

// sortMemory returns what each sort of a list may hold.
func sortMemory() int { return budget.HeapShare(8, 32<<20) }

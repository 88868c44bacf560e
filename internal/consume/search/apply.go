package search

// Changes are applied in batches. Each batch is first looked up in the engine, so that only what is
// needed and safe is sent, and so that a second call after a failure finishes the work.

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"net/http"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/internal/consume/worklist"
	"github.com/batchdedup/batchdedup/io/corpus"
)

const batchSize = 500

// A Tally counts documents, and names the first of them.
type Tally struct {
	Count int64    `json:"count"`
	IDs   []string `json:"ids"`
}

const namedIDs = 1000

func (t *Tally) add(id string) {
	t.Count++
	if len(t.IDs) < namedIDs {
		t.IDs = append(t.IDs, id)
	}
}

// Applied says what became of each change.
type Applied struct {
	DryRun   bool  `json:"dry_run"`
	Done     int64 `json:"done"`
	Absent   int64 `json:"absent"`    // not in the engine, so there was nothing to do
	Changed  Tally `json:"changed"`   // left, as it or its keeper has changed since the job's input was read
	NoKeeper Tally `json:"no_keeper"` // left, as the engine lacks its keeper
	Failed   Tally `json:"failed"`
}

// ApplyOptions describe what is sent.
type ApplyOptions struct {
	worklist.Options
	Fail func(id, reason string) // is told of each change that the engine refuses
}

// An answer is what an engine says of one document.
type answer struct {
	status  int // as in HTTP
	version worklist.Version
	reason  string
}

// A dialect is what differs between the engines. Both calls give an answer for each element, in order.
type dialect interface {
	lookUp(ctx context.Context, addresses []worklist.Address) ([]answer, error)
	change(ctx context.Context, changes []*worklist.Change) ([]answer, error)
	// finish makes the changes visible to searches.
	finish(ctx context.Context) error
}

// A Target is an index or a collection that takes changes.
type Target struct {
	*client
	dialect dialect
	options ApplyOptions
}

// Target checks the server's description. It sends nothing yet.
func (s Server) Target(o ApplyOptions) (*Target, error) {
	c, err := s.connect()
	switch {
	case err != nil:
		return nil, err
	case c.API != Solr:
		o.To = worklist.Elasticsearch
		return &Target{c, &elastic{client: c, body: BodyFor(&o.Options)}, o}, nil
	case c.collection == "":
		return nil, corpus.BadInputf("end the URL with the name of the collection, as in http://host:8983/solr/pages")
	}
	o.To = worklist.Solr
	return &Target{c, &solr{client: c, body: BodyFor(&o.Options), key: o.Key}, o}, nil
}

// IsSolr reports whether the target is a collection of Solr.
func (t *Target) IsSolr() bool { return t.API == Solr }

// Apply sends the work list. What it returns is true also beside an error.
func (t *Target) Apply(ctx context.Context) (*Applied, *worklist.Counts, error) {
	list := &worklist.List{Options: t.options.Options}
	list.Applied = true
	applied, err := t.send(ctx, list.Changes(ctx))
	return applied, &list.Counts, err
}

func (t *Target) send(ctx context.Context, changes iter.Seq2[*worklist.Change, error]) (*Applied, error) {
	none := Tally{IDs: []string{}}
	applied := &Applied{DryRun: t.options.DryRun, Changed: none, NoKeeper: none, Failed: none}
	err := inBatches(changes, func(batch []*worklist.Change) error { return t.applyBatch(ctx, batch, applied) })
	if err == nil && !t.options.DryRun {
		err = t.dialect.finish(ctx)
	}
	if err == nil && applied.Failed.Count > 0 {
		err = fmt.Errorf("%s refused %d documents, first %q; the same command tries them again",
			t.URL, applied.Failed.Count, applied.Failed.IDs[:min(len(applied.Failed.IDs), 5)])
	}
	return applied, err
}

// WriteMissing writes the ids of the restores that the engine lacks, one a line, and counts them.
func (t *Target) WriteMissing(ctx context.Context, file io.Writer) (count int64, err error) {
	list := &worklist.List{Options: t.options.Options}
	list.Applied = true
	list.Action = worklist.Restore
	w := bufio.NewWriter(file)
	err = inBatches(list.Changes(ctx), func(batch []*worklist.Change) error {
		held, err := t.lookUp(ctx, batch)
		for i := 0; err == nil && i < len(batch); i++ {
			switch id, found := batch[i].ID, held[batch[i].Address]; {
			case found.status == http.StatusOK:
			case found.status != http.StatusNotFound:
				err = fmt.Errorf("%s cannot say if it has %q: %s", t.URL, id, found.reason)
			case strings.ContainsAny(id, "\r\n"):
				err = corpus.BadInputf("--missing: the id %q has a line break, so a list would show it as two ids", id)
			default:
				count++
				_, err = fmt.Fprintln(w, id)
			}
		}
		return err
	})
	return count, cmp.Or(err, w.Flush())
}

func inBatches(changes iter.Seq2[*worklist.Change, error], each func([]*worklist.Change) error) error {
	var batch []*worklist.Change
	for change, err := range changes {
		if err != nil {
			return err
		}
		batch = append(batch, change)
		if len(batch) == batchSize {
			if err := each(batch); err != nil {
				return err
			}
			batch = nil
		}
	}
	if len(batch) == 0 {
		return nil
	}
	return each(batch)
}

// lookUp asks for the documents of a batch and their keepers.
func (t *Target) lookUp(ctx context.Context, batch []*worklist.Change) (map[worklist.Address]answer, error) {
	held := map[worklist.Address]answer{}
	var addresses []worklist.Address
	for _, change := range batch {
		for _, d := range []*worklist.Document{&change.Document, change.Keeper} {
			if d == nil || d.ID == "" {
				continue
			}
			if _, asked := held[d.Address]; !asked {
				held[d.Address] = answer{}
				addresses = append(addresses, d.Address)
			}
		}
	}
	answers, err := t.dialect.lookUp(ctx, addresses)
	for i, a := range answers {
		held[addresses[i]] = a
	}
	return held, err
}

// A batchState is a batch on its way through several attempts.
type batchState struct {
	*Applied
	sent    map[*worklist.Change]bool
	reasons map[*worklist.Change]string // of the changes to try again
}

func (t *Target) applyBatch(ctx context.Context, pending []*worklist.Change, applied *Applied) error {
	b := &batchState{Applied: applied, sent: map[*worklist.Change]bool{}}
	for attempt := 0; ; attempt++ {
		b.reasons = map[*worklist.Change]string{}
		if err := t.attempt(ctx, pending, b); err != nil {
			return err
		}
		pending = slices.DeleteFunc(pending, func(c *worklist.Change) bool { return b.reasons[c] == "" })
		if len(pending) == 0 || attempt == t.Retries {
			break
		}
		if err := pause(ctx, attempt, 0); err != nil {
			return err
		}
	}
	for _, change := range pending {
		t.fail(change, b.reasons[change], applied)
	}
	return nil
}

// attempt looks up some changes, and sends those that are due.
func (t *Target) attempt(ctx context.Context, changes []*worklist.Change, b *batchState) error {
	held, err := t.lookUp(ctx, changes)
	if err != nil {
		return err
	}
	due := slices.DeleteFunc(slices.Clone(changes), func(c *worklist.Change) bool { return !t.isDue(c, held, b) })
	if t.options.DryRun || len(due) == 0 {
		b.Done += int64(len(due))
		return nil
	}
	answers, err := t.dialect.change(ctx, due)
	for i, a := range answers {
		b.sent[due[i]] = true
		switch {
		case a.status/100 == 2:
			b.Done++
		case a.status == http.StatusNotFound:
			b.Absent++
		case a.status == http.StatusConflict || isPassing(a.status): // the next look-up explains a conflict
			b.reasons[due[i]] = a.reason
		default:
			t.fail(due[i], a.reason, b.Applied)
		}
	}
	return err
}

// isDue reports whether a change is to be sent, and otherwise records why not.
func (t *Target) isDue(c *worklist.Change, held map[worklist.Address]answer, b *batchState) bool {
	isDelete := !t.options.IsUpdate()
	own := held[c.Address]
	keeper := answer{status: http.StatusOK}
	if c.Keeper != nil {
		keeper = held[c.Keeper.Address]
	}
	switch {
	case own.status == http.StatusNotFound && isDelete && b.sent[c]:
		b.Done++
	case own.status == http.StatusNotFound:
		b.Absent++
	case own.status != http.StatusOK:
		b.reasons[c] = own.reason
	case c.Keeper != nil && (c.Keeper.ID == "" || keeper.status == http.StatusNotFound):
		b.NoKeeper.add(c.ID)
	case keeper.status != http.StatusOK:
		b.reasons[c] = keeper.reason
	case isDelete && (differs(&c.Document, own) || differs(c.Keeper, keeper)):
		b.Changed.add(c.ID)
	default:
		return true
	}
	return false
}

func differs(d *worklist.Document, now answer) bool {
	return d != nil && d.Version != worklist.Version{} && d.Version != now.version
}

func (t *Target) fail(c *worklist.Change, reason string, applied *Applied) {
	applied.Failed.add(c.ID)
	t.options.Fail(c.ID, reason)
}

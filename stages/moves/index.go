package moves

// An index of dated crawls stands for both crawls: every page that it remembers is on both sides,
// with the dates on which it was seen. A page that has vanished is thus lost, and also a target for
// those that vanished before it. That is how a page is traced through several moves, even if it was
// rewritten so often that its last version is nothing like its first.

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/internal/base/weburl"
	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/internal/stored/index"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/crawl"
	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/sketch"
)

const day = 24 * 60 * 60

// linkWord is how stored features hold the URL of a link.
var linkWord = regexp.MustCompile(`<\S*`)

func (j *job) planIndex(ctx context.Context) ([]task.Spec[source], error) {
	x, err := index.Open(ctx, j.Index)
	if err != nil {
		return nil, err
	}
	defer x.Close()
	if !x.Matching.Kind().IsProse {
		return nil, corpus.BadInputf("the index in %s has --features %s, and moves needs words, chars or html",
			j.Index, x.Matching.Features)
	}
	s := source{Index: j.Index, Night: x.Name, BaseURL: j.BaseURL, MapURL: j.MapURL}
	return []task.Spec[source]{{Args: s, Part: task.Part{Weight: task.Size(x.Records(index.Bodies))}}}, nil
}

// A lifetime is when an index saw a page.
type lifetime struct {
	FirstSeen, LastSeen int64
	Live                bool
}

func (l *lifetime) fields(c *codec) {
	codeNumber(c, &l.FirstSeen)
	codeNumber(c, &l.LastSeen)
	c.flag(&l.Live)
}

// sortLifetimes returns each document's lifetime by position, and when the index's latest crawl began.
func (r *reader) sortLifetimes(x *index.Reader) (_ []shuffle.Run, crawlStart int64, err error) {
	sorter := shuffle.NewRecordSorter(r.Shuffler().Spill(), r.Reserve(12))
	days := map[int64]bool{}
	var latest int64
	err = x.Entries(func(_ []byte, e *index.Entry) error {
		sorter.Add(uint64(e.Position), r.codec.encode(&lifetime{e.FirstSeen, e.LastSeen, e.Live}))
		days[e.LastSeen/day] = true
		latest = max(latest, e.LastSeen)
		return nil
	})
	runs, sortErr := sorter.Finish()
	// Where each page has a date of its own, the latest crawl began after the last day without any.
	crawlStart = latest
	for d := latest / day; latest != x.Last.Date.Unix() && days[d]; d-- {
		crawlStart = d * day
	}
	return runs, crawlStart, cmp.Or(err, sortErr)
}

func (r *reader) readIndex() error {
	x, err := index.Open(r.Context(), r.Index)
	if err != nil {
		return err
	}
	defer x.Close()
	runs, crawlStart, err := r.sortLifetimes(x)
	if err != nil {
		return err
	}
	lifetimes := r.Shuffler().Records(runs, shuffle.All(), r.Reserve(12))
	unseen := 0
	titleAt := slices.IndexFunc(x.Carry, func(c corpus.Column) bool { return strings.EqualFold(c.Name, "title") })
	err = x.Documents(func(d *index.Document) error {
		if !lifetimes.Seek(uint64(d.Position)) {
			return lifetimes.Err()
		}
		var seen lifetime
		decode(r.Fail, lifetimes.Value, &seen)
		c := &capture{Status: http.StatusOK, Order: d.Position, Indexed: true, Fetched: true, Missing: !seen.Live}
		c.page = page{FirstSeen: seen.FirstSeen, LastSeen: seen.LastSeen, Retired: !seen.Live || seen.LastSeen < crawlStart}
		c.Text = bytes.TrimSpace(linkWord.ReplaceAll(sketch.Words(d.Features), nil))
		c.Text = c.Text[:min(len(c.Text), maxText)]
		file, row, carried := d.Origin(nil)
		if titleAt >= 0 && titleAt < len(carried) {
			c.Title = clip(crawl.TextOf(&carried[titleAt]), maxTitle)
		}
		c.ErrorPage = saysErrorPage(c.Title, c.Text, &markup{})
		if seen.Live && c.Retired && d.Status.IsKept() {
			unseen++
		}
		address := string(d.IDValue().AppendText(nil))
		isFile := strings.HasSuffix(filepath.ToSlash(file), address)
		if (r.BaseURL != "" || isFile) && !strings.Contains(address, "://") {
			address = weburl.OfFile(r.BaseURL, strings.TrimPrefix(address, "/"), "")
			if address == "" {
				return corpus.BadInputf("%s has no URL: say with --base-url where its folder is served", file)
			}
		}
		if err := c.locate(address, r.MapURL); err != nil {
			r.malformed(file, row, err)
			return nil
		}
		for _, c.Side = range []side{before, after} {
			r.out.Add(c.Number, r.codec.encode(c))
		}
		r.Advance(int64(len(d.Features)))
		return r.Context().Err()
	})
	if unseen > 0 {
		r.note.Warning = fmt.Sprintf("%d URLs count as vanished because the index's latest crawl lacks them; "+
			"that is wrong if it was not a whole crawl", unseen)
	}
	return err
}

package moves

// Read turns rows into captures. It holds one row, and the buffer of its sorter.

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/batchdedup/batchdedup/internal/base/weburl"
	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/crawl"
	"github.com/batchdedup/batchdedup/shuffle"
)

// A source is what one task reads: a part of an input, or an index.
type source struct {
	crawl.Source
	Side    side
	BaseURL string
	Site    string // where a URL that is only a path is
	MapURL  []weburl.Mapping
	Lenient bool // it counts bad records rather than stop at them

	Index, Night string
}

// A readNote counts the rows that a task passed over, and has the first of each kind.
type readNote struct {
	Rows, BadRows, MalformedRows, SkippedRows int64
	Bad, Malformed, Warning                   string
	Hosts                                     hostCounts
}

// plan returns the specs of the stage read.
func (j *job) plan(ctx context.Context) ([]task.Spec[source], error) {
	if _, err := weburl.Parse(j.BaseURL); j.BaseURL != "" && err != nil {
		return nil, corpus.BadInputf("--base-url: %w", err)
	}
	if !(j.SkipBad >= 0 && j.SkipBad <= 1) {
		return nil, corpus.BadInputf("--skip-bad is a share from 0 to 1")
	}
	if j.MaxGone != nil && !(*j.MaxGone >= 0 && *j.MaxGone <= 1) {
		return nil, corpus.BadInputf("--max-gone is a share from 0 to 1")
	}
	var specs []task.Spec[source]
	var err error
	if j.Index != "" {
		specs, err = j.planIndex(ctx)
		if err != nil {
			return nil, err
		}
	}
	site := j.BaseURL
	for from, patterns := range [sides][]string{before: j.Old, after: j.New, redirectList: j.Redirects, trafficList: j.Traffic} {
		for _, pattern := range patterns { // one by one, so that paths start below each
			parts, err := crawl.Plan(ctx, pattern, j.optionsFor(side(from)))
			if err != nil {
				return nil, err
			}
			for _, part := range parts {
				s := source{Source: part, Side: side(from), BaseURL: j.BaseURL, Lenient: j.SkipBad > 0}
				if s.Side != after {
					s.MapURL = j.MapURL
				}
				site = cmp.Or(site, part.Origin)
				specs = append(specs, task.Spec[source]{Args: s, Part: task.Part{Weight: part.Split.Bytes}})
			}
		}
	}
	for i := range specs {
		specs[i].Args.Site = cmp.Or(j.BaseURL, specs[i].Args.Origin, site)
	}
	return specs, j.checkNamedColumns(specs)
}

func (j *job) optionsFor(from side) crawl.Options {
	o := crawl.Options{Exclude: []string{j.Out, j.Work}, Warn: func(message string) { j.warn("%s", message) }}
	switch from {
	case redirectList:
		o.Content = crawl.Redirects
	case trafficList:
		o.Content = crawl.Traffic
	default:
		o.Named = map[crawl.Field]string{crawl.URL: j.URLColumn, crawl.Title: j.TitleColumn, crawl.Text: j.TextColumn}
	}
	return o
}

// checkNamedColumns refuses a name that no crawl has. One crawl may lack it, as a sitemap does.
func (j *job) checkNamedColumns(specs []task.Spec[source]) error {
	for _, named := range [][2]string{{"--url", j.URLColumn}, {"--title", j.TitleColumn}, {"--text", j.TextColumn}} {
		flag, name := named[0], named[1]
		hasIt := func(spec task.Spec[source]) bool { return slices.Contains(spec.Args.Named, name) }
		if name != "" && !slices.ContainsFunc(specs, hasIt) {
			return corpus.BadInputf("%s: neither crawl has a column %q", flag, name)
		}
	}
	return nil
}

func readTask(_ *task.Runner, t *task.Task, s source) (readNote, error) {
	r := reader{Task: t, source: s, out: t.SortRecords(captures, t.Reserve(25))}
	var err error
	if s.Index != "" {
		err = r.readIndex()
	} else {
		err = s.Read(t.Context(), corpus.Limits{Memory: int64(t.Reserve(50)), Document: int64(t.Total() / 8)}, r.readRow)
	}
	return r.note, err
}

type reader struct {
	*task.Task
	source
	out   *shuffle.RecordSorter
	codec codec
	text  []byte // of the latest page of HTML
	note  readNote
}

func (r *reader) readRow(row *crawl.Row) error {
	r.note.Rows++
	if row.Bad != nil {
		if !r.Lenient {
			return fmt.Errorf("%w (--skip-bad lets a job go on past such records)", row.Bad)
		}
		r.note.BadRows++
		r.note.Bad = cmp.Or(r.note.Bad, row.Bad.Error())
	}
	m := r.markupOf(row)
	c := r.captureOf(row, &m)
	address := string(bytes.TrimSpace(row.Fields[crawl.URL]))
	switch {
	case address == row.File.Relative: // the file is the page
		address = weburl.OfFile(r.BaseURL, address, m.canonical)
		if address == "" {
			return corpus.BadInputf("%s has no URL in it; if it is a page, say with --base-url where its folder is served", row.File.Name)
		}
	case strings.HasPrefix(address, "/") && r.Site != "":
		address = strings.TrimSuffix(r.Site, "/") + address
	case strings.HasPrefix(address, "/"):
		return corpus.BadInputf("%s has paths, not URLs: say with --base-url which site they are on", row.File.Name)
	}
	if !c.readable() && r.Side <= after {
		r.note.SkippedRows++
	}
	if err := c.locate(address, r.MapURL); err == nil {
		c.Redirect = c.linkTo(cmp.Or(string(row.Fields[crawl.Redirect]), m.refresh), r.MapURL)
		c.Canonical = c.linkTo(cmp.Or(string(row.Fields[crawl.Canonical]), m.canonical), r.MapURL)
		if c.Redirect.URL != "" && len(row.Fields[crawl.Status]) == 0 {
			c.Status = http.StatusMovedPermanently
		}
		c.NotText = c.NotText || c.isFile()
		r.note.Hosts.add(c)
		r.out.Add(c.Number, r.codec.encode(c))
	} else if isTotal := r.Side == trafficList && !strings.Contains(address, "/"); !c.NotText && !isTotal {
		r.malformed(row.File.Name, int64(row.Number), err)
	}
	r.Advance(int64(len(row.Fields[crawl.URL]) + len(row.Fields[crawl.Text]) + len(row.Fields[crawl.HTML])))
	return r.Context().Err()
}

// malformed counts a row whose URL is none. Its number is negative if it is unknown.
func (r *reader) malformed(file string, row int64, err error) {
	if row >= 0 {
		file = fmt.Sprintf("%s, row %d", file, row)
	}
	r.note.MalformedRows++
	r.note.Malformed = cmp.Or(r.note.Malformed, file+": "+err.Error())
}

// markupOf returns a row's text, and what its HTML says if it has any. It is valid until the next call.
func (r *reader) markupOf(row *crawl.Row) markup {
	text, page := row.Fields[crawl.Text], row.Fields[crawl.HTML]
	if len(page) == 0 && len(text) > 0 && strings.HasPrefix(http.DetectContentType(text), "text/html") {
		page = text
	}
	if len(page) == 0 {
		return markup{text: text}
	}
	m := parseHTML(page, r.text[:0])
	r.text = m.text
	return m
}

// captureOf returns what a row says of a page, apart from URLs.
func (r *reader) captureOf(row *crawl.Row, m *markup) *capture {
	c := &capture{Side: r.Side, Status: r.statusOf(row), Order: int64(r.Number)<<40 + r.note.Rows}
	c.FirstSeen = int64(r.Side)
	c.LastSeen = int64(r.Side)
	if m.refresh != "" {
		c.Status = http.StatusMovedPermanently
	}
	media := string(bytes.ToLower(row.Fields[crawl.MediaType]))
	isFile := media != "" && !strings.Contains(media, "html") && !strings.HasPrefix(media, "text/plain")
	c.NotText = row.Skipped || row.Bad != nil || isFile && len(m.text) == 0
	c.NoIndex = m.noIndex || saysNoIndex(string(row.Fields[crawl.Robots]))
	if r.Side == trafficList {
		c.Visits = 1
		if r.Has(crawl.Visits) {
			c.Visits, _ = crawl.Count(string(row.Fields[crawl.Visits])) // a dash or an empty cell is none
		}
	}
	if r.Side == before && r.ListsMissing && isMissing(c.Status) {
		// The row describes today's error page. Only its URL is the old page's.
		return &capture{Side: before, Status: http.StatusOK, Order: c.Order, Missing: true}
	}
	c.Text = m.text[:min(len(m.text), maxText)]
	heading := cmp.Or(clip(row.Fields[crawl.Heading], maxTitle), clip(m.heading, maxTitle))
	description := cmp.Or(clip(row.Fields[crawl.Description], maxExcerpt), clip([]byte(m.description), maxExcerpt))
	c.Title = cmp.Or(clip(row.Fields[crawl.Title], maxTitle), clip(m.title, maxTitle), heading)
	c.Summary = strings.TrimSpace(heading + " " + description)
	c.ErrorPage = saysErrorPage(c.Title, c.Text, m)
	c.Fetched = c.Title != "" || len(c.Text) > 0 || len(row.Fields[crawl.Status]) > 0
	return c
}

func isMissing(status int) bool { return status == http.StatusNotFound || status == http.StatusGone }

func (r *reader) statusOf(row *crawl.Row) int {
	code, _, _ := strings.Cut(string(bytes.TrimSpace(row.Fields[crawl.Status])), " ") // of "404 Not Found"
	if code == "" {
		return http.StatusOK
	}
	status, err := strconv.Atoi(strings.TrimSuffix(code, ".0"))
	switch {
	case err == nil && status <= 0:
		return noAnswer
	case err == nil && status >= http.StatusContinue:
		return status
	}
	return http.StatusOK
}

// checkRead reports the rows that were passed over.
func (j *job) checkRead(notes []readNote) error {
	var all readNote
	for _, note := range notes {
		all.Rows += note.Rows
		all.BadRows += note.BadRows
		all.MalformedRows += note.MalformedRows
		all.SkippedRows += note.SkippedRows
		all.Bad = cmp.Or(all.Bad, note.Bad)
		all.Malformed = cmp.Or(all.Malformed, note.Malformed)
		all.Warning = cmp.Or(all.Warning, note.Warning)
	}
	if float64(all.BadRows) > j.SkipBad*float64(all.Rows) {
		return corpus.BadInputf("%d of %d records are unreadable, more than --skip-bad %v allows; the first is %s",
			all.BadRows, all.Rows, j.SkipBad, all.Bad)
	}
	if all.BadRows > 0 {
		j.warn("skipped %d unreadable records; the first is %s", all.BadRows, all.Bad)
	}
	j.summary.Skipped = all.SkippedRows
	j.summary.Malformed = all.MalformedRows
	if all.MalformedRows > 0 {
		j.warn("left out %d rows for a malformed URL; the first is %s", all.MalformedRows, all.Malformed)
	}
	if all.Warning != "" {
		j.warn("%s", all.Warning)
	}
	return nil
}

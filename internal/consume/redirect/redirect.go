// Package redirect turns moves into a web server's rules, and checks a site against them.
//
// Rules are matched here as a server will match them, so that none leads to another, and none
// catches a live page. They are held in memory, as the server will hold them; live URLs are streamed.
package redirect

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/internal/base/weburl"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/stages/moves"
)

// A format is a value of --to, and what its server can do.
type format struct {
	write func(*Rules, *bufio.Writer) // it need not check its writes
	model
	noPatterns bool
	// limit is the most rules that the server takes, or 0, and pastLimit says so.
	limit     int
	pastLimit string
}

const vercelLimit = "Vercel takes at most 2,048"

var formats = map[string]format{
	"nginx":      {write: nginx},
	"apache":     {write: apache},
	"htaccess":   {write: htaccess},
	"caddy":      {write: caddy},
	"iis":        {write: iis},
	"netlify":    {write: netlify, model: netlifyModel},
	"cloudflare": {write: cloudflare, model: cloudflareModel, limit: 10_000, pastLimit: "Cloudflare's free plan takes at most 10,000"},
	"vercel":     {write: vercel, model: vercelModel, limit: 2048, pastLimit: vercelLimit},
	"nextjs":     {write: nextJS, model: nextJSModel, limit: 2048, pastLimit: vercelLimit},
	"wordpress":  {write: wordPress, model: wordPressModel},
	"csv":        {write: table, noPatterns: true},
}

// Formats returns the names of the formats.
func Formats() []string { return slices.Sorted(maps.Keys(formats)) }

// Parent is the value of Options.GoneTo for the nearest live folder.
const Parent = "parent"

// Options have a field for each flag that shapes the rules.
type Options struct {
	Format    string
	Gone      bool   // answer 410 for what has no successor
	GoneTo    string // Parent, or empty
	Target    string // the site that the rules point to, in place of the one crawled
	Status    int    // 301 if zero
	Patterns  bool
	DropQuery bool
	// AllowUnknownTargets exports a target of review.csv even if the new crawl lacks it.
	AllowUnknownTargets bool
	// HeapLimit is the most bytes that the rules may take, or 0 for any number.
	HeapLimit int64
}

func (o *Options) check() error {
	statuses := []int{http.StatusMovedPermanently, http.StatusFound, http.StatusTemporaryRedirect, http.StatusPermanentRedirect}
	if o.Status == 0 {
		o.Status = http.StatusMovedPermanently
	}
	_, targetErr := weburl.Parse(o.Target)
	switch {
	case !slices.Contains(statuses, o.Status):
		return corpus.BadInputf("--status is 301, 302, 307 or 308, not %d", o.Status)
	case o.GoneTo != "" && o.GoneTo != Parent:
		return corpus.BadInputf("--gone-to is %s, not %q", Parent, o.GoneTo)
	case o.Target != "" && (targetErr != nil || strings.ContainsAny(o.Target, "?#")):
		return corpus.BadInputf("--target is a site's URL, such as https://example.org, not %q", o.Target)
	case o.Patterns && formats[o.Format].noPatterns:
		return corpus.BadInputf("--patterns does not apply to --to %s, which lists every URL", o.Format)
	case o.DropQuery && (formats[o.Format].passesQuery || o.Format == "csv" || o.Format == "wordpress"):
		return corpus.BadInputf("--drop-query does not apply to --to %s, whose rules cannot say what becomes of a query", o.Format)
	case o.Format == "iis" && o.Status == http.StatusPermanentRedirect:
		return corpus.BadInputf("--status 308 does not apply to --to iis, whose rules have 301, 302 and 307")
	case o.Format == "netlify" && o.Status > http.StatusFound:
		return corpus.BadInputf("--status %d does not apply to --to netlify, whose rules have 301 and 302", o.Status)
	}
	return nil
}

// Rules are the redirects of one site, and a summary of them.
type Rules struct {
	Redirects int      `json:"redirects"` // of single URLs
	Gone      int      `json:"gone"`
	Review    int      `json:"review"`
	Patterns  int      `json:"patterns"`
	Warnings  []string `json:"warnings"`

	options Options
	model
	source      source
	hosts       hosts
	unruled     []*rule      // the listed URLs that get no rule
	interrupted func() error // of the context of Write
	leftOut     int
	// onLeftOut is set by a survey, which takes note of every fault and stops at none.
	onLeftOut func(old, why string)
	list      []*rule // in the order of their old URLs
	patterns  []pattern
	byHost    bool // some path means different things on different hosts
	written   int  // rules in the file, where a format needs several for a URL
}

// A source is a result of moves.
type source interface {
	Moves(ctx context.Context, warn func(string), each func(moves.Move)) error
	Live(ctx context.Context, each func(url string)) error
	Stayed(ctx context.Context, each func(old, now string)) error
}

func newRules(from source, o Options) *Rules {
	return &Rules{Warnings: []string{}, options: o, model: formats[o.Format].model, source: from}
}

// Read returns the rules for a result of moves.
func Read(ctx context.Context, dir string, o Options) (*Rules, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	found, err := moves.Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	r := newRules(found, o)
	return r, r.build(ctx)
}

// Survey says, for each old URL that has a verdict and still gets no rule on any server, why that is.
// Where the hosts differ, it takes the new crawl's to be the real one.
func Survey(ctx context.Context, found *moves.Result) (map[string]string, error) {
	faults := map[string]string{}
	r := newRules(found, Options{})
	r.onLeftOut = func(old, why string) { faults[old] = why }
	return faults, r.build(ctx)
}

// Write writes the rules in the format of their options, and counts them.
func (r *Rules) Write(ctx context.Context, w io.Writer) error {
	r.interrupted = ctx.Err
	out := bufio.NewWriter(w)
	format := formats[r.options.Format]
	format.write(r, out)
	r.Patterns = len(r.patterns)
	for _, each := range r.list {
		if each.isGone() {
			r.Gone++
		} else {
			r.Redirects++
		}
	}
	if format.limit > 0 && r.written > format.limit {
		r.warn("there are %d rules, and %s; --patterns may make them fewer", r.written, format.pastLimit)
	}
	r.warnOfUnnamed()
	return cmp.Or(ctx.Err(), out.Flush())
}

func (r *Rules) warn(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

// maxNamed is how many of the URLs that are left out get a warning of their own.
const maxNamed = 1000

func (r *Rules) leaveOut(left *rule, why string) {
	left.isLeftOut = true
	r.unruled = append(r.unruled, left)
	r.leftOut++
	if r.onLeftOut != nil {
		r.onLeftOut(left.old, why)
	}
	if r.leftOut <= maxNamed {
		r.warn("no rule for %.200s: %s", left.old, why)
	}
}

func (r *Rules) warnOfUnnamed() {
	if r.leftOut > maxNamed {
		r.warn("%d more URLs get no rule; moves check --all lists those that the site does not answer", r.leftOut-maxNamed)
	}
}

// untilInterrupted ranges over what is to be written, and ends early if Write is interrupted.
func untilInterrupted[T any](r *Rules, items []T) iter.Seq2[int, T] {
	return func(yield func(int, T) bool) {
		for i, item := range items {
			if r.interrupted() != nil || !yield(i, item) {
				return
			}
		}
	}
}

// drop leaves out the rules for which fault gives a reason.
func (r *Rules) drop(fault func(*rule) string) {
	r.list = slices.DeleteFunc(r.list, func(each *rule) bool {
		if r.interrupted() != nil {
			return true
		}
		why := fault(each)
		if why != "" {
			r.leaveOut(each, why)
		}
		return why != ""
	})
}

// status returns what a rule answers.
func (r *Rules) status(of *rule) int {
	if of.isGone() {
		return http.StatusGone
	}
	return r.options.Status
}

// keepsQuery reports whether a rule passes the visitor's query on. One that names a query has used it up.
func (r *Rules) keepsQuery(of *rule) bool { return of.anyQuery && !of.isGone() && !r.options.DropQuery }

// hostOf returns the host that a request must have, or "" if any will do.
func (r *Rules) hostOf(p place) string {
	if r.byHost {
		return p.host
	}
	return ""
}

// subject returns what a request's host and unescaped path must be, without a last slash.
func (r *Rules) subject(of *rule) string { return r.hostOf(of.place) + of.path }

package redirect

// A check asks the site that it was given. It asks another host only for a target that the rules name, and that
// the site has really redirected to.

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/batchdedup/batchdedup/internal/base/weburl"
	"github.com/batchdedup/batchdedup/io/corpus"
)

const (
	// The check gives up after so many requests in a row that the site does not answer.
	maxUnanswered = 5
	// missingPath is asked for once, to learn what the site's error page looks like if that answers 200.
	missingPath = "/batchdedup-asks-for-a-page-that-does-not-exist"
)

// A Failure is an old URL that the site does not answer as it should.
type Failure struct {
	OldURL  string `json:"old_url"`
	NewURL  string `json:"new_url"` // empty for a URL that has no target
	Problem string `json:"problem"`
}

// A Report is the outcome of a check.
type Report struct {
	Checked int `json:"checked"`
	Failed  int `json:"failed"`
	// Gone counts the checked URLs that have no successor, and rightly answer 404 or 410.
	Gone int `json:"gone"`
	// Unasked counts the vanished URLs that were not checked, as they have no rule.
	Unasked  int       `json:"unasked"`
	Failures []Failure `json:"failures"`
	Warnings []string  `json:"warnings"`
}

// CheckOptions have a field for each flag that only a check has.
type CheckOptions struct {
	Site string
	Rate float64 // requests a second
	All  bool    // also ask for the old URLs that have no rule
}

type checker struct {
	*Rules
	client       *client
	origin, host string // of the site
	errorPage    uint64 // the digest of what it serves for missingPath with status 200, or 0
	unanswered   int
	targets      map[request]string // what is wrong with each, if anything
	report       Report
	err          error // that has ended the check
}

// Check asks a site for the old URLs.
func (r *Rules) Check(ctx context.Context, o CheckOptions) (*Report, error) {
	u, err := weburl.Parse(o.Site)
	if err != nil || u.Path != "" || u.Query != "" {
		return nil, corpus.BadInputf("--site is a scheme and a host, such as https://example.org, not %q", o.Site)
	}
	if !(o.Rate > 0) {
		return nil, corpus.BadInputf("--rate is a number of requests a second, above 0")
	}
	c := checker{Rules: r, client: newClient(o.Rate), origin: addressOf(o.Site).origin, host: u.Host, targets: map[request]string{}}
	c.report.Failures = []Failure{}
	missing, err := c.client.get(ctx, request{origin: c.origin, uri: missingPath})
	if err != nil {
		return nil, fmt.Errorf("%s does not answer: %w", o.Site, err)
	}
	if missing.status == http.StatusOK {
		c.errorPage = missing.Digest
	}
	for _, each := range r.list {
		c.ask(ctx, each, c.judgeRuled)
	}
	if o.All {
		err = c.askUnruled(ctx)
	} else {
		c.report.Unasked = len(r.unruled)
	}
	r.warnOfUnnamed()
	c.report.Failed = len(c.report.Failures)
	c.report.Warnings = r.Warnings
	return &c.report, cmp.Or(c.err, err)
}

func (c *checker) askUnruled(ctx context.Context) error {
	for _, each := range c.unruled {
		if c.hosts.isMain(each.old) || c.byHost && !each.isInReview {
			c.ask(ctx, each, c.judgeUnruled)
		} else {
			c.report.Unasked++ // the site would take it for a URL of its own
		}
	}
	return c.source.Stayed(ctx, func(old, now string) {
		switch {
		case c.hasNewHost(old, now): // it has a rule
		case c.hosts.isMain(old) || c.byHost:
			c.ask(ctx, &rule{place: c.placeOf(old), old: old, target: c.retarget(now)}, c.judgeUnruled)
		default:
			c.report.Unasked++
		}
	})
}

// ask requests an old URL, and notes what a judge finds wrong with the answer.
func (c *checker) ask(ctx context.Context, each *rule, judge func(context.Context, *rule, response) string) {
	if c.err != nil {
		return
	}
	got, err := c.client.get(ctx, request{c.origin, c.hostOf(each.place), addressOf(each.old).requestURI()})
	var problem string
	if err == nil {
		c.unanswered = 0
		problem = judge(ctx, each, got)
	} else {
		c.unanswered++
		problem = "no answer: " + err.Error()
	}
	if c.unanswered >= maxUnanswered {
		c.err = fmt.Errorf("%s does not answer: %w", c.origin, err)
	}
	c.err = cmp.Or(ctx.Err(), c.err)
	c.report.Checked++
	if problem != "" {
		c.report.Failures = append(c.report.Failures, Failure{each.old, each.target, problem})
	}
}

func (c *checker) locationOf(each *rule, got response) string {
	return weburl.Resolve(c.origin+addressOf(each.old).requestURI(), got.location)
}

// isOnSite reports whether the site stands for a host. It does for the old URL's, and for that of --target.
func (c *checker) isOnSite(host string, each *rule) bool {
	isTarget := c.options.Target != "" && host == hostAndPort(c.options.Target) && !c.hasNewHost(each.old, c.options.Target)
	isMain := host == c.hosts.mainOld && c.hosts.mainOld == c.hosts.mainNew
	return host == c.host || host == hostAndPort(each.old) || isTarget || isMain
}

func (c *checker) judgeRuled(ctx context.Context, each *rule, got response) (problem string) {
	switch {
	case each.isGone() && got.status == http.StatusGone:
		c.report.Gone++
		return ""
	case each.isGone():
		return fmt.Sprintf("answers %d, not 410", got.status)
	case got.location == "":
		return fmt.Sprintf("answers %d, and no redirect", got.status)
	}
	location := c.locationOf(each, got)
	reached, _ := weburl.Parse(location) // a malformed one has no host, and so the wrong one
	want, _ := weburl.Parse(each.target)
	isRightHost := reached.Host == want.Host || reached.Host == c.host && c.isOnSite(want.Host, each)
	if !isRightHost || reached.Path != want.Path || reached.Query != want.Query {
		return fmt.Sprintf("redirects to %.200s", weburl.Escape(location))
	}
	return c.judgeTarget(ctx, each, location)
}

// judgeUnruled passes a URL that has no rule if a visitor gets a page, or is told that it is gone where that is so.
func (c *checker) judgeUnruled(ctx context.Context, each *rule, got response) (problem string) {
	isGone := each.isGone() && !each.isInReview && !each.isLeftOut
	location := c.locationOf(each, got)
	switch {
	case got.location != "" && got.status != http.StatusMovedPermanently && got.status != http.StatusPermanentRedirect:
		return "" // such as to a login page
	case got.location != "" && !c.isOnSite(hostAndPort(location), each):
		return fmt.Sprintf("has no rule, but redirects to %.200s", weburl.Escape(location))
	case got.location != "":
		return c.judgeTarget(ctx, each, location)
	case isGone && (got.status == http.StatusNotFound || got.status == http.StatusGone):
		c.report.Gone++
		return ""
	case each.isInReview && got.status/100 != 2:
		return fmt.Sprintf("answers %d, and is still to be reviewed", got.status)
	case got.status/100 != 2:
		return fmt.Sprintf("answers %d, and has no rule", got.status)
	case c.isSoft404(each.old, got):
		return `answers 200 with a "not found" page`
	}
	return ""
}

func (c *checker) isSoft404(url string, got response) bool {
	// A site may show its home page for what it lacks.
	return got.NotFound || c.errorPage != 0 && got.Digest == c.errorPage && addressOf(url).requestURI() != "/"
}

// judgeTarget asks for a page only once, however many URLs lead to it.
func (c *checker) judgeTarget(ctx context.Context, each *rule, location string) (problem string) {
	asked := request{origin: addressOf(location).origin, uri: addressOf(location).requestURI()}
	if host := hostAndPort(location); c.isOnSite(host, each) {
		asked.origin = c.origin
		asked.host = c.hostOf(each.place)
		if c.byHost && host != c.host {
			asked.host = hostname(host)
		}
	}
	if problem, isKnown := c.targets[asked]; isKnown {
		return problem
	}
	switch target, err := c.client.get(ctx, asked); {
	case err != nil:
		problem = "its target gives no answer: " + err.Error()
	case target.location != "":
		problem = fmt.Sprintf("its target redirects again, to %.200s", weburl.Escape(target.location))
	case target.status/100 != 2:
		problem = fmt.Sprintf("its target answers %d", target.status)
	case c.isSoft404(location, target):
		problem = `its target answers 200 with a "not found" page`
	case target.NoIndex:
		problem = "its target is noindex"
	}
	c.targets[asked] = problem
	return problem
}

package redirect

// A check sends one request at a time, at a limited rate, and only ever to the site that it was given.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/batchdedup/batchdedup/internal/base/weburl"
	"github.com/batchdedup/batchdedup/io/corpus"
)

const (
	requestTimeout = 30 * time.Second
	// A site that says it is busy is asked again so many times, after the wait that it asks for, up to maxWait.
	maxRetries = 3
	maxWait    = time.Minute
	// The check gives up after so many requests in a row without an answer.
	maxUnanswered = 5
	// So much of a body is read, to keep the connection.
	maxBody = 256 << 10
)

// A Failure is an old URL that the site does not answer as the rules say.
type Failure struct {
	OldURL  string `json:"old_url"`
	NewURL  string `json:"new_url"` // empty for a page that is gone
	Problem string `json:"problem"`
}

// A Report is the outcome of a check.
type Report struct {
	Checked  int       `json:"checked"`
	Failed   int       `json:"failed"`
	Failures []Failure `json:"failures"`
	Warnings []string  `json:"warnings"`
}

type response struct {
	status   int
	location string
}

type checker struct {
	*Rules
	client     http.Client
	origin     string
	host       string
	interval   time.Duration
	next       time.Time // at which a request may be sent
	answered   bool      // at least once
	unanswered int
	targets    map[string]response
	notServed  int // targets on the old URL's host that the site lacks
}

// Check asks a site for each old URL, with at most rate requests a second.
func (r *Rules) Check(ctx context.Context, site string, rate float64) (*Report, error) {
	u, err := weburl.Parse(site)
	if err != nil || u.Path != "" || u.Query != "" {
		return nil, corpus.BadInputf("--site is a scheme and a host, such as https://example.org, not %q", site)
	}
	if !(rate > 0) {
		return nil, corpus.BadInputf("--rate is a number of requests a second, above 0")
	}
	c := checker{Rules: r, origin: addressOf(site).origin, host: u.Host, targets: map[string]response{}}
	c.interval = time.Duration(float64(time.Second) / rate)
	c.client = http.Client{
		Timeout:       requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	report := &Report{Failures: []Failure{}}
	for _, each := range r.list {
		problem, err := c.check(ctx, each)
		if err != nil && (!c.answered || c.unanswered >= maxUnanswered || ctx.Err() != nil) {
			return nil, fmt.Errorf("%s does not answer: %w", site, err)
		}
		if err != nil {
			problem = "no answer: " + err.Error()
		}
		report.Checked++
		if problem != "" {
			report.Failures = append(report.Failures, Failure{each.old, each.target, problem})
		}
	}
	if c.notServed > 0 {
		r.warn("%d redirects rightly name a page on another host, which was not asked; %s itself lacks those pages",
			c.notServed, site)
	}
	report.Failed = len(report.Failures)
	report.Warnings = r.Warnings
	return report, nil
}

// check returns what is wrong with the site's answer for one rule, or "".
func (c *checker) check(ctx context.Context, each *rule) (problem string, err error) {
	requestURI := addressOf(each.old).requestURI()
	got, err := c.get(ctx, c.hostOf(each.place), requestURI)
	switch {
	case err != nil:
		return "", err
	case each.isGone() && got.status == http.StatusGone:
		return "", nil
	case each.isGone():
		return fmt.Sprintf("answers %d, not 410", got.status), nil
	case got.location == "":
		return fmt.Sprintf("answers %d, and no redirect", got.status), nil
	}
	location := weburl.Resolve(c.origin+requestURI, got.location)
	reached, _ := weburl.Parse(location) // a malformed one has no host, and so the wrong one
	want, _ := weburl.Parse(each.target)
	old, _ := weburl.Parse(each.old)
	// The site stands for the old URL's host, and so may name a target there by its own name.
	isRightHost := reached.Host == want.Host || reached.Host == c.host && want.Host == old.Host
	if !isRightHost || reached.Path != want.Path || reached.Query != want.Query {
		return fmt.Sprintf("redirects to %.200s", weburl.Escape(location)), nil
	}
	if reached.Host != c.host && reached.Host != old.Host {
		return "", nil
	}
	target, err := c.getTarget(ctx, c.hostOf(each.place), addressOf(location).requestURI())
	switch {
	case err != nil:
		return "", err
	case target.location != "":
		return fmt.Sprintf("its target redirects again, to %.200s", weburl.Escape(target.location)), nil
	case target.status == http.StatusNotFound && reached.Host != c.host:
		c.notServed++
	case target.status/100 != 2:
		return fmt.Sprintf("its target answers %d", target.status), nil
	}
	return "", nil
}

// getTarget asks for a page only once, however many URLs lead to it.
func (c *checker) getTarget(ctx context.Context, host, requestURI string) (response, error) {
	if known, ok := c.targets[host+requestURI]; ok {
		return known, nil
	}
	got, err := c.get(ctx, host, requestURI)
	if err == nil {
		c.targets[host+requestURI] = got
	}
	return got, err
}

// get asks the site for a path and query. Unless host is empty, it names that one of the site's hosts.
func (c *checker) get(ctx context.Context, host, requestURI string) (response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.origin+requestURI, nil)
	if err != nil {
		return response{}, err
	}
	request.Header.Set("User-Agent", "batchdedup (moves check)")
	if host != "" {
		request.Host = host
	}
	for retries := 0; ; retries++ {
		select {
		case <-ctx.Done():
			return response{}, ctx.Err()
		case <-time.After(time.Until(c.next)):
		}
		c.next = time.Now().Add(c.interval)
		answer, err := c.client.Do(request)
		if err != nil {
			c.unanswered++
			return response{}, errors.Unwrap(err) // without the URL
		}
		c.answered = true
		c.unanswered = 0
		_, _ = io.CopyN(io.Discard, answer.Body, maxBody) // only the head matters
		_ = answer.Body.Close()
		got := response{status: answer.StatusCode}
		if got.status/100 == 3 {
			got.location = answer.Header.Get("Location")
		}
		wait, isBusy := retryAfter(answer, retries)
		if !isBusy || retries == maxRetries {
			return got, nil
		}
		c.next = time.Now().Add(max(min(wait, maxWait), c.interval))
	}
}

// retryAfter reports whether the site asks for a pause, and for how long.
func retryAfter(answer *http.Response, retries int) (wait time.Duration, isBusy bool) {
	header := answer.Header.Get("Retry-After")
	isBusy = answer.StatusCode == http.StatusTooManyRequests || answer.StatusCode == http.StatusServiceUnavailable && header != ""
	if seconds, err := strconv.Atoi(header); err == nil {
		return time.Duration(seconds) * time.Second, isBusy
	}
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date), isBusy
	}
	return time.Second << retries, isBusy
}

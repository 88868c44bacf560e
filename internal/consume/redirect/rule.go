package redirect

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/internal/base/weburl"
)

// A place is a URL as servers see it, which unescape a path and merge its slashes before they match it.
type place struct{ host, path, query string }

func (r *Rules) placeOf(raw string) place {
	u, _ := weburl.Parse(raw) // package moves has checked it
	plain, _ := url.PathUnescape(u.Path)
	if r.ignoresCase {
		plain = strings.ToLower(plain)
	}
	p := place{hostname(u.Host), strings.TrimSuffix(path.Clean("/"+plain), "/"), u.Query}
	if r.ignoresHost {
		p.host = ""
	}
	return place{within(raw, p.host), within(raw, p.path), within(raw, p.query)}
}

func hostname(host string) string { return (&url.URL{Host: host}).Hostname() }

// within returns part, in the memory of whole if that has it.
func within(whole, part string) string {
	if at := strings.Index(whole, part); at >= 0 {
		return whole[at : at+len(part)]
	}
	return part
}

// bare returns the place without its query.
func (p place) bare() place { return place{p.host, p.path, ""} }

// maxDepth is how many folders deep a pattern or a parent is looked for, so that a deep URL costs no more than a long one.
const maxDepth = 32

// parents returns the places above this one, the nearest first.
func (p place) parents() (above []place) {
	for end := 0; end < len(p.path) && len(above) <= maxDepth; end++ {
		if p.path[end] == '/' {
			above = append(above, place{p.host, p.path[:end], ""})
		}
	}
	if p.query != "" {
		above = append(above, p.bare())
	}
	slices.Reverse(above)
	return above
}

// An address is an absolute URL in its parts, with each spelled as it was given, but escaped.
type address struct {
	origin, path string
	query        string // without its question mark
	fragment     string // with its number sign
}

func addressOf(raw string) address {
	var a address
	rest := weburl.Escape(strings.TrimSpace(raw))
	if at := strings.IndexByte(rest, '#'); at >= 0 {
		a.fragment = rest[at:]
		rest = rest[:at]
	}
	a.origin, a.query, _ = strings.Cut(rest, "?")
	hostStart := strings.Index(a.origin, "://") + len("://")
	if at := strings.IndexByte(a.origin[hostStart:], '/'); at >= 0 {
		a.path = a.origin[hostStart+at:]
		a.origin = a.origin[:hostStart+at]
	}
	return a
}

// requestURI returns the path and the query.
func (a address) requestURI() string {
	if a.query == "" {
		return cmp.Or(a.path, "/")
	}
	return cmp.Or(a.path, "/") + "?" + a.query
}

// joiner returns the sign that puts more parameters after the request URI.
func (a address) joiner() string {
	if a.query == "" {
		return "?"
	}
	return "&"
}

type rule struct {
	place
	old      string
	target   string // empty if the page is gone
	anyQuery bool   // it has no query and no live page has its path, so it can catch links with any
	// isForSlash marks a rule that only adds or removes a last slash. Any other takes its path with and without one.
	isForSlash            bool
	isTyped               bool // its target is from review.csv
	isInReview, isLeftOut bool
	chain                 chainState
	// spares has the parameters that a request must lack, on a server that can say so.
	spares *[]string
}

func (r *rule) isGone() bool { return r.target == "" }

func (r *rule) isHome() bool { return r.path == "" && r.query == "" }

// takesSpelling reports whether the rule takes a URL of its place, as far as the last slash goes.
func (r *rule) takesSpelling(url string) bool {
	return !r.isForSlash || weburl.EndsInSlash(url) == weburl.EndsInSlash(r.old)
}

// endings returns what may follow the rule's path in a request.
func (r *rule) endings() []string {
	switch {
	case !r.isForSlash:
		return []string{"", "/"}
	case weburl.EndsInSlash(r.old):
		return []string{"/"}
	}
	return []string{""}
}

// Servers match a query without the tracking parameters that stand before and after the others, as links gain them there.
const (
	trackingParameter = `(?:` + weburl.TrackingNames + `)(?:=[^&]*)?`
	leadingTracking   = `^(?:` + trackingParameter + `(?:&|$))*`
	trailingTracking  = `(?:&` + trackingParameter + `)*$`
	// ownQuery captures the rest of a query.
	ownQuery = leadingTracking + `(.*?)` + trailingTracking
)

// queries returns the ways in which requests spell the rule's query, which servers do not normalise.
func (r *rule) queries() []string {
	address, _, _ := strings.Cut(r.old, "#")
	_, crawled, _ := strings.Cut(address, "?")
	spellings := []string{weburl.Escape(crawled), weburl.Escape(weburl.WithoutTracking(crawled)), r.query}
	if !strings.ContainsFunc(crawled, func(c rune) bool { return c <= ' ' }) {
		spellings = append(spellings, crawled)
	}
	slices.Sort(spellings)
	return slices.Compact(spellings)
}

// unprintable is a fault for servers that match unescaped paths, whose rules use such bytes as separators.
func unprintable(r *rule) string {
	if strings.ContainsFunc(r.path, isControl) {
		return "its path has a control character"
	}
	return ""
}

func isControl(c rune) bool { return c < ' ' }

// sortSpecificFirst puts the rules with more parameters first, for servers that take the first that matches.
func (r *Rules) sortSpecificFirst() {
	parameters := func(each *rule) int { return strings.Count(each.query, "=") }
	slices.SortStableFunc(r.list, func(a, b *rule) int { return parameters(b) - parameters(a) })
}

// Package weburl tells which spellings of a URL name the same page.
package weburl

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/idna"
)

// maxLength is about the longest request line that web servers accept.
const maxLength = 8000

// A URL is the parts of an http or https address that choose a page, in normal form.
type URL struct {
	Host  string // in lower-case ASCII, with its port unless that is a default
	Path  string // escaped in one way, without dot segments or a last slash; the root is empty
	Query string // escaped in one way, sorted, without tracking parameters
	Route string // the path in a fragment such as #/guide or #!guide, by which a script chooses the page
}

// Key is equal for two URLs exactly when they name the same page.
func (u URL) Key() string {
	key := u.Host + u.Path
	if u.Query != "" {
		key += "?" + u.Query
	}
	if u.Route != "" {
		key += "#" + u.Route
	}
	return key
}

// EndsInSlash reports whether a URL's path is spelled with a last slash, which [Parse] removes.
func EndsInSlash(raw string) bool {
	if end := strings.IndexAny(raw, "?#"); end >= 0 {
		raw = raw[:end]
	}
	return strings.HasSuffix(raw, "/")
}

// Parse normalises an absolute URL. Like a browser, it accepts characters that should be escaped.
func Parse(raw string) (URL, error) {
	if len(raw) > maxLength {
		return URL{}, fmt.Errorf("%.60q... is longer than %d bytes", raw, maxLength)
	}
	u, err := url.Parse(Escape(strings.TrimSpace(raw)))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return URL{}, fmt.Errorf("%.200q is not an http or https URL", raw)
	}
	host, err := idna.ToASCII(strings.ToLower(strings.TrimSuffix(strings.TrimSuffix(u.Host, ":80"), ":443")))
	if err != nil {
		return URL{}, fmt.Errorf("%.200q has no valid host", raw)
	}
	return URL{Host: host, Path: normalPath(u.EscapedPath()), Query: normalQuery(u.RawQuery), Route: routeOf(u.EscapedFragment())}, nil
}

func routeOf(fragment string) string {
	if !strings.HasPrefix(fragment, "/") && !strings.HasPrefix(fragment, "!") {
		return "" // it is a place within the page
	}
	return normalPath(fragment[1:])
}

func normalPath(escaped string) string {
	segments := strings.Split(escaped, "/")
	for i, segment := range segments {
		plain, _ := url.PathUnescape(segment)
		segments[i] = url.PathEscape(plain)
	}
	return strings.TrimSuffix(path.Clean("/"+strings.Join(segments, "/")), "/")
}

func normalQuery(query string) string {
	if query == "" {
		return ""
	}
	var parameters []string
	for parameter := range strings.SplitSeq(WithoutTracking(query), "&") {
		if name, value, _ := strings.Cut(parameter, "="); parameter != "" {
			parameters = append(parameters, requote(name)+"="+requote(value))
		}
	}
	slices.Sort(parameters)
	return strings.Join(parameters, "&")
}

// Resolve returns the absolute URL of a reference on a page, or the reference itself if either is malformed.
func Resolve(page, reference string) string {
	base, err := url.Parse(Escape(page))
	if err != nil {
		return reference
	}
	resolved, err := base.Parse(Escape(strings.TrimSpace(reference)))
	if err != nil {
		return reference
	}
	return resolved.String()
}

func requote(text string) string {
	plain, _ := url.QueryUnescape(text)
	return url.QueryEscape(plain)
}

// TrackingNames is a regular expression for the parameters that only count visitors, in a syntax that web servers share.
const TrackingNames = `utm_[a-z0-9_]+|[gd]clid|[gw]braid|gad_source|gad_campaignid|fbclid|msclkid|yclid|ttclid|` +
	`igshid|srsltid|mc_[ce]id|_ga|_gl|_hsenc|_hsmi|mkt_tok|phpsessid|jsessionid`

var tracking = regexp.MustCompile(`(?i)^(` + TrackingNames + `)(=|$)`)

// WithoutTracking returns a query without the parameters that only count visitors.
func WithoutTracking(query string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(query, "&"), tracking.MatchString), "&")
}

// Escape percent-encodes the bytes that may not stand in a URL, and leaves its escapes as they are.
func Escape(raw string) string {
	var escaped strings.Builder
	for i := range len(raw) {
		c := raw[i]
		if c <= ' ' || c > '~' || strings.IndexByte("\"<>\\^`{|}", c) >= 0 || c == '%' && !startsEscape(raw[i:]) {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}

func startsEscape(text string) bool {
	_, err := url.PathUnescape(text[:min(len(text), 3)])
	return err == nil
}

// A Mapping says that what was at or below one host or prefix is now at another.
type Mapping struct{ From, To URL }

// ParseMapping reads OLD=NEW, where both are hosts or URLs, or both are paths on any host.
func ParseMapping(text string) (m Mapping, err error) {
	from, to, _ := strings.Cut(text, "=")
	m.From, err = parsePrefix(from)
	if err == nil {
		m.To, err = parsePrefix(to)
	}
	if err != nil || m.From.Query+m.To.Query != "" {
		return m, errors.New("want OLD=NEW, each a host, a URL or a path, such as old.example/blog=new.example/news")
	}
	return m, nil
}

func parsePrefix(prefix string) (URL, error) {
	if strings.HasPrefix(prefix, "/") {
		u, err := Parse("http://any" + prefix)
		u.Host = ""
		return u, err
	}
	if !strings.Contains(prefix, "://") {
		prefix = "http://" + prefix
	}
	return Parse(prefix)
}

// Map applies the first mapping whose prefix u has, in whole segments.
func (u URL) Map(mappings []Mapping) URL {
	for _, m := range mappings {
		if (m.From.Host == "" || m.From.Host == u.Host) && strings.HasPrefix(u.Path+"/", m.From.Path+"/") {
			u.Path = m.To.Path + u.Path[len(m.From.Path):]
			if m.To.Host != "" {
				u.Host = m.To.Host
			}
			break
		}
	}
	return u
}

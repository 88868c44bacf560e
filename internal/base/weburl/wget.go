package weburl

import (
	"net/url"
	"regexp"
	"strings"
)

var (
	hostFolder = regexp.MustCompile(`^([\w-]+(\.[\w-]+)*\.[a-zA-Z]{2,}|[\d.]{7,}|localhost)(:\d+)?$`)
	// With --adjust-extension, wget adds .html to every page that lacks it.
	adjusted = regexp.MustCompile(`(\?.*|\.(php\d?|aspx?|jsp|cfm|cgi|pl|do|shtml))\.html$`)
)

// OfFile returns the URL that wget saved under a relative path. A first folder that is named as a
// host is that host; base may be empty only then, or else the result is empty too.
//
// A file about.html may be /about.html or /about. The page's canonical URL, if any, decides.
func OfFile(base, file, canonical string) string {
	if folder, rest, nested := strings.Cut(file, "/"); nested && hostFolder.MatchString(folder) {
		if base == "" {
			base = "https://" + folder
			file = rest
		} else if u, err := url.Parse(base); err == nil && strings.EqualFold(u.Host, folder) {
			base = u.Scheme + "://" + u.Host
			file = rest
		}
	}
	if base == "" {
		return ""
	}
	file, query, hasQuery := strings.Cut("/"+adjusted.ReplaceAllString(file, "$1"), "?")
	if strings.HasSuffix(file, "/index.html") {
		file = strings.TrimSuffix(file, "index.html")
	}
	if stated, err := url.Parse(canonical); err == nil && strings.HasSuffix(stated.Path+".html", file) {
		file = strings.TrimSuffix(file, ".html")
	}
	address := strings.TrimSuffix(base, "/") + (&url.URL{Path: file}).EscapedPath()
	if hasQuery {
		address += "?" + Escape(strings.NewReplacer("%2F", "/", "#", "%23").Replace(query))
	}
	return address
}

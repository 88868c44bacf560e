package moves

import (
	"bytes"
	"cmp"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/base/weburl"
)

// Only so much of a page counts, in bytes, so that any two fit in the least memory.
const (
	maxText    = 256 << 10
	maxTitle   = 300
	maxExcerpt = 600
)

// A side is the input that a row comes from. The first two are the crawls.
type side uint64

const (
	before side = iota
	after
	redirectList
	trafficList
	sides
)

// noAnswer is the status that crawlers record for a timeout or a refused connection.
const noAnswer = 0

// A page is what travels with a URL to the end of the job.
type page struct {
	URL     string // as crawled
	Number  uint64
	Folder  uint64 // a hash of its host and folder
	Section uint64 // a hash of its host and first folder
	Title   string
	Excerpt string
	// From an index these are Unix seconds. Otherwise they are the sides that have the URL.
	FirstSeen, LastSeen int64
	// Retired marks a page of an index that has vanished. It may have been an earlier page's target.
	Retired bool
	NoIndex bool
	Home    bool
	// ErrorPage marks a soft 404 or a login page.
	ErrorPage bool
}

func (p *page) fields(c *codec) {
	c.text(&p.URL)
	codeNumber(c, &p.Number)
	codeNumber(c, &p.Folder)
	codeNumber(c, &p.Section)
	c.text(&p.Title)
	c.text(&p.Excerpt)
	codeNumber(c, &p.FirstSeen)
	codeNumber(c, &p.LastSeen)
	c.flag(&p.Retired)
	c.flag(&p.NoIndex)
	c.flag(&p.Home)
	c.flag(&p.ErrorPage)
}

// A link is a URL that a page points to. Without a URL, there is none.
type link struct {
	URL    string
	Number uint64
}

func (l *link) fields(c *codec) {
	c.text(&l.URL)
	codeNumber(c, &l.Number)
}

// A capture is what one row of an input says of a URL.
type capture struct {
	page
	Side      side
	Normal    weburl.URL
	Status    int
	Order     int64 // in the input
	Visits    int64
	Redirect  link
	Canonical link
	NotText   bool   // it answers, but there is nothing to read
	Fetched   bool   // somebody has asked for it; a sitemap or a list only names it
	Missing   bool   // it is known to answer 404 now, or a snapshot has removed it from an index
	Indexed   bool   // its text is only the words that an index has kept
	Summary   string // its heading and description
	Text      []byte
}

func (c *capture) fields(to *codec) {
	c.page.fields(to)
	codeNumber(to, &c.Side)
	to.text(&c.Normal.Host)
	to.text(&c.Normal.Path)
	to.text(&c.Normal.Query)
	to.text(&c.Normal.Route)
	codeNumber(to, &c.Status)
	codeNumber(to, &c.Order)
	codeNumber(to, &c.Visits)
	c.Redirect.fields(to)
	c.Canonical.fields(to)
	to.flag(&c.NotText)
	to.flag(&c.Fetched)
	to.flag(&c.Missing)
	to.flag(&c.Indexed)
	to.text(&c.Summary)
	to.bytes(&c.Text)
}

// numberOf returns an even hash of a URL, which leaves the last bit for a side.
func numberOf(u weburl.URL) uint64 { return xxh3.HashString(u.Key()) &^ 1 }

// locate sets all that follows from the capture's URL.
func (c *capture) locate(raw string, mappings []weburl.Mapping) error {
	u, err := weburl.Parse(raw)
	c.URL = strings.TrimSpace(raw)
	if !utf8.ValidString(c.URL) {
		c.URL = weburl.Escape(c.URL)
	}
	c.Normal = u.Map(mappings)
	c.Number = numberOf(c.Normal)
	c.Home = c.stem() == "/" && c.Normal.Query == ""
	folder := path.Dir(c.stem())
	section, _, _ := strings.Cut(folder[1:], "/")
	c.Folder = xxh3.HashString(c.Normal.Host + folder)
	c.Section = xxh3.HashString(c.Normal.Host + "/" + section)
	return err
}

// linkTo resolves a reference on the page. One that is malformed, or names the page itself, is no link.
func (c *capture) linkTo(reference string, mappings []weburl.Mapping) link {
	if reference == "" {
		return link{}
	}
	address := weburl.Resolve(c.URL, reference)
	u, err := weburl.Parse(address)
	if number := numberOf(u.Map(mappings)); err == nil && number != c.Number {
		return link{address, number}
	}
	return link{}
}

var pageExtensions = strings.Fields(".html .htm .xhtml .shtml .php .php3 .php4 .php5 .asp .aspx .jsp .cfm .md .rst .txt")

// stem is the path without what only says that it is a page, so that its last segment is the page's name.
func (c *capture) stem() string {
	whole := cmp.Or(c.Normal.Route, c.Normal.Path)
	stem := whole
	if extension := path.Ext(stem); slices.Contains(pageExtensions, strings.ToLower(extension)) {
		stem = strings.TrimSuffix(stem, extension)
	}
	folder, name := path.Split(stem)
	if strings.EqualFold(name, "index") || strings.EqualFold(name, "default") && stem != whole {
		stem = strings.TrimSuffix(folder, "/")
	}
	return cmp.Or(stem, "/")
}

var (
	fileName = regexp.MustCompile(`(?i)\.(txt|xml|json|rss|atom|pdf|docx?|xlsx?|pptx?|csv|zip|gz|ics|mp[34]|webm|webmanifest|` +
		`css|m?js|map|svg|png|jpe?g|gif|webp|avif|ico|woff2?)$`)
	// wellKnown matches the files that programs ask for by a fixed address, though no page or sitemap names them.
	wellKnown = regexp.MustCompile(`^/(\.well-known/|(robots|ads|app-ads|humans|llms|security)\.txt$|[^/]*sitemap[^/]*\.xml|favicon\.)`)
)

// isFile reports whether the capture is no page, going by its URL where it has no content.
func (c *capture) isFile() bool {
	hasContent := c.Title != "" || len(c.Text) > 0
	return strings.Contains(c.Normal.Path, ".") &&
		(wellKnown.MatchString(c.Normal.Path) || !hasContent && fileName.MatchString(path.Ext(c.Normal.Path)))
}

// answers reports whether there is a capture, and its URL served something.
func (c *capture) answers() bool {
	return c != nil && (c.Status/100 == 2 || c.Status == http.StatusNotModified)
}

// readable reports whether there is a capture with a page in it.
func (c *capture) readable() bool { return c.answers() && !c.NotText }

// mayExist reports whether there is a capture that does not rule out a page at its URL.
func (c *capture) mayExist() bool { return c.answers() || c != nil && c.Status == noAnswer }

func (c *capture) redirects() bool { return c != nil && c.Status/100 == 3 && !c.answers() }

// redirectsForNow reports whether the URL redirects with a status such as 302 or 307, which promises nothing.
func (c *capture) redirectsForNow() bool {
	return c.redirects() && c.Status != http.StatusMovedPermanently && c.Status != http.StatusPermanentRedirect
}

// merit grades how much a capture says of its URL.
func (c *capture) merit() int {
	switch {
	case c.readable() && !c.ErrorPage && len(c.Text) > 0:
		return 6
	case c.readable() && !c.ErrorPage && c.Title != "":
		return 5
	case c.readable() && !c.ErrorPage:
		return 4
	case c.answers():
		return 3
	case !c.redirects():
		return 2
	case c.Redirect.URL != "":
		return 1
	}
	return 0
}

// outranks reports whether c says more of a URL than another capture of the same crawl, or is the
// better spelling of it.
func (c *capture) outranks(other *capture) bool {
	length := func(c *capture) int { return len(c.URL) - strings.Index(strings.TrimRight(c.URL, "/"), ":") }
	return other == nil || cmp.Or(c.merit()-other.merit(), length(other)-length(c), cmp.Compare(c.Order, other.Order)) > 0
}

// clip returns at most limit bytes of text, as valid UTF-8 with single spaces.
func clip(text []byte, limit int) string {
	if len(text) == 0 {
		return ""
	}
	clipped := make([]byte, 0, min(len(text), limit))
	for word := range bytes.FieldsSeq(text[:min(len(text), 8*limit)]) {
		if len(clipped) >= limit {
			break
		}
		if len(clipped) > 0 {
			clipped = append(clipped, ' ')
		}
		clipped = append(clipped, word...)
	}
	return strings.ToValidUTF8(string(clipped[:min(len(clipped), limit)]), "")
}

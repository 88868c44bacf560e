package moves

// Most of a page's bytes are in tags that do not matter here. The scanner below only finds where each tag
// ends, several times faster than a tokenizer, and leaves the few whose attributes matter to one.

import (
	"bytes"
	"cmp"
	"regexp"
	"strings"

	"golang.org/x/net/html"
)

// A markup is what matters here of a page of HTML.
type markup struct {
	title, heading, text []byte
	description          string
	canonical            string
	refresh              string // the URL that it goes to at once: a static site's form of redirect
	noIndex              bool
	asksPassword         bool
}

var instantRefresh = regexp.MustCompile(`^\s*[01]\s*[;,]\s*(?i:url\s*=\s*)?['"]?([^'"]+)`)

// parseHTML appends the page's text to buffer.
func parseHTML(page, buffer []byte) markup {
	m := markup{text: buffer}
	headingStart := -1
	for len(page) > 0 && len(m.text) < maxText {
		start := tagStart(page)
		m.text = appendText(m.text, page[:start])
		page = page[start:]
		tag := page[:tagLength(page)]
		page = page[len(tag):]
		var lower [maxTagName]byte
		switch name := tagName(tag, &lower); string(name) {
		case "script", "style", "noscript", "iframe":
			page = page[rawTextLength(page, name):]
		case "title":
			length := rawTextLength(page, name)
			if m.title == nil { // later ones name drawings
				m.title = appendText(nil, page[:length])
			}
			page = page[length:]
		case "h1":
			headingStart = len(m.text)
		case "/h1":
			if headingStart >= 0 && len(m.heading) == 0 {
				m.heading = m.text[headingStart:]
			}
		case "meta", "link", "input":
			m.readAttributes(tag)
		}
	}
	return m
}

func appendText(text, raw []byte) []byte {
	raw = bytes.TrimSpace(raw)
	if len(raw) == 0 {
		return text
	}
	if bytes.IndexByte(raw, '&') >= 0 {
		return append(append(text, html.UnescapeString(string(raw))...), ' ')
	}
	return append(append(text, raw...), ' ')
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

// tagStart returns the offset of the first tag or comment, or the page's length.
func tagStart(page []byte) int {
	for at := 0; ; at++ {
		skip := bytes.IndexByte(page[at:], '<')
		at += skip
		if skip < 0 || at+1 == len(page) {
			return len(page)
		}
		if next := page[at+1]; next == '/' || isLetter(next) || next == '!' || next == '?' {
			return at
		}
	}
}

// tagLength returns the length of the tag or comment that the page starts with.
func tagLength(page []byte) int {
	if len(page) > 3 && string(page[:4]) == "<!--" {
		if end := bytes.Index(page[2:], []byte("-->")); end >= 0 {
			return end + len("<!-->")
		}
		return len(page)
	}
	for at := 0; at < len(page); at++ {
		c := page[at]
		if c == '>' {
			return at + 1
		}
		if c == '=' && at+1 < len(page) && (page[at+1] == '"' || page[at+1] == '\'') {
			length := bytes.IndexByte(page[at+2:], page[at+1])
			if length < 0 {
				break
			}
			at += length + 2
		}
	}
	return len(page)
}

// maxTagName is longer than the name of any tag that matters.
const maxTagName = 10

// tagName returns a tag's name in lower case, after a slash if it is an end tag.
func tagName(tag []byte, lower *[maxTagName]byte) []byte {
	length := 0
	for ; length < maxTagName && length+1 < len(tag); length++ {
		c := tag[length+1]
		if c <= ' ' || c == '>' || c == '/' && length > 0 {
			break
		}
		lower[length] = c | 0x20
	}
	return lower[:length]
}

// rawTextLength returns the length of the content of an element that holds no tags, such as a script.
func rawTextLength(page, name []byte) int {
	for at := 0; ; at += len("</") {
		skip := bytes.Index(page[at:], []byte("</"))
		if skip < 0 {
			return len(page)
		}
		at += skip
		var lower [maxTagName]byte
		if bytes.Equal(tagName(page[at:], &lower)[1:], name) {
			return at
		}
	}
}

// readAttributes takes what a meta, link or input tag says of the page.
func (m *markup) readAttributes(tag []byte) {
	lower := bytes.ToLower(tag)
	matters := false
	for _, word := range [...]string{"canonical", "password", "refresh", "description", "robots"} {
		matters = matters || bytes.Contains(lower, []byte(word))
	}
	if !matters {
		return
	}
	tokens := html.NewTokenizer(bytes.NewReader(tag))
	tokens.Next()
	attributes := map[string]string{}
	for _, attribute := range tokens.Token().Attr {
		attributes[attribute.Key] = attribute.Val
	}
	switch {
	case strings.EqualFold(attributes["rel"], "canonical"):
		m.canonical = attributes["href"]
	case strings.EqualFold(attributes["type"], "password"):
		m.asksPassword = true
	case strings.EqualFold(attributes["name"], "description"):
		m.description = attributes["content"]
	case strings.EqualFold(attributes["name"], "robots"):
		m.noIndex = m.noIndex || saysNoIndex(attributes["content"])
	case strings.EqualFold(attributes["http-equiv"], "refresh"):
		if match := instantRefresh.FindStringSubmatch(attributes["content"]); match != nil {
			m.refresh = match[1]
		}
	}
}

// A Served is what a page of HTML says of itself, for a check of a live site.
type Served struct {
	NoIndex  bool
	NotFound bool   // its title says that the page is missing
	Digest   uint64 // of its words, without those that an error page varies; 0 if it has none
}

// Inspect reads the page that a URL has served, given its header X-Robots-Tag.
func Inspect(address, robots string, page []byte) Served {
	m := parseHTML(page, nil)
	c := capture{Text: m.text}
	c.Title = cmp.Or(clip(m.title, maxTitle), clip(m.heading, maxTitle))
	_ = c.locate(address, nil) // without a URL, the digest only keeps its echo
	s := Served{NoIndex: m.noIndex || saysNoIndex(robots), NotFound: saysNotFound(c.Title) || saysNotFound(clip(m.heading, maxTitle))}
	if len(m.text) > 0 {
		s.Digest = digest(&c)
	}
	return s
}

// saysNoIndex reads a robots rule, or a column that says yes or no.
func saysNoIndex(rule string) bool {
	rule = strings.ToLower(strings.TrimSpace(rule))
	return strings.Contains(rule, "noindex") || rule == "none" || rule == "true" || rule == "yes" || rule == "1"
}

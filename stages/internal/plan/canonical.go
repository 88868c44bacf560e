package plan

import (
	"bytes"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"

	"github.com/batchdedup/batchdedup/internal/base/weburl"
)

// A canonicalRank orders pages by their canonical link. An index stores it.
type canonicalRank int

const (
	linksToItself        canonicalRank = iota
	linksToOtherSpelling               // such as its URL without tracking parameters
	hasNoLink
	linksElsewhere
)

// canonicalRankOf takes a page's URL, and its HTML or its canonical link.
func canonicalRankOf(address, page []byte) canonicalRank {
	link := bytes.TrimSpace(page)
	if bytes.ContainsAny(link, "< \n") {
		link = findInHead(page, "link", "rel", "canonical", "href")
	}
	if len(link) == 0 {
		return hasNoLink
	}
	own, err := url.Parse(weburl.Escape(string(bytes.TrimSpace(address))))
	if err != nil {
		return hasNoLink
	}
	target, err := own.Parse(weburl.Escape(string(link)))
	if err != nil {
		return hasNoLink
	}
	if target.String() == own.String() || own.Host == "" && isPathOf(own.Path, target.Path) {
		return linksToItself
	}
	ownKey, ownErr := weburl.Parse(own.String())
	targetKey, targetErr := weburl.Parse(target.String())
	if ownErr == nil && targetErr == nil && ownKey == targetKey {
		return linksToOtherSpelling
	}
	return linksElsewhere
}

// isPathOf reports whether a file of a site's folder is served at a path.
func isPathOf(file, path string) bool {
	page := func(path string) string {
		return strings.Trim(strings.TrimSuffix(strings.TrimSuffix(path, ".html"), "index"), "/")
	}
	return page(file) == page(path)
}

var yesAndNo = strings.NewReplacer("yes", "1", "no", "0")

// isNoindex takes a page's HTML, or what a crawler's column of that name says of it.
func isNoindex(column string, value []byte) bool {
	const longestDirective = 200
	if len(value) > longestDirective || bytes.Contains(value, []byte("<")) {
		value = findInHead(value, "meta", "name", "robots", "content")
	}
	if len(value) == 0 {
		return false
	}
	text := strings.ToLower(strings.TrimSpace(string(value)))
	isTrue, err := strconv.ParseBool(yesAndNo.Replace(text))
	if err == nil {
		return isTrue == strings.EqualFold(column, "noindex")
	}
	return strings.Contains(text, "noindex") || text == "none" || text == "non-indexable"
}

// headEnds are the usual ways to write where the head of a page ends.
var headEnds = [][]byte{[]byte("<body"), []byte("<BODY")}

// before returns what a page has before a tag. It looks for the tag's last letter, which is far rarer than "<".
func before(page, tag []byte) []byte {
	for end := 0; ; {
		found := bytes.IndexByte(page[end:], tag[len(tag)-1])
		if found < 0 {
			return page
		}
		end += found + 1
		if head, isTag := bytes.CutSuffix(page[:end], tag); isTag {
			return head
		}
	}
}

// findInHead returns an attribute of the first element in the head of a page whose other attribute has some word.
func findInHead(page []byte, element, attribute, word, wanted string) []byte {
	for _, end := range headEnds {
		page = before(page, end)
	}
	if !bytes.Contains(page, []byte(word[1:])) && !bytes.Contains(page, []byte(strings.ToUpper(word))) {
		return nil // as for most pages, which are then not parsed
	}
	tokens := html.NewTokenizer(bytes.NewReader(page))
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		if kind != html.StartTagToken && kind != html.SelfClosingTagToken {
			continue
		}
		var found []byte
		hasWord := false
		for name, more := tokens.TagName(); more && string(name) == element; {
			var key, value []byte
			key, value, more = tokens.TagAttr()
			switch string(key) {
			case attribute:
				hasWord = slices.Contains(strings.Fields(strings.ToLower(string(value))), word)
			case wanted:
				found = value
			}
		}
		if hasWord {
			return bytes.TrimSpace(found)
		}
	}
	return nil
}

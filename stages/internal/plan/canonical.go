package plan

import (
	"bytes"
	"net/url"
	"slices"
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
		link = canonicalLink(page)
	}
	own, err := url.Parse(weburl.Escape(string(bytes.TrimSpace(address))))
	if err != nil || len(link) == 0 {
		return hasNoLink
	}
	target, err := own.Parse(weburl.Escape(string(link)))
	if err != nil {
		return hasNoLink
	}
	if target.String() == own.String() {
		return linksToItself
	}
	ownKey, ownErr := weburl.Parse(own.String())
	targetKey, targetErr := weburl.Parse(target.String())
	if ownErr == nil && targetErr == nil && ownKey == targetKey {
		return linksToOtherSpelling
	}
	return linksElsewhere
}

// canonicalLink returns that in the head of a page, if any.
func canonicalLink(page []byte) []byte {
	tokens := html.NewTokenizer(bytes.NewReader(page))
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		if kind != html.StartTagToken && kind != html.SelfClosingTagToken {
			continue
		}
		name, more := tokens.TagName()
		if string(name) == "body" {
			break
		}
		var href []byte
		isCanonical := false
		for more && string(name) == "link" {
			var key, value []byte
			key, value, more = tokens.TagAttr()
			switch string(key) {
			case "rel":
				isCanonical = slices.Contains(strings.Fields(strings.ToLower(string(value))), "canonical")
			case "href":
				href = value
			}
		}
		if isCanonical {
			return bytes.TrimSpace(href)
		}
	}
	return nil
}

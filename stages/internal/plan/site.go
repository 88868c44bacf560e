package plan

// What the keep rules and scopes of a web site read from a page: its URL, its canonical link and its status.

import (
	"bytes"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"

	"github.com/batchdedup/batchdedup/internal/base/weburl"
	"github.com/batchdedup/batchdedup/io/corpus"
)

// chooseScope finds the column of --scope, and returns the flag as the input spells it.
func (c *Columns) chooseScope(choose *chooser, flag string) string {
	if name, part := weburl.CutPart(flag); part != "" && choose.find(flag) < 0 {
		c.Scope = asText(choose.one("--scope", name, singleValue))
		c.ScopePart = part
		return c.Scope.Name + ":" + string(part)
	}
	c.Scope = choose.one("--scope", flag, singleValue)
	return c.Scope.Name
}

// AppendScope appends a row's scope, as the sketcher takes it. A null scope is a scope of its own, not the same as an empty one.
func (c *Columns) AppendScope(dst []byte, scope *corpus.Value) []byte {
	switch {
	case scope.IsNull():
		return dst
	case c.ScopePart == "":
		return scope.AppendText(append(dst, '='))
	}
	return append(append(dst, '='), c.ScopePart.Of(string(scope.Bytes))...)
}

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

// ParseStatus reads a value of --status, such as 404 or "200 OK". One that is null or empty is 0: there was no answer.
func ParseStatus(v *corpus.Value) (status int, ok bool) {
	text, _, _ := strings.Cut(strings.TrimSpace(string(v.AppendText(nil))), " ")
	if text == "" {
		return 0, true
	}
	status, err := strconv.Atoi(strings.TrimSuffix(text, ".0")) // pandas writes so a column that has gaps
	return status, err == nil
}

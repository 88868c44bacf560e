package leaks

import (
	"bytes"

	"golang.org/x/net/html"
)

// appendWithoutMarkup appends a page with spaces in place of its tags, so that each piece of its text keeps its place.
func appendWithoutMarkup(dst, page []byte) []byte {
	tokens := html.NewTokenizer(bytes.NewReader(page))
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		end := len(dst) + len(tokens.Raw())
		if kind == html.TextToken {
			dst = append(dst, tokens.Text()...)
			dst = dst[:min(len(dst), end)]
		}
		for len(dst) < end {
			dst = append(dst, ' ')
		}
	}
	return dst
}

package report

// Text from the input must not reorder what stands beside it. The template puts each in an element of its own,
// and this file deals with the characters that would reach out of that element, or disguise a name.

import (
	"fmt"
	"regexp"
	"strings"
)

// maxWholeName is longer than any URL that a server accepts. It bounds the page if a text is given as the id.
const maxWholeName = 16 << 10

var (
	blanks      = regexp.MustCompile(`[\s\p{Cc}\x{2028}\x{2029}]+`)
	directional = regexp.MustCompile(`[\x{202a}-\x{202e}\x{2066}-\x{2069}]`)
	quotedRTL   = regexp.MustCompile(`“([^“”]*[\p{Arabic}\p{Hebrew}\p{Syriac}\p{Thaana}\p{Nko}][^“”]*)”`)
)

// tidy makes any bytes one line of printable text, with the controls of direction spelt out.
func tidy(text string) string {
	text = blanks.ReplaceAllString(strings.ToValidUTF8(text, "\ufffd"), " ")
	return directional.ReplaceAllStringFunc(text, func(control string) string { return fmt.Sprintf("[%U]", []rune(control)[0]) })
}

// sentence is tidy for the page's own words, which may quote the name of a column or a file.
func sentence(text string) string {
	return quotedRTL.ReplaceAllString(tidy(text), "“\u2068$1\u2069”")
}

// wholeName is an id, a URL or a path as the page shows it.
func wholeName(name string) string { return tidy(abridged(name, maxWholeName)) }

// shortName is a title or a message as the page shows it.
func shortName(name string) string { return tidy(abridged(name, maxName)) }

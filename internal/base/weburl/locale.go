package weburl

import (
	"slices"
	"strings"
)

// languages are the ISO 639-1 codes that sites commonly put in URLs.
var languages = strings.Fields(`af ar bg bn bs ca cs cy da de el en es et eu fa fi fr ga gl he hi hr hu hy id is it ja ka kk ko
	lt lv mk ms nb nl nn no pl pt ro ru sk sl sq sr sv sw ta te th tr uk ur uz vi zh`)

// Locale returns the language and any region that a URL names, such as "de" or "en-gb", or "". It looks at a
// parameter such as lang, the first two folders, and the start of the host.
func (u URL) Locale() string {
	for parameter := range strings.SplitSeq(u.Query, "&") {
		name, value, _ := strings.Cut(parameter, "=")
		if locale := asLocale(value); locale != "" && slices.Contains([]string{"lang", "language", "locale", "hl"}, name) {
			return locale
		}
	}
	first, rest, _ := strings.Cut(strings.TrimPrefix(u.Path, "/"), "/")
	second, below, _ := strings.Cut(rest, "/")
	if below == "" { // it is a page's name
		second = ""
	}
	subdomain, _, _ := strings.Cut(u.Host, ".")
	for _, part := range [...]string{first, second, subdomain} {
		if locale := asLocale(part); locale != "" {
			return locale
		}
	}
	return ""
}

func asLocale(text string) string {
	if len(text) != len("en") && len(text) != len("en-gb") && len(text) != len("zh-hans") {
		return ""
	}
	locale := strings.ReplaceAll(strings.ToLower(text), "_", "-")
	language, region, _ := strings.Cut(locale, "-")
	if !slices.Contains(languages, language) || len(region) > 2 && region != "hans" && region != "hant" {
		return ""
	}
	return locale
}

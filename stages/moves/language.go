package moves

// A URL shows its page's language by a prefix such as /de/. Many sites give their default language none, so a URL
// without a prefix counts as a language of its own. The exception is a site that gains or loses the prefix as a whole,
// which shows in how many pages each crawl has in each language.

import (
	"slices"
	"strings"
)

// otherLanguage is the mismatch of a page in another language.
const otherLanguage = 0.5

// languageOf returns a locale without its region.
func languageOf(locale string) string {
	language, _, _ := strings.Cut(locale, "-")
	return language
}

// languageCounts has the pages of each crawl by the language that their URLs name, which may be "".
type languageCounts [2]tally

func (l *languageCounts) add(c *capture) {
	if !c.readable() || c.Home {
		return
	}
	// An index stands for both crawls. Its old pages are those that have vanished.
	if c.Indexed && c.Retired != (c.Side == before) {
		return
	}
	l[c.Side].add(languageOf(c.Normal.Locale()), 1)
}

// isMostlyIn reports whether a crawl has more than twice as many pages of a language as the other.
func (l *languageCounts) isMostlyIn(crawl side, language string) bool {
	return l[crawl][language] > 2*l[1-crawl][language]
}

// defaultLanguages are, for each crawl, the languages that its URLs without a prefix may be in.
type defaultLanguages [2][]string

// findDefaultLanguages returns the prefixes that have taken the place of none, or have given way to none.
func findDefaultLanguages(notes []joinNote) (defaults defaultLanguages) {
	var pages languageCounts
	for _, note := range notes {
		for crawl, counts := range note.Languages {
			for language, count := range counts {
				pages[crawl].add(language, count)
			}
		}
	}
	for _, crawl := range []side{before, after} {
		other := 1 - crawl
		for _, language := range pages[other].ranked() {
			if pages.isMostlyIn(crawl, "") && pages.isMostlyIn(other, language) {
				defaults[crawl] = append(defaults[crawl], language)
			}
		}
	}
	return defaults
}

// changesLanguage reports whether a move may lead the visitor to another language.
func (d defaultLanguages) changesLanguage(lost, target *profile, g *guess) bool {
	was, now := languageOf(lost.Locale), languageOf(target.Locale)
	switch {
	case was == now:
		return false
	case was != "" && now != "":
		return true
	case g.keepsOwnText():
		return false
	}
	named, possible := now, d[before]
	if now == "" {
		named, possible = was, d[after]
	}
	if !slices.Contains(possible, named) {
		return true
	}
	if len(possible) == 1 {
		return false
	}
	// Of several prefixes only one is meant. It shows by the text, or by a title or name that no translation has.
	if g.Basis == onText {
		return !g.keepsText()
	}
	sharesTitle := lost.Label.SharesTitle || target.Label.SharesTitle
	sharesName := lost.Label.SharesName || target.Label.SharesName
	return g.Kinship != namesake || sharesTitle && sharesName
}

package moves

import (
	"fmt"
	"strings"
	"testing"
)

// byTextAndTitles compares two crawls, with their texts and without, and checks how the answers for some paths start.
func byTextAndTitles(t *testing.T, old, now []testPage, want map[string]string) {
	t.Helper()
	for _, evidence := range []string{"text", "titles"} {
		t.Run(evidence, func(t *testing.T) { compareBy(t, evidence, old, now, want) })
	}
}

// compareBy does so with one kind of evidence: text, titles or URLs.
func compareBy(t *testing.T, evidence string, old, now []testPage, want map[string]string) {
	t.Helper()
	crawl := func(pages []testPage) []string {
		var reduced []testPage
		for _, p := range pages {
			if evidence != "text" {
				p.Text = ""
			}
			if evidence == "URLs" {
				p.Title = ""
			}
			reduced = append(reduced, p)
		}
		return []string{save(t, "", reduced)}
	}
	got := trace(t, Config{Old: crawl(old), New: crawl(now), MaxGone: new(1.0)}, "verdict", "new_url", "reason")
	for path, answer := range want {
		if !strings.HasPrefix(got[path], answer) {
			t.Errorf("%s: %q, want %q", path, got[path], answer)
		}
	}
}

func TestDefaultLanguageIsALanguage(t *testing.T) {
	product := func(language, path string) testPage {
		return testPage{URL: host + path, Title: "Acme X200", Text: prose(language, 80)}
	}
	old := append(staying(20), product("en", "/p/acme-x200"), product("de", "/de/p/acme-x200"))
	byTextAndTitles(t, old, append(staying(20), product("de", "/de/shop/acme-x200")),
		map[string]string{"/p/acme-x200": Review, "/de/p/acme-x200": Moved})
	byTextAndTitles(t, old, append(staying(20), product("en", "/shop/acme-x200")),
		map[string]string{"/p/acme-x200": Moved, "/de/p/acme-x200": Review})
}

func TestSiteGainsOrLosesAPrefix(t *testing.T) {
	// site takes pairs of a language and its prefix.
	site := func(languages ...[2]string) (pages []testPage) {
		for _, language := range languages {
			for n := range 8 {
				pages = append(pages, about(fmt.Sprint(language[0], n), language[1]+"/"+slug(n)))
			}
		}
		return pages
	}
	bare, english, german := [2]string{"en", ""}, [2]string{"en", "/en"}, [2]string{"de", "/de"}
	page := "/" + slug(0)
	gains := map[string]string{page: "moved /en" + page}
	loses := map[string]string{"/en" + page: "moved " + page}
	byTextAndTitles(t, site(bare), site(english), gains)
	byTextAndTitles(t, site(bare, german), site(english, german), gains)
	byTextAndTitles(t, site(bare), site(english, german), gains)
	byTextAndTitles(t, site(english, german), site(bare, german), loses)
	loses["/de"+page] = Review
	byTextAndTitles(t, site(english, german), site(bare), loses)
}

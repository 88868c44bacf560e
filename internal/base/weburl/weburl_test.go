package weburl

import (
	"strings"
	"testing"
)

func TestSpellings(t *testing.T) {
	pages := [][]string{
		{"https://a.example", "http://A.example:80/", " HTTPS://a.example:443/?utm_source=x#top", "http://a.example/b/.."},
		{"https://a.example/café menu", "https://a.example/caf%c3%a9%20menu/", "https://a.example/%63af%C3%A9 menu"},
		{"https://a.example/100%", "https://a.example/100%25"},
		{"https://a.example/p?a=1&b=x y", "https://a.example/p/?b=x+y&fbclid=7&a=%31"},
		{"https://bücher.example/", "https://xn--bcher-kva.example"},
		{"https://a.example/p"}, {"https://a.example/P"}, {"https://a.example:8080/p"}, {"https://a.example/p?a=2"},
		{"https://a.example/p/q"}, {"https://a.example/p%2Fq"}, {"https://a.example/p%3Fa=2"},
	}
	seen := map[string]int{}
	for i, spellings := range pages {
		for _, raw := range spellings {
			u, err := Parse(raw)
			if page, known := seen[u.Key()]; err != nil || known && page != i {
				t.Errorf("%s: key %q, error %v", raw, u.Key(), err)
			}
			seen[u.Key()] = i
		}
	}
	if len(seen) != len(pages) {
		t.Errorf("%d keys for %d pages: %v", len(seen), len(pages), seen)
	}
	for _, raw := range []string{"", "/path", "mailto:a@b.example", "http://", "http://[::1", "http://a b/",
		"http://a.example/" + strings.Repeat("x", maxLength)} {
		if _, err := Parse(raw); err == nil {
			t.Errorf("%.40q is accepted", raw)
		}
	}
}

func TestMap(t *testing.T) {
	for _, c := range [][3]string{
		{"old.example=new.example", "http://OLD.example/a?b=1", "new.example/a?b=1"},
		{"https://a.example/blog/=https://b.example/news/", "http://a.example/blog/x", "b.example/news/x"},
		{"/blog=/", "http://a.example/blog/x", "a.example/x"},
		{"/blog=/news", "http://a.example/blogroll", "a.example/blogroll"},
		{"old.example=new.example", "http://old.example.org/a", "old.example.org/a"},
	} {
		m, err := ParseMapping(c[0])
		u, _ := Parse(c[1])
		if got := u.Map([]Mapping{m}).Key(); err != nil || got != c[2] {
			t.Errorf("%v: got %s, error %v", c, got, err)
		}
	}
	if _, err := ParseMapping("old.example"); err == nil {
		t.Error("a mapping with one side is accepted")
	}
}

func TestOfFile(t *testing.T) {
	for _, c := range [][4]string{
		{"https://a.example/", "index.html", "", "https://a.example/"},
		{"https://a.example/docs", "b/index.html?page=2.html", "", "https://a.example/docs/b/?page=2"},
		{"http://a.example/docs", "a.example/docs/p.php.html", "", "http://a.example/docs/p.php"},
		{"", "a.example:8080/50% off#1.html", "", "https://a.example:8080/50%25%20off%231.html"},
		{"", "a.example/go?to=%2Fa b", "", "https://a.example/go?to=/a%20b"},
		{"https://a.example", "about.html", "https://a.example/about", "https://a.example/about"},
		{"https://a.example", "about.html", "https://a.example/about.html", "https://a.example/about.html"},
		{"", "v1.2/about.html", "", ""},
	} {
		if got := OfFile(c[0], c[1], c[2]); got != c[3] {
			t.Errorf("%v: got %s", c, got)
		}
	}
}

package redirect

import (
	"fmt"
	"strings"
	"testing"
)

func TestOptions(t *testing.T) {
	folder := []string{"/blog/a moved /news/a", "/blog/b/c moved /news/b/c"}
	for name, c := range map[string]struct {
		Options
		lines []string
		want  string
	}{
		"a pattern": {Options{Patterns: true}, folder, "/blog/* /news/:splat 301"},
		"a live page": {Options{Patterns: true}, append(folder, "/blog/x"),
			"/blog/a /news/a 301 /blog/b/c /news/b/c 301"},
		"a doubtful page": {Options{Patterns: true}, append(folder, "/blog/x review /y"),
			"/blog/a /news/a 301 /blog/b/c /news/b/c 301"},
		"the nearest parent": {Options{GoneTo: Parent}, []string{"/a/b/c/d gone", "/a/index.html", "/"},
			"/a/b/c/d /a/index.html 301"},
		"a target and status": {Options{Target: "https://new.example", Status: 302}, []string{"/a moved /b", "/b"},
			"/a https://new.example/b 302"},
	} {
		c.Format = "netlify"
		text, _, err := export(c.Options, c.lines...)
		if got := strings.Join(strings.Fields(text), " "); err != nil || got != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}

func TestURLsStayText(t *testing.T) {
	for format, want := range map[string][]string{
		"cloudflare": {`"site.example/:a(b)*,c",/:x%7BR:1%7D,301,true,false,false,false`},
		"wordpress":  {`"/:a(b)*,c",/:x%7BR:1%7D,0,301`, "/p?id=1.2,/q,0,301"},
		"vercel":     {`"source": "/\\:a\\(b\\)\\*,c(/?)"`, `"destination": "/%3Ax%7BR%3A1%7D"`, `"value": "1\\.2"`},
		"nextjs":     {"module.exports = [", `"source": "/\\:a\\(b\\)\\*,c"`},
		"iis":        {`url="^:a\(b\)\*,c/?$" ignoreCase="false"`, `url="/:x%7BR:1%7D"`, `*(id=1\.2)(?:`},
	} {
		text, _, err := export(Options{Format: format}, "/:a(b)*,c moved /:x{R:1}", "/p?id=1.2 moved /q")
		for _, part := range want {
			if err != nil || !strings.Contains(text, part) {
				t.Errorf("%s: %v; no %s in\n%s", format, err, part, text)
			}
		}
	}
}

func TestLimitsAreWarnedOf(t *testing.T) {
	var lines []string
	for n := range 10_001 {
		lines = append(lines, fmt.Sprintf("/%d moved /new/%d", n, n))
	}
	for format, limit := range map[string]string{"cloudflare": "10,000", "vercel": "2,048", "iis": "250 KB"} {
		if _, warnings, _ := export(Options{Format: format}, lines...); len(warnings) != 1 ||
			!strings.Contains(warnings[0], limit) {
			t.Errorf("%s: got the warnings %q", format, warnings)
		}
	}
}

func TestCaddyTakesAPathAsItWasCrawled(t *testing.T) {
	text, _, err := export(Options{Format: "caddy"}, "/a//b moved /c", "/d// moved /e")
	for _, key := range []string{`"/a//b" `, `"/a/b" `, `"/d//" `, `"/d/" `} {
		if err != nil || strings.Count(text, key) != 1 {
			t.Errorf("%v; want the key %s once in\n%s", err, key, text)
		}
	}
}

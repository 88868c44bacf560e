package redirect

import (
	"context"
	"strings"
	"testing"

	"github.com/batchdedup/batchdedup/stages/moves"
)

const host = "https://site.example"

func export(o Options, lines ...string) (text string, warnings []string, err error) {
	r, err := rulesOf(o, lines...)
	var out strings.Builder
	if err == nil {
		err = r.Write(context.Background(), &out)
	}
	return strings.ReplaceAll(out.String(), host, ""), r.Warnings, err
}

// lines is a result of moves. A line is an old path, a verdict and any new path, or one live path.
// The verdict typed is a move from review.csv, and stayed a page that has kept its path.
type lines []string

func absolute(url string) string {
	if strings.HasPrefix(url, "/") {
		return host + url
	}
	return url
}

func (l lines) Moves(_ context.Context, _ func(string), each func(moves.Move)) error {
	for _, line := range l {
		if words := append(strings.Fields(line), ""); len(words) > 2 && words[1] != "stayed" {
			verdict := strings.Replace(words[1], "typed", moves.Moved, 1)
			each(moves.Move{Old: absolute(words[0]), Verdict: verdict, New: absolute(words[2]), Corrected: verdict != words[1]})
		}
	}
	return nil
}

func (l lines) Live(_ context.Context, each func(string)) error {
	for _, line := range l {
		if words := strings.Fields(line); len(words) == 1 || words[1] == "stayed" {
			each(absolute(words[len(words)-1]))
		}
	}
	return nil
}

func (l lines) Stayed(_ context.Context, each func(old, now string)) error {
	for _, line := range l {
		if old, now, found := strings.Cut(line, " stayed "); found {
			each(absolute(old), absolute(now))
		}
	}
	return nil
}

func rulesOf(o Options, result ...string) (*Rules, error) {
	err := o.check()
	r := newRules(lines(result), o)
	if err != nil {
		return r, err
	}
	return r, r.build(context.Background())
}

func TestRules(t *testing.T) {
	for name, c := range map[string]struct {
		lines         []string
		gone          bool
		want, warning string
	}{
		"a chain": {lines: []string{"/a moved /b/", "/b moved /c?x=1", "/c moved /d"},
			want: "/a,/d,301 /b,/d,301 /c,/d,301"},
		"a chain to nothing":         {lines: []string{"/a moved /b", "/b gone"}, warning: "its target is gone"},
		"410":                        {lines: []string{"/a moved /b", "/b gone"}, gone: true, want: "/a,,410 /b,,410"},
		"the home page":              {lines: []string{"/ gone"}, gone: true, warning: "never gets a 410"},
		"a chain from the home page": {lines: []string{"/ moved /b", "/b gone"}, gone: true, want: "/b,,410", warning: "never gets a 410"},
		"a doubt":                    {lines: []string{"/a review /b"}, gone: true},
		"a live page":                {lines: []string{"/a%2Fb moved /c", "/a/b/"}, warning: "would hide the live page"},
		"a live query":               {lines: []string{"/a moved /a?page=1", "/a?page=1"}, want: "/a,/a?page=1,301"},
		"a typing error":             {lines: []string{"/a typed /nwes", "/b moved /a", "/news"}, warning: "the new crawl lacks"},
		"a typed spelling":           {lines: []string{"/a typed /news#top", "/news/"}, want: "/a,/news/#top,301"},
		"a last slash":               {lines: []string{"/a/ moved /a", "/b moved /a", "/a"}, want: "/a/,/a,301 /b,/a,301"},
		"a hash route":               {lines: []string{"/#/a moved /a", "/a"}, warning: "browser does not send"},
		"left as it is":              {lines: []string{"/a leave"}, gone: true},
		"two names, one place": {lines: []string{"/a/b moved /c", "/a//b moved /d"}, want: "/a/b,/c,301",
			warning: "cannot tell it from"},
	} {
		text, warnings, err := export(Options{Format: "csv", Gone: c.gone}, c.lines...)
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(strings.Fields(text)[1:], " "); got != c.want {
			t.Errorf("%s: rules %q, want %q", name, got, c.want)
		}
		if said := strings.Join(warnings, "\n"); !strings.Contains(said, c.warning) || c.warning == "" && said != "" {
			t.Errorf("%s: warnings %q, want %q", name, said, c.warning)
		}
	}
}

func TestLoopsAreRefused(t *testing.T) {
	for _, lines := range [][]string{{"/a moved /b", "/b moved /a"}, {"/a typed /a"}, {"/a moved /a?x=1"}} {
		if _, _, err := export(Options{Format: "nginx"}, lines...); err == nil || !strings.Contains(err.Error(), "loop") {
			t.Errorf("%q: got %v, want a loop", lines, err)
		}
	}
}

func TestNetlify(t *testing.T) {
	text, warnings, err := export(Options{Format: "netlify", Gone: true},
		"/p moved /all", "/p?id=1 moved /one", "/:a/* moved /é", "/old gone", "/shop moved /store", "/shop?item=1")
	if want := "/p id=1 /one 301!\n/%3Aa/%2A /%C3%A9 301\n/old /404.html 410\n/p /all 301\n"; err != nil || text != want ||
		len(warnings) != 1 {
		t.Errorf("got %q, %q, %v; want %q and a warning about /shop", text, warnings, err, want)
	}
}

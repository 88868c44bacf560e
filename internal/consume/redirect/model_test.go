package redirect

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestNoRuleLoopsOrTakesALivePage(t *testing.T) {
	for name, c := range map[string]struct {
		lines []string
		rules map[string]int // by format
	}{
		"a dropped parameter": {[]string{"/p?page=1 moved /p", "/p"}, map[string]int{"nginx": 1, "nextjs": 0, "vercel": 0, "netlify": 0}},
		"a changed value":     {[]string{"/p?id=1 moved /p?id=2", "/p?id=2"}, map[string]int{"nextjs": 1, "netlify": 1, "cloudflare": 0}},
		"more parameters": {[]string{"/p?b=1&id=5 moved /five", "/five", "/p?a=0&b=1&c=2&id=5"},
			map[string]int{"nginx": 1, "nextjs": 1, "vercel": 1, "netlify": 0}},
		"a query in review":  {[]string{"/p moved /all", "/p?id=5 review", "/all"}, map[string]int{"nextjs": 1, "netlify": 0, "cloudflare": 0}},
		"an empty parameter": {[]string{"/p?print moved /all", "/all"}, map[string]int{"nginx": 1, "nextjs": 0, "netlify": 0}},
		"letter case":        {[]string{"/About moved /about", "/about"}, map[string]int{"nginx": 1, "vercel": 1, "nextjs": 0, "wordpress": 0}},
		"a last slash":       {[]string{"/a/ moved /a", "/a"}, map[string]int{"iis": 1, "vercel": 1, "nextjs": 0, "netlify": 0, "wordpress": 0}},
		"another host": {[]string{"https://blog.example/a moved /b", "/b stayed /b", "/c stayed /c"},
			map[string]int{"nginx": 1, "wordpress": 0}},
	} {
		for format, want := range c.rules {
			r, err := rulesOf(Options{Format: format}, c.lines...)
			if err != nil || len(r.list) != want || want == 0 && len(r.Warnings) == 0 {
				t.Errorf("%s on %s: %d rules, want %d; %v %q", name, format, len(r.list), want, err, r.Warnings)
			}
		}
	}
}

func TestHostsThatDiffer(t *testing.T) {
	const other = "https://redesign.example"
	result := []string{"/a moved " + other + "/b", "/c stayed " + other + "/c", "/d typed /c", other + "/b"}
	if _, _, err := export(Options{Format: "csv"}, result...); err == nil || !strings.Contains(err.Error(), "--target") {
		t.Errorf("without a target: %v", err)
	}
	for target, want := range map[string]string{
		host:  "/a,/b,301 /d,/c,301",
		other: fmt.Sprintf("/a,%[1]s/b,301 /c,%[1]s/c,301 /d,%[1]s/c,301", other),
	} {
		text, warnings, err := export(Options{Format: "csv", Target: target}, result...)
		if got := strings.Join(strings.Fields(text)[1:], " "); err != nil || got != want || len(warnings) > 0 {
			t.Errorf("to %s: %q, %q, %v; want %q", target, got, warnings, err, want)
		}
	}
}

func TestRuleOfASecondHostNamesIt(t *testing.T) {
	text, _, err := export(Options{Format: "nginx", Gone: true}, "https://blog.example/cart gone", "/a stayed /a")
	if err != nil || !strings.Contains(text, `"blog.example/cart/"`) {
		t.Errorf("%v\n%s", err, text)
	}
}

func TestRulesThatDoNotFitAreRefused(t *testing.T) {
	if _, err := rulesOf(Options{HeapLimit: 400}, "/a moved /c", "/b moved /c"); err == nil || !strings.Contains(err.Error(), "--memory") {
		t.Errorf("got %v", err)
	}
}

func TestInterruptedExportWritesNoRule(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	result := lines{"/basil moved /b"}
	for _, format := range Formats() {
		r, _ := rulesOf(Options{Format: format}, result...)
		var out strings.Builder
		if err := r.Write(ctx, &out); !errors.Is(err, context.Canceled) || strings.Contains(out.String(), "basil") {
			t.Errorf("%s: %v\n%s", format, err, &out)
		}
	}
	if err := newRules(result, Options{}).build(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("building gives %v", err)
	}
}

func TestDeepURLHasFewParents(t *testing.T) {
	if got := len(place{path: strings.Repeat("/a", 2000)}.parents()); got > maxDepth+1 {
		t.Errorf("%d parents", got)
	}
}

package redirect

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestCheck(t *testing.T) {
	stranger := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a host that no rule names was asked") }))
	defer stranger.Close()
	partner := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer partner.Close()
	dead := httptest.NewServer(nil)
	dead.Close()
	redirects := map[string]string{
		"/good": "/new", "/chain": "/good", "/away": stranger.URL + "/new", "/dead": "/missing", "/partner": partner.URL + "/a",
		"/nowhere": dead.URL + "/a", "/to-hidden": "/hidden", "/to-notice": "/notice", "/to-hoppla": "/hoppla",
	}
	pages := map[string]string{
		"/new": "<title>Basil</title>Sow it", "/hidden": `<meta name="robots" content="noindex">Sow it`,
		"/notice": "<title>Page not found</title>", "/hoppla": "Hoppla", missingPath: "Hoppla",
	}
	busy := true
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch to := redirects[r.URL.Path]; {
		case busy:
			busy = false
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusTooManyRequests)
		case to != "":
			http.Redirect(w, r, to, http.StatusMovedPermanently)
		case pages[r.URL.Path] != "":
			fmt.Fprint(w, "<html>", pages[r.URL.Path])
		default:
			http.NotFound(w, r)
		}
	}))
	defer site.Close()
	result := []string{
		"/good moved /new", "/chain moved /new", "/away moved /new", "/lost moved /new",
		"/deleted gone", "/doubt review /new", "/new stayed /new", "/broken stayed /broken",
	}
	for _, path := range []string{"/dead", "/partner", "/nowhere", "/to-hidden", "/to-notice", "/to-hoppla"} {
		result = append(result, path+" moved "+redirects[path])
	}
	r, err := rulesOf(Options{}, result...)
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]string{
		"/away": "redirects to", "/chain": "redirects to", "/dead": "its target answers 404", "/lost": "answers 404",
		"/nowhere": "its target gives no answer", "/to-hidden": "its target is noindex",
		"/to-notice": "its target answers 200 with", "/to-hoppla": "its target answers 200 with",
	}
	for _, all := range []bool{false, true} {
		report, err := r.Check(t.Context(), CheckOptions{Site: site.URL, Rate: 1000, All: all})
		if err != nil {
			t.Fatal(err)
		}
		counts := [3]int{10, 0, 2}
		if all {
			counts = [3]int{14, 1, 0}
			want["/doubt"] = "answers 404, and is still"
			want["/broken"] = "answers 404, and has no rule"
		}
		got := map[string]string{}
		for _, failure := range report.Failures {
			path := strings.TrimPrefix(failure.OldURL, host)
			got[path] = failure.Problem[:min(len(failure.Problem), len(want[path]))]
		}
		if diff := cmp.Diff(want, got); diff != "" || counts != [3]int{report.Checked, report.Gone, report.Unasked} {
			t.Errorf("with All %v: %+v\n%s", all, report, diff)
		}
	}
}

//go:build integration

package integration

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
)

// TestRealSitesOnNginx follows the manual's usual migration, with default flags, for two real sites.
func TestRealSitesOnNginx(t *testing.T) {
	t.Parallel()
	const data = "../../shared/data"
	if _, err := os.Stat(data); os.IsNotExist(err) {
		t.Skip("the crawls of Hugo and Symfony are not beside the checkout")
	}
	for _, name := range []string{"hugo", "symfony"} {
		t.Run(name, func(t *testing.T) { migrate(t, filepath.Join(data, "moves", name)) })
	}
}

func migrate(t *testing.T, crawls string) {
	oldCrawl, newCrawl := crawls+"/old.jsonl.gz", crawls+"/new.jsonl.gz"
	old, live := crawledURLs(oldCrawl), crawledURLs(newCrawl)
	out := t.TempDir()
	output(t, command("moves", "--old", oldCrawl, "--new", newCrawl, "--out", out))
	rules := output(t, command("export", out, "--to", "nginx"))
	address := startServer(t, "nginx", string(rules), filesOf(live)...)

	for _, page := range live {
		expectAnswer(t, address, page, http.StatusOK, "")
	}
	rows := readMoves(t, out)
	counts := map[string]int{}
	var unsettled []string
	for _, page := range old {
		row := rows[page]
		switch {
		case slices.Contains(live, page):
			counts["live"]++
			continue
		case row.verdict == "moved" && slices.Contains(live, row.target):
			expectAnswer(t, address, page, http.StatusMovedPermanently, row.target)
		case row.verdict == "review":
			unsettled = append(unsettled, page)
			expectAnswer(t, address, page, http.StatusNotFound, "")
		case row.verdict == "gone":
			expectAnswer(t, address, page, http.StatusNotFound, "")
		default:
			t.Errorf("%s has vanished, and its row is %+v", page, row)
		}
		counts[row.verdict]++
	}
	t.Logf("%d live pages, and %d old URLs: %v", len(live), len(old), counts)
	if counts["moved"] <= counts["review"] {
		t.Errorf("too few URLs have a rule to show anything: %v", counts)
	}
	expectCheckToList(t, out, address, unsettled)
}

// crawledURLs returns the URLs of a crawl in gzipped JSON Lines.
func crawledURLs(path string) (urls []string) {
	file := must(os.Open(path))
	defer file.Close()
	for lines := json.NewDecoder(must(gzip.NewReader(file))); lines.More(); {
		var page struct{ URL string }
		check(lines.Decode(&page))
		urls = append(urls, page.URL)
	}
	return urls
}

// filesOf returns the files from which a web server answers some URLs.
func filesOf(urls []string) (files []string) {
	for _, page := range urls {
		path := must(url.Parse(page)).Path
		if strings.HasSuffix(path, "/") {
			path += "index.html"
		}
		files = append(files, path[1:])
	}
	return files
}

type move struct{ verdict, target string }

// readMoves returns the rows of a result by their old URLs.
func readMoves(t *testing.T, out string) map[string]move {
	rows := map[string]move{}
	columns := []string{"old_url", "verdict", "new_url"}
	check(result.ReadTable(t.Context(), out+"/moves", columns, corpus.ProcessLimits(), func(values []corpus.Value) error {
		text := func(column int) string { return string(values[column].AppendText(nil)) }
		rows[text(0)] = move{text(1), text(2)}
		return nil
	}))
	return rows
}

// expectAnswer asks a server for a page, with and without a tracking parameter, which a redirect must pass on.
func expectAnswer(t *testing.T, address, page string, status int, target string) {
	t.Helper()
	var transport http.Transport // it uses no proxy, and follows no redirect
	defer transport.CloseIdleConnections()
	for _, query := range []string{"", "?utm_source=x"} {
		request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, page+query, http.NoBody))
		request.URL.Scheme = "http"
		request.URL.Host = address // the Host header stays the page's
		response, err := transport.RoundTrip(request)
		if err != nil {
			t.Fatalf("%s%s: %v", page, query, err)
		}
		must(io.Copy(io.Discard, response.Body))
		check(response.Body.Close())
		want := target
		if target != "" {
			want += query
		}
		if got := response.Header.Get("Location"); response.StatusCode != status || got != want {
			t.Errorf("%s%s: got %d %s, want %d %s", page, query, response.StatusCode, got, status, want)
		}
	}
}

// expectCheckToList checks that "moves check --all" fails just some old URLs.
func expectCheckToList(t *testing.T, out, address string, want []string) {
	t.Helper()
	said, err := command("moves", "check", out, "--site", "http://"+address, "--all", "--rate", "1000").Output()
	var got []string
	for _, match := range regexp.MustCompile(`(?m)^"(\S+)"`).FindAllSubmatch(said, -1) {
		got = append(got, string(match[1]))
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) || (err != nil) != (len(want) > 0) {
		t.Errorf("the check should list %q: %v\n%s", want, err, said)
	}
}

package moves

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/batchdedup/batchdedup/internal/base/weburl"
	"github.com/batchdedup/batchdedup/stages"
)

// staying returns pages that both crawls have.
func staying(count int) (pages []testPage) {
	for n := range count {
		pages = append(pages, about(fmt.Sprint("stay", n), "/stay/"+slug(100+n)))
	}
	return pages
}

func expect(t *testing.T, got, want map[string]string) {
	t.Helper()
	for path, answer := range want {
		if !strings.HasPrefix(got[path], answer) {
			t.Errorf("%s: %q, want %q", path, got[path], answer)
		}
	}
	if len(got) != len(want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSiblingIsNoSuccessor(t *testing.T) {
	for _, titles := range [][2]string{
		{"Ibuprofen 200mg Tablets", "Ibuprofen 400mg Tablets"},
		{"Brake Pad BP-4471", "Brake Pad BP-4417"},
		{"Merino Jumper Small", "Merino Jumper Large"},
		{"Men's Oxford Shirt", "Women's Oxford Shirt"},
		{"Tax Advice in Alden", "Tax Advice in Corby"},
	} {
		for _, evidence := range []string{"text", "title", "URL"} {
			crawl := func(folder, title string) []string {
				name := strings.NewReplacer(" ", "-", "'", "").Replace(strings.ToLower(title))
				pages := append(staying(20), testPage{URL: host + folder + name, Title: title, Text: title + " " + prose("family", 80)})
				for i := range pages {
					if evidence != "text" {
						pages[i].Text = ""
					}
					if evidence == "URL" {
						pages[i].Title = ""
					}
				}
				return []string{save(t, "", pages)}
			}
			for successor, want := range map[string]bool{titles[0]: true, titles[1]: false} {
				got := trace(t, Config{Old: crawl("/p/", titles[0]), New: crawl("/products/", successor)}, "verdict")
				if strings.Contains(fmt.Sprint(got), Moved) != want {
					t.Errorf("by %s, %q to %q: %q", evidence, titles[0], successor, got)
				}
			}
		}
	}
}

func TestFamilyWithOneTitle(t *testing.T) {
	member := func(path, own string) testPage {
		return testPage{URL: host + path, Title: "Contact us", Text: own + " " + prose("family", 150)}
	}
	for _, c := range []struct {
		old, new []testPage
		want     map[string]string
	}{
		{[]testPage{member("/alden/contact", "Alden"), member("/corby/contact", "Corby")}, []testPage{member("/offices/corby/contact", "Corby")},
			map[string]string{"/alden/contact": Review, "/corby/contact": Moved}},
		{[]testPage{member("/alden/contact", "Alden"), member("/corby/contact", "Corby")}, []testPage{member("/corby/contact", "Corby")},
			map[string]string{"/alden/contact": Review}},
		{[]testPage{member("/p/1", "200 mg"), member("/p/2", "400 mg")}, []testPage{member("/item/77", "400 mg")},
			map[string]string{"/p/1": Review, "/p/2": Moved}},
	} {
		config := Config{Old: []string{save(t, "", append(staying(20), c.old...))}, New: []string{save(t, "", append(staying(20), c.new...))}}
		expect(t, trace(t, config, "verdict"), c.want)
	}
}

func TestWhatCouldHarmIsLeftForReview(t *testing.T) {
	const header = "url,status,title,redirect_url,robots\n"
	var both, sitemap string
	for _, p := range staying(20) {
		both += p.URL + ",200," + p.Title + ",,\n"
		sitemap += p.URL + "\n"
	}
	for name, c := range map[string]struct {
		old, new string
		want     map[string]string
	}{
		"a 302 in both":     {"/a,302,,/login,", "/a,302,,/login,", map[string]string{}},
		"a 307 that was":    {"/a,307,,/b,\n/b,200,Basil,,", "/b,200,Basil,,", map[string]string{"/a": "review"}},
		"a 302 that is new": {"/a,200,Basil,,", "/a,302,,/b,\n/b,200,Basil,,", map[string]string{"/a": "review"}},
		"no page seen":      {"/a,503,,,\n/b,301,,,\n/c,403,,,", "/c,403,,,", map[string]string{"/a": "review", "/b": "review"}},
		"another site": {"https://partner.example/cart,200,Cart,,\n/v,200,Our film,,", "https://films.example/v,200,Our film,,",
			map[string]string{"https://partner.example/cart": "review", "/v": "review"}},
		"robots.txt":              {"/robots.txt,200,,,", "/toys/robots,200,Robots,,", map[string]string{"/robots.txt": "review"}},
		"a noindex twin":          {"/a,200,Basil,,", "/b,200,Basil,,noindex", map[string]string{"/a": "review /b"}},
		"a last slash":            {"/a/,200,Basil,,\n/b,200,Mint,,", "/a,200,Basil,,\n/b,200,Mint,,\n/b/,200,Mint,,", map[string]string{"/a/": "moved /a"}},
		"the home page":           {"/index.html,200,,,", "/,200,,,", map[string]string{"/index.html": "moved /"}},
		"a lost home page":        {"/,200,Welcome,,", "/b,200,Basil,,", map[string]string{"/": "review"}},
		"a home page without www": {"https://www.site.example/,200,,,", "/,200,,,", map[string]string{"https://www.site.example/": "moved /"}},
		"a login page":            {"/login.php,200,Log in,,", "/account/login,200,Log in,,", map[string]string{"/login.php": "moved /account/login"}},
		"two login pages": {"/login.php,200,Log in,,\n/admin/login,200,Log in,,", "/account/login,200,Log in,,",
			map[string]string{"/login.php": "review", "/admin/login": "review"}},
		"a login form":          {"/members,200,Log in,,", "/account/login,200,Log in,,", map[string]string{"/members": "review"}},
		"a page behind a login": {"/a/basil,200,Basil,,", "/b/basil,200,Log in,,", map[string]string{"/a/basil": "review /b/basil"}},
		"a soft 404 in both":    {"/a/basil,200,Not found,,", "/b/basil,200,Not found,,", map[string]string{"/a/basil": "review"}},
		"a refresh":             {"/a,200,Redirecting,/b,\n/b,200,Basil,,", "/b,200,Basil,,", map[string]string{"/a": "review /b"}},
		"hash routes":           {"/#/a,200,Basil,,\n/#/b,200,Mint,,", "/a,200,Basil,,\n/b,200,Mint,,", map[string]string{"/#/a": "moved /a", "/#/b": "moved /b"}},
		"a crawl and a list": {"/cart,200,Cart,,\n/stay/" + slug(100) + "?page=2,200,,,", "",
			map[string]string{"/cart": "review", "/stay/" + slug(100) + "?page=2": "review"}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			now := writeFile(t, dir, "new.csv", header+both+c.new+"\n")
			if c.new == "" {
				now = writeFile(t, dir, "new.txt", sitemap)
			}
			old := writeFile(t, dir, "old.csv", header+both+c.old+"\n")
			expect(t, trace(t, Config{Old: []string{old}, New: []string{now}}, "verdict", "new_url"), c.want)
		})
	}
}

func TestMappedPrefixHasMoved(t *testing.T) {
	mapping, _ := weburl.ParseMapping("/blog=/news")
	config := Config{
		Old: []string{save(t, "", []testPage{about("a", "/blog/a")})}, New: []string{save(t, "", []testPage{about("a", "/news/a")})},
		MapURL: []weburl.Mapping{mapping},
	}
	expect(t, trace(t, config, "verdict", "new_url"), map[string]string{"/blog/a": "moved /news/a"})
}

func TestRedirectInAWARC(t *testing.T) {
	const response = "HTTP/1.1 301 Moved Permanently\r\nLocation: ../a\r\n\r\n"
	warc := writeFile(t, t.TempDir(), "old.warc", fmt.Sprintf("WARC/1.1\r\nWARC-Type: response\r\nWARC-Target-URI: %s/2015/a\r\n"+
		"Content-Type: application/http\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n", host, len(response), response))
	config := Config{Old: []string{warc, save(t, "", []testPage{about("a", "/a")})}, New: []string{save(t, "", []testPage{about("a", "/b")})}}
	expect(t, trace(t, config, "verdict", "new_url"), map[string]string{"/a": "moved /b", "/2015/a": "moved /b"})
}

func TestCrawlThatIsCutShortStops(t *testing.T) {
	pages := staying(40)
	whole, part := save(t, "", pages), save(t, "", pages[:20])
	index := t.TempDir()
	for month, crawl := range []string{whole, part} {
		night := stages.Config{Inputs: []string{crawl}, Out: t.TempDir(), Index: index, Date: fmt.Sprintf("2026-0%d-01", month+1)}
		if _, err := stages.Run(t.Context(), night); err != nil {
			t.Fatal(err)
		}
	}
	for _, config := range []Config{{Old: []string{whole}, New: []string{part}}, {Index: index}} {
		config.Out = t.TempDir()
		if _, err := Run(t.Context(), config); !errors.Is(err, stages.ErrGuard) || !strings.Contains(err.Error(), "/stay/ (20)") {
			t.Errorf("got %v, want a guard that names the folder", err)
		}
		config.MaxGone = new(0.5)
		if summary, err := Run(t.Context(), config); err != nil || summary.Gone != 20 {
			t.Errorf("with MaxGone: %+v, %v", summary, err)
		}
	}
}

func TestOnlyChangedRowsOverruleANewRun(t *testing.T) {
	config := Config{
		Old: []string{save(t, "", []testPage{about("a", "/a"), about("b", "/b")})}, New: []string{save(t, "", nil)},
		Out: t.TempDir(), Overwrite: true,
	}
	if _, err := Run(t.Context(), config); err != nil {
		t.Fatal(err)
	}
	written, _ := os.ReadFile(filepath.Join(config.Out, reviewFile))
	edited := strings.Replace(string(written), "/b,gone,", "/b,leave,", 1)
	writeFile(t, config.Out, reviewFile, edited)
	config.New = []string{save(t, "", []testPage{about("a", "/1"), about("b", "/2")})}
	if _, err := Run(t.Context(), config); err != nil {
		t.Fatal(err)
	}
	// The first releases wrote no column for the job's own verdict.
	for _, review := range []string{edited, strings.ReplaceAll(edited, "\n", "\r"), strings.Replace(edited, suggestedColumn, "note", 1)} {
		writeFile(t, config.Out, reviewFile, review)
		got, err := readBack(t, config.Out)
		if err != nil {
			t.Fatal(err)
		}
		expect(t, got, map[string]string{"/a": "moved /1", "/b": "leave"})
	}
}

func TestReportsAsToolsWriteThem(t *testing.T) {
	dir := t.TempDir()
	config := Config{
		Old: []string{writeFile(t, dir, "old.csv", "Details,,,Values\nAddress,Status Code,Title 1,Words\n"+forEight(host+"/p/$n,200,$title,9\n"))},
		New: []string{writeFile(t, dir, "new.csv", "Address,Title 1\n"+forEight(host+"/item/9$n9,$title\n"))},
		Traffic: []string{writeFile(t, dir, "visits.csv",
			"# Pages\n\nPage path,Views\n,\"3,400\",Grand total\n/p/1,1.2K\n/p/2,2M\n/p/3,1.2E+01\nGrand total,2.1M\n")},
		Out: dir + "/out",
	}
	summary, err := Run(t.Context(), config)
	if err != nil || summary.Moved != 8 || summary.Visits.Moved != 2_001_212 || summary.Malformed > 0 {
		t.Errorf("got %+v, %v", summary, err)
	}
}

package moves

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func writeFile(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func slug(n int) string {
	return strings.ReplaceAll(strings.TrimSpace(prose(fmt.Sprint("slug", n), 3)), " ", "-")
}

// forEight formats a line for each of eight pages, from its number and its slug.
func forEight(format string) (text string) {
	for n := range 8 {
		text += strings.NewReplacer("$n", fmt.Sprint(n), "$slug", slug(n), "$title",
			strings.ReplaceAll(slug(n), "-", " ")).Replace(format)
	}
	return text
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

// workbook has a sheet without URLs first, as a search console's does.
func workbook(rows string) string {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for name, content := range map[string]string{
		"xl/workbook.xml":          "<workbook/>",
		"xl/sharedStrings.xml":     "<sst><si><r><t>Adr</t></r><r><t>es</t></r></si></sst>",
		"xl/worksheets/sheet1.xml": `<worksheet><sheetData><row><c><v>3</v></c></row></sheetData></worksheet>`,
		"xl/worksheets/sheet2.xml": `<worksheet><sheetData><row><c r="B1" t="s"><v>0</v></c></row>` + rows +
			`</sheetData></worksheet>`,
	} {
		w, _ := archive.Create(name)
		_, _ = w.Write([]byte(content))
	}
	_ = archive.Close()
	return packed.String()
}

func TestEveryKindOfListGivesTheSameMoves(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir, "posts.xml.gz", gzipped(`<?xml version="1.0"?><urlset xmlns:i="i">`+
		forEight("<url><loc> "+host+"/blog/$slug/ </loc><i:image><i:loc>"+host+"/img/$slug</i:loc></i:image></url>")+"</urlset>"))
	index := writeFile(t, dir, "index.xml", "<sitemapindex><sitemap><loc>"+host+"/posts.xml.gz</loc></sitemap></sitemapindex>")
	want := map[string]string{}
	for n := range 8 {
		want["/2019/"+slug(n)] = "moved /blog/" + slug(n) + "/"
	}
	for name, content := range map[string]string{
		"list.txt":     "# old\r\n\r\n" + forEight(host+"/2019/$slug\r\n"),
		"paths":        forEight("/2019/$slug\n"),
		"headless.csv": forEight(host + "/2019/$slug;3\n"),
		"errors.csv":   "Seite;Code;Zuletzt\n" + forEight(host+"/2019/$slug;404;2026-04-0$n\n"),
		"book.xlsx":    workbook(forEight(`<row><c r="B2" t="inlineStr"><is><t>` + host + `/2019/$slug</t></is></c></row>`)),
		"access.log.gz": gzipped(forEight(`192.0.2.1 - - [01/Apr/2026:10:00:00 +0000] "GET /2019/$slug HTTP/1.1" 404 5 "-" "-"` + "\n" +
			`192.0.2.1 - - [01/Apr/2026:10:00:00 +0000] "GET /$n.css HTTP/1.1" 200 5` + "\n")),
	} {
		t.Run(name, func(t *testing.T) {
			got := trace(t, Config{Old: []string{writeFile(t, dir, name, content)}, New: []string{index}}, "verdict", "new_url")
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestSitePatternsAreLearnedFromURLs(t *testing.T) {
	var old, now string
	want := map[string]string{}
	for n := range 12 {
		for was, is := range map[string]string{
			fmt.Sprint("/node/", 1000+n): fmt.Sprintf("/articles/%d-%s", 1000+n, slug(n)),
			fmt.Sprintf("/index.php?option=com_content&view=article&id=%d:%.6s", 2000+n, slug(50+n)): "/news/" + slug(50 + n)[:6],
		} {
			old += host + was + "\n"
			now += host + is + "\n"
			want[was] = "moved " + is
		}
	}
	dir := t.TempDir()
	config := Config{Old: []string{writeFile(t, dir, "old.txt", old)}, New: []string{writeFile(t, dir, "new.txt", now)}}
	if diff := cmp.Diff(want, trace(t, config, "verdict", "new_url")); diff != "" {
		t.Error(diff)
	}
}

func TestExportInAnotherLanguage(t *testing.T) {
	dir := t.TempDir()
	const header = "Pagina;Soort;Antwoord;Toestand;Kop;Robotregel;Omleiding\n"
	old := header + forEight(host+"/p/$n;text/html;200;OK;$title;;\n") + host + "/older;text/html;301;Verplaatst;;;" + host +
		"/p/1\n"
	now := header + forEight(host+"/item/9$n9;text/html;200;OK;$title;index;\n"+host+"/print/$n;text/html;200;OK;$title $n;noindex;\n")
	want := map[string]string{"/older": "moved /item/919"}
	for n := range 8 {
		want[fmt.Sprint("/p/", n)] = fmt.Sprintf("moved /item/9%d9", n)
	}
	config := Config{Old: []string{writeFile(t, dir, "old.csv", old)}, New: []string{writeFile(t, dir, "new.csv", now)}}
	if diff := cmp.Diff(want, trace(t, config, "verdict", "new_url")); diff != "" {
		t.Error(diff)
	}
}

func TestWhatIsKnownOfURLs(t *testing.T) {
	canonical := func(path, to string) testPage {
		return about("a", path).saying(`<html><link href="` + to + `" rel=canonical><script>"<p>"</script><p a=">">` +
			prose("a", 80))
	}
	for name, c := range map[string]struct {
		old, new  []testPage
		redirects string
		want      map[string]string
	}{
		"locale twins": {
			old:  []testPage{about("a", "/en-gb/a"), about("a", "/en-us/a")},
			new:  []testPage{about("a", "/en-gb/b"), about("a", "/en-us/b")},
			want: map[string]string{"/en-gb/a": "moved /en-gb/b", "/en-us/a": "moved /en-us/b"},
		},
		"a canonical page": {
			old:  []testPage{about("a", "/a")},
			new:  []testPage{canonical("/amp/a", "/guide"), canonical("/guide", "/guide")},
			want: map[string]string{"/a": "moved /guide"},
		},
		"other content": {
			old:  []testPage{about("a", "/a")},
			new:  []testPage{about("b", "/a"), about("a", "/b")},
			want: map[string]string{"/a": "review /b"},
		},
		"listed redirects": {
			old:       []testPage{about("a", "/a"), about("b", "/b")},
			new:       []testPage{about("a", "/1"), about("b", "/2")},
			redirects: "/first /second\n/second /a\n/b /1\n/x /y\n/y /x\n",
			want: map[string]string{"/a": "moved /1", "/first": "moved /1", "/second": "moved /1", "/b": "review /2",
				"/x": "review", "/y": "review"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			config := Config{Old: []string{save(t, "", c.old)}, New: []string{save(t, "", c.new)}}
			if c.redirects != "" {
				config.Redirects = []string{writeFile(t, t.TempDir(), "redirects.txt", c.redirects)}
			}
			if diff := cmp.Diff(c.want, trace(t, config, "verdict", "new_url")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestReviewStartsWithTheMostVisitedAndTakesCorrections(t *testing.T) {
	dir := t.TempDir()
	config := Config{
		Old: []string{save(t, "", []testPage{about("a", "/a"), about("m", "/m"), about("z", "/z")})},
		New: []string{save(t, "", []testPage{about("m", "/1")})},
		Out: filepath.Join(dir, "out"), Traffic: []string{writeFile(t, dir, "t.csv",
			"Seiten;Klicks\n/a;7\n/z;1.193\n/m;1.200\n")},
	}
	summary, err := Run(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	if want := (Visits{Moved: 1200, Gone: 1200, Covered: 0.5}); *summary.Visits != want {
		t.Errorf("visits: got %+v, want %+v", summary.Visits, want)
	}
	review, _ := os.ReadFile(filepath.Join(config.Out, reviewFile))
	if rows := strings.Split(string(review), "\n"); len(rows) != 4 || !strings.HasPrefix(rows[1], host+"/z,gone") {
		t.Errorf("the review is %q", review)
	}
	writeFile(t, config.Out, reviewFile, string(review)+host+"/z,moved,/1\n")
	if got, err := readBack(t, config.Out); err != nil || got["/z"] != "moved /1" {
		t.Errorf("a correction gives %v and %q", err, got)
	}
	writeFile(t, config.Out, reviewFile, string(review)+host+"/blog/*,moved,/1\n")
	if _, err := readBack(t, config.Out); err == nil || !strings.Contains(err.Error(), "pattern") {
		t.Errorf("a pattern gives %v", err)
	}
}

// readBack returns the verdict and target of each old path, with the corrections of the review.
func readBack(t *testing.T, dir string) (map[string]string, error) {
	found, err := Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	return got, found.Moves(t.Context(), func(string) {}, func(m Move) {
		got[strings.TrimPrefix(m.Old, host)] = strings.TrimSpace(m.Verdict + " " + strings.TrimPrefix(m.New, host))
	})
}

func TestRecordsKeepTheirFieldsAndShowDamage(t *testing.T) {
	want := answer{Page: page{URL: "u", FirstSeen: -1}, Guesses: []guess{{Taken: 0.5}}, Verdict: Moved, Via: []string{"v"}}
	value := new(codec).encode(&want)
	got := decodeAnswer(func(err error) { t.Error(err) }, value)
	if diff := cmp.Diff(&want, got, cmp.AllowUnexported(guess{})); diff != "" {
		t.Error(diff)
	}
	for length := range value {
		var damage error
		decodeAnswer(func(err error) { damage = err }, value[:length])
		if damage == nil {
			t.Errorf("a record cut at %d bytes passes", length)
		}
	}
}

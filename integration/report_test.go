//go:build integration

package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

const markup = `</script></p><img src="/x" onerror="console.error(1)"><b title='&amp;`

// writeArticles writes, in each of several languages, texts with ever more of their ending changed.
// Their ids start with site.
func writeArticles(name, site string) {
	file := must(os.Create(name))
	defer file.Close()
	for language, sentence := range map[string]string{
		"en":   "Water bed %d early in the morning, and pull the weeds around row %d. ",
		"ja":   "朝早く第%d花壇に水をやり、%d列目の雑草を抜きます。",
		"ar":   "اسقِ الحوض %d في الصباح الباكر، وانزع الأعشاب حول الصف %d. ",
		markup: markup + " %d, and then %d. ",
	} {
		for article := range 8 {
			for version, changed := range []int{0, 1 + article/2} {
				var text strings.Builder
				for i := range 20 {
					n := 100*article + i
					if i >= 20-changed {
						n += 50
					}
					fmt.Fprintf(&text, sentence, n, n+1)
				}
				id := fmt.Sprintf("%s/%s/%d/v%d", site, language, article, version)
				check(json.NewEncoder(file).Encode(map[string]string{"url": id, "title": language, "text": text.String()}))
			}
		}
	}
}

// A tab is a report in Chromium.
type tab struct {
	*testing.T
	ctx context.Context
}

// openReport makes and opens a result's report. The test fails if the page logs or requests anything.
func openReport(t *testing.T, out string, flags ...string) tab {
	output(t, command(append([]string{"report", out}, flags...)...))
	url := "file://" + filepath.Join(out, "report.html")
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(must(exec.LookPath("chromium"))), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)

	var mutex sync.Mutex
	var events []string
	check(chromedp.Listen(ctx, func(event any) {
		mutex.Lock()
		defer mutex.Unlock()
		switch event := event.(type) {
		case *network.EventRequestWillBeSent:
			events = append(events, event.Request.URL)
		case *log.EventEntryAdded, *runtime.EventConsoleAPICalled, *runtime.EventExceptionThrown:
			events = append(events, string(must(json.Marshal(event))))
		}
	}))
	t.Cleanup(func() {
		mutex.Lock()
		defer mutex.Unlock()
		if events = slices.Compact(events); len(events) != 1 || events[0] != url {
			t.Errorf("want only the request for the page, but got %q", events)
		}
	})
	b := tab{t, ctx}
	b.do(chromedp.Navigate(url))
	return b
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

// expect checks a condition in JavaScript, in which cards are the visible ones, and scores theirs.
func (b tab) expect(condition string) {
	b.Helper()
	holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](fmt.Sprintf(`{
		const markup = %s, all = (selector) => [...document.querySelectorAll(selector)];
		const cards = all("article").filter((card) => card.checkVisibility());
		const scores = cards.map((card) => Number(card.querySelector(".caption b")?.textContent));
		%s }`, must(json.Marshal(markup)), condition)))
	if !holds {
		b.Errorf("not so: %s (error: %v)", condition, err)
	}
}

func (b tab) expectMarkupAsText() {
	b.Helper()
	b.do(chromedp.SendKeys(chromedp.CSS("#search"), "ONERROR"), chromedp.EmulateViewport(360, 700))
	b.expect(`cards.length > 0 && cards.every((card) => card.querySelector(".passage").textContent.includes(markup))`)
	b.expect(`all("img, b[title]").length == 0 && all("script").length == 1`)
	b.expect(`document.documentElement.scrollWidth <= 360`)
}

func TestReportInBrowser(t *testing.T) {
	dir := t.TempDir()
	writeArticles(dir+"/articles.jsonl", "https://garden.example")
	summary := runJob(t, dir+"/articles.jsonl", "--out", dir+"/out", "--index", dir+"/index", "--scope", "title")
	b := openReport(t, dir+"/out")
	b.expect(fmt.Sprintf(`all("h1")[0].textContent == "%d of %d documents would be dropped"`, summary.Dropped, summary.Documents))
	b.expect(`getComputedStyle(all(".figures")[0]).display == "grid"`) // the policy lets the style through
	b.expect(`all("svg.plot").length == 3 && all("svg.plot").every((chart) => chart.getBBox().height > 50)`)

	b.expect(`cards.length == 5 && scores.every((score) => score >= 0.8)`)
	b.do(chromedp.Click(chromedp.CSS(".list:not(.closed) .more")))
	b.expect(fmt.Sprintf(`cards.length == %d && cards.every((card) => card.querySelector("mark"))`, summary.Dropped))
	b.expect(`scores[0] < scores.at(-1)`)
	b.do(chromedp.SendKeys(chromedp.CSS("#sort"), "Highest"))
	b.expect(`scores[0] > scores.at(-1) && scores.every((score, i) => i == 0 || score <= scores[i - 1])`)

	b.do(chromedp.Click(chromedp.CSS("nav button:nth-child(2)")))
	b.expect(`cards.length > 0 && scores.every((score) => score < 0.8)`)

	b.do(chromedp.Click(chromedp.CSS("nav button:nth-child(3)")), chromedp.SendKeys(chromedp.CSS("#search"), "الأعشاب"))
	b.expect(`cards.length > 0 && cards.every((card) => getComputedStyle(card.querySelector(".passage p")).direction == "rtl")`)
	b.do(chromedp.SendKeys(chromedp.CSS("#search"), " absent"))
	b.expect(`cards.length == 0 && all(".none").some((note) => note.checkVisibility())`)

	b.do(chromedp.SetValue(chromedp.CSS("#search"), ""))
	b.expectMarkupAsText()
	b.expect(`cards.every((card) => card.querySelector("bdi").textContent.includes(markup))`)
}

func TestReportOfMovesInBrowser(t *testing.T) {
	dir := t.TempDir()
	writeArticles(dir+"/old.jsonl", "https://garden.example/old")
	writeArticles(dir+"/new.jsonl", "https://garden.example/new")
	output(t, command("moves", "--old", dir+"/old.jsonl", "--new", dir+"/new.jsonl", "--out", dir+"/out"))
	b := openReport(t, dir+"/out")
	b.do(chromedp.Click(chromedp.CSS("nav button:nth-child(2)")))
	b.expect(`cards.length > 0 && cards.every((card) => /\/old\/.*Best guess.*\/new\/.*Runner-up.*\/new\//.test(card.textContent))`)
	// Shift+Tab to a field that has scrolled under the bar brings it out.
	b.expect(`all(".list:not(.closed) .decision input")[0].focus(), scrollBy(0, document.activeElement.getBoundingClientRect().top - 5), true`)
	b.do(chromedp.KeyEvent("\t", chromedp.KeyModifiers(chromedp.ModifierShift)))
	b.expect(`document.activeElement.matches(".decision select") &&
		document.activeElement.getBoundingClientRect().top >= all(".controls")[0].getBoundingClientRect().bottom`)
	b.expectMarkupAsText()
}

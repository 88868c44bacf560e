//go:build integration

package integration

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

const sowing = "Sow the basil along a sunny south wall in early spring"

func writeFile(name, text string) string {
	check(os.WriteFile(name, []byte(text), 0o666))
	return name
}

func TestReportShowsAnyDocumentWhole(t *testing.T) {
	dir := t.TempDir()
	long := strings.Repeat("folder/", 100)
	rows := "id,text\n"
	for i := range 500 {
		rows += fmt.Sprintf("%s\u202e%d,%s\n", long, i, sowing)
	}
	runJob(t, writeFile(dir+"/rows.csv", rows), "--out", dir+"/out")
	b := openReport(t, dir+"/out", "--id", long+"\u202e377")
	b.expect(`cards.length == 1 && cards[0].textContent.includes("` + long + `[U+202E]377") && cards[0].textContent.includes("basil")`)
	b.expect(`!document.body.textContent.includes("\u202e") && all("#coverage")[0].textContent.includes("of the 499 dropped")`)

	b.do(chromedp.Click(chromedp.CSS("nav button:nth-child(2)")), chromedp.SendKeys(chromedp.CSS(".list:not(.closed) .more"), "\r"))
	b.expect(`document.activeElement == cards[5]`)
	// A page prints without the rules for the screen.
	b.expect(`[...document.styleSheets[0].cssRules].filter((rule) => rule.media).forEach((rule) => {
		rule.media.mediaText = rule.media.mediaText == "print" ? "all" : "not all" });
		all("article").every((card) => card.checkVisibility())`)
}

func TestReportOfNightAndReference(t *testing.T) {
	dir := t.TempDir()
	first := writeFile(dir+"/first.csv", "id,text\nold,"+sowing+"\n")
	second := writeFile(dir+"/second.csv", "id,text\nnew,"+sowing+" too\nblank,\n")
	runJob(t, first, "--index", dir+"/index", "--out", dir+"/n1", "--keep", "longest")
	runJob(t, second, "--against", dir+"/index", "--measure", "containment", "--out", dir+"/screened")
	b := openReport(t, dir+"/screened")
	b.expect(`cards[0].querySelector(".passage p").textContent.includes("early spring") && cards[0].textContent.includes("is contained")`)

	runJob(t, second, "--index", dir+"/index", "--out", dir+"/n2")
	b = openReport(t, dir+"/n2")
	b.expect(`all("h1")[0].textContent.startsWith("1 document would go") && all("code")[0].textContent == "--index NEW --text COLUMN"`)
	b.expect(`all(".changes tbody tr")[0].checkVisibility()`)
	b.do(chromedp.SendKeys(chromedp.CSS("#search-changes"), "absent"))
	b.expect(`!all(".changes tbody tr")[0].checkVisibility()`)

	runJob(t, first, second, "--verify", "none", "--out", dir+"/unmeasured")
	openReport(t, dir+"/unmeasured").expect(`!document.body.innerText.includes("other thresholds")`)
}

func TestReportSavesDecisionsForExport(t *testing.T) {
	dir := t.TempDir()
	const site = "https://garden.example"
	writeArticles(dir+"/old.jsonl", site+"/old")
	writeArticles(dir+"/new.jsonl", site+"/new")
	output(t, command("moves", "--old", dir+"/old.jsonl", "--new", dir+"/new.jsonl", "--out", dir+"/out"))
	writeFile(dir+"/out/review.csv", "old_url,verdict,new_url,note\n"+site+"/old/en/1/v0,moved,/by-hand,asked Sales\n")
	b := openReport(t, dir+"/out", "--id", site+"/old/en/2/v0")
	b.expect(`all("article").some((card) => card.textContent.includes("Corrected in review.csv: moved to “` + site + `/by-hand"))`)
	b.expect(`all("article").some((card) => card.textContent.includes("It gets no rule: review.csv sends it to"))`)
	decide := func(card int, target string) string {
		b.do(chromedp.WaitReady(chromedp.CSS("#save[data-ready]")))
		return must(chromedp.Run(b.ctx, chromedp.Evaluate[string](fmt.Sprintf(`{
			const input = [...document.querySelectorAll(".decision input")].at(%d);
			input.value = %q;
			input.dispatchEvent(new Event("input", {bubbles: true}));
			let saved;
			Blob = class extends Blob { constructor(parts) { super(parts); saved = parts.join("") } };
			HTMLAnchorElement.prototype.click = () => {};
			document.querySelector("#save").click();
			saved }`, card, target))))
	}
	b.expect(`all(".decision select")[0].textContent.includes("Leave as it is")`)
	decide(0, site+"/in-page")
	b.do(chromedp.Reload())
	saved := decide(-1, "/after-reload")
	writeFile(dir+"/out/review.csv", saved)
	rules := string(output(t, command("export", dir+"/out", "--to", "csv", "--allow-unknown-targets")))
	if !strings.Contains(saved, "asked Sales") || !strings.Contains(rules, "/after-reload") ||
		!strings.Contains(rules, "/by-hand") || !strings.Contains(rules, "/in-page") {
		t.Errorf("the page saved\n%s\nand export wrote\n%s", saved, rules)
	}
}

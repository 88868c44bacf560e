package plan

import (
	"bytes"
	"encoding/hex"
	"testing"

	"github.com/batchdedup/batchdedup/internal/base/weburl"
	"github.com/batchdedup/batchdedup/io/corpus"
)

func orderOf(rule string, texts ...string) []byte {
	var c Columns
	c.Settings.Keep = []string{rule}
	var row Cells
	for _, text := range texts {
		row.Keep = append(row.Keep, corpus.Text([]byte(text)))
	}
	return c.KeepOrder().Append(nil, &row, 0)
}

func TestKeepOrders(t *testing.T) {
	const page = "https://shop.example/a"
	link := func(href string) string { return `<html><head><LINK href='` + href + `' REL="Canonical"></head>` }
	for rule, best := range map[string][][]string{
		"v:version": {{"10"}, {"v4"}, {"3.10.1"}, {"3.10"}, {"3.10-rc10"},
			{"3.10rc2"}, {"3.10b1"}, {"3.9"}, {"3.008"}, {"latest"}},
		"u:version": {{"/docs/v3.10/guide"}, {"/docs/3.9/guide"}},
		"u=*/a.?/*": {{"https://x/y/a.b/c/d"}, {"https://x/aXb/c"}},
		"canonical": {{page, link("/a")}, {page + "?utm_source=x", link(page)}, {page, "<p>none</p>"}, {page + "?print=1", page}},
	} {
		for i := 1; i < len(best); i++ {
			if bytes.Compare(orderOf(rule, best[i-1]...), orderOf(rule, best[i]...)) >= 0 {
				t.Errorf("--keep %s: %q should come before %q", rule, best[i-1], best[i])
			}
		}
	}
}

// Indexes store these bytes.
func TestKeepOrdersNeverChange(t *testing.T) {
	order := bytes.Join([][]byte{orderOf("v:version", "v3.10rc1"), orderOf("u=a*", "ab"), orderOf("canonical", "/a", "/b")}, nil)
	const want = "00fcfeccfcfdcecffe8d9cfcfecefdffff008000000000000000008000000000000003"
	if got := hex.EncodeToString(order); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestScopesOfURLs(t *testing.T) {
	for address, want := range map[string][2]string{
		"https://Shop.Example:443/en-gb/help?q=/x": {"shop.example", "shop.example/en-gb"},
		"http://shop.example/en-gb/":               {"shop.example", "shop.example/en-gb"},
		"http://shop.example/about?next=/":         {"shop.example", "shop.example"},
		"shop.example/caf%c3%a9/menu":              {"shop.example", "shop.example/caf%C3%A9"},
		"/en-us/help":                              {"site", "site/en-us"},
		"ftp://files/a":                            {"ftp://files/a", "ftp://files/a"},
	} {
		for i, flag := range []string{"url:host", "url:folder"} {
			if _, part := weburl.CutPart(flag); part.Of(address) != want[i] {
				t.Errorf("%s of %s is %q, want %q", flag, address, part.Of(address), want[i])
			}
		}
	}
}

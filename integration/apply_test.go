//go:build integration && linux

package integration

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
)

// applied is what apply prints with --json.
type applied struct {
	Done, Absent              int
	Changed, Failed, Restored struct{ IDs []string }
	NoKeeper                  struct{ IDs []string } `json:"no_keeper"`
	ExitCode                  int                    `json:"exit_code"`
}

func apply(t *testing.T, args ...string) (a applied) {
	t.Helper()
	stdout, _ := command(append([]string{"apply", "--json"}, args...)...).Output()
	if err := json.Unmarshal(stdout, &a); err != nil || a.ExitCode != 0 && len(a.Failed.IDs) == 0 {
		t.Fatalf("apply %q: %s", args, stdout)
	}
	return a
}

// refused runs an apply that must exit with 2, and name its cause.
func refused(t *testing.T, cause string, args ...string) {
	t.Helper()
	cmd := command(append([]string{"apply"}, args...)...)
	if said, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 2 || !strings.Contains(string(said), cause) {
		t.Fatalf("apply %q exited with %d, want 2 and %q:\n%s", args, cmd.ProcessState.ExitCode(), cause, said)
	}
}

// heldBy returns the texts in an index of OpenSearch, by id.
func heldBy(t *testing.T, url string) map[string]string {
	t.Helper()
	var reply struct {
		Hits struct {
			Hits []struct {
				ID     string                `json:"_id"`
				Source struct{ Text string } `json:"_source"`
			}
		}
	}
	send(t, http.MethodPost, url+"/_refresh", nil)
	check(json.Unmarshal(send(t, http.MethodGet, url+"/_search?size=10000", nil), &reply))
	held := map[string]string{}
	for _, hit := range reply.Hits.Hits {
		held[hit.ID] = hit.Source.Text
	}
	return held
}

func expect(t *testing.T, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

// checkPullAndApply prunes an index of several shards through its alias. Its documents have routing, and ids of their own.
func checkPullAndApply(t *testing.T, address string) {
	url, dir := address+"/shop", t.TempDir()
	send(t, http.MethodPut, url+"-1", []byte(`{"settings":{"number_of_shards":5,"number_of_replicas":0},"aliases":{"shop":{}}}`))
	const pairs = 600
	put := func(n int, text string) []byte {
		return fmt.Appendf(nil, `{"index":{"_id":"e%d","routing":"r%d"}}`+"\n"+`{"id":%d,"text":%q}`+"\n", n, n%7, n, text)
	}
	var body []byte
	for n := range 2 * pairs {
		body = append(body, put(n, fmt.Sprint("page ", n/2))...)
	}
	send(t, http.MethodPost, url+"/_bulk", body)
	output(t, command("pull", url, "--out", dir+"/pulled", "--page-size", "97"))
	summary := runJob(t, dir+"/pulled", "--index", dir+"/index", "--out", dir+"/night", "--keep", "id:asc", "--scope", "none")
	expect(t, []int64{summary.Documents, summary.Dropped, summary.RepeatedIDs}, []int64{2 * pairs, pairs, 0})

	// Since the pull, a copy has been edited, and so has a keeper, and another keeper has gone.
	send(t, http.MethodPost, url+"/_bulk",
		slices.Concat(put(1, "new"), put(2, "newer"), []byte(`{"delete":{"_id":"e4","routing":"r4"}}`+"\n")))
	expect(t, apply(t, dir+"/night", "--to", url, "--dry-run").Done, pairs-3)
	expect(t, len(heldBy(t, url)), 2*pairs-1)
	send(t, http.MethodPut, url+"/_settings", []byte(`{"index.blocks.write":true}`))
	refused := apply(t, dir+"/night", "--to", url)
	expect(t, []int{refused.ExitCode, len(refused.Failed.IDs)}, []int{1, pairs - 3})
	send(t, http.MethodPut, url+"/_settings", []byte(`{"index.blocks.write":false}`))
	got := apply(t, dir+"/night", "--to", url)
	expect(t, []any{got.Done, got.Changed.IDs, got.NoKeeper.IDs}, []any{pairs - 3, "[e1 e3]", "[e5]"})
	expect(t, apply(t, dir+"/index", "--to", url, "--missing", dir+"/feed.txt").Absent, pairs-3)
	expect(t, string(must(os.ReadFile(dir+"/feed.txt"))), "e4\n")

	// The next pull finds the copy whose keeper has gone, and keeps it.
	output(t, command("pull", url, "--out", dir+"/pulled", "--overwrite"))
	runJob(t, dir+"/pulled", "--index", dir+"/index", "--out", dir+"/next", "--snapshot")
	expect(t, apply(t, dir+"/next", "--to", url).Done, 0)
	expect(t, apply(t, dir+"/index", "--to", url, "--action", "group").Done, pairs+2)
	expect(t, len(heldBy(t, url)), pairs+2)
}

// checkSolrApply is given the result for crawl, and an engine that holds only its kept pages.
func checkSolrApply(t *testing.T, url, result string, held func() []page) {
	put := func(pages ...page) {
		for _, p := range pages {
			send(t, http.MethodPost, url+"/update?commit=true", must(json.Marshal([]page{{ID: p.ID, Text: p.Text}})))
		}
	}
	ids := func() []string {
		set := map[string]bool{}
		for _, p := range held() {
			set[p.ID] = true
		}
		return slices.Sorted(maps.Keys(set))
	}
	kept := ids()
	put(crawl...)
	expect(t, apply(t, result, "--to", url, "--action", "group").Done, len(crawl))
	expect(t, len(apply(t, result, "--to", url, "--action", "group", "--field", "unknown").Failed.IDs), len(crawl))
	send(t, http.MethodPost, url+"/update?commit=true", []byte(`{"delete":["007"]}`))
	expect(t, apply(t, result, "--to", url).NoKeeper.IDs, "[7]")
	put(crawl[5])
	expect(t, apply(t, result, "--to", url).Done, 1)
	expect(t, ids(), kept)

	// A saved reply has each document's version.
	put(crawl...)
	dir := t.TempDir()
	check(os.WriteFile(dir+"/saved.json", send(t, http.MethodGet, url+"/select?q=*:*&sort=_version_+asc", nil), 0o666))
	runJob(t, dir+"/saved.json", "--out", dir+"/result")
	put(page{ID: "7", Text: "edited"})
	got := apply(t, dir+"/result", "--to", url)
	expect(t, []any{got.Done, got.Changed.IDs}, []any{3, "[7]"})
}

// checkMappingsAndAliases prunes indexes that are not plain ones.
func checkMappingsAndAliases(t *testing.T, address string) {
	dir := t.TempDir()
	fill := func(name, settings string) {
		if settings != "" {
			send(t, http.MethodPut, address+"/"+name, []byte(settings))
		}
		var body []byte
		for _, id := range []string{"a", "b", "c"} {
			body = fmt.Appendf(body, `{"create":{"_id":%q}}`+"\n"+`{"text":"red fox","tag":"x","@timestamp":"2026-01-01"}`+"\n", id)
		}
		send(t, http.MethodPost, address+"/"+name+"/_bulk", body)
	}
	judge := func(name string) string {
		output(t, command("pull", address+"/"+name, "--out", dir+"/pulled", "--overwrite"))
		runJob(t, dir+"/pulled", "--out", dir+"/"+name, "--keep", "_id:asc")
		return dir + "/" + name
	}

	fill("partial", `{"mappings":{"_source":{"excludes":["tag"]}}}`)
	result := judge("partial")
	refused(t, "leaves tag out of _source, so an update would wipe", result, "--to", address+"/partial", "--action", "group")
	refused(t, "--no-save", result, "--to", address+"/partial")
	expect(t, apply(t, result, "--to", address+"/partial", "--no-save").Done, 2)

	fill("tenants", `{"aliases":{"others":{"filter":{"term":{"tag.keyword":"y"}}}}}`)
	send(t, http.MethodPut, address+"/tenants/_doc/c", []byte(`{"text":"red fox","tag":"y"}`))
	expect(t, apply(t, judge("tenants"), "--to", address+"/tenants").Done, 1)
	expect(t, heldBy(t, address+"/others"), map[string]string{"c": "red fox"})

	fill("grouped", "")
	expect(t, apply(t, judge("grouped"), "--to", address+"/grouped", "--action", "group").Done, 3)
	send(t, http.MethodPost, address+"/grouped/_refresh", nil)
	collapsed := send(t, http.MethodPost, address+"/grouped/_search", []byte(`{"collapse":{"field":"group_id"}}`))
	expect(t, strings.Count(string(collapsed), `"_id"`), 1)

	// The alias moves between the pull and the deletes, and again before the undo.
	move := func(from, to string) {
		const actions = `{"actions":[{"remove_index":{"index":%q}},{"add":{"index":%q,"alias":"moving"}}]}`
		send(t, http.MethodPost, address+"/_aliases", fmt.Appendf(nil, actions, from, to))
	}
	fill("moving-1", `{"aliases":{"moving":{}}}`)
	result = judge("moving")
	fill("moving-2", "")
	send(t, http.MethodPut, address+"/moving-2/_doc/c", []byte(`{"text":"blue hen"}`))
	move("moving-1", "moving-2")
	got := apply(t, result, "--to", address+"/moving")
	expect(t, []any{got.Done, got.Changed.IDs}, []any{1, "[c]"})
	send(t, http.MethodPut, address+"/moving-3", nil)
	move("moving-2", "moving-3")
	apply(t, result, "--to", address+"/moving", "--undo")
	expect(t, heldBy(t, address+"/moving-3"), map[string]string{"b": "red fox"})

	send(t, http.MethodPut, address+"/_index_template/stream", []byte(`{"index_patterns":["stream"],"data_stream":{}}`))
	fill("stream", "")
	result = judge("stream")
	send(t, http.MethodPost, address+"/stream/_rollover", nil)
	expect(t, apply(t, result, "--to", address+"/stream").Done, 2)
	expect(t, len(heldBy(t, address+"/stream")), 1)
	expect(t, apply(t, result, "--to", address+"/stream", "--undo").Done, 2)
	crawl := writeFile(dir+"/crawl.csv", "id,text\na,red fox\nb,red fox\nc,red fox\n") // which names no backing index
	runJob(t, crawl, "--out", dir+"/crawled")
	expect(t, apply(t, dir+"/crawled", "--to", address+"/stream", "--action", "group").Done, 3)
	expect(t, len(heldBy(t, address+"/stream")), 3)
}

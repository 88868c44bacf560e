//go:build integration && linux

package integration

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A page is a document of a search engine.
type page struct {
	ID      string `json:"id"`
	Routing string `json:"_routing,omitempty"`
	Text    string `json:"text"`
	Cluster int    `json:"cluster_id,omitempty"`
}

// crawl has ids that need escaping, and documents that only their routing can find.
var crawl = []page{
	{ID: "first", Text: "a page alone"},
	{ID: "https://site.example/a?b=1&c=<2>", Text: "red fox"},
	{ID: `"quoted" \ 日本語`, Text: "red fox", Routing: "north"},
	{ID: "line\nbreak", Text: "red fox", Routing: "south"},
	{ID: "*:*", Text: "red fox"},
	{ID: "007", Text: "blue hen", Routing: "west"},
	{ID: "7", Text: "blue hen"},
}

// startEngine runs a folder of testdata/engines, whose jars .ci/install-search-engines has fetched.
func startEngine(t *testing.T, name, ready string, args ...string) (address string) {
	home, port := t.TempDir(), freePort()
	check(os.CopyFS(home, os.DirFS("testdata/engines/"+name)))
	server := exec.Command("java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-cp",
		string(must(os.ReadFile(home+"/classpath"))), "Serve.java", home, port)
	server.Args = append(server.Args, args...)
	var log bytes.Buffer
	server.Dir, server.Stderr = home, &log
	stdin := must(server.StdinPipe()) // it stops when this closes
	check(server.Start())
	t.Cleanup(func() {
		_ = stdin.Close()
		_ = server.Wait()
		if t.Failed() {
			t.Log(log.String())
		}
	})
	address = "http://127.0.0.1:" + port
	waitFor(t, name, func() bool {
		response, err := http.Get(address + ready)
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
	return address
}

func send(t *testing.T, method, url string, body []byte) []byte {
	t.Helper()
	request := must(http.NewRequest(method, url, bytes.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	check(err)
	defer response.Body.Close()
	reply := must(io.ReadAll(response.Body))
	if response.StatusCode != http.StatusOK || bytes.Contains(reply, []byte(`"errors":true`)) {
		t.Fatalf("%s: %s\n%s", url, response.Status, reply)
	}
	return reply
}

// checkExports applies the cluster ids and then the deletes of crawl to an engine that holds it.
func checkExports(t *testing.T, format, url string, held func() []page) (result string) {
	dir := t.TempDir()
	var lines []byte
	for _, p := range crawl {
		lines = append(append(lines, must(json.Marshal(p))...), '\n')
	}
	check(os.WriteFile(dir+"/crawl.jsonl", lines, 0o666))
	runJob(t, dir+"/crawl.jsonl", "--out", dir+"/result", "--scope", "none")
	apply := func(action string, want map[string]string) {
		output(t, command("export", dir+"/result", "--to", format, "--action", action, "--out", dir+"/"+action))
		for _, file := range must(filepath.Glob(dir + "/" + action + "/part-*")) {
			send(t, http.MethodPost, url, must(os.ReadFile(file)))
		}
		got := map[string]string{}
		for _, p := range held() {
			got[p.ID] = fmt.Sprint(p.Text, p.Cluster)
		}
		if !maps.Equal(got, want) {
			t.Errorf("after %s, the engine holds %q, want %q", action, got, want)
		}
	}
	all := map[string]string{}
	for _, p := range crawl {
		all[p.ID] = fmt.Sprint(p.Text, map[string]int{"red fox": 1, "blue hen": 5}[p.Text])
	}
	apply("cluster", all)
	maps.DeleteFunc(all, func(id, _ string) bool { return id != "first" && id != "007" && !strings.HasPrefix(id, "https") })
	apply("delete", all)
	return dir + "/result"
}

func TestOpenSearch(t *testing.T) {
	t.Parallel()
	address := startEngine(t, "opensearch", "/_cluster/health")
	t.Run("exports", func(t *testing.T) { checkOpenSearchExports(t, address+"/pages") })
	t.Run("pull and apply", func(t *testing.T) { checkPullAndApply(t, address) })
	t.Run("memory", func(t *testing.T) { checkMemoryOfPullAndApply(t, address) })
	t.Run("mappings and aliases", func(t *testing.T) { checkMappingsAndAliases(t, address) })
	t.Run("vectors", func(t *testing.T) { checkVectorsInOpenSearch(t, address+"/embedded") })
	t.Run("only copy, pulled", func(t *testing.T) { checkOnlyCopy(t, address, pullScript) })
	t.Run("only copy, crawled", func(t *testing.T) { checkOnlyCopy(t, address, crawlScript) })
	t.Run("thirty nights", func(t *testing.T) { checkThirtyNights(t, address+"/site") })
}

func checkOpenSearchExports(t *testing.T, url string) {
	send(t, http.MethodPut, url, []byte(`{"settings":{"number_of_shards":7,"number_of_replicas":0}}`))
	for _, p := range crawl {
		action := map[string]string{"_id": p.ID, "routing": p.Routing}
		maps.DeleteFunc(action, func(_, value string) bool { return value == "" })
		send(t, http.MethodPost, url+"/_bulk",
			fmt.Appendf(nil, `{"index":%s}`+"\n"+`{"text":%q}`+"\n", must(json.Marshal(action)), p.Text))
	}
	checkExports(t, "elasticsearch", url+"/_bulk?refresh=true", func() (held []page) {
		var reply struct {
			Hits struct {
				Hits []struct {
					ID     string `json:"_id"`
					Source page   `json:"_source"`
				}
			}
		}
		check(json.Unmarshal(send(t, http.MethodGet, url+"/_search", nil), &reply))
		for _, hit := range reply.Hits.Hits {
			hit.Source.ID = hit.ID
			held = append(held, hit.Source)
		}
		return held
	})
}

func TestSolr(t *testing.T) {
	t.Parallel()
	url := startEngine(t, "solr", "/solr/pages/select?q=*:*") + "/solr/pages"
	update := url + "/update?commit=true&failOnVersionConflicts=false"
	for _, p := range crawl {
		send(t, http.MethodPost, update, must(json.Marshal([]page{{ID: p.ID, Text: p.Text}})))
	}
	held := func() []page {
		var reply struct{ Response struct{ Docs []page } }
		check(json.Unmarshal(send(t, http.MethodGet, url+"/select?q=*:*", nil), &reply))
		return reply.Response.Docs
	}
	result := checkExports(t, "solr", update, held)
	send(t, http.MethodPost, update, output(t, command("export", result, "--to", "solr", "--action", "cluster")))
	if left := held(); len(left) != 3 {
		t.Errorf("updates brought deleted documents back: %v", left)
	}
	checkSolrApply(t, url, result, held)
}

//go:build integration && linux

package integration

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
)

// A shop has its pages in OpenSearch, and nothing that could feed one again.
type shop struct {
	*testing.T
	script     int
	dir        string
	direct     string // the URL of the index
	proxied    string // the same, through a proxy that can kill the script
	pages      map[string]product
	day        int
	killAtBulk atomic.Pointer[exec.Cmd]
}

type product struct {
	topic int
	text  string
}

func (p product) routing() string { return fmt.Sprint("shelf", p.topic%7) }

// source has fields that a careless copy would change.
func (p product) source(id string) string {
	const fields = `{"text":%q,"sku":9007199254740993,"price":1.10,"note":"<b>é</b> of %s","sizes":[{"eu":38},{"eu":null}]}`
	return fmt.Sprintf(fields, p.text, id)
}

func about(topic int) product {
	random := rand.New(rand.NewPCG(uint64(topic), 1))
	var text strings.Builder
	for range 60 {
		fmt.Fprintf(&text, "w%d ", random.IntN(1e6))
	}
	return product{topic, text.String()}
}

func newShop(t *testing.T, address string, script int) *shop {
	name := fmt.Sprint("/only-", script)
	s := &shop{T: t, script: script, dir: t.TempDir(), direct: address + name, pages: map[string]product{}}
	send(t, http.MethodPut, s.direct, []byte(`{"settings":{"number_of_shards":3,"number_of_replicas":0}}`))
	check(os.Mkdir(s.dir+"/crawl", 0o777))
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(address)))
	proxy.ModifyResponse = func(r *http.Response) error {
		if strings.HasSuffix(r.Request.URL.Path, "/_bulk") {
			if cmd := s.killAtBulk.Swap(nil); cmd != nil { // the engine has deleted, and apply never learns of it
				return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
			}
		}
		return nil
	}
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	s.proxied = server.URL + name
	return s
}

// publish feeds the engine with new or edited pages, once.
func (s *shop) publish(pages map[string]product) {
	var body []byte
	for _, id := range slices.Sorted(maps.Keys(pages)) {
		s.pages[id] = pages[id]
		body = fmt.Appendf(body, `{"index":{"_id":%q,"routing":%q}}`+"\n%s\n", id, pages[id].routing(), pages[id].source(id))
	}
	send(s.T, http.MethodPost, s.direct+"/_bulk", body)
}

// copiesOf returns a page for each topic from first up to end, with the given suffix to its id.
func copiesOf(first, end int, suffixes ...string) map[string]product {
	pages := map[string]product{}
	for topic := first; topic < end; topic++ {
		for _, suffix := range suffixes {
			pages[fmt.Sprint(topic, suffix)] = about(topic)
		}
	}
	return pages
}

// withdraw is the owner's deleting a page.
func (s *shop) withdraw(id string) {
	send(s.T, http.MethodDelete, s.direct+"/_doc/"+id+"?routing="+s.pages[id].routing(), nil)
	delete(s.pages, id)
}

// night returns the next night's script, which is given a crawl of these pages if it reads one.
func (s *shop) night(crawled map[string]product) *exec.Cmd {
	s.day++
	date := fmt.Sprintf("2026-03-%02d", s.day)
	var lines []byte
	for _, id := range slices.Sorted(maps.Keys(crawled)) {
		lines = append(append(lines, must(json.Marshal(page{ID: id, Routing: crawled[id].routing(), Text: crawled[id].text}))...), '\n')
	}
	check(os.WriteFile(s.dir+"/crawl/"+date+".jsonl", lines, 0o666))
	return manualsScript(s.script, s.dir, s.proxied, date)
}

// contents returns the routing and the source of each document, as the engine gives them.
func (s *shop) contents() map[string]string {
	var reply struct {
		Hits struct {
			Hits []struct {
				ID      string          `json:"_id"`
				Routing string          `json:"_routing"`
				Source  json.RawMessage `json:"_source"`
			}
		}
	}
	send(s.T, http.MethodPost, s.direct+"/_refresh", nil)
	check(json.Unmarshal(send(s.T, http.MethodGet, s.direct+"/_search?size=10000", nil), &reply))
	contents := map[string]string{}
	for _, hit := range reply.Hits.Hits {
		contents[hit.ID] = hit.Routing + " " + string(hit.Source)
	}
	return contents
}

// expectHeld checks that every text of the shop can be found, in so many documents that are each as they were fed.
func (s *shop) expectHeld(when string, documents int) map[string]string {
	s.Helper()
	contents := s.contents()
	isFound := map[string]bool{}
	for id, got := range contents {
		p := s.pages[id]
		isFound[p.text] = true
		if want := p.routing() + " " + p.source(id); got != want {
			s.Fatalf("%s, the engine has %s as\n%s\nwant\n%s", when, id, got, want)
		}
	}
	for id, p := range s.pages {
		if !isFound[p.text] {
			s.Fatalf("%s, the text of %s cannot be found", when, id)
		}
	}
	if len(contents) != documents {
		s.Fatalf("%s, the engine has %d documents, want %d", when, len(contents), documents)
	}
	return contents
}

// keeperOf returns the one page on a topic that the engine has.
func keeperOf(contents map[string]string, topic int) string {
	return slices.DeleteFunc(slices.Collect(maps.Keys(copiesOf(topic, topic+1, "a", "b", "c"))), func(id string) bool { return contents[id] == "" })[0]
}

func checkOnlyCopy(t *testing.T, address string, script int) {
	s := newShop(t, address, script)
	s.publish(copiesOf(0, 300, "a", "b", "c"))
	output(t, s.night(s.pages))
	s.expectHeld("after the first night", 300)
	s.publish(copiesOf(300, 320, "a", "b"))
	output(t, s.night(s.pages))
	held := s.expectHeld("after a healthy night", 320)

	if script == crawlScript {
		short := s.night(copiesOf(0, 100, "a", "b", "c"))
		if said, _ := short.CombinedOutput(); short.ProcessState.ExitCode() != 3 {
			t.Fatalf("a short crawl was not stopped:\n%s", said)
		}
		s.expectHeld("after a short crawl", 320)
	}

	// The crawler sees a wall on 40 pages. Where nothing else is read, it has fed the engine with that.
	walled, crawled := map[string]product{}, maps.Clone(s.pages)
	for topic := 0; topic < 280; topic += 7 {
		walled[keeperOf(held, topic)] = product{topic, "We value your privacy, and use cookies. Accept all or manage your choices."}
	}
	maps.Copy(crawled, walled)
	sound := maps.Clone(s.pages)
	if script == pullScript {
		s.publish(walled)
	}
	output(t, s.night(crawled))
	if script == pullScript {
		s.expectHeld("behind a wall", 320+2*len(walled))
		for id := range walled {
			walled[id] = sound[id]
		}
		s.publish(walled)
	} else {
		s.expectHeld("behind a wall", 320)
	}
	output(t, s.night(s.pages))
	held = s.expectHeld("after a wall", 320)

	for topic := range 10 {
		s.withdraw(keeperOf(held, topic))
	}
	for range 2 {
		output(t, s.night(s.pages))
		s.expectHeld("after keepers were lost", 320)
	}

	s.publish(copiesOf(0, 300, "d", "e", "f"))
	before := s.contents()
	killed := s.night(s.pages)
	killed.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	check(killed.Start())
	s.killAtBulk.Store(killed)
	if err := killed.Wait(); err == nil || len(s.contents()) >= len(before) || len(s.contents()) <= 320 {
		t.Fatalf("apply was not killed half-way: %v", err)
	}
	s.expectHeld("after a kill", len(s.contents()))
	output(t, s.night(s.pages))
	s.expectHeld("after the night that follows a kill", 320)

	expect(t, apply(t, s.dir+"/index", "--to", s.proxied, "--undo").Done, 900)
	if !maps.Equal(s.contents(), before) {
		t.Error("after --undo, the engine is not as it was")
	}
}

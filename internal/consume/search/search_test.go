package search

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/batchdedup/batchdedup/internal/consume/worklist"
	"github.com/batchdedup/batchdedup/io/input"
)

// deletes gives changes of the form "id" or "id keeper", for documents that were read at their first version.
func deletes(index string, pairs ...string) func(func(*worklist.Change, error) bool) {
	return func(yield func(*worklist.Change, error) bool) {
		for _, pair := range pairs {
			id, keeper, hasKeeper := strings.Cut(pair, " ")
			c := &worklist.Change{Document: worklist.Document{Address: worklist.Address{Index: index, ID: id}, Version: worklist.Version{Term: 1}}}
			if hasKeeper {
				c.Keeper = &worklist.Document{Address: worklist.Address{Index: index, ID: keeper}, Version: worklist.Version{Term: 1}}
			}
			if !yield(c, nil) {
				return
			}
		}
	}
}

func apply(t *testing.T, s Server, o ApplyOptions, index string, pairs ...string) (*Applied, error) {
	t.Helper()
	o.Fail = func(string, string) {}
	target, err := s.Target(o)
	if err != nil {
		return nil, err
	}
	return target.send(t.Context(), deletes(index, pairs...))
}

func TestOnlySafeDeletesAreSent(t *testing.T) {
	m, server := newMock(t, Elasticsearch, "keeper", "copy", "removed", "orphan", "edited", "new keeper", "its-copy", "raced")
	m.versions["edited"] = 7
	m.versions["new keeper"] = 8
	pairs := []string{"copy keeper", "removed", "orphan lost", "edited keeper",
		"its-copy new keeper", "gone keeper", "raced keeper"}
	if got, err := apply(t, server, ApplyOptions{Options: worklist.Options{DryRun: true}}, "", pairs...); err != nil ||
		got.Done != 3 || len(m.versions) != 8 {
		t.Fatalf("a dry run gave %+v, %v, and left %q", got, err, m.ids())
	}
	m.intercept = func(_ http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/pages/_bulk" {
			m.versions["raced"] = 9
		}
		return false
	}
	got, err := apply(t, server, ApplyOptions{}, "", pairs...)
	if want := "&{false 2 1 {3 [edited its-copy raced]} {1 [orphan]} {0 []}}"; err != nil || fmt.Sprint(got) != want {
		t.Errorf("got %v, %v, want %s", got, err, want)
	}
	if want := []string{"edited", "its-copy", "keeper", "new keeper", "orphan", "raced"}; !slices.Equal(m.ids(), want) {
		t.Errorf("the engine holds %q, want %q", m.ids(), want)
	}
}

func TestEachItemsAnswerIsRead(t *testing.T) {
	m, server := newMock(t, Elasticsearch, "fine", "busy", "swamped", "blocked")
	statuses := map[string][]int{"busy": {429}, "swamped": {503, 503}, "blocked": {403}}
	m.refuse = func(id string) (status int) {
		if len(statuses[id]) > 0 {
			status = statuses[id][0]
			statuses[id] = statuses[id][1:]
		}
		return status
	}
	got, err := apply(t, server, ApplyOptions{}, "", m.ids()...)
	if err == nil || got.Done != 2 || !slices.Equal(got.Failed.IDs, []string{"blocked", "swamped"}) {
		t.Fatalf("got %+v, %v", got, err)
	}
	got, err = apply(t, server, ApplyOptions{}, "", "fine", "busy", "swamped", "blocked")
	if err != nil || got.Done != 2 || got.Absent != 2 || len(m.versions) != 0 {
		t.Errorf("the second call gave %+v, %v", got, err)
	}
}

func TestAnUnwellServerIsNamedAndTheWorkIsFinishedLater(t *testing.T) {
	t.Setenv(userVariable, "ann")
	t.Setenv(passwordVariable, "s3cret")
	for want, fail := range map[string]http.HandlerFunc{
		"429 Too Many Requests": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTooManyRequests) },
		"--timeout":             func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"cannot reach":          func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"does not answer as":    func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<h1>Sign in</h1>") },
		"301 Moved": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/", http.StatusMovedPermanently)
		},
		passwordVariable: func(w http.ResponseWriter, r *http.Request) {
			_, password, _ := r.BasicAuth()
			http.Error(w, password+" in "+r.Header.Get("Authorization"), http.StatusUnauthorized)
		},
	} {
		m, server := newMock(t, Elasticsearch, "a", "b")
		m.intercept = func(w http.ResponseWriter, r *http.Request) bool {
			fail(w, r)
			return true
		}
		hasty := server
		if want == "--timeout" {
			hasty.Timeout = 20 * time.Millisecond
		}
		_, err := apply(t, hasty, ApplyOptions{}, "", "b a")
		said := fmt.Sprint(err, m.warnings)
		if !strings.Contains(said, want) || strings.Contains(said, "s3cret") || strings.Contains(said, "YW5u") {
			t.Errorf("want %q and no credentials: %s", want, said)
		}
		m.Lock()
		m.intercept = nil
		m.Unlock()
		if got, err := apply(t, server, ApplyOptions{}, "", "b a"); err != nil || got.Done != 1 {
			t.Errorf("after %s: %+v, %v", want, got, err)
		}
	}
}

func TestOnlyTheIndexesOfTheURLAreChanged(t *testing.T) {
	m, server := newMock(t, Elasticsearch, "a", "b")
	if _, err := apply(t, server, ApplyOptions{}, "production", "b a"); err == nil || len(m.versions) != 2 {
		t.Errorf("another index: %v", err)
	}
	if _, err := apply(t, server, ApplyOptions{}, "pages-1", "b a"); err != nil || len(m.versions) != 1 {
		t.Errorf("an index of the alias: %v", err)
	}
	server.URL = strings.Replace(server.URL, "//", "//ann:s3cret@", 1)
	if _, err := apply(t, server, ApplyOptions{}, "", "a"); err == nil || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("credentials in the URL: %v", err)
	}
}

func TestAPIKeyAndPrivateCA(t *testing.T) {
	m, server := newMock(t, Elasticsearch, "a")
	m.intercept = func(_ http.ResponseWriter, r *http.Request) bool {
		return r.Header.Get("Authorization") != "ApiKey a2V5"
	}
	secure := httptest.NewTLSServer(m)
	defer secure.Close()
	server.URL = secure.URL + "/pages"
	t.Setenv(keyVariable, "a2V5")
	if _, err := apply(t, server, ApplyOptions{}, "", "a"); err == nil || !strings.Contains(err.Error(), caVariable) {
		t.Errorf("an unknown CA: %v", err)
	}
	file := filepath.Join(t.TempDir(), "ca.pem")
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})
	if err := os.WriteFile(file, certificate, 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv(caVariable, file)
	if got, err := apply(t, server, ApplyOptions{}, "", "a"); err != nil || got.Done != 1 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func pulledIDs(t *testing.T, folder string) (ids []string) {
	t.Helper()
	files, err := input.List(t.Context(), []string{folder}, nil)
	if err != nil {
		t.Fatal(err)
	}
	decoder, _ := zstd.NewReader(nil)
	defer decoder.Close()
	for _, file := range files {
		packed, _ := os.ReadFile(file.Path)
		data, _ := decoder.DecodeAll(packed, nil)
		for line := range bytes.Lines(data) {
			var row map[string]any
			if err := json.Unmarshal(line, &row); err != nil || row["text"] != fmt.Sprint("of ", row["_id"]) {
				t.Fatalf("%s: %v", line, err)
			}
			ids = append(ids, fmt.Sprint(row["_id"]))
		}
	}
	return ids
}

func TestPullResumesAtTheSameMoment(t *testing.T) {
	for _, api := range []API{Elasticsearch, OpenSearch} {
		for _, expires := range []bool{false, true} {
			m, server := newMock(t, api, strings.Split("abcdefghijklmnopq", "")...)
			server.Retries = 0
			want := m.ids()
			requests := 0
			m.intercept = func(w http.ResponseWriter, _ *http.Request) bool {
				requests++
				if requests == 8 {
					w.WriteHeader(http.StatusBadGateway)
				}
				return requests == 8
			}
			o := PullOptions{Out: t.TempDir(), PageSize: 2, partSize: 1}
			if _, err := server.Pull(t.Context(), o); err == nil {
				t.Fatal("the pull did not fail")
			}
			if _, err := input.List(t.Context(), []string{o.Out + "/*.zst"}, nil); err == nil {
				t.Error("half a pull can be read as input")
			}
			m.versions = map[string]int64{"z": 0}
			if expires {
				m.moment = nil
				want = m.ids()
			}
			got, err := server.Pull(t.Context(), o)
			if err != nil || (got.Resumed == 0) != expires || !slices.Equal(pulledIDs(t, o.Out), want) || m.moment != nil {
				t.Errorf("%s, expires %v: %+v, %v, %q", api, expires, got, err, pulledIDs(t, o.Out))
			}
			if _, err := server.Pull(t.Context(), o); err == nil {
				t.Error("a finished pull was replaced without --overwrite")
			}
		}
	}
}

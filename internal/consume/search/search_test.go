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
	"github.com/batchdedup/batchdedup/stages"
)

// judged runs a job on some rows, and returns its result.
func judged(t *testing.T, config stages.Config, rows ...object) string {
	t.Helper()
	var lines []byte
	for _, row := range rows {
		lines = append(append(lines, encode(row)...), '\n')
	}
	dir := t.TempDir()
	config.Inputs, config.Out = []string{dir + "/rows.jsonl"}, dir+"/result"
	if err := os.WriteFile(config.Inputs[0], lines, 0o666); err != nil {
		t.Fatal(err)
	}
	if _, err := stages.Run(t.Context(), config); err != nil {
		t.Fatal(err)
	}
	return config.Out
}

// pulled returns the result of a pull from an index, in which each list of ids has one text, and each document its first version.
func pulled(t *testing.T, index string, groups ...[]string) string {
	var rows []object
	for _, ids := range groups {
		for _, id := range ids {
			rows = append(rows, object{"_index": index, "_id": id, "_seq_no": 0, "_primary_term": 1, "text": "like " + ids[0]})
		}
	}
	return judged(t, stages.Config{}, rows...)
}

func apply(t *testing.T, s Server, from string, change ...func(*ApplyOptions)) (*Applied, error) {
	t.Helper()
	o := ApplyOptions{Options: worklist.Options{From: from, Action: worklist.Delete}, Fail: func(string, string) {}}
	for _, change := range change {
		change(&o)
	}
	return s.Apply(t.Context(), o)
}

func dryRun(o *ApplyOptions) { o.DryRun = true }
func undo(o *ApplyOptions)   { o.Undo = true }

func TestOnlySafeDeletesAreSent(t *testing.T) {
	m, server := newMock(t, Elasticsearch, "keeper", "copy", "orphan", "edited", "new keeper", "its-copy", "raced")
	m.versions["edited"] = 7
	m.versions["new keeper"] = 8
	result := pulled(t, "pages",
		[]string{"keeper", "copy", "edited", "gone", "raced"}, []string{"lost", "orphan"}, []string{"new keeper", "its-copy"})
	if got, err := apply(t, server, result, dryRun); err != nil || got.Done != 2 || len(m.versions) != 7 {
		t.Fatalf("a dry run gave %+v, %v, and left %q", got, err, m.ids())
	}
	m.intercept = func(_ http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/pages/_bulk" {
			m.versions["raced"] = 9
		}
		return false
	}
	got, err := apply(t, server, result)
	outcome := fmt.Sprint(got.Deleted.IDs, got.Absent, got.Changed.IDs, got.NoKeeper.IDs)
	if want := "[copy] 1 [edited its-copy raced] [orphan]"; err != nil || outcome != want {
		t.Errorf("got %s, %v, want %s", outcome, err, want)
	}
	if want := []string{"edited", "its-copy", "keeper", "new keeper", "orphan", "raced"}; !slices.Equal(m.ids(), want) {
		t.Errorf("the engine holds %q, want %q", m.ids(), want)
	}
}

func TestEachItemsAnswerIsRead(t *testing.T) {
	m, server := newMock(t, Elasticsearch, "keeper", "fine", "busy", "swamped", "blocked")
	result := pulled(t, "pages", []string{"keeper", "fine", "busy", "swamped", "blocked"})
	statuses := map[string][]int{"busy": {429}, "swamped": {503, 503}, "blocked": {403}}
	m.refuse = func(id string) (status int) {
		if len(statuses[id]) > 0 {
			status = statuses[id][0]
			statuses[id] = statuses[id][1:]
		}
		return status
	}
	got, err := apply(t, server, result)
	if err == nil || got.Done != 2 || !slices.Equal(got.Failed.IDs, []string{"blocked", "swamped"}) {
		t.Fatalf("got %+v, %v", got, err)
	}
	if text := savedText(t, result); strings.Contains(text, `"blocked"`) {
		t.Errorf("a document that could not be deleted is still saved:\n%s", text)
	}
	got, err = apply(t, server, result)
	if err != nil || got.Done != 2 || got.Absent != 2 || len(m.versions) != 1 {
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
		result := pulled(t, "pages", []string{"a", "b"})
		hasty := server
		if want == "--timeout" {
			hasty.Timeout = 20 * time.Millisecond
		}
		_, err := apply(t, hasty, result)
		said := fmt.Sprint(err, m.warnings)
		if !strings.Contains(said, want) || strings.Contains(said, "s3cret") || strings.Contains(said, "YW5u") {
			t.Errorf("want %q and no credentials: %s", want, said)
		}
		m.Lock()
		m.intercept = nil
		m.Unlock()
		if got, err := apply(t, server, result); err != nil || got.Done != 1 {
			t.Errorf("after %s: %+v, %v", want, got, err)
		}
	}
}

func TestOnlyTheIndexesOfTheURLAreChanged(t *testing.T) {
	m, server := newMock(t, Elasticsearch, "a", "b")
	result := pulled(t, "pages-1", []string{"a", "b"})
	if _, err := apply(t, server, result); err == nil || len(m.versions) != 2 {
		t.Errorf("another index: %v", err)
	}
	m.mappings = object{"pages-1": object{}}
	if _, err := apply(t, server, result); err != nil || len(m.versions) != 1 {
		t.Errorf("an index of the alias: %v", err)
	}
	server.URL = strings.Replace(server.URL, "//", "//ann:s3cret@", 1)
	if _, err := apply(t, server, result); err == nil || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("credentials in the URL: %v", err)
	}
}

func TestAPIKeyAndPrivateCA(t *testing.T) {
	m, server := newMock(t, Elasticsearch, "a", "b")
	result := pulled(t, "pages", []string{"a", "b"})
	m.intercept = func(_ http.ResponseWriter, r *http.Request) bool {
		return r.Header.Get("Authorization") != "ApiKey a2V5"
	}
	secure := httptest.NewTLSServer(m)
	defer secure.Close()
	server.URL = secure.URL + "/pages"
	t.Setenv(keyVariable, "a2V5")
	if _, err := apply(t, server, result); err == nil || !strings.Contains(err.Error(), caVariable) {
		t.Errorf("an unknown CA: %v", err)
	}
	file := filepath.Join(t.TempDir(), "ca.pem")
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})
	if err := os.WriteFile(file, certificate, 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv(caVariable, file)
	if got, err := apply(t, server, result); err != nil || got.Done != 1 {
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

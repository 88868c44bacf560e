package search

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"
)

// A mock is an index named pages. It answers as Elasticsearch does, or as OpenSearch with three shards.
type mock struct {
	sync.Mutex
	api       API
	versions  map[string]int64
	texts     map[string]string                                 // of the documents that have one
	indexOf   map[string]string                                 // of the documents that are not in pages
	views     map[string]int                                    // another field
	mappings  object                                            // by the names of the indexes
	aliases   object                                            // of pages
	moment    []string                                          // the ids in the open point in time
	intercept func(w http.ResponseWriter, r *http.Request) bool // reports whether it has answered
	refuse    func(id string) (status int)                      // of an item, or 0
	warnings  []string
}

func newMock(t *testing.T, api API, ids ...string) (*mock, Server) {
	m := &mock{api: api, versions: map[string]int64{}, refuse: func(string) int { return 0 }}
	m.texts = map[string]string{}
	m.views = map[string]int{}
	m.indexOf = map[string]string{}
	m.mappings = object{"pages": object{}}
	for _, id := range ids {
		m.versions[id] = 0
	}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	warn := func(message string) { m.warnings = append(m.warnings, message) }
	return m, Server{URL: server.URL + "/pages", Timeout: time.Minute, Retries: 1, Warn: warn}
}

func (m *mock) ids() []string { return slices.Sorted(maps.Keys(m.versions)) }

type object = map[string]any

func (m *mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.Lock()
	defer m.Unlock()
	body, _ := io.ReadAll(r.Body)
	if m.intercept != nil && m.intercept(w, r) {
		return
	}
	var reply any = object{}
	opening := map[API]string{Elasticsearch: "/pages/_pit", OpenSearch: "/pages/_search/point_in_time"}[m.api]
	switch r.URL.Path {
	case "/":
		reply = object{"version": object{"distribution": map[API]string{OpenSearch: "opensearch"}[m.api]}}
	case opening:
		m.moment = m.ids()
		reply = object{map[API]string{Elasticsearch: "id", OpenSearch: "pit_id"}[m.api]: "moment"}
	case "/_pit", "/_search/point_in_time":
		m.moment = nil
	case "/_search":
		if m.moment == nil {
			w.WriteHeader(http.StatusNotFound)
		}
		reply = m.search(body)
	case "/pages/_mget":
		reply = m.get(body)
	case "/pages/_bulk":
		reply = m.bulk(body)
	case "/pages/_mapping":
		reply = m.mappings
	case "/pages/_alias":
		reply = object{"pages": object{"aliases": m.aliases}}
	case "/pages/_refresh":
	default:
		w.WriteHeader(http.StatusBadRequest)
	}
	_, _ = w.Write(encode(reply))
}

func (m *mock) search(body []byte) object {
	var query struct {
		Size  int
		After []int `json:"search_after"`
	}
	_ = json.Unmarshal(body, &query)
	hits := []object{}
	for i, id := range m.moment {
		if m.api == OpenSearch {
			i /= 3
		}
		if len(hits) < query.Size && (query.After == nil || i > query.After[0]) {
			hits = append(hits, object{"_index": "pages", "_id": id, "_source": object{"text": "of " + id}, "sort": []int{i}})
		}
	}
	return object{"hits": object{"total": object{"value": len(m.moment)}, "hits": hits}}
}

func (m *mock) get(body []byte) object {
	var asked struct{ Docs []elasticTarget }
	_ = json.Unmarshal(body, &asked)
	var docs []object
	for _, d := range asked.Docs {
		version, found := m.versions[d.ID]
		index := cmp.Or(m.indexOf[d.ID], "pages")
		found = found && (index == "pages" || d.Index == "pages" || d.Index == index)
		source := object{}
		if text, ok := m.texts[d.ID]; ok {
			source["text"] = text
		}
		if views := m.views[d.ID]; views > 0 {
			source["views"] = views
		}
		docs = append(docs, object{"found": found, "_index": index, "_seq_no": version, "_primary_term": 1, "_source": source})
	}
	return object{"docs": docs}
}

func (m *mock) bulk(body []byte) object {
	var items []object
	for lines := json.NewDecoder(bytes.NewReader(body)); lines.More(); {
		var action struct{ Delete, Create, Index elasticTarget }
		_ = lines.Decode(&action)
		if d := cmp.Or(action.Create, action.Index); d.ID != "" {
			var source struct {
				Text  string
				Views int
			}
			_ = lines.Decode(&source)
			id := d.ID
			if version, exists := m.versions[id]; exists && (d.Number == nil || *d.Number != version) {
				items = append(items, object{"create": object{"status": http.StatusConflict}})
				continue
			}
			m.views[id] = source.Views
			m.versions[id] = 100
			m.texts[id] = source.Text
			m.indexOf[id] = d.Index
			items = append(items, object{"create": object{"status": http.StatusCreated}})
			continue
		}
		d := action.Delete
		status := m.refuse(d.ID)
		if status == 0 && d.Number != nil && *d.Number != m.versions[d.ID] {
			status = http.StatusConflict
		} else if status == 0 {
			status = http.StatusOK
			delete(m.versions, d.ID)
		}
		items = append(items, object{"delete": object{"status": status, "error": object{"type": "some_exception"}}})
	}
	return object{"items": items}
}

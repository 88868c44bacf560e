package search

// An index is read through a point in time, which the server keeps unchanged while it is paged through.

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/batchdedup/batchdedup/io/corpus"
)

const (
	keepAlive   = "30m"  // how long a point in time outlives its last request, and so how late a pull can resume
	largestPage = 10_000 // the default of index.max_result_window
)

// A cursor is a place in a point in time.
type cursor struct {
	API   API             `json:"api"`
	PIT   string          `json:"pit"`
	After json.RawMessage `json:"after,omitempty"`
	Total int64           `json:"total"` // documents in the point in time, known from the first page on
}

type hit struct {
	Index   string          `json:"_index"`
	ID      string          `json:"_id"`
	Routing string          `json:"_routing"`
	Number  int64           `json:"_seq_no"`
	Term    int64           `json:"_primary_term"`
	Source  json.RawMessage `json:"_source,omitempty"`
	Sort    json.RawMessage `json:"sort,omitempty"`
}

// A pager reads an index page by page.
type pager struct {
	*client
	fields []string
	size   int
}

func (p *pager) open(ctx context.Context) (cursor, error) {
	at := cursor{API: p.API}
	if at.API == "" {
		var about struct{ Version struct{ Distribution string } }
		err := p.call(ctx, request{method: http.MethodGet, path: "/"}, &about)
		if statusOf(err) == http.StatusForbidden {
			return at, fmt.Errorf("%w; with --api elasticsearch or opensearch, the server need not be asked which it is", err)
		} else if err != nil {
			return at, err
		}
		at.API = Elasticsearch
		if about.Version.Distribution == string(OpenSearch) {
			at.API = OpenSearch
		}
	}
	// Without a refresh, what was fed a moment ago would look removed. A reader may lack the right to ask for one.
	err := p.call(ctx, request{method: http.MethodPost, path: p.path("_refresh")}, new(struct{}))
	if err != nil && statusOf(err) != http.StatusForbidden {
		return at, err
	}
	endpoint := "_pit?keep_alive=" + keepAlive
	if at.API == OpenSearch {
		endpoint = "_search/point_in_time?allow_partial_pit_creation=false&keep_alive=" + keepAlive
	}
	var reply struct {
		ID  string
		PIT string `json:"pit_id"`
	}
	err = p.call(ctx, request{method: http.MethodPost, path: p.path(endpoint)}, &reply)
	at.PIT = cmp.Or(reply.ID, reply.PIT)
	if err == nil && at.PIT == "" {
		err = fmt.Errorf("%s opened no point in time", p.URL)
	}
	return at, err
}

// close frees a point in time, which would otherwise expire.
func (p *pager) close(ctx context.Context, at cursor) {
	r := request{method: http.MethodDelete, path: "/_pit", body: encode(map[string]string{"id": at.PIT})}
	if at.API == OpenSearch {
		r.path = "/_search/point_in_time"
		r.body = encode(map[string][]string{"pit_id": {at.PIT}})
	}
	_, _ = p.send(ctx, r)
}

// next returns the hits after a cursor, and moves it. There are none at the end.
func (p *pager) next(ctx context.Context, at *cursor) ([]hit, error) {
	smallest := 1 // a page that is known to be needed
	for {
		hits, err := p.search(ctx, at)
		if errors.Is(err, errLargeReply) && p.size > smallest {
			p.size = max(p.size/2, smallest)
			continue
		}
		if err != nil || len(hits) == 0 {
			return nil, err
		}
		// In OpenSearch each shard has a document of a given sort value, and the next page starts after all of them.
		// So those that end a full page are left for the next.
		if at.API == OpenSearch && len(hits) == p.size {
			last := hits[len(hits)-1].Sort
			for len(hits) > 0 && bytes.Equal(hits[len(hits)-1].Sort, last) {
				hits = hits[:len(hits)-1]
			}
		}
		if len(hits) > 0 {
			at.After = hits[len(hits)-1].Sort
			return hits, nil
		}
		if p.size >= largestPage {
			return nil, corpus.BadInputf("%s has over %d shards; pull its indexes one by one", p.URL, largestPage)
		}
		smallest = p.size + 1
		p.size = min(2*p.size, largestPage)
	}
}

func (p *pager) search(ctx context.Context, at *cursor) ([]hit, error) {
	query := map[string]any{
		"pit":                 map[string]string{"id": at.PIT, "keep_alive": keepAlive},
		"size":                p.size,
		"sort":                []string{"_shard_doc"},
		"seq_no_primary_term": true,
		"track_total_hits":    at.After == nil,
	}
	if at.API == OpenSearch {
		query["sort"] = []string{"_doc"}
	}
	if at.After != nil {
		query["search_after"] = at.After
	}
	if len(p.fields) > 0 {
		query["_source"] = p.fields
	}
	var reply struct {
		PIT      string               `json:"pit_id"`
		TimedOut bool                 `json:"timed_out"`
		Shards   struct{ Failed int } `json:"_shards"`
		Hits     *struct {
			Total struct{ Value int64 }
			Hits  []hit
		}
	}
	r := request{method: http.MethodPost, path: "/_search?allow_partial_search_results=false", body: encode(query)}
	switch err := p.call(ctx, r, &reply); {
	case err != nil:
		return nil, err
	case reply.Hits == nil || reply.TimedOut || reply.Shards.Failed > 0:
		return nil, fmt.Errorf("%s answered for only some of its shards; run the same command once it is well", p.URL)
	}
	at.PIT = cmp.Or(reply.PIT, at.PIT)
	if at.After == nil {
		at.Total = reply.Hits.Total.Value
	}
	return reply.Hits.Hits, nil
}

// appendRow writes a hit as one line of JSON, with the fields of its source beside the engine's own.
func (h hit) appendRow(row *bytes.Buffer) error {
	source := h.Source
	if !bytes.HasPrefix(source, []byte("{")) {
		return corpus.BadInputf("the document %q has no _source, so its text cannot be read", h.ID)
	}
	h.Source = nil
	h.Sort = nil
	row.Write(bytes.TrimSuffix(encode(h), []byte("}")))
	start := row.Len()
	if err := json.Compact(row, source); err != nil {
		return err
	}
	if row.Len() == start+len("{}") {
		row.Truncate(start)
		row.WriteByte('}')
	} else {
		row.Bytes()[start] = ','
	}
	return row.WriteByte('\n')
}

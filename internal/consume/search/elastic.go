package search

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/batchdedup/batchdedup/internal/consume/worklist"
	"github.com/batchdedup/batchdedup/io/corpus"
)

// elastic is the dialect of Elasticsearch and OpenSearch.
type elastic struct {
	*client
	body    Body
	indexes map[string]any // those that the URL stands for, once they are needed
}

// An elasticTarget names a document in _mget and _bulk.
type elasticTarget struct {
	Index   string `json:"_index,omitempty"`
	ID      string `json:"_id"`
	Routing string `json:"routing,omitempty"`
	Number  *int64 `json:"if_seq_no,omitempty"`
	Term    int64  `json:"if_primary_term,omitempty"`
}

// path gives the path of an endpoint of the index.
func (c *client) path(endpoint string) string {
	if c.collection == "" {
		return "/" + endpoint
	}
	return "/" + url.PathEscape(c.collection) + "/" + endpoint
}

// checkIndex makes sure that nothing is sent to an index that the URL does not name, itself or by an alias or pattern.
func (e *elastic) checkIndex(ctx context.Context, index string) error {
	if index == "" && e.collection == "" {
		return corpus.BadInputf("end the URL with the name of the index, as the input had no column _index")
	}
	if index == "" || e.collection == "" || index == e.collection {
		return nil
	}
	if e.indexes == nil {
		if err := e.call(ctx, request{method: http.MethodGet, path: e.path("_alias")}, &e.indexes); err != nil {
			return err
		}
	}
	if _, named := e.indexes[index]; !named {
		return corpus.BadInputf("the input came from the index %q, which %s does not name; "+
			"to change that one instead, add --collection %s",
			index, e.URL, e.collection)
	}
	return nil
}

// lookUp uses _mget, which unlike a search sees every write at once.
func (e *elastic) lookUp(ctx context.Context, addresses []worklist.Address) ([]answer, error) {
	targets := make([]elasticTarget, len(addresses))
	for i, a := range addresses {
		if err := e.checkIndex(ctx, a.Index); err != nil {
			return nil, err
		}
		targets[i] = elasticTarget{Index: a.Index, ID: a.ID, Routing: a.Routing}
	}
	var reply struct {
		Docs []struct {
			Found  bool
			Number int64 `json:"_seq_no"`
			Term   int64 `json:"_primary_term"`
			Error  *fault
		}
	}
	body := encode(map[string]any{"docs": targets})
	if err := e.call(ctx, request{method: http.MethodPost, path: e.path("_mget?_source=false"), body: body}, &reply); err != nil {
		return nil, err
	}
	if len(reply.Docs) != len(addresses) {
		return nil, fmt.Errorf("%s answered for %d of %d documents", e.URL, len(reply.Docs), len(addresses))
	}
	answers := make([]answer, len(addresses))
	for i, d := range reply.Docs {
		switch {
		case d.Error != nil && d.Error.Type == "index_not_found_exception":
			return nil, fmt.Errorf("%s has no index %q", e.root, cmp.Or(addresses[i].Index, e.collection))
		case d.Error != nil:
			answers[i] = answer{status: http.StatusServiceUnavailable, reason: e.excerpt([]byte(d.Error.String()))}
		case d.Found:
			answers[i] = answer{status: http.StatusOK, version: worklist.Version{Number: d.Number, Term: d.Term}}
		default:
			answers[i] = answer{status: http.StatusNotFound}
		}
	}
	return answers, nil
}

func (e *elastic) change(ctx context.Context, changes []*worklist.Change) ([]answer, error) {
	var reply struct {
		Items []map[string]struct { // by the name of the action
			Status int
			Error  fault
		}
	}
	bulk := request{method: http.MethodPost, path: e.path("_bulk"), contentType: "application/x-ndjson", body: e.body.of(changes)}
	if err := e.call(ctx, bulk, &reply); err != nil {
		return nil, err
	}
	var answers []answer
	for _, item := range reply.Items {
		for _, outcome := range item {
			answers = append(answers, answer{status: outcome.Status, reason: e.excerpt([]byte(outcome.Error.String()))})
		}
	}
	if len(answers) != len(changes) {
		return nil, fmt.Errorf("%s answered for %d of %d documents", e.URL, len(answers), len(changes))
	}
	return answers, nil
}

// finish has nothing to do, as an index refreshes by itself.
func (e *elastic) finish(context.Context) error { return nil }

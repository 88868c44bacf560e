package search

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"

	"github.com/batchdedup/batchdedup/internal/consume/worklist"
	"github.com/batchdedup/batchdedup/io/corpus"
)

// solr is the dialect of Solr, which answers for a request as a whole and stops at its first error.
type solr struct {
	*client
	body Body
	key  string
}

// lookUp uses the real-time get, which sees what is not yet committed. One request takes one route.
func (s *solr) lookUp(ctx context.Context, addresses []worklist.Address) ([]answer, error) {
	idsByRoute := map[string][]string{}
	for _, a := range addresses {
		idsByRoute[a.Routing] = append(idsByRoute[a.Routing], a.ID)
	}
	versions := map[worklist.Address]worklist.Version{}
	for route, ids := range idsByRoute {
		if err := s.get(ctx, route, ids, versions); err != nil {
			return nil, err
		}
	}
	answers := make([]answer, len(addresses))
	for i, a := range addresses {
		answers[i].status = http.StatusNotFound
		if version, found := versions[worklist.Address{ID: a.ID, Routing: a.Routing}]; found {
			answers[i] = answer{status: http.StatusOK, version: version}
		}
	}
	return answers, nil
}

func (s *solr) get(ctx context.Context, route string, ids []string, versions map[worklist.Address]worklist.Version) error {
	// Unlike ids, id takes any text as it is. An empty ids asks for a list even where there is one id.
	form := url.Values{"id": ids, "ids": {""}, "fl": {s.key + ",_version_"}, "wt": {"json"}}
	if route != "" {
		form.Set("_route_", route)
	}
	var reply struct {
		Response *struct{ Docs []map[string]json.RawMessage }
	}
	get := request{http.MethodPost, s.path("get"), "application/x-www-form-urlencoded; charset=UTF-8", []byte(form.Encode())}
	if err := s.call(ctx, get, &reply); err != nil {
		return err
	}
	if reply.Response == nil {
		return fmt.Errorf("%s does not answer as Solr does", s.URL)
	}
	for _, d := range reply.Response.Docs {
		if d[s.key] == nil {
			return corpus.BadInputf("the documents of %s have no field %q; name the unique key with --key", s.URL, s.key)
		}
		var id string
		if json.Unmarshal(d[s.key], &id) != nil {
			id = string(d[s.key]) // a number
		}
		var version worklist.Version
		_ = json.Unmarshal(d["_version_"], &version.Number) // a schema need not have versions
		versions[worklist.Address{ID: id, Routing: route}] = version
	}
	return nil
}

func (s *solr) change(ctx context.Context, changes []*worklist.Change) ([]answer, error) {
	err := s.update(ctx, s.body.of(changes))
	outcome := answer{status: http.StatusOK}
	if err != nil {
		outcome = answer{status: statusOf(err), reason: err.Error()}
	}
	switch {
	case outcome.status == http.StatusBadRequest && len(changes) > 1: // find the documents at fault
		first, err := s.change(ctx, changes[:len(changes)/2])
		if err != nil {
			return first, err
		}
		second, err := s.change(ctx, changes[len(changes)/2:])
		return append(first, second...), err
	case err != nil && outcome.status != http.StatusBadRequest && outcome.status != http.StatusConflict:
		return nil, err
	}
	answers := make([]answer, len(changes))
	for i := range answers {
		answers[i] = outcome
	}
	return answers, nil
}

func (s *solr) update(ctx context.Context, body []byte) error {
	var reply struct {
		ResponseHeader *struct{ Errors []json.RawMessage }
	}
	switch err := s.call(ctx, request{method: http.MethodPost, path: s.path("update?wt=json"), body: body}, &reply); {
	case err != nil:
		return err
	case reply.ResponseHeader == nil:
		return fmt.Errorf("%s does not answer as Solr does", s.URL)
	case len(reply.ResponseHeader.Errors) > 0: // a tolerant update chain answers 200 all the same
		return &refusal{status: http.StatusBadRequest, message: s.excerpt(reply.ResponseHeader.Errors[0])}
	}
	return nil
}

// finish commits even if nothing was sent, as an earlier call may have failed before its commit.
func (s *solr) finish(ctx context.Context) error {
	return s.update(ctx, []byte(`{"commit":{}}`))
}

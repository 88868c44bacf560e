package search

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/batchdedup/batchdedup/internal/consume/worklist"
	"github.com/batchdedup/batchdedup/io/corpus"
)

// solr is the dialect of Solr, which answers for a request as a whole and stops at its first error.
type solr struct {
	*client
	options *ApplyOptions
	router  router
}

func (s *solr) names(string) bool { return true }

func (s *solr) filtersOf(string) filters { return filters{} }

func (s *solr) soleIndex() string { return "" }

// lookUp uses the real-time get, which sees what is not yet committed. One request takes one route.
func (s *solr) lookUp(ctx context.Context, addresses []worklist.Address, withSource bool) ([]answer, error) {
	idsByRoute := map[string][]string{}
	for _, address := range addresses {
		if err := s.router.checkRoute(address); err != nil {
			return nil, err
		}
		idsByRoute[address.Routing] = append(idsByRoute[address.Routing], address.ID)
	}
	found := map[worklist.Address]answer{}
	for route, ids := range idsByRoute {
		if err := s.get(ctx, route, ids, withSource, found); err != nil {
			return nil, err
		}
	}
	answers := make([]answer, len(addresses))
	for i, address := range addresses {
		answers[i] = found[address]
		answers[i].status = cmp.Or(answers[i].status, http.StatusNotFound)
	}
	return answers, nil
}

func (s *solr) get(ctx context.Context, route string, ids []string, withSource bool, found map[worklist.Address]answer) error {
	key := s.options.Key
	// Unlike ids, id takes any text as it is. An empty ids asks for a list even where there is one id.
	form := url.Values{"id": ids, "ids": {""}, "fl": {key + ",_version_"}, "wt": {"json"}}
	if withSource {
		form.Set("fl", "*")
	}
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
	for _, fields := range reply.Response.Docs {
		if fields[key] == nil {
			return corpus.BadInputf("the documents of %s have no field %q; name the unique key with --key", s.URL, key)
		}
		held := worklist.Document{Address: worklist.Address{Routing: route}}
		if json.Unmarshal(fields[key], &held.ID) != nil {
			held.ID = string(fields[key]) // a number
		}
		_ = json.Unmarshal(fields["_version_"], &held.Version.Number) // a schema need not have versions
		maps.DeleteFunc(fields, func(name string, _ json.RawMessage) bool { return slices.Contains(solrOwnFields, name) })
		found[held.Address] = answer{status: http.StatusOK, held: held, source: encode(fields)}
	}
	return nil
}

func (s *solr) change(ctx context.Context, changes []*worklist.Change) ([]answer, error) {
	body := BodyFor(&s.options.Options)
	if s.options.IsUpdate() {
		body = solrUpdates(&s.options.Options, s.router.Field)
	}
	return s.write(ctx, 0, len(changes), func(first, end int) []byte { return body.of(changes[first:end]) })
}

func (s *solr) create(ctx context.Context, targets []worklist.Document, sources []json.RawMessage) ([]answer, error) {
	documents := make([]json.RawMessage, len(sources))
	for i, source := range sources {
		version := cmp.Or(targets[i].Version.Number, -1) // -1 means that the document must not exist
		documents[i] = fmt.Appendf(nil, `{"_version_":%d,%s`, version, source[1:])
	}
	return s.write(ctx, 0, len(documents), func(first, end int) []byte { return encode(documents[first:end]) })
}

// write sends the elements from first up to end. If Solr refuses them, it finds the ones at fault by halves.
func (s *solr) write(ctx context.Context, first, end int, body func(first, end int) []byte) ([]answer, error) {
	err := s.update(ctx, body(first, end))
	outcome := answer{status: http.StatusOK}
	if err != nil {
		outcome = answer{status: statusOf(err), reason: err.Error()}
	}
	switch middle := (first + end) / 2; {
	case outcome.status == http.StatusBadRequest && middle > first:
		answers, err := s.write(ctx, first, middle, body)
		if err != nil {
			return answers, err
		}
		more, err := s.write(ctx, middle, end, body)
		return append(answers, more...), err
	case err != nil && outcome.status != http.StatusBadRequest && outcome.status != http.StatusConflict:
		return nil, err
	}
	return slices.Repeat([]answer{outcome}, end-first), nil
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

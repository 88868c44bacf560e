package search

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/internal/consume/worklist"
	"github.com/batchdedup/batchdedup/io/corpus"
)

// elastic is the dialect of Elasticsearch and OpenSearch.
type elastic struct {
	*client
	options *ApplyOptions
	indexes map[string]bool    // those that the URL stands for; if it names none, those that have been met
	filters map[string]filters // by index

	asksForVectors bool // an index has some, and the engine has not refused vectorsParameter
}

// vectorsParameter must be false for Elasticsearch to give the vectors of a document, from release 9.2 on.
// Earlier releases give them anyway, and refuse the parameter.
const vectorsParameter = "_source_exclude_vectors"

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

// A mapping describes the fields of an index, or of an object in it.
type mapping struct {
	Source struct {
		Enabled            *bool
		Includes, Excludes []string
	} `json:"_source"`
	Type       string
	Properties map[string]mapping
}

// hasType reports whether any field has one of the types.
func (m mapping) hasType(types ...string) bool {
	return slices.Contains(types, m.Type) ||
		slices.ContainsFunc(slices.Collect(maps.Values(m.Properties)), func(inner mapping) bool { return inner.hasType(types...) })
}

func (m mapping) has(field string) bool {
	name, rest, isNested := strings.Cut(field, ".")
	inner, found := m.Properties[name]
	return found && (!isNested || inner.has(rest))
}

// omitted says what _source leaves out of a document, if anything.
func (m mapping) omitted() string {
	switch source := m.Source; {
	case source.Enabled != nil && !*source.Enabled:
		return "keeps no _source"
	case len(source.Excludes) > 0:
		return fmt.Sprintf("leaves %s out of _source", strings.Join(source.Excludes, ", "))
	case len(source.Includes) > 0 && !slices.Contains(source.Includes, "*"):
		return fmt.Sprintf("leaves all but %s out of _source", strings.Join(source.Includes, ", "))
	}
	return ""
}

func (e *elastic) prepare(ctx context.Context) error {
	if e.collection == "" {
		return nil
	}
	return e.prepareIndexes(ctx, e.collection)
}

// prepareIndexes checks the mappings of the indexes that a name stands for, and does what deletes or updates need first.
func (e *elastic) prepareIndexes(ctx context.Context, name string) error {
	var reply map[string]struct{ Mappings mapping }
	if err := e.call(ctx, request{method: http.MethodGet, path: "/" + url.PathEscape(name) + "/_mapping"}, &reply); err != nil {
		return err
	}
	indexes := slices.Sorted(maps.Keys(reply))
	for _, index := range indexes {
		e.indexes[index] = true
		e.asksForVectors = e.asksForVectors || reply[index].Mappings.hasType("dense_vector", "sparse_vector", "rank_vectors")
		if omitted := reply[index].Mappings.omitted(); omitted != "" && e.options.needsWholeDocuments() {
			return e.options.errFieldsLost(fmt.Sprintf("the index %q %s", index, omitted))
		}
		if reply[index].Mappings.hasType("join") && e.options.deletes() {
			return corpus.BadInputf("the index %q has a join field, and a parent that is deleted would leave its children behind; "+
				"use --action group, or prune the documents before you feed them", index)
		}
	}
	if e.options.deletes() {
		return e.readFilters(ctx, name, e.filters)
	}
	for _, index := range indexes {
		if err := e.mapField(ctx, index, reply[index].Mappings); err != nil {
			return err
		}
	}
	return nil
}

// mapField maps the field that updates will set. An engine that guessed would make it text, on which results cannot be collapsed.
func (e *elastic) mapField(ctx context.Context, index string, mapped mapping) error {
	field := e.options.FieldName()
	if field == "" || e.options.DryRun || mapped.has(field) {
		return nil
	}
	kind := map[string]string{worklist.Group: "keyword", worklist.Cluster: "long"}[e.options.Action]
	body := fmt.Appendf(nil, `{"properties":{%s:{"type":%q}}}`, encode(field), kind)
	return e.call(ctx, request{method: http.MethodPut, path: "/" + url.PathEscape(index) + "/_mapping", body: body}, new(struct{}))
}

func (e *elastic) names(index string) bool { return e.collection == "" || e.indexes[index] }

func (e *elastic) filtersOf(index string) filters { return e.filters[index] }

func (e *elastic) soleIndex() string {
	if names := slices.Collect(maps.Keys(e.indexes)); len(names) == 1 {
		return names[0]
	}
	return ""
}

// placesOf returns the indexes in which to look for a document that was read from the given one, the latest first.
// Nothing is sent to an index that the URL does not name, itself or by an alias, a data stream or a pattern.
func (e *elastic) placesOf(ctx context.Context, index string) (places []string, isMoved bool, err error) {
	isOwn := index == "" || index == e.collection
	switch {
	case e.indexes[index]:
		return []string{index}, false, nil
	case e.collection == "" && index == "":
		return nil, false, corpus.BadInputf("end the URL with the name of the index, as the input had no column _index")
	case e.collection == "":
		err := e.prepareIndexes(ctx, index)
		e.indexes[index] = true
		return []string{index}, false, err
	case e.indexes[e.collection] && !isOwn:
		return nil, false, corpus.BadInputf("the input came from the index %q, which %s does not name; "+
			"to change that one instead, add --collection %s", index, e.URL, e.collection)
	}
	places = slices.Sorted(maps.Keys(e.indexes))
	slices.Reverse(places)
	if len(places) == 1 && !isBackingIndex(places[0]) && !strings.ContainsAny(e.collection, "*,") {
		places[0] = e.collection // an alias may have a routing of its own
	}
	return places, !isOwn, nil
}

// isBackingIndex reports whether an index belongs to a data stream.
func isBackingIndex(index string) bool { return strings.HasPrefix(index, ".ds-") }

// lookUp asks for each document in one of its places after another, until it is found.
func (e *elastic) lookUp(ctx context.Context, addresses []worklist.Address, withSource bool) ([]answer, error) {
	answers := make([]answer, len(addresses))
	for round := 0; ; round++ {
		var asked []*answer
		var targets []elasticTarget
		for i, address := range addresses {
			if round > 0 && answers[i].status != http.StatusNotFound {
				continue
			}
			places, isMoved, err := e.placesOf(ctx, address.Index)
			if err != nil {
				return nil, err
			}
			answers[i] = answer{status: http.StatusNotFound, isMoved: isMoved}
			if round < len(places) {
				asked = append(asked, &answers[i])
				targets = append(targets, elasticTarget{Index: places[round], ID: address.ID, Routing: address.Routing})
			}
		}
		if len(targets) == 0 {
			return answers, nil
		}
		if err := e.get(ctx, targets, withSource, asked); err != nil {
			return nil, err
		}
	}
}

// get uses _mget, which unlike a search sees every write at once.
func (e *elastic) get(ctx context.Context, targets []elasticTarget, withSource bool, answers []*answer) error {
	var reply struct {
		Docs []struct {
			hit
			Found bool
			Error *fault
		}
	}
	endpoint := e.path("_mget?_source=true")
	if !withSource {
		endpoint = e.path("_mget?_source=false&stored_fields=_routing") // without either, the routing is left out too
	} else if e.asksForVectors {
		endpoint += "&" + vectorsParameter + "=false"
	}
	body := encode(map[string]any{"docs": targets})
	err := e.call(ctx, request{method: http.MethodPost, path: endpoint, body: body}, &reply)
	refused, isRefused := errors.AsType[*refusal](err)
	if isRefused && e.asksForVectors && refused.status == http.StatusBadRequest && strings.Contains(refused.message, vectorsParameter) {
		e.asksForVectors = false
		return e.get(ctx, targets, withSource, answers)
	}
	if err != nil {
		return err
	}
	if len(reply.Docs) != len(targets) {
		return fmt.Errorf("%s answered for %d of %d documents", e.URL, len(reply.Docs), len(targets))
	}
	for i, d := range reply.Docs {
		switch found := answers[i]; {
		case d.Error != nil && d.Error.Type == "index_not_found_exception":
			return fmt.Errorf("%s has no index %q", e.root, targets[i].Index)
		case d.Error != nil:
			found.status = http.StatusServiceUnavailable
			found.reason = e.excerpt([]byte(d.Error.String()))
		case d.Found:
			found.status = http.StatusOK
			found.held.Address = worklist.Address{ID: targets[i].ID, Index: d.Index, Routing: cmp.Or(d.Routing, targets[i].Routing)}
			found.held.Version = worklist.Version{Number: d.Number, Term: d.Term}
			found.source = d.Source
		}
	}
	return nil
}

func (e *elastic) change(ctx context.Context, changes []*worklist.Change) ([]answer, error) {
	return e.bulk(ctx, "_bulk", BodyFor(&e.options.Options).of(changes), len(changes))
}

// create passes by the index's ingest pipeline, which the documents have been through already.
func (e *elastic) create(ctx context.Context, documents []worklist.Document, sources []json.RawMessage) ([]answer, error) {
	var body []byte
	for i, d := range documents {
		action := "create"
		target := elasticTarget{Index: d.Index, ID: d.ID, Routing: d.Routing}
		if d.Version.Term > 0 {
			action = "index"
			target.Number = &d.Version.Number
			target.Term = d.Version.Term
		} else if e.collection != "" && isBackingIndex(target.Index) { // a data stream takes documents only under its own name
			target.Index = e.collection
		}
		body = fmt.Appendf(body, `{%q:%s}`+"\n%s\n", action, encode(target), sources[i])
	}
	return e.bulk(ctx, "_bulk?pipeline=_none", body, len(documents))
}

func (e *elastic) bulk(ctx context.Context, endpoint string, body []byte, actions int) ([]answer, error) {
	var reply struct {
		Items []map[string]struct { // by the name of the action
			Status int
			Error  fault
		}
	}
	bulk := request{method: http.MethodPost, path: e.path(endpoint), contentType: "application/x-ndjson", body: body}
	if err := e.call(ctx, bulk, &reply); err != nil {
		return nil, err
	}
	var answers []answer
	for _, item := range reply.Items {
		for _, outcome := range item {
			answers = append(answers, answer{status: outcome.Status, reason: e.excerpt([]byte(outcome.Error.String()))})
		}
	}
	if len(answers) != actions {
		return nil, fmt.Errorf("%s answered for %d of %d documents", e.URL, len(answers), actions)
	}
	return answers, nil
}

// finish has nothing to do, as an index refreshes by itself.
func (e *elastic) finish(context.Context) error { return nil }

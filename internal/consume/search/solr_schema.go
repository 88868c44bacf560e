package search

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/batchdedup/batchdedup/internal/consume/worklist"
	"github.com/batchdedup/batchdedup/io/corpus"
)

// An atomic update of Solr builds the document again from the fields that it can read back, and a saved copy has
// only those too. So before anything is sent, the collection is searched for whatever that would lose.

// solrOwnFields are those that Solr fills in by itself.
var solrOwnFields = []string{"_version_", "_root_", "_nest_path_", "_nest_parent_"}

// A router says how SolrCloud chooses a document's shard.
type router struct{ Name, Field string }

// checkRoute refuses a document that would be looked for in the wrong shard.
func (r router) checkRoute(address worklist.Address) error {
	if address.Routing != "" || r.Field == "" && r.Name != "implicit" {
		return nil
	}
	return corpus.BadInputf("the collection finds a document by its %s, but the input had no _route_ for %q; "+
		"give the input that column, as with fl=*,_route_:%[1]s, and run the job again", cmp.Or(r.Field, "shard"), address.ID)
}

// A solrField is a field of the schema.
type solrField struct {
	Name                                             string
	Indexed, Stored, DocValues, UseDocValuesAsStored bool
}

func (f solrField) isLost() bool {
	isReadBack := f.Stored || f.DocValues && f.UseDocValuesAsStored
	return (f.Indexed || f.DocValues) && !isReadBack && !slices.Contains(solrOwnFields, f.Name)
}

func (s *solr) prepare(ctx context.Context) error {
	if err := s.findRouter(ctx); err != nil || s.options.Undo {
		return err
	}
	if !s.options.DryRun { // the searches below see only what is committed
		if err := s.finish(ctx); err != nil {
			return err
		}
	}
	fields, err := s.fields(ctx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(fields, func(f solrField) bool { return f.Name == "_root_" }) {
		if err := s.refuseNesting(ctx); err != nil {
			return err
		}
	}
	if !s.options.needsWholeDocuments() {
		return nil
	}
	if s.router.Name == "implicit" && s.router.Field == "" {
		return s.options.errFieldsLost("the collection has the implicit router, and no field says which shard a document is in")
	}
	return s.refuseLostFields(ctx, fields)
}

func (s *solr) ask(ctx context.Context, endpoint string, query url.Values, reply any) error {
	query.Set("wt", "json")
	return s.call(ctx, request{method: http.MethodGet, path: endpoint + "?" + query.Encode()}, reply)
}

func (s *solr) findRouter(ctx context.Context) error {
	var reply struct {
		Cluster struct {
			Collections map[string]struct{ Router router }
		}
	}
	err := s.ask(ctx, "/admin/collections", url.Values{"action": {"CLUSTERSTATUS"}, "collection": {s.collection}}, &reply)
	if statusOf(err) == http.StatusBadRequest {
		return nil // it is no SolrCloud
	}
	if len(reply.Cluster.Collections) > 1 {
		return corpus.BadInputf("%s is an alias of several collections, but Solr changes only the first; name one collection", s.URL)
	}
	for _, collection := range reply.Cluster.Collections {
		s.router = collection.Router
	}
	return err
}

// fields returns the declared fields, and those dynamic ones that are in use.
// Of a collection with several shards, Solr lists the dynamic fields of only one.
func (s *solr) fields(ctx context.Context) ([]solrField, error) {
	var inUse struct {
		Fields map[string]struct{ DynamicBase string }
	}
	var declared struct{ Fields []solrField }
	err := cmp.Or(s.ask(ctx, s.path("admin/luke"), url.Values{"numTerms": {"0"}}, &inUse),
		s.ask(ctx, s.path("schema/fields"), url.Values{"showDefaults": {"true"}}, &declared))
	if err != nil {
		return nil, err
	}
	var names []string
	for name, field := range inUse.Fields {
		if field.DynamicBase != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for some := range slices.Chunk(names, 50) { // which keeps the URL short
		var dynamic struct{ Fields []solrField }
		query := url.Values{"showDefaults": {"true"}, "includeDynamic": {"true"}, "fl": {strings.Join(some, ",")}}
		if err := s.ask(ctx, s.path("schema/fields"), query, &dynamic); err != nil {
			return nil, err
		}
		declared.Fields = append(declared.Fields, dynamic.Fields...)
	}
	return declared.Fields, nil
}

// refuseNesting looks for a _root_ that several documents share.
func (s *solr) refuseNesting(ctx context.Context) error {
	var reply struct {
		Counts struct {
			Fields map[string][]any `json:"facet_fields"`
		} `json:"facet_counts"`
	}
	query := url.Values{
		"q": {"*:*"}, "defType": {"lucene"}, "rows": {"0"}, "facet": {"true"}, "facet.field": {"_root_"}, "json.nl": {"flat"},
		"facet.mincount": {"2"}, "facet.limit": {"1"}, "facet.method": {"enum"}, "facet.enum.cache.minDf": {"1000000"},
	}
	err := s.ask(ctx, s.path("select"), query, &reply)
	if parents := reply.Counts.Fields["_root_"]; len(parents) > 0 {
		return corpus.BadInputf("%s has nested documents, such as those of %q. Solr deletes a parent together with its children, "+
			"and an update may erase them, so apply leaves this collection alone", s.URL, parents[0])
	}
	return err
}

// refuseLostFields looks for a document with a field that is neither read back nor filled by a copyField.
func (s *solr) refuseLostFields(ctx context.Context, fields []solrField) error {
	var copies struct {
		CopyFields []struct{ Source, Dest string }
	}
	if err := s.ask(ctx, s.path("schema/copyfields"), url.Values{}, &copies); err != nil {
		return err
	}
	for _, field := range fields {
		var sources []string
		for _, c := range copies.CopyFields {
			if matches, _ := path.Match(c.Dest, field.Name); matches {
				sources = append(sources, c.Source)
			}
		}
		var err error
		if len(sources) > 0 {
			err = s.refuseOwnValues(ctx, field, sources)
		} else if field.isLost() {
			err = s.refuseAnyValue(ctx, field)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *solr) refuseAnyValue(ctx context.Context, field solrField) error {
	found, err := s.having(ctx, field, []string{s.options.Key}, 1)
	if len(found) > 0 {
		return s.options.errFieldsLost(fmt.Sprintf("%s does not store the field %q", s.URL, field.Name))
	}
	return err
}

// refuseOwnValues looks at some documents for one in which the target of a copyField has more values than its sources.
// Those were fed to it directly. Solr gives no target back to an update or a look-up, even if it is stored.
func (s *solr) refuseOwnValues(ctx context.Context, target solrField, sources []string) error {
	const sample = 200
	found, err := s.having(ctx, target, append(sources, target.Name), sample)
	for _, document := range found {
		values := len(slices.Compact(slices.Sorted(slices.Values(solrValues(document[target.Name])))))
		if target.isLost() {
			values = 1 // or more
		}
		delete(document, target.Name)
		for _, source := range document {
			values -= len(solrValues(source))
		}
		if values > 0 {
			return s.options.errFieldsLost(fmt.Sprintf("%s has values that were fed straight into %q, the target of a copyField, "+
				"which Solr does not give back", s.URL, target.Name))
		}
	}
	return err
}

// solrValues returns each value of a field as JSON.
func solrValues(field json.RawMessage) (values []string) {
	var several []json.RawMessage
	if field != nil && json.Unmarshal(field, &several) != nil {
		return []string{string(field)}
	}
	for _, value := range several {
		values = append(values, string(value))
	}
	return values
}

// having returns the wanted fields of some documents that have a field, or of any if that cannot be searched.
func (s *solr) having(ctx context.Context, field solrField, wanted []string, most int) ([]map[string]json.RawMessage, error) {
	var reply struct {
		Response struct{ Docs []map[string]json.RawMessage }
	}
	query := url.Values{"q": {"*:*"}, "defType": {"lucene"}, "fl": wanted, "rows": {strconv.Itoa(most)}}
	if field.Indexed || field.DocValues {
		query.Set("q", nonWord.ReplaceAllString(field.Name, `\$0`)+":*")
	}
	err := s.ask(ctx, s.path("select"), query, &reply)
	if errors.Is(err, errLargeReply) && most > 1 {
		return s.having(ctx, field, wanted, most/2)
	}
	return reply.Response.Docs, err
}

var nonWord = regexp.MustCompile(`\W`)

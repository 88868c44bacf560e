package search

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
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

// fields returns the declared fields, and those dynamic ones that are in use but not stored.
// Of a collection with several shards, Solr lists the dynamic fields of only one.
func (s *solr) fields(ctx context.Context) ([]solrField, error) {
	var inUse struct {
		Fields map[string]struct{ Schema, DynamicBase string }
	}
	var declared struct{ Fields []solrField }
	err := cmp.Or(s.ask(ctx, s.path("admin/luke"), url.Values{"numTerms": {"0"}}, &inUse),
		s.ask(ctx, s.path("schema/fields"), url.Values{"showDefaults": {"true"}}, &declared))
	if err != nil {
		return nil, err
	}
	var names []string
	for name, field := range inUse.Fields {
		if field.DynamicBase != "" && !strings.Contains(field.Schema, "S") {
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
	var copies struct{ CopyFields []struct{ Dest string } }
	if err := s.ask(ctx, s.path("schema/copyfields"), url.Values{}, &copies); err != nil {
		return err
	}
	for _, field := range fields {
		isCopied := slices.ContainsFunc(copies.CopyFields, func(c struct{ Dest string }) bool {
			matches, _ := path.Match(c.Dest, field.Name)
			return matches
		})
		if !field.isLost() || isCopied {
			continue
		}
		var reply struct{ Response struct{ NumFound int64 } }
		query := url.Values{"q": {nonWord.ReplaceAllString(field.Name, `\$0`) + ":*"}, "defType": {"lucene"}, "rows": {"0"}}
		if err := s.ask(ctx, s.path("select"), query, &reply); err != nil {
			return err
		}
		if reply.Response.NumFound > 0 {
			return s.options.errFieldsLost(fmt.Sprintf("%s does not store the field %q", s.URL, field.Name))
		}
	}
	return nil
}

var nonWord = regexp.MustCompile(`\W`)

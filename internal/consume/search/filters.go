package search

// An alias with a filter shows a part of an index, such as one tenant's documents or the published ones. Its users would
// lose a text if a document were deleted for a keeper that the alias hides. To ask the engine would take a search for each
// alias. So a keeper stands for a document only if the two agree in every field that any filter looks at.

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// filters name the fields that the aliases of one index look at.
type filters struct {
	values   map[string]bool // those whose values matter
	presence map[string]bool // those that only have to exist
}

// readFilters enters the filters of the indexes that a name stands for.
// There are none for a data stream.
func (c *client) readFilters(ctx context.Context, name string, byIndex map[string]filters) error {
	var reply map[string]struct {
		Aliases map[string]struct{ Filter any }
	}
	err := c.call(ctx, request{method: http.MethodGet, path: "/" + url.PathEscape(name) + "/_alias"}, &reply)
	switch statusOf(err) {
	case http.StatusBadRequest, http.StatusNotFound:
		return nil
	case http.StatusForbidden:
		return corpus.BadInputf("the account may not read the aliases of %q, and a delete could take a text from an alias with a filter; "+
			"give it the right indices:admin/aliases/get, which is part of view_index_metadata in Elasticsearch", name)
	}
	for index, about := range reply {
		byIndex[index] = filters{map[string]bool{}, map[string]bool{}}
		for _, alias := range about.Aliases {
			byIndex[index].add("", alias.Filter)
		}
	}
	return err
}

// fieldQueries are the kinds of query whose members are named after fields.
var fieldQueries = []string{"term", "terms", "terms_set", "match", "match_phrase", "prefix", "wildcard", "regexp", "range"}

// add takes the fields from a part of a query, which stands under a name.
func (f filters) add(name string, query any) {
	switch query := query.(type) {
	case []any:
		for _, inner := range query {
			f.add(name, inner)
		}
	case map[string]any:
		for member, inner := range query {
			field, isText := inner.(string)
			switch {
			case slices.Contains(fieldQueries, name):
				f.values[member] = true
			case name == "exists" && member == "field" && isText:
				f.presence[field] = true
			default:
				f.add(member, inner)
			}
		}
	}
}

// tellApart reports whether a filter could let one of two documents pass, and not the other.
func (f filters) tellApart(a, b json.RawMessage) bool {
	if len(f.values)+len(f.presence) == 0 {
		return false
	}
	first, second := decodeExactly(a), decodeExactly(b)
	for field := range f.values {
		if !reflect.DeepEqual(valueAt(first, field), valueAt(second, field)) {
			return true
		}
	}
	for field := range f.presence {
		if (valueAt(first, field) == nil) != (valueAt(second, field) == nil) {
			return true
		}
	}
	return false
}

// decodeExactly keeps all digits of a number.
func decodeExactly(source json.RawMessage) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(source))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
}

// valueAt follows a dotted path for as long as it leads through objects. So tenant.keyword gives the value of tenant.
func valueAt(value any, path string) any {
	members, isObject := value.(map[string]any)
	if !isObject || path == "" {
		return value
	}
	for name, inner := range members { // a name may have dots of its own
		if rest, found := strings.CutPrefix(path+".", name+"."); found {
			if inner = valueAt(inner, strings.TrimSuffix(rest, ".")); inner != nil {
				return inner
			}
		}
	}
	return nil
}

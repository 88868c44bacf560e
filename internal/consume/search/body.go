package search

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/internal/consume/worklist"
)

// A Body lays changes out as one request: Start, the changes with a Separator between them, and End.
type Body struct {
	Start, Separator, End string
	Encode                func(*worklist.Change) []byte
	Extension             string // of a file that holds one request; empty for a list of ids
}

// BodyFor returns the layout of a work list's requests.
func BodyFor(o *worklist.Options) Body {
	switch {
	case o.To == worklist.Elasticsearch:
		return Body{Extension: ".ndjson", Encode: func(c *worklist.Change) []byte { return bulkAction(c, o.FieldName()) }}
	case o.To == worklist.Solr && o.IsUpdate():
		return solrUpdates(o, "")
	case o.To == worklist.Solr:
		return Body{`{"delete":[` + "\n", ",\n", "\n]}\n", func(c *worklist.Change) []byte { return solrDelete(c, o.Key) }, ".json"}
	}
	return Body{Encode: func(c *worklist.Change) []byte { return []byte(c.ID + "\n") }}
}

func (b Body) of(changes []*worklist.Change) []byte {
	encoded := make([][]byte, len(changes))
	for i, c := range changes {
		encoded[i] = b.Encode(c)
	}
	return slices.Concat([]byte(b.Start), bytes.Join(encoded, []byte(b.Separator)), []byte(b.End))
}

// bulkAction deletes a document of Elasticsearch or OpenSearch, or sets the field if one is named.
func bulkAction(c *worklist.Change, field string) []byte {
	target := elasticTarget{Index: c.Index, ID: c.ID, Routing: c.Routing}
	if field != "" {
		return fmt.Appendf(nil, `{"update":%s}`+"\n"+`{"doc":{%s:%s}}`+"\n", encode(target), encode(field), encode(c.Value))
	}
	if c.Version.Term > 0 {
		target.Number = &c.Version.Number
		target.Term = c.Version.Term
	}
	return fmt.Appendf(nil, `{"delete":%s}`+"\n", encode(target))
}

// solrUpdates lays out atomic updates. In a collection with a router.field, each must repeat that field.
func solrUpdates(o *worklist.Options, routerField string) Body {
	return Body{"[\n", ",\n", "\n]\n", func(c *worklist.Change) []byte {
		// Version 1 means that the document must exist. Without it, Solr would make an empty one.
		update := fmt.Appendf(nil, `{%s:%s,"_version_":1,%s:{"set":%s}`, encode(o.Key), encode(c.ID), encode(o.FieldName()), encode(c.Value))
		if routerField != "" {
			update = fmt.Appendf(update, ",%s:%s", encode(routerField), encode(c.Routing))
		}
		return append(update, '}')
	}, ".json"}
}

func solrDelete(c *worklist.Change, key string) []byte {
	// Solr ends a request at a delete whose version it lacks. A query sets the same condition, and cannot fail.
	if c.MayBeGone && c.Version.Number > 0 {
		quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(c.ID)
		return encode(map[string]string{"query": fmt.Sprintf(`+%s:"%s" +_version_:%d`, key, quoted, c.Version.Number)})
	}
	if c.Routing == "" && c.Version.Number == 0 {
		return encode(c.ID)
	}
	return encode(struct {
		Route   string `json:"_route_,omitempty"`
		ID      string `json:"id"`
		Version int64  `json:"_version_,omitempty"`
	}{c.Routing, c.ID, c.Version.Number})
}

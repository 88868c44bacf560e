package export

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// A format lays documents out as one request: start, the documents with separators between them, end.
type format struct {
	start, separator, end string
	document              func(*document) []byte

	extension  string                    // of each request, if they go to a folder
	longestID  int                       // that the engine can hold
	check      func(id []byte) string    // says why an id cannot be written, if so
	place      func(*document) [2]string // what tells two documents of one id apart
	byEngineID bool                      // a document is named by its carried _id, if there is one
	byIndex    bool                      // one id in two indexes is two documents
}

func (o *Options) format() (*format, error) {
	switch {
	case o.Action != Delete && o.Action != Restore && !o.IsUpdate():
		return nil, corpus.BadInputf("--action is delete, restore, cluster or group, not %q", o.Action)
	case o.IsUpdate() && !o.Since.IsZero():
		return nil, corpus.BadInputf("--since is for deletes and restores, not --action %s", o.Action)
	case o.To != "ids" && o.Action == Restore:
		return nil, corpus.BadInputf("batchdedup has no texts to feed a search engine with; " +
			"list their ids with --to ids --action restore")
	case o.To == "ids" && o.IsUpdate():
		return nil, corpus.BadInputf("--action %s writes updates, for --to elasticsearch or --to solr", o.Action)
	case o.To != "elasticsearch" && o.Collection != "":
		return nil, corpus.BadInputf("--collection is for --to elasticsearch; Solr takes the collection from the URL")
	}
	switch o.To {
	case "ids":
		return idList(), nil
	case "elasticsearch":
		return o.bulk(), nil
	case "solr":
		return o.solrUpdate(), nil
	}
	return nil, corpus.BadInputf("there is no format %q; see batchdedup export --help", o.To)
}

// IsUpdate reports whether the action sets a field.
func (o *Options) IsUpdate() bool { return o.Action == Cluster || o.Action == Group }

// FieldName gives the field that the action sets, if any.
func (o *Options) FieldName() string {
	if !o.IsUpdate() {
		return ""
	}
	return cmp.Or(o.Field, o.Action+"_id")
}

// value gives what an update sets.
func (o *Options) value(d *document) any {
	if o.Action == Group {
		return string(d.group)
	}
	return d.cluster
}

func idList() *format {
	return &format{
		document:  func(d *document) []byte { return fmt.Appendf(nil, "%s\n", d.id) },
		longestID: math.MaxInt,
		place:     func(*document) (none [2]string) { return none },
		check: func(id []byte) string {
			if bytes.ContainsAny(id, "\r\n") {
				return "has a line break, so a list would show it as two ids"
			}
			return ""
		},
	}
}

// bulk is the body of POST /_bulk, in Elasticsearch and OpenSearch.
func (o *Options) bulk() *format {
	type target struct {
		Index   string `json:"_index,omitempty"`
		ID      string `json:"_id"`
		Routing string `json:"routing,omitempty"`
	}
	place := func(d *document) [2]string {
		return [2]string{cmp.Or(o.Collection, string(d.index)), string(d.routing)}
	}
	f := &format{extension: ".ndjson", longestID: 512, check: checkJSON, place: place, byEngineID: true}
	f.byIndex = o.Collection == ""
	f.document = func(d *document) []byte {
		at := place(d)
		to := encode(target{at[0], string(d.id), at[1]})
		if o.Action == Delete {
			return fmt.Appendf(nil, `{"delete":%s}`+"\n", to)
		}
		return fmt.Appendf(nil, `{"update":%s}`+"\n"+`{"doc":{%s:%s}}`+"\n", to, encode(o.FieldName()), encode(o.value(d)))
	}
	return f
}

// solrUpdate is the body of POST /update, as JSON.
func (o *Options) solrUpdate() *format {
	f := &format{separator: ",\n", extension: ".json", longestID: math.MaxInt, check: checkJSON}
	if o.IsUpdate() {
		f.start, f.end = "[\n", "\n]\n"
		f.place = idList().place
		f.document = func(d *document) []byte {
			// Version 1 means that the document must exist. Without it, Solr would make an empty one.
			const update = `{%s:%s,"_version_":1,%s:{"set":%s}}`
			return fmt.Appendf(nil, update, encode(o.Key), encode(string(d.id)), encode(o.FieldName()), encode(o.value(d)))
		}
		return f
	}
	f.start, f.end = "{\"delete\":[\n", "\n]}\n"
	f.place = func(d *document) [2]string { return [2]string{string(d.routing)} }
	f.document = func(d *document) []byte {
		if len(d.routing) == 0 {
			return encode(string(d.id))
		}
		return encode(map[string]string{"id": string(d.id), "_route_": string(d.routing)})
	}
	return f
}

func checkJSON(id []byte) string {
	if !utf8.Valid(id) {
		return "is not UTF-8, so JSON would name another document"
	}
	return ""
}

// encode is for values of strings and whole numbers, which cannot fail.
func encode(v any) []byte {
	data, _ := json.Marshal(v)
	return data
}

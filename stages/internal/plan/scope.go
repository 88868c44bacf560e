package plan

import (
	"bytes"
	"strings"

	"github.com/batchdedup/batchdedup/internal/base/weburl"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
)

// A ScopeColumn is one column of --scope.
type ScopeColumn struct {
	corpus.Column
	Part weburl.Part `json:"part,omitempty"` // of the URL that it holds; empty for the whole value
}

// labelColumn holds the class of an example. The files of a test split may lack it, and its values may be of any type.
const labelColumn = "label"

// defaultScope keeps a search engine's indexes and tenants apart, since a search in one cannot find a copy in another.
// Likewise a dataset is loaded in one configuration at a time, and an example with another label teaches something else.
func defaultScope(offered []corpus.Column, files []corpus.File) string {
	var names []string
	if input.HasConfigurations(files) {
		names = append(names, "config")
	}
	usual := []string{"_index", "_routing", "_route_"}
	if corpus.Find(offered, "url") < 0 && corpus.Find(offered, "_id") < 0 { // the label of a page is only its name
		usual = append(usual, labelColumn)
	}
	for _, name := range usual {
		if at := corpus.Find(offered, name); at >= 0 && offered[at].Type.Scalar() {
			names = append(names, name)
		}
	}
	return strings.Join(names, ",")
}

// chooseScope finds the columns of --scope, and returns the flag as the input spells it.
func (c *Columns) chooseScope(choose *chooser, flag string) string {
	c.Scope = nil
	names := strings.Split(flag, ",")
	if choose.find(flag) >= 0 {
		names = []string{flag}
	} else if flag == "" || flag == None {
		return ""
	}
	for i, name := range names {
		var s ScopeColumn
		if column, part := weburl.CutPart(name); part != "" && choose.find(name) < 0 {
			s = ScopeColumn{asText(choose.one("--scope", column, singleValue)), part}
			names[i] = s.Name + ":" + string(part)
		} else {
			s.Column = choose.one("--scope", name, singleValue)
			names[i] = s.Name
		}
		keepSpelling(&s.Column)
		s.Optional = input.IsEngineColumn(s.Name) // only some files of an export may have _routing
		if strings.EqualFold(s.Name, labelColumn) {
			s.Column = asText(s.Column)
			s.Optional = true
		}
		c.Scope = append(c.Scope, s)
	}
	return strings.Join(names, ",")
}

// AppendScope appends a row's scope, as the sketcher takes it and an index stores it: "=", and the values with commas
// between them. Nulls at the end are left out, so a null scope is a scope of its own, and not the same as an empty one.
func (c *Columns) AppendScope(dst []byte, values []corpus.Value) []byte {
	for len(values) > 0 && values[len(values)-1].IsNull() {
		values = values[:len(values)-1]
	}
	separator := byte('=')
	for i := range values {
		dst = append(dst, separator)
		separator = ','
		start := len(dst)
		switch v, part := &values[i], c.Scope[i].Part; {
		case v.IsNull():
			dst = append(dst, `\N`...)
			continue
		case part != "":
			dst = append(dst, part.Of(string(v.Bytes))...)
		default:
			dst = v.AppendText(dst)
		}
		if len(c.Scope) > 1 && bytes.ContainsAny(dst[start:], `,\`) {
			dst = append(dst[:start], scopeEscapes.Replace(string(dst[start:]))...)
		}
	}
	return dst
}

var scopeEscapes = strings.NewReplacer(`,`, `\,`, `\`, `\\`)

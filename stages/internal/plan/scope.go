package plan

import (
	"github.com/batchdedup/batchdedup/internal/base/weburl"
	"github.com/batchdedup/batchdedup/io/corpus"
)

// chooseScope finds the column of --scope, and returns the flag as the input spells it.
func (c *Columns) chooseScope(choose *chooser, flag string) string {
	if name, part := weburl.CutPart(flag); part != "" && choose.find(flag) < 0 {
		c.Scope = asText(choose.one("--scope", name, singleValue))
		c.ScopePart = part
		return c.Scope.Name + ":" + string(part)
	}
	c.Scope = choose.one("--scope", flag, singleValue)
	return c.Scope.Name
}

// AppendScope appends a row's scope, as the sketcher takes it. A null scope is a scope of its own, not the same as an empty one.
func (c *Columns) AppendScope(dst []byte, scope *corpus.Value) []byte {
	switch {
	case scope.IsNull():
		return dst
	case c.ScopePart == "":
		return scope.AppendText(append(dst, '='))
	}
	return append(append(dst, '='), c.ScopePart.Of(string(scope.Bytes))...)
}

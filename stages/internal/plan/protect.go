package plan

import (
	"bytes"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
)

// A Condition is one --protect-where: a column, and the value that it must have, as text.
type Condition struct {
	Column corpus.Column `json:"column"`
	Value  string        `json:"value"`
}

// cutCondition parts COLUMN=VALUE at the first = that is outside a list's selector.
func cutCondition(text string) (column, value string, ok bool) {
	depth := 0
	for i, c := range text {
		switch {
		case c == '[':
			depth++
		case c == ']':
			depth--
		case c == '=' && depth == 0:
			return text[:i], text[i+1:], i > 0
		}
	}
	return text, "", false
}

func resolveConditions(given []string, offered []corpus.Column) (conditions []Condition, _ error) {
	choose := &chooser{offered: offered}
	for _, text := range given {
		name, value, ok := cutCondition(text)
		if !ok {
			return nil, corpus.BadInputf("--protect-where takes COLUMN=VALUE, such as split=test, and not %q", text)
		}
		column := choose.one("--protect-where", name, anyShape)
		column.Optional = true
		if column.Type == corpus.Bool {
			value = strings.ToLower(value)
		}
		if parsed, ok := corpus.Parse([]byte(value), column.Type); ok { // so that 1.0 is 1
			value = string(parsed.AppendText(nil))
		}
		conditions = append(conditions, Condition{column, value})
	}
	return conditions, choose.err
}

// findHeldOut protects the test and validation splits. A model is judged on those, so it is their copies that must go.
func (p *Plan) findHeldOut(files []corpus.File, offered []corpus.Column) {
	p.HeldOut = input.HeldOutFiles(files)
	if at := (&chooser{offered: offered}).find("split"); at >= 0 && offered[at].Type == corpus.String {
		p.Columns.Split = offered[at]
		p.Columns.Split.Optional = true
	}
	p.Columns.ProtectsHeldOut = len(p.HeldOut) > 0 || p.Columns.Split.Name != ""
}

// HasConditions reports whether rows may be protected by what they say, and not only by a list of ids.
func (c *Columns) HasConditions() bool { return len(c.Protect) > 0 || c.ProtectsHeldOut }

// Protects reports whether a row meets one of the conditions. A list does if one of its items has the value.
func (c *Columns) Protects(row *Cells) bool {
	for i, condition := range c.Protect {
		v := &row.Protect[i]
		isValue := func(text []byte) bool { return bytes.Equal(text, []byte(condition.Value)) }
		switch v.Kind {
		case corpus.KindNull:
		case corpus.KindList, corpus.KindMap:
			if slices.ContainsFunc(v.Items, isValue) {
				return true
			}
		default:
			if isValue(v.AppendText(make([]byte, 0, 64))) {
				return true
			}
		}
	}
	return false
}

package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
)

// A chooser finds columns by name, in any letter case, and keeps the first failure.
type chooser struct {
	offered []corpus.Column
	usual   []string // nil if --text has been given, to this job or to its index: see usualText
	whose   string   // the columns are; the input's if empty
	// settledBy is the location of an index whose settings can no longer be changed, if the job has one.
	settledBy string
	err       error
}

// A shape is what a flag needs its column to hold.
type shape int

const (
	anyShape shape = iota
	singleValue
)

func (c *chooser) fail(format string, args ...any) {
	c.err = cmp.Or(c.err, corpus.BadInputf(format, args...))
}

func (c *chooser) find(name string) int {
	if i := corpus.Find(c.offered, name); i >= 0 {
		return i
	}
	return slices.IndexFunc(c.offered, func(column corpus.Column) bool { return strings.EqualFold(column.Name, name) })
}

// first returns the first of the names that the input has, if any.
func (c *chooser) first(names ...string) string {
	for _, name := range names {
		if i := c.find(name); i >= 0 {
			return c.offered[i].Name
		}
	}
	return ""
}

// one returns the column that a flag names.
func (c *chooser) one(flag, name string, want shape) corpus.Column {
	i := c.find(name)
	scalar := want == singleValue
	if selected, ok := input.Selected(c.offered, name); i < 0 && ok {
		if scalar {
			c.fail("%s needs a single value in each row, but %q is a list", flag, name)
		}
		return selected
	}
	if inner := input.Unwrap(c.offered, name); scalar && inner >= 0 && (i < 0 || c.offered[i].Type == corpus.Map) {
		i = inner
	}
	switch {
	case len(c.offered) == 0: // an input without records has any column
	case i < 0:
		names := make([]string, len(c.offered))
		for i, column := range c.offered {
			names[i] = column.Name
		}
		c.failForColumn(flag, name, strings.Join(names, ", "))
	case scalar && !c.offered[i].Type.Scalar():
		c.fail("%s needs a single value in each row, but column %q is a %s", flag, name, c.offered[i].Type)
	default:
		return c.offered[i]
	}
	return corpus.Column{Name: name, Type: corpus.Null}
}

// settledFlags are those that name columns, and that an index takes from its first night.
var settledFlags = []string{"--text", "--vector", "--id", "--carry", "--scope", "--keep"}

// failForColumn refuses a column that the input lacks. It suggests the flag only if that would be accepted.
func (c *chooser) failForColumn(flag, name, offered string) {
	if bare, _, _ := strings.Cut(flag, " "); c.settledBy != "" && slices.Contains(settledFlags, bare) {
		c.fail("the input has no column %q, which the index in %s needs for %s; give the input that column, or %w, and choose among: %s",
			name, c.settledBy, flag, ErrAnotherIndex, offered)
		return
	}
	c.fail("%s has no column %q; choose with %s among: %s", cmp.Or(c.whose, "the input"), name, flag, offered)
}

// fieldsOf returns the names of the first few columns inside one that holds objects.
func (c *chooser) fieldsOf(name string) (fields []string) {
	for _, column := range c.offered {
		if strings.HasPrefix(column.Name, name+".") && len(fields) < 10 {
			fields = append(fields, column.Name)
		}
	}
	return fields
}

// checkText refuses a column of objects, of which only the keys, or nothing, would be compared.
func (c *chooser) checkText(text corpus.Column, takesMaps bool) {
	fields := c.fieldsOf(text.Name)
	switch {
	case text.Type.Scalar() || text.TextParts || text.Type == corpus.Map && takesMaps:
	case len(fields) > 0:
		c.fail("column %q holds objects; choose with --text among their fields: %s", text.Name, strings.Join(fields, ", "))
	case text.Type == corpus.Map:
		c.fail("column %q is a map, which needs --features weighted or set", text.Name)
	}
}

// all returns the columns that a flag names, and their names as the input spells them.
func (c *chooser) all(flag string, names []string, want shape) (columns []corpus.Column, exact []string) {
	for _, name := range names {
		column := c.one(flag, name, want)
		columns = append(columns, column)
		exact = append(exact, column.Name)
	}
	return columns, exact
}

package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/internal/base/weburl"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/sketch"
)

// Columns are the settings with every default filled in, and the input columns that they name.
type Columns struct {
	Settings  result.Settings `json:"settings"`
	Text      []corpus.Column `json:"text"`
	ID        corpus.Column   `json:"id"` // without a name if rows are named file#row
	Carry     []corpus.Column `json:"carry"`
	Scope     corpus.Column   `json:"scope"`
	Keep      []corpus.Column `json:"keep"` // those that the rules read
	Date      corpus.Column   `json:"date"` // without a name unless an index takes its dates from a column
	Status    corpus.Column   `json:"status"`
	ScopePart weburl.Part     `json:"scope_part,omitempty"`
	Of        corpus.Type     `json:"duplicate_of"`
	Protect   []Condition     `json:"protect,omitempty"`

	// A rebuild sets these if it changes --keep or --scope.
	HasNewOrder bool `json:"has_new_order,omitempty"`
	HasNewScope bool `json:"has_new_scope,omitempty"`
}

// HasID reports whether a column names the rows.
func (c *Columns) HasID() bool { return c.ID.Name != "" }

// resolveColumns fills in the defaults that depend on the columns that the input offers.
// The index is nil in a job without one.
func resolveColumns(s result.Settings, date, status string, offered []corpus.Column, own *Index) (*Columns, error) {
	choose := &chooser{offered: offered}
	var c Columns
	if len(s.Text) == 0 {
		s.Text = []string{cmp.Or(choose.first("text", "content", "html"), "text")}
	}
	c.Text, s.Text = choose.all("--text", s.Text, anyShape)

	c.ID = corpus.Column{Type: corpus.String}
	s.ID = cmp.Or(s.ID, choose.first("id", "_id", "url"))
	if s.ID != "" {
		c.ID = choose.one("--id", s.ID, singleValue)
		s.ID = c.ID.Name
	}
	if own == nil || own.IsEmpty() { // an index keeps the columns of its first night
		s.Carry = input.WithEngineColumns(s.Carry, s.ID, offered)
	}
	c.Carry, s.Carry = choose.all("--carry", s.Carry, singleValue)
	for i, name := range s.Carry {
		if corpus.Find(resultColumns(corpus.String, corpus.String, c.Carry[:i]), name) >= 0 {
			return nil, corpus.BadInputf("--carry: the result already has a column %q", name)
		}
	}
	if s.Scope != "" {
		s.Scope = c.chooseScope(choose, s.Scope)
	}
	if status != "" {
		c.Status = asText(choose.one("--status (or give --status none)", status, singleValue))
		c.Status.Optional = true
	}
	if len(s.Keep) == 0 {
		s.Keep = []string{"first"}
	}
	rules, err := parseKeepRules(s.Keep)
	if err != nil {
		return nil, err
	}
	c.chooseKeepColumns(choose, rules)
	if _, isDate := ParseDate(date); date != "" && !isDate {
		c.Date = choose.one("--date (a date such as 2026-01-31, or a column)", date, singleValue)
	}
	s.Drop = cmp.Or(s.Drop, DropSimilar)
	if s.Config, err = resolveMatching(s); err != nil {
		return nil, err
	}
	for i := range c.Text {
		choose.checkText(c.Text[i], s.Kind().TakesItems)
		keepSpelling(&c.Text[i])
	}
	keepSpelling(&c.ID)
	keepSpelling(&c.Scope)
	c.Settings = s
	c.Of = c.ID.Type
	return &c, choose.err
}

func resolveMatching(s result.Settings) (sketch.Config, error) {
	if s.Features == "" && s.Preset == "" && len(s.Text) == 1 && strings.EqualFold(s.Text[0], "html") {
		s.Features = "html"
	}
	scheme, err := sketch.New(s.Config)
	if err != nil {
		return sketch.Config{}, corpus.BadInputf("%w", err)
	}
	return scheme.Config(), nil
}

// keepSpelling makes text of a column that only looks like fractions: 1.10 and 1.1 are different names.
func keepSpelling(column *corpus.Column) {
	if column.Inferred && column.Type == corpus.Float64 {
		column.Type = corpus.String
	}
}

// Result returns the columns of the result's tables of verdicts.
func (c *Columns) Result() []corpus.Column { return resultColumns(c.ID.Type, c.Of, c.Carry) }

func resultColumns(id, of corpus.Type, carry []corpus.Column) []corpus.Column {
	return input.DistinctNames(append([]corpus.Column{
		{Name: "id", Type: id}, {Name: "file", Type: corpus.String}, {Name: "row", Type: corpus.Int64},
		{Name: "cluster_id", Type: corpus.Int64}, {Name: "cluster_size", Type: corpus.Int64},
		{Name: "keep", Type: corpus.Bool}, {Name: "duplicate_of", Type: of},
		{Name: "similarity", Type: corpus.Float64}, {Name: "status", Type: corpus.String},
	}, carry...))
}

// Writable returns the columns with strings in place of those in which no value was seen.
func Writable(columns []corpus.Column) []corpus.Column {
	columns = slices.Clone(columns)
	for i := range columns {
		if columns[i].Type == corpus.Null {
			columns[i].Type = corpus.String
		}
	}
	return columns
}

// All returns what a reader is asked for: the texts, what is carried, what decides the keep
// order and protection, then the id, the scope, the date and the status if there are any.
func (c *Columns) All() []corpus.Column {
	columns := slices.Concat(c.Text, c.Carry, c.Keep)
	for _, condition := range c.Protect {
		columns = append(columns, condition.Column)
	}
	columns = slices.Concat(columns, []corpus.Column{c.ID, c.Scope, c.Date, c.Status})
	return slices.DeleteFunc(columns, func(column corpus.Column) bool { return column.Name == "" })
}

// Cells are a row's values, by their use. That of a column which the job lacks is null.
type Cells struct {
	Text, Carry, Keep, Protect  []corpus.Value
	ID, Scope, Date, HTTPStatus *corpus.Value
}

var null corpus.Value

// Divide sorts the values that were read for [Columns.All] by their use.
func (c *Columns) Divide(values []corpus.Value, row *Cells) {
	take := func(n int) []corpus.Value {
		taken := values[:n]
		values = values[n:]
		return taken
	}
	takeIfNamed := func(column *corpus.Column) *corpus.Value {
		if column.Name == "" {
			return &null
		}
		return &take(1)[0]
	}
	row.Text = take(len(c.Text))
	row.Carry = take(len(c.Carry))
	row.Keep = take(len(c.Keep))
	row.Protect = take(len(c.Protect))
	row.ID = takeIfNamed(&c.ID)
	row.Scope = takeIfNamed(&c.Scope)
	row.Date = takeIfNamed(&c.Date)
	row.HTTPStatus = takeIfNamed(&c.Status)
}

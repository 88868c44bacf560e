package plan

import (
	"cmp"
	"slices"

	"github.com/batchdedup/batchdedup/internal/stored/record"
	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
)

// Columns are the settings with every default filled in, and the input columns that they name.
type Columns struct {
	Settings result.Settings `json:"settings"`
	Text     []corpus.Column `json:"text"` // and last, perhaps, a title that is only evidence, or the vector
	ID       corpus.Column   `json:"id"`   // without a name if rows are named file#row
	Carry    []corpus.Column `json:"carry"`
	Scope    []ScopeColumn   `json:"scope"`
	Keep     []corpus.Column `json:"keep"` // those that the rules read
	Date     corpus.Column   `json:"date"` // without a name unless an index takes its dates from a column
	Status   corpus.Column   `json:"status"`
	Of       corpus.Type     `json:"duplicate_of"`
	Protect  []Condition     `json:"protect,omitempty"`

	// ProtectsHeldOut is set if the input has test or validation rows, which a column or their files' names show.
	ProtectsHeldOut bool          `json:"protects_held_out,omitempty"`
	Split           corpus.Column `json:"split"`

	// A rebuild sets these if it changes --keep or --scope.
	HasNewOrder bool `json:"has_new_order,omitempty"`
	HasNewScope bool `json:"has_new_scope,omitempty"`
}

// HasID reports whether a column names the rows.
func (c *Columns) HasID() bool { return c.ID.Name != "" }

// resolveColumns fills in the defaults that depend on the columns that the input offers.
func resolveColumns(kind Kind, given *Config, s result.Settings, choose *chooser, in *Inputs) (*Columns, error) {
	offered := choose.offered
	var c Columns
	if s.Kind().IsVector {
		c.chooseVector(choose, kind, &s)
	} else {
		s.Text = c.chooseText(choose, kind, s.Text)
	}
	if err := resolveMatching(&s, kind); err != nil {
		return nil, err
	}
	for _, column := range c.Text {
		choose.checkText(column, s.Kind().TakesItems)
	}
	if s.Rule().TestsCopies() && s.Kind().StoresText {
		c.Text = input.WithEvidence(c.Text, offered)
	}

	c.ID = corpus.Column{Type: corpus.String}
	s.ID = cmp.Or(s.ID, choose.first("id", "_id", "url"))
	if s.ID != "" {
		c.ID = choose.one("--id", s.ID, singleValue)
		s.ID = c.ID.Name
	}
	isFirst := in.Index == nil || in.Index.IsEmpty() // an index keeps the columns of its first night
	if isFirst {
		s.Carry = input.WithEngineColumns(s.Carry, s.ID, offered)
	}
	c.Carry, s.Carry = choose.all("--carry", s.Carry, singleValue)
	for i, name := range s.Carry {
		if corpus.Find(resultColumns(corpus.String, corpus.String, c.Carry[:i]), name) >= 0 {
			return nil, corpus.BadInputf("--carry: the result already has a column %q", name)
		}
	}
	hasOtherIndex := slices.ContainsFunc(in.Against, func(x *Index) bool { return !x.IsEmpty() })
	if s.Scope == "" && isFirst && !hasOtherIndex && !kind.FindsPassages() {
		s.Scope = defaultScope(offered, in.Files)
	}
	s.Scope = c.chooseScope(choose, s.Scope)
	if status := given.Status; status != "" {
		c.Status = asText(choose.one("--status (or give --status none)", status, singleValue))
		c.Status.Optional = true
	}
	if len(s.Keep) == 0 {
		s.Keep = c.defaultKeep(choose, s.Kind().IsMarkup)
	}
	rules, err := parseKeepRules(s.Keep)
	if err != nil {
		return nil, err
	}
	c.chooseKeepColumns(choose, rules)
	if _, isDate := ParseDate(given.Date); given.Date != "" && !isDate {
		c.Date = choose.one("--date (a date such as 2026-01-31, or a column)", given.Date, singleValue)
	}
	keepSpelling(&c.ID)
	c.Settings = s
	c.Of = c.ID.Type
	return &c, choose.err
}

// keepSpelling makes text of a column that only looks like fractions: 1.10 and 1.1 are different names.
func keepSpelling(column *corpus.Column) {
	if column.Inferred && column.Type == corpus.Float64 {
		column.Type = corpus.String
	}
}

// AppendAddress appends where a search engine has a row, given what that carries: its _index as a field, and then its routing.
func (c *Columns) AppendAddress(dst []byte, carried []corpus.Value) []byte {
	var engineIndex, routing []byte
	for i := range carried {
		switch c.Carry[i].Name {
		case "_index":
			engineIndex = carried[i].AppendText(nil)
		case "_routing", "_route_":
			routing = carried[i].AppendText(routing)
		}
	}
	return append(record.AppendField(dst, engineIndex), routing...)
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
// order and protection, the scope, and then the id, the date, the status and the split if there are any.
func (c *Columns) All() []corpus.Column {
	columns := slices.Concat(c.Text, c.Carry, c.Keep)
	for _, condition := range c.Protect {
		columns = append(columns, condition.Column)
	}
	for _, scope := range c.Scope {
		columns = append(columns, scope.Column)
	}
	columns = append(columns, c.ID, c.Date, c.Status, c.Split)
	return slices.DeleteFunc(columns, func(column corpus.Column) bool { return column.Name == "" })
}

// Cells are a row's values, by their use. That of a column which the job lacks is null.
type Cells struct {
	Text, Carry, Keep, Protect, Scope []corpus.Value
	ID, Date, HTTPStatus, Split       *corpus.Value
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
	row.Scope = take(len(c.Scope))
	row.ID = takeIfNamed(&c.ID)
	row.Date = takeIfNamed(&c.Date)
	row.HTTPStatus = takeIfNamed(&c.Status)
	row.Split = takeIfNamed(&c.Split)
}

package input

import (
	"regexp"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/sketch"
)

var mediaName = regexp.MustCompile(`(?i)^(image|img|video|audio)s?([-_ ]?(\d+|id|urls?|paths?|file|file_?name|file_?path|bytes))?(\.(bytes|path|url|src))?$`)

// RequestNames are the usual names of the column that says what a record asks for.
var RequestNames = []string{"instruction", "prompt", "question", "problem", "query", "inputs"}

// IsMedia reports whether a column has a usual name for a record's images or recordings, such as image_1 or audio_path.
func IsMedia(name string) bool { return mediaName.MatchString(name) }

// WithEvidence says what each compared column is to the test for copies, and adds the title if that is not compared.
func WithEvidence(compared, offered []corpus.Column) []corpus.Column {
	hasTitle := false
	for i := range compared {
		column := &compared[i]
		switch {
		case column.Use != "":
		case isTurns(offered, column.Name):
			column.Use = corpus.Turns
		case len(compared) == 1 && slices.Contains(RequestNames, strings.ToLower(column.Name)):
			column.Use = corpus.Request
		case len(compared) == 1:
		case IsMedia(column.Name):
			column.Use = corpus.Media
		case isTitle(*column) && column.Type.Scalar() && !hasTitle:
			column.Use = corpus.Title
		}
		hasTitle = hasTitle || isTitle(*column)
	}
	return WithTitle(compared, offered)
}

func isTitle(column corpus.Column) bool {
	name := strings.ToLower(column.Name)
	return name == "title" || strings.HasSuffix(name, ".title")
}

// WithTitle adds the input's title after some columns, unless it is among them. That of a message is its subject.
func WithTitle(columns, offered []corpus.Column) []corpus.Column {
	first := columns[0].Name
	parent := first[:strings.LastIndexByte(first, '.')+1] // as in _source.body
	for _, name := range []string{parent + "title", "title", parent + "subject"} {
		at := slices.IndexFunc(offered, func(c corpus.Column) bool { return strings.EqualFold(c.Name, name) && c.Type.Scalar() })
		if at >= 0 && !slices.ContainsFunc(columns, isTitle) && corpus.Find(columns, offered[at].Name) < 0 {
			return append(columns, corpus.Column{Name: offered[at].Name, Type: corpus.String, Optional: true, Use: corpus.TitleOnly})
		}
	}
	return columns
}

// Fields turns the values of the compared columns into what a sketcher takes, row by row.
type Fields struct {
	columns    []corpus.Column
	countItems bool // the numbers in a list are items to count, and not weights
	fields     []sketch.Field
	texts      [][]byte // for the values that are not text in the input
}

// NewFields returns the Fields for some columns and a kind of feature.
func NewFields(columns []corpus.Column, kind *sketch.Kind) *Fields {
	f := &Fields{columns: columns, countItems: kind.IsWeighted}
	f.fields = make([]sketch.Field, len(columns))
	f.texts = make([][]byte, len(columns))
	for i, column := range columns {
		f.fields[i].Use = fieldUses[column.Use]
	}
	return f
}

var fieldUses = map[corpus.Use]sketch.Use{
	corpus.Chat: sketch.AsChat, corpus.Turns: sketch.AsChat, corpus.Request: sketch.AsRequest,
	corpus.Title: sketch.AsTitle, corpus.TitleOnly: sketch.AsTitleOnly,
}

// Of returns the fields of a row, valid until the next call. Numbers, dates and the like are compared as their text.
func (f *Fields) Of(values []corpus.Value) []sketch.Field {
	for i := range f.fields {
		field, v := &f.fields[i], &values[i]
		*field = sketch.Field{Use: field.Use}
		switch {
		case v.Kind == corpus.KindNull:
		case f.columns[i].Use == corpus.Media:
			digest := xxh3.Hash(v.Bytes)
			for _, item := range v.Items {
				digest = xxh3.HashSeed(item, digest)
			}
			f.texts[i] = appendDigest(f.texts[i][:0], digest)
			field.Text = f.texts[i]
		case v.Kind == corpus.KindText:
			field.Text = v.Bytes
		case v.Kind == corpus.KindList && f.countItems:
			field.Items = v.Items
		case v.Kind == corpus.KindList || v.Kind == corpus.KindMap:
			field.Items = v.Items
			field.Numbers = v.Numbers
		default:
			f.texts[i] = v.AppendText(f.texts[i][:0])
			field.Text = f.texts[i]
		}
	}
	return f.fields
}

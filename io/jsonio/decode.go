package jsonio

import (
	"bytes"
	"fmt"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// partText is the field that stands for an object in a list. A chat's turn is a string, or a list of such parts.
const partText = ".text"

// A decoder picks the wanted columns out of a line.
type decoder struct {
	parser
	columns  []corpus.Column
	items    []corpus.Items
	row      corpus.Row
	limit    corpus.Limits
	tooLarge error
}

func newDecoder(columns []corpus.Column, limit corpus.Limits) *decoder {
	d := &decoder{columns: columns, limit: limit}
	for _, column := range columns {
		d.items = append(d.items, corpus.ItemsFor(column))
	}
	d.visit = d.take
	d.row.Values = make([]corpus.Value, len(columns))
	return d
}

func (d *decoder) decode(line []byte) {
	clear(d.row.Values)
	for i := range d.items {
		d.items[i].Reset()
	}
	d.row.Bad = d.parse(line)
	if d.row.Bad != nil {
		clear(d.row.Values)
		return
	}
	var size int64
	for i := range d.row.Values {
		v := &d.row.Values[i]
		if v.Kind == corpus.KindList || v.Kind == corpus.KindMap {
			*v = d.items[i].Value(v.Kind)
		}
		size += int64(len(v.Bytes)) + d.items[i].Size()
	}
	d.tooLarge = d.limit.CheckDocument(size)
}

func (d *decoder) take() error {
	if d.token.kind == null {
		for i, c := range d.columns {
			if c.Use == corpus.Vector && d.lists > 0 && c.Name == string(d.path) {
				d.items[i].AddNull()
			}
		}
		return nil
	}
	for i := range d.columns {
		c := &d.columns[i]
		v := &d.row.Values[i]
		var err error
		switch named := c.Name == string(d.path); {
		case c.Type == corpus.Map && d.lists == 0 && d.key > 0 && c.Name == string(d.path[:d.key-1]):
			err = d.addItem(i, d.path[d.key:])
		case c.Type == corpus.List && (named || d.isPartOf(c.Name)):
			v.Kind = corpus.KindList
			err = d.addItem(i, nil)
		case !named:
		case c.Type == corpus.Map && d.token.kind == object:
			v.Kind = corpus.KindMap
		case d.token.kind >= array || d.lists > 0:
			err = fmt.Errorf("%q holds an array or object, but the first records made that column %s", c.Name, c.Type)
		default:
			*v, err = d.scalar(*c)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isPartOf reports whether the token is the text of an object in the named list.
func (d *decoder) isPartOf(list string) bool {
	parent, isText := bytes.CutSuffix(d.path, []byte(partText))
	return isText && string(parent) == list
}

func (d *decoder) scalar(c corpus.Column) (corpus.Value, error) {
	text, err := d.token.text()
	v, ok := corpus.Parse(text, c.Type)
	if err == nil && !ok {
		err = corpus.Misfit(c, text)
	}
	return v, err
}

// addItem adds the token, if it is a scalar, to a list, or under a key to a map.
func (d *decoder) addItem(column int, key []byte) error {
	if d.token.kind >= array {
		return nil
	}
	value, err := d.scalar(corpus.Column{Type: d.token.inferred()})
	items := &d.items[column]
	items.Place = d.place
	d.tooLarge = d.limit.CheckDocument(items.Size() + int64(len(value.Bytes)))
	if d.tooLarge != nil {
		return d.tooLarge
	}
	if key == nil {
		items.Add(value, value)
	} else {
		items.Add(corpus.Text(key), value)
	}
	return err
}

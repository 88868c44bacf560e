package input

import "github.com/batchdedup/batchdedup/io/corpus"

// withoutSelectors gives the columns that a file must have for the given ones to be read.
func withoutSelectors(columns []corpus.Column) (plain []corpus.Column) {
	for _, column := range columns {
		if column.Use == corpus.Chat {
			plain = append(plain, chatColumns(column)...)
			continue
		}
		if !column.Selects {
			plain = append(plain, column)
			continue
		}
		s := parseSelection(column.Name)
		plain = append(plain, corpus.Column{Name: s.list, Type: corpus.List, Optional: column.Optional})
		for _, c := range s.conditions {
			plain = append(plain, corpus.Column{Name: c.list, Type: corpus.List, Optional: column.Optional})
		}
	}
	return plain
}

// A projection makes the columns that a caller asks for from those that a format reads, which are all different.
type projection struct {
	read      []corpus.Column
	slots     []int       // in read, of each column that is asked for
	selectors []*selector // likewise; nil for a column that is read as it stands
	chats     []*chat     // likewise
}

func newProjection(columns []corpus.Column) *projection {
	p := &projection{slots: make([]int, len(columns)), selectors: make([]*selector, len(columns))}
	p.chats = make([]*chat, len(columns))
	for i, column := range columns {
		if column.Use == corpus.Chat {
			p.chats[i] = newChat(column, p.placedSlot)
			continue
		}
		if !column.Selects {
			p.slots[i] = p.slot(column)
			continue
		}
		s := parseSelection(column.Name)
		p.slots[i] = p.placedSlot(s.list)
		p.selectors[i] = &selector{conditions: s.conditions, matches: make([][][]int32, len(s.conditions))}
		for _, c := range s.conditions {
			p.selectors[i].slots = append(p.selectors[i].slots, p.placedSlot(c.list))
		}
	}
	return p
}

// value sets v to the ith column that was asked for. It is valid until the next row.
func (p *projection) value(i int, read []corpus.Value, v *corpus.Value) {
	if p.chats[i] != nil {
		*v = p.chats[i].turns(p.read, read)
		return
	}
	*v = read[p.slots[i]]
	if p.selectors[i] != nil && v.Kind == corpus.KindList {
		p.choose(i, read, v)
	}
}

func (p *projection) slot(column corpus.Column) int {
	if at := corpus.Find(p.read, column.Name); at >= 0 {
		if p.read[at].Type == corpus.String && column.Type == corpus.Int64 { // which can be made text again, unlike the reverse
			p.read[at].Type = corpus.Int64
		}
		return at
	}
	p.read = append(p.read, column)
	return len(p.read) - 1
}

func (p *projection) placedSlot(list string) int {
	at := p.slot(corpus.Column{Name: list, Type: corpus.List})
	p.read[at].Places = new(corpus.Places)
	return at
}

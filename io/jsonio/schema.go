package jsonio

import (
	"slices"

	"github.com/batchdedup/batchdedup/io/corpus"
)

const (
	// An object used as a map has endless keys, so only so many nested ones are offered as columns.
	maxNestedColumns = 1000
	maxColumns       = 10_000
	maxNameLength    = 1000
)

// A schema gathers the columns of the lines that it is shown.
type schema struct {
	parser
	columns []corpus.Column
	index   map[string]int
	want    []string
}

func (s *schema) note() error {
	if len(s.path) > maxNameLength || s.lists > 0 && s.token.kind == object {
		return nil
	}
	at, seen := s.index[string(s.path)]
	if !seen {
		full := len(s.columns) >= maxColumns || len(s.columns) >= maxNestedColumns && s.key > 0
		if full && !slices.Contains(s.want, string(s.path)) {
			return nil
		}
		at = len(s.columns)
		s.index[string(s.path)] = at
		s.columns = append(s.columns, corpus.Column{Name: string(s.path), Type: corpus.Null, Inferred: true})
	}
	t := corpus.List
	if s.lists == 0 {
		t = s.token.inferred()
	}
	s.columns[at].Type = corpus.Unify(s.columns[at].Type, t)
	return nil
}

func (s *schema) lacksWanted() bool {
	return slices.ContainsFunc(s.want, func(name string) bool {
		_, seen := s.index[name]
		return !seen
	})
}

// markTextParts marks the lists whose objects have a text.
func (s *schema) markTextParts() {
	for i, column := range s.columns {
		_, hasText := s.index[column.Name+partText]
		s.columns[i].TextParts = hasText && column.Type == corpus.List
	}
}

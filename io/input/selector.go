package input

// A name such as messages[role=user].content stands for the list messages.content, cut down to the members
// whose messages.role is user. The two lists are read as any others, and matched by the places of their items.

import (
	"regexp"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/io/corpus"
)

var selectorPattern = regexp.MustCompile(`\[\s*([^\[\]=]+?)\s*=\s*["']?([^\[\]]*?)["']?\s*\]`)

// A selection is a column's name, taken apart.
type selection struct {
	list       string
	conditions []condition
}

type condition struct{ list, value string }

func parseSelection(name string) (s selection) {
	for {
		at := selectorPattern.FindStringSubmatchIndex(name)
		if at == nil {
			s.list += name
			return s
		}
		s.list += name[:at[0]]
		s.conditions = append(s.conditions, condition{s.list + "." + name[at[2]:at[3]], name[at[4]:at[5]]})
		name = name[at[1]:]
	}
}

// Selected gives the column that a name with a selector stands for, if the input has the lists that it needs.
func Selected(offered []corpus.Column, name string) (corpus.Column, bool) {
	s := parseSelection(name)
	isList := func(name string) bool {
		at := corpus.Find(offered, name)
		return at >= 0 && offered[at].Type == corpus.List
	}
	isUnknown := func(c condition) bool { return !isList(c.list) }
	if len(s.conditions) == 0 || !isList(s.list) || slices.ContainsFunc(s.conditions, isUnknown) {
		return corpus.Column{}, false
	}
	column := offered[corpus.Find(offered, s.list)]
	hasFields := slices.ContainsFunc(offered, func(c corpus.Column) bool { return strings.HasPrefix(c.Name, s.list+".") })
	column.Name = name
	column.Selects = true
	return column, column.TextParts || !hasFields
}

type selector struct {
	conditions []condition
	slots      []int // of the conditions' lists
	items      [][]byte
	numbers    []float64
	matches    [][][]int32 // for each condition, the places that meet it
}

// choose cuts a list that was read down to the items that the ith column selects.
func (p *projection) choose(i int, read []corpus.Value, list *corpus.Value) {
	s := p.selectors[i]
	for c, slot := range s.slots {
		s.matches[c] = s.matches[c][:0]
		for n, item := range read[slot].Items {
			if string(item) == s.conditions[c].value {
				s.matches[c] = append(s.matches[c], p.read[slot].Places.Of(n))
			}
		}
	}
	s.items = s.items[:0]
	s.numbers = s.numbers[:0]
	for n, item := range list.Items {
		if s.selects(p.read[p.slots[i]].Places.Of(n)) {
			s.items = append(s.items, item)
			if len(list.Numbers) == len(list.Items) {
				s.numbers = append(s.numbers, list.Numbers[n])
			}
		}
	}
	*list = corpus.Value{Kind: corpus.KindList, Items: s.items}
	if len(s.numbers) > 0 {
		list.Numbers = s.numbers
	}
}

// selects reports whether, for each condition, a place lies in a member that meets it. Places come in order.
func (s *selector) selects(place []int32) bool {
	for _, matches := range s.matches {
		_, found := slices.BinarySearchFunc(matches, place, func(match, place []int32) int {
			depth := min(len(match), len(place))
			return slices.Compare(match[:depth], place[:depth])
		})
		if !found {
			return false
		}
	}
	return true
}

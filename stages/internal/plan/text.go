package plan

// This file finds the columns that are compared, and settles how.

import (
	"cmp"
	"strings"

	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/sketch"
)

// chooseText finds the columns of --text, or else the usual ones, and returns their names as the input spells them.
func (c *Columns) chooseText(choose *chooser, kind Kind, names []string) (exact []string) {
	if len(names) == 0 {
		names = choose.usual
	}
	for i, name := range names {
		isOptional := choose.usual != nil && name != mainOf(names)
		column, isChat := input.AsChat(choose.offered, cmp.Or(choose.first(name), name))
		chat := column
		switch {
		case isChat && kind.FindsPassages(): // which are located in the turns as they stand
			column = choose.one("--text", input.ChatText(chat), anyShape)
		case !isChat && isOptional && choose.find(name) < 0: // as on a night whose rows all lack it
			column = corpus.Column{Name: name, Type: corpus.Null}
		case !isChat:
			column = choose.one("--text", name, anyShape)
		}
		column.Optional = isOptional
		keepSpelling(&column)
		exact = append(exact, cmp.Or(chat.Name, column.Name))
		if i == 0 || !kind.FindsPassages() || !input.IsMedia(name) {
			c.Text = append(c.Text, column)
		}
		if isChat && kind == Leaks {
			c.Text = append(c.Text, input.ChatReasoning(choose.offered, chat)...)
		}
	}
	if kind == Leaks {
		c.Text = input.WithTitle(c.Text, choose.offered)
	}
	return exact
}

// resolveMatching fills in the defaults of what is compared and how, and of what a drop needs.
func resolveMatching(s *result.Settings, kind Kind) error {
	if s.Features == "" && s.Preset == "" && len(s.Text) == 1 && strings.EqualFold(s.Text[0], "html") {
		s.Features = "html"
	}
	scheme, err := sketch.New(s.Config)
	if err != nil {
		return corpus.BadInputf("%w", err)
	}
	s.Config = scheme.Config()
	if kind.FindsPassages() {
		s.Drop = sketch.DropSimilar // no document is dropped for another
	}
	rule, err := scheme.Resolve(s.Rule())
	if err != nil {
		return corpus.BadInputf("%w", err)
	}
	s.Drop = rule.Drop
	return nil
}

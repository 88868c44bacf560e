package plan

// This file chooses what is compared.

import (
	"cmp"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/internal/stored/result"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/sketch"
)

// These are the usual names of columns, in the order in which they are compared.
var (
	textNames = []string{"text", "content", "html"}
	chatNames = []string{"messages", "conversations", "conversation"}
	// A record has a request, and may have what that is about and what was answered.
	requestNames = []string{"instruction", "prompt", "question", "problem", "query", "inputs"}
	recordNames  = slices.Concat([]string{"context", "passage"}, requestNames, []string{
		"input", "choices", "options", "output", "response", "completion", "solution", "answer", "answers", "target", "targets",
	})
	preferenceNames = []string{"chosen", "rejected"}
)

// defaultText returns the columns to compare, if --text names none: a text, or else all that makes up a chat or a record.
func defaultText(choose *chooser) []string {
	if name := choose.first(textNames...); name != "" {
		return []string{name}
	}
	preferences := choose.readable(preferenceNames...)
	var names []string
	switch chat := choose.firstChat(); {
	case chat != "":
		names = []string{chat}
	case len(choose.readable(requestNames...)) > 0, len(choose.readable("input", "output")) == 2, len(preferences) == 2:
		names = choose.readable(recordNames...)
	default:
		return []string{"text"} // which is missing, and the error says so
	}
	return slices.Concat(names, preferences, choose.readable(input.MediaNames...))
}

func (c *chooser) firstChat() string {
	for _, name := range chatNames {
		if _, isChat := input.AsChat(c.offered, cmp.Or(c.first(name), name)); isChat {
			return cmp.Or(c.first(name), name)
		}
	}
	return ""
}

// readable returns those of the names that the input has. For one that holds objects, it returns their telling fields.
func (c *chooser) readable(names ...string) (found []string) {
	for _, name := range names {
		exact := cmp.Or(c.first(name), name)
		_, isChat := input.AsChat(c.offered, exact)
		hasFields := len(c.fieldsOf(exact)) > 0
		if isChat || !hasFields && c.find(exact) >= 0 {
			found = append(found, exact)
			continue
		}
		for _, field := range []string{"text", "bytes", "path", "url"} {
			if at := c.find(exact + "." + field); at >= 0 {
				found = append(found, c.offered[at].Name)
			}
		}
	}
	return found
}

// chooseText finds the columns of --text, and returns their names as the input spells them.
func (c *Columns) chooseText(choose *chooser, kind Kind, names []string) (exact []string) {
	isDefault := len(names) == 0
	if isDefault {
		names = defaultText(choose)
	}
	for i, name := range names {
		column, isChat := input.AsChat(choose.offered, cmp.Or(choose.first(name), name))
		chat := column.Name
		switch {
		case isChat && kind.FindsPassages(): // which are located in the turns as they stand
			column = choose.one("--text", input.ChatText(column), anyShape)
		case !isChat:
			column = choose.one("--text", name, anyShape)
		}
		column.Optional = isDefault && i > 0
		keepSpelling(&column)
		c.Text = append(c.Text, column)
		if isChat {
			exact = append(exact, chat)
		} else {
			exact = append(exact, column.Name)
		}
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

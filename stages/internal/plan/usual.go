package plan

// This file chooses what is compared when --text names nothing. A column that is left out has no say, so two rows that
// differ only there count as copies. A record is therefore compared by all that may be its content, under any name.

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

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
		"chosen", "rejected",
	})
	// aboutRecord matches the columns that describe a record, or that many different ones share as they do a system turn.
	aboutRecord = regexp.MustCompile(`(?i)^(meta|metadata|title|source|licen[cs]e|subject|topic|category|tags|tools|functions|system.*|_.*)$`)
)

// usualText returns the columns to compare: a text, or else all that makes up a chat or a record.
func usualText(ctx context.Context, offered []corpus.Column, files []corpus.File, kind *sketch.Kind) []string {
	choose := &chooser{offered: offered}
	text, chat := choose.first(textNames...), choose.firstChat()
	hasRequest := len(choose.readable(requestNames...)) > 0
	hasBoth := func(a, b string) bool { return len(choose.readable(a)) > 0 && len(choose.readable(b)) > 0 }
	isPage := choose.first("url", "_id") != "" // whose image is only an illustration
	media := choose.readable(input.MediaNames...)
	switch {
	case strings.EqualFold(text, "html"), text != "" && (isPage && !hasRequest || kind.IsMarkup || !kind.StoresText):
		return []string{text}
	case text != "" && !hasRequest:
		return append([]string{text}, media...)
	case chat == "" && !hasRequest && !hasBoth("input", "output") && !hasBoth("chosen", "rejected"):
		return []string{"text"} // which is missing, and the error says so
	}
	names := slices.Concat(choose.readable(text, chat), choose.readable(recordNames...))
	return slices.Concat(names, choose.otherContent(ctx, files, slices.Concat(names, media)), media)
}

// isRecord reports whether some usual columns are those of a record, rather than of a text.
func isRecord(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		top := topOf(strings.ToLower(name))
		return !slices.Contains(textNames, top) && !slices.Contains(input.MediaNames, top)
	})
}

// topOf returns the name of the column that holds a field.
func topOf(name string) string {
	top, _, _ := strings.Cut(name, ".")
	return top
}

// otherContent returns the columns beside the known ones that are chats, are choices, or have sentences in their first rows.
func (c *chooser) otherContent(ctx context.Context, files []corpus.File, known []string) (names []string) {
	var unknown []corpus.Column
	for _, column := range c.offered {
		top := topOf(column.Name)
		_, isChat := input.AsChat(c.offered, top)
		isKnown := slices.ContainsFunc(known, func(name string) bool { return topOf(name) == top })
		switch {
		case isKnown || aboutRecord.MatchString(top) || slices.Contains(names, top):
		case isChat || column.Type.Scalar() && oneChoice.MatchString(column.Name):
			names = append(names, top)
		case len(c.fieldsOf(column.Name)) == 0 && (column.Type == corpus.String || column.Type == corpus.List):
			unknown = append(unknown, column)
		}
	}
	return append(names, input.WithSentences(ctx, files, unknown)...)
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
		if name == "" {
			continue
		}
		exact := cmp.Or(c.first(name), name)
		_, isChat := input.AsChat(c.offered, exact)
		hasFields := len(c.fieldsOf(exact)) > 0
		if isChat || !hasFields && c.find(exact) >= 0 {
			found = append(found, exact)
			continue
		}
		for _, field := range []string{"text", "content", "value", "bytes", "path", "url"} {
			if at := c.find(exact + "." + field); at >= 0 {
				found = append(found, c.offered[at].Name)
			}
		}
	}
	return found
}

// checkNoNewText stops a night whose input has gained a usual column, if the index chose its own by the same rule.
func checkNoNewText(own *Index, compared, usual []string) error {
	for _, name := range usual {
		if !slices.ContainsFunc(compared, func(other string) bool { return strings.EqualFold(name, other) }) {
			return Stopf("the input has gained the column %q, which the index in %s does not compare, so rows that differ only there "+
				"would be dropped; start another index, or give --text %s once to go on without it", name, own.Given, strings.Join(compared, ","))
		}
	}
	return nil
}

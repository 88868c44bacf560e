package plan

// This file chooses what is compared when --text names nothing. A column that is left out has no say, so two rows that
// differ only there count as copies. A record is therefore compared by every column of text that is not known to describe it.
// The choice rests on names and types alone, so that it does not depend on the order of the rows.

import (
	"cmp"
	"regexp"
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
	recordNames = slices.Concat([]string{"context", "passage"}, input.RequestNames, []string{
		"input", "choices", "options", "output", "response", "completion", "solution", "answer", "answers", "target", "targets",
		"chosen", "rejected", "summary", "translation", "text_pair",
	})
)

var (
	// descriptions are the last words of the names of columns that say where a record is from, or what kind it is.
	descriptions = strings.Fields(`id ids uid uuid guid qid key idx index hash md5 sha sha1 sha256 checksum url uri link file filename path
		date dt year month day hour time datetime timestamp created updated modified at of batch shard partition dump snapshot
		lang language locale split config subset source origin dataset
		model generator author annotator username name title subject topic category categories type tag tags domain level difficulty
		status score rating license licence version embedding embeddings vector mask tools functions meta metadata`)
	// isShared matches the columns that many different records share as they do a system turn, and those of other programs.
	isShared = regexp.MustCompile(`(?i)^(system|meta\.|metadata\.|_)`)
	// lastWord passes over a number or a letter at the end, as in model_a.
	lastWord = regexp.MustCompile(`([A-Z]?[a-z]+|[A-Z]+|md5|sha\d+)([-_ ]?\d+|[-_ ][A-Za-z])?$`)
)

// usualText returns the columns to compare: a text, or else all that makes up a chat or a record.
func usualText(offered []corpus.Column, kind *sketch.Kind) []string {
	choose := &chooser{offered: offered}
	text, chat := choose.first(textNames...), choose.firstChat()
	isPage := choose.first("url", "_id") != ""
	has := func(names ...string) bool { return len(choose.readable(names...)) > 0 }
	switch {
	case text != "" && (kind.IsMarkup || !kind.StoresText):
		return []string{text}
	case text != "" && !choose.hasRecordBesideText(isPage):
		return append([]string{text}, choose.mediaBeside(text, isPage)...)
	case text == "" && chat == "" && !has(input.RequestNames...) && (!has("input") || !has("output")) && (!has("chosen") || !has("rejected")):
		return []string{"text"} // which is missing, and the error says so
	}
	known := slices.Concat(choose.readable(text, chat), choose.readable(recordNames...))
	return append(known, choose.otherContent(known)...)
}

// withoutNamed leaves out the columns to which flags give another use, such as --id. A text may have both.
func withoutNamed(offered []corpus.Column, c *Config, s *result.Settings) []corpus.Column {
	named := []string{s.ID, s.Vector, c.Date, c.Status}
	rules, _ := parseKeepRules(s.Keep) // which fails again later
	for _, rule := range rules {
		named = append(named, rule.column)
	}
	for _, condition := range c.ProtectWhere {
		column, _, _ := strings.Cut(condition, "=")
		named = append(named, column)
	}
	usual := slices.Concat(textNames, chatNames, recordNames)
	return slices.DeleteFunc(slices.Clone(offered), func(column corpus.Column) bool {
		isIt := func(name string) bool { return strings.EqualFold(name, column.Name) }
		return slices.ContainsFunc(named, isIt) && !slices.ContainsFunc(usual, isIt)
	})
}

// hasRecordBesideText reports whether a text is only one part of its row. A crawler may give a page a query and a summary.
func (c *chooser) hasRecordBesideText(isPage bool) bool {
	return c.firstChat() != "" || slices.ContainsFunc(c.readable(recordNames...), func(name string) bool {
		at := c.find(name)
		isOfPage := isPage && slices.Contains([]string{"query", "summary"}, strings.ToLower(name))
		return (at < 0 || mayBeText(c.offered[at])) && !isOfPage
	})
}

// mediaBeside returns the pictures and recordings that a text describes. Those of a page only illustrate it.
func (c *chooser) mediaBeside(text string, isPage bool) (names []string) {
	for _, column := range c.leaves() {
		isIllustration := strings.EqualFold(text, "html") || isPage && !strings.HasPrefix(strings.ToLower(column.Name), "audio")
		if isMedia(column) && mayBeText(column) && !isIllustration {
			names = append(names, column.Name)
		}
	}
	return names
}

// otherContent returns the columns beside some known ones that may be content too, in the order of their names.
func (c *chooser) otherContent(known []string) (names []string) {
	hasTarget := c.first("target") != "" // so that source is the text to be translated
	for _, column := range c.leaves() {
		name := column.Name
		if _, isChat := input.AsChat(c.offered, topOf(name)); isChat {
			name = topOf(name)
		}
		isContent := isMedia(column) || !isDescription(name) || hasTarget && strings.EqualFold(name, "source")
		isChoice := column.Type.Scalar() && oneChoice.MatchString(name)
		if (isChoice || isContent && mayBeText(column)) && !slices.Contains(known, name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func isMedia(column corpus.Column) bool {
	return column.Use == corpus.Media || input.IsMedia(column.Name)
}

func mayBeText(column corpus.Column) bool {
	return !column.AllNull && (column.Type.Kind() == corpus.KindText || column.Type == corpus.List)
}

func isDescription(name string) bool {
	word := lastWord.FindStringSubmatch(name)
	return isShared.MatchString(name) || word != nil && slices.Contains(descriptions, strings.ToLower(word[1]))
}

// topOf returns the name of the column that holds a field.
func topOf(name string) string {
	top, _, _ := strings.Cut(name, ".")
	return top
}

// leaves returns the columns that hold no objects.
func (c *chooser) leaves() []corpus.Column {
	hasFields := map[string]bool{}
	for _, column := range c.offered {
		hasFields[column.Name[:max(strings.LastIndexByte(column.Name, '.'), 0)]] = true
	}
	return slices.DeleteFunc(slices.Clone(c.offered), func(column corpus.Column) bool { return hasFields[column.Name] })
}

func (c *chooser) firstChat() string {
	for _, name := range chatNames {
		if _, isChat := input.AsChat(c.offered, cmp.Or(c.first(name), name)); isChat {
			return cmp.Or(c.first(name), name)
		}
	}
	return ""
}

// readable returns those of the names that the input has. For one that holds objects, it returns their fields.
func (c *chooser) readable(names ...string) (found []string) {
	for _, name := range names {
		exact := cmp.Or(c.first(name), name)
		_, isChat := input.AsChat(c.offered, exact)
		switch {
		case name == "":
		case isChat || len(c.fieldsOf(exact)) == 0 && c.find(exact) >= 0:
			found = append(found, exact)
		default:
			for _, column := range c.leaves() {
				if strings.HasPrefix(column.Name, exact+".") && mayBeText(column) && !isDescription(column.Name) {
					found = append(found, column.Name)
				}
			}
		}
	}
	return found
}

// mainOf returns the one of some usual columns that every file must have.
func mainOf(names []string) string {
	isMain := func(name string) bool {
		return slices.Contains(slices.Concat(textNames, chatNames, input.RequestNames), topOf(strings.ToLower(name)))
	}
	return names[max(slices.IndexFunc(names, isMain), 0)]
}

// isRecord reports whether some usual columns are those of a record, rather than of a text.
func isRecord(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return !slices.Contains(textNames, strings.ToLower(name)) && !input.IsMedia(name)
	})
}

// CheckNotRequest refuses to cut passages from the only column of a record, unless --text has named it.
func CheckNotRequest(names []string, isUsual bool) error {
	if isUsual && isRecord(names) {
		return corpus.BadInputf("column %q holds requests, which make no sense with a part cut out; to cut them, give --text %[1]s", names[0])
	}
	return nil
}

// labelNames are the usual names of the columns that say something of a whole text, or of places in it.
var labelNames = []string{"label", "labels", "entities", "spans", "annotations", "ner_tags", "input_ids"}

// checkNotLabelled refuses to cut passages from a text that has a label, unless --text has named it.
func (c *chooser) checkNotLabelled(names []string, isUsual bool) error {
	isLabel := func(column corpus.Column) bool {
		return !column.AllNull && slices.Contains(labelNames, strings.ToLower(topOf(column.Name)))
	}
	if at := slices.IndexFunc(c.offered, isLabel); isUsual && at >= 0 && len(names) > 0 {
		return corpus.BadInputf("column %q labels the text, and may be wrong with a part cut out; to cut it, give --text %s",
			topOf(c.offered[at].Name), names[0])
	}
	return nil
}

// checkNoNewText stops a night whose input has gained a usual column, if the index chose its own by the same rule.
func checkNoNewText(own *Index, compared []string, choose *chooser) error {
	for _, name := range choose.usual {
		at := choose.find(name)
		isEmpty := at >= 0 && (choose.offered[at].AllNull || choose.offered[at].Type == corpus.Null)
		if !isEmpty && !slices.ContainsFunc(compared, func(other string) bool { return strings.EqualFold(name, other) }) {
			return Stopf("the input has gained the column %q, which the index in %s does not compare, so rows that differ only there "+
				"would be dropped; %w, or give --text %s once to go on without it",
				name, own.Given, ErrAnotherIndex, strings.Join(compared, ","))
		}
	}
	return nil
}

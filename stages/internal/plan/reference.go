package plan

// This file finds the items in the files of benchmarks. Each file has columns of its own.

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
)

// An ItemSplit is one file of a reference, and the columns that hold each part of its items.
type ItemSplit struct {
	Split    corpus.Split    `json:"split"`
	Passage  []corpus.Column `json:"passage"`
	Question []corpus.Column `json:"question"` // at least one
	Choices  []corpus.Column `json:"choices"`
	ID       corpus.Column   `json:"id"` // without a name if items are named by their order
	// IsNested is set if a row holds a list of items, as in {"examples": [{"input": ...}]}.
	IsNested bool `json:"is_nested,omitempty"`
	// HasTurns is set if the question is a list of what a user says in a chat. Each turn is an item.
	HasTurns bool `json:"has_turns,omitempty"`
}

// Columns returns what a reader is asked for: the parts in order, and then the id if there is one.
func (s *ItemSplit) Columns() []corpus.Column {
	columns := slices.Concat(s.Passage, s.Question, s.Choices)
	if s.ID.Name != "" {
		columns = append(columns, s.ID)
	}
	return columns
}

// Names returns those of the columns that hold the parts.
func (s *ItemSplit) Names() (names []string) {
	for _, column := range slices.Concat(s.Passage, s.Question, s.Choices) {
		names = append(names, column.Name)
	}
	return names
}

// These are the usual names of the parts of an item, the likeliest first.
var (
	questionNames = strings.Fields("question question_stem stem prompt problem instruction query input inputs ctx goal sentence sentence2 hypothesis turns text content")
	passageNames  = strings.Fields("passage context article story narrative paragraph body premise sentence1 text content input")
	choicesNames  = strings.Fields("choices choices.text options options.text endings mc1_targets.choices")
	// oneChoice matches the name of a column that holds one choice, such as B, option2 or answer_c.
	oneChoice = regexp.MustCompile(`(?i)^([a-e]|op[a-e]|(option|choice|ending|sol|(mc_)?answer)[ _]?[0-9a-e])$`)
	itemIDs   = []string{"id", "_id", "task_id"}
)

// splitReferences returns a split for each file of each --reference, so that a task can number its items.
func splitReferences(ctx context.Context, c *Config, warn func(string)) (items []ItemSplit, _ error) {
	used := map[string]bool{}
	for _, reference := range c.Leaks.Reference {
		files, err := input.List(ctx, []string{reference}, []string{c.Out}, input.Warn(warn))
		if err != nil {
			return nil, err
		}
		before := len(items)
		for _, file := range files {
			if file.Table.Format == corpus.HuggingFace { // whose columns split and config are not the file's own
				file.Table, file.Entry = corpus.Table{}, ""
			}
			if file.Format == "text" && (len(files) == 1 || hasItemOnEachLine(ctx, file)) {
				file.Format = "lines"
			}
			more, err := splitItems(ctx, file, namesFor(reference, c.Leaks.Reference, c.Leaks.ReferenceText), c.Leaks.ReferenceID, used)
			if err != nil {
				return nil, err
			}
			items = append(items, more...)
		}
		if len(items) == before {
			return nil, corpus.BadInputf("the reference %s has no items", reference)
		}
	}
	for _, name := range append(slices.Clone(c.Leaks.ReferenceText), c.Leaks.ReferenceID) {
		if _, column := cutReference(name, c.Leaks.Reference); column != "" && !used[column] {
			return nil, corpus.BadInputf("no reference has the column %q, which --reference-text or --reference-id names", column)
		}
	}
	return items, nil
}

// hasItemOnEachLine tells a list of questions from the text of one problem, which has paragraphs or few lines.
func hasItemOnEachLine(ctx context.Context, file corpus.File) bool {
	const leastLines = 10
	filled, last := 0, 0
	err := input.ReadLines(ctx, file.Path, nil, input.LongestListLine, func(line []byte, number int) error {
		if strings.TrimSpace(string(line)) != "" {
			filled++
			last = number
		}
		return nil
	})
	return err == nil && filled >= leastLines && last <= filled
}

// cutReference parts a name of --reference-text into the reference that it is for, if it says so, and a column.
func cutReference(name string, references []string) (reference, column string) {
	for _, reference := range references {
		if column, ok := strings.CutPrefix(name, reference+"="); ok {
			return reference, column
		}
	}
	return "", name
}

// namesFor returns the columns that --reference-text names for one reference alone, or else those that it names for all.
func namesFor(reference string, references, given []string) []string {
	names := map[string][]string{}
	for _, name := range given {
		owner, column := cutReference(name, references)
		names[owner] = append(names[owner], column)
	}
	if own := names[reference]; len(own) > 0 {
		return own
	}
	return names[""]
}

// splitItems returns the split of one file, or none if that has no rows. It enters the given names that it has in used.
func splitItems(ctx context.Context, file corpus.File, names []string, id string, used map[string]bool) (items []ItemSplit, _ error) {
	offered, err := input.Columns(ctx, []corpus.File{file})
	if header := missingHeader(file, offered); err == nil && header != "" {
		file.CSV.Names = header
		offered, err = input.Columns(ctx, []corpus.File{file})
	}
	if err != nil || len(offered) == 0 {
		return nil, err
	}
	choose := &chooser{offered: offered, whose: "the reference " + file.Name}
	var item ItemSplit
	item.chooseNamed(choose, names, used)
	if len(item.Columns()) == 0 {
		item.chooseUsual(choose)
	}
	if len(item.Question) == 0 {
		item.Question, item.Passage = item.Passage, nil
	}
	if len(item.Question) == 0 {
		item.Question, item.Choices = item.Choices, nil
	}
	if len(item.Question) == 0 {
		choose.one("--reference-text", append(names, "question")[0], anyShape) // which fails, and lists the columns
		if file.Format == "csv" {
			return nil, corpus.BadInputf("%w; if those are no names, add a header line", choose.err)
		}
		return nil, choose.err
	}
	question := item.Question[0]
	parent := parentOf(question.Name)
	item.IsNested = question.Type == corpus.List && parent != "" && !question.Selects && choose.first(parent+"role", parent+"from") == ""
	item.HasTurns = len(item.Question) == 1 && !item.IsNested && (question.Selects || strings.EqualFold(question.Name, "turns"))
	if at := choose.find(id); id != "" && at >= 0 {
		item.ID = offered[at]
		used[id] = true
	} else if name := choose.beside(question.Name, itemIDs); name != "" && (!item.IsNested || parentOf(name) == parent) {
		item.ID = offered[choose.find(name)]
	}
	keepSpelling(&item.ID)
	if choose.err != nil {
		return nil, choose.err
	}
	splits, err := input.Splits(ctx, []corpus.File{file}, item.Columns(), func(total int64) int64 { return total + 1 })
	for _, item.Split = range splits {
		items = append(items, item)
	}
	return items, err
}

// missingHeader returns the names for a CSV file whose first line is a question, its choices and the right one's letter,
// as in MMLU. It is empty for any other file.
func missingHeader(file corpus.File, offered []corpus.Column) string {
	if file.Format != "csv" || len(offered) < 4 || len(offered) > 7 {
		return ""
	}
	letters := strings.Split("ABCDE"[:len(offered)-2], "")
	hasHeader := (&chooser{offered: offered}).first(questionNames...) != "" || slices.Contains(letters, offered[len(offered)-2].Name)
	if hasHeader || !slices.Contains(letters, offered[len(offered)-1].Name) {
		return ""
	}
	return "question\n" + strings.Join(letters, "\n") + "\nanswer"
}

// parentOf returns a dotted name up to its last dot, with that.
func parentOf(name string) string { return name[:strings.LastIndexByte(name, '.')+1] }

// chooseNamed takes those of the names that the file has. One that is no usual passage or choice is part of the question.
func (s *ItemSplit) chooseNamed(choose *chooser, names []string, used map[string]bool) {
	for _, name := range names {
		if _, isSelected := input.Selected(choose.offered, name); choose.find(name) < 0 && !isSelected {
			continue
		}
		used[name] = true
		lower := strings.ToLower(name)
		leaf := strings.TrimPrefix(lower, parentOf(lower))
		isChoices := func(usual string) bool { return strings.HasSuffix("."+lower, "."+usual) }
		switch {
		case slices.ContainsFunc(choicesNames, isChoices) || oneChoice.MatchString(leaf):
			s.Choices = choose.appendText(s.Choices, name)
		case slices.Contains(passageNames, leaf):
			s.Passage = choose.appendText(s.Passage, name)
		default:
			s.Question = choose.appendText(s.Question, name)
		}
	}
}

// chooseUsual finds the parts by their usual names. The question may lie at any depth, and the others lie beside or around it.
func (s *ItemSplit) chooseUsual(choose *chooser) {
	question := choose.anywhere(slices.Concat(questionNames, passageNames))
	if turns := choose.anywhere([]string{"value"}); question == "" && choose.ofUser(turns) != turns { // as ShareGPT has it
		question = turns
	}
	if question == "" {
		return
	}
	s.Question = choose.appendText(nil, choose.ofUser(question))
	if passage := cmp.Or(choose.beside(question, passageNames), choose.otherPassage(question)); passage != "" {
		s.Passage = choose.appendText(nil, passage)
	}
	if choices := choose.beside(question, choicesNames); choices != "" {
		s.Choices = choose.appendText(nil, choices)
		return
	}
	for _, column := range choose.offered {
		parent := parentOf(column.Name)
		isBeside := parent == parentOf(question) || slices.Contains(choicesNames, path.Base(strings.ReplaceAll(parent, ".", "/")))
		if isBeside && oneChoice.MatchString(column.Name[len(parent):]) {
			s.Choices = choose.appendText(s.Choices, column.Name)
		}
	}
}

// userRoles has the name of the user's role, for each field in which a message may give it.
var userRoles = []struct{ field, user string }{{"role", "user"}, {"from", "human"}}

// ofUser narrows a field of a chat's messages to the user's. It returns any other column as it is.
func (c *chooser) ofUser(column string) string {
	parent := parentOf(column)
	for _, role := range userRoles {
		name := fmt.Sprintf("%s[%s=%s].%s", strings.TrimSuffix(parent, "."), role.field, role.user, column[len(parent):])
		if _, isChat := input.Selected(c.offered, name); isChat {
			return name
		}
	}
	return column
}

// otherPassage returns a passage whose name only ends as usual, such as flores_passage, or the code to which an input is given.
// Beside any other question, code is the answer.
func (c *chooser) otherPassage(question string) string {
	for _, column := range c.offered {
		name := strings.ToLower(column.Name)
		isPassage := strings.HasSuffix(name, "_passage") || strings.HasSuffix(name, "_context") || name == "code" && question == "input"
		if isPassage && column.Type.Kind() == corpus.KindText {
			return column.Name
		}
	}
	return ""
}

func (c *chooser) appendText(columns []corpus.Column, name string) []corpus.Column {
	column := c.one("--reference-text", name, anyShape)
	c.checkText(column, false)
	keepSpelling(&column)
	return append(columns, column)
}

// holdsValues reports whether a column holds values or lists of them, rather than objects.
func (c *chooser) holdsValues(column corpus.Column) bool {
	return column.Type != corpus.Map && len(c.fieldsOf(column.Name)) == 0
}

// anywhere returns the column whose last name comes first among some, at whatever depth. Of several it returns the outermost.
// It passes over answers and choices, whose fields often have such names too.
func (c *chooser) anywhere(names []string) string {
	for _, name := range names {
		var found string
		for _, column := range c.offered {
			parent := strings.ToLower(parentOf(column.Name))
			isAnswer := strings.Contains(parent, "answer") || strings.Contains(parent, "choice") || strings.Contains(parent, "option")
			isText := column.Type.Kind() == corpus.KindText || column.Type == corpus.List || column.Type == corpus.Null
			isOuter := found == "" || strings.Count(column.Name, ".") < strings.Count(found, ".")
			if strings.EqualFold(column.Name[len(parentOf(column.Name)):], name) && isText && !isAnswer && isOuter && c.holdsValues(column) {
				found = column.Name
			}
		}
		if found != "" {
			return found
		}
	}
	return ""
}

// beside returns the first of some names that is another field of the object which holds a column, or of one around that.
func (c *chooser) beside(column string, names []string) string {
	for parent := parentOf(column); ; parent = parentOf(strings.TrimSuffix(parent, ".")) {
		for _, name := range names {
			if at := c.find(parent + name); at >= 0 && c.offered[at].Name != column && c.holdsValues(c.offered[at]) {
				return c.offered[at].Name
			}
		}
		if parent == "" {
			return ""
		}
	}
}

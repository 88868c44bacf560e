package plan

import (
	"regexp"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// A keepRule is one rule of --keep.
type keepRule struct {
	by         keepKey
	column     string
	descending bool
	glob       *regexp.Regexp
}

// A keepKey is what a rule orders documents by.
type keepKey int

const (
	byInputOrder keepKey = iota // which leaves no ties for later rules
	byLength
	byColumn
	byVersion
	byGlob
	byCanonical
	byIndexable
)

func parseKeepRules(texts []string) (rules []keepRule, err error) {
	for _, text := range texts {
		rule, ok := parseKeepRule(text)
		if !ok {
			return nil, corpus.BadInputf("--keep takes first, longest, shortest, canonical, indexable, COLUMN:asc, COLUMN:desc, "+
				"COLUMN:version or COLUMN=GLOB, not %q", text)
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

func parseKeepRule(text string) (rule keepRule, ok bool) {
	switch text {
	case "first":
		return keepRule{by: byInputOrder}, true
	case "longest", "shortest":
		return keepRule{by: byLength, descending: text == "longest"}, true
	case "canonical":
		return keepRule{by: byCanonical}, true
	case "indexable":
		return keepRule{by: byIndexable}, true
	}
	if column, ok := strings.CutSuffix(text, ":asc"); ok {
		return keepRule{by: byColumn, column: column}, column != ""
	}
	if column, ok := strings.CutSuffix(text, ":desc"); ok {
		return keepRule{by: byColumn, column: column, descending: true}, column != ""
	}
	if column, glob, ok := strings.Cut(text, "="); ok {
		pattern := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(glob))
		compiled, err := regexp.Compile("(?s)^" + pattern + "$")
		return keepRule{by: byGlob, column: column, glob: compiled}, column != "" && err == nil
	}
	if column, ok := strings.CutSuffix(text, ":version"); ok {
		return keepRule{by: byVersion, column: column, descending: true}, column != ""
	}
	return keepRule{}, false
}

// These are what crawlers call the columns that --keep canonical and indexable read.
var (
	canonicalNames = []string{"canonical", "canonical_url", "canonical link element 1"}
	robotsNames    = []string{"indexable", "noindex", "indexability", "robots", "meta_robots", "meta robots 1"}
)

// defaultKeep prefers the pages that a site wants found, as far as the input shows which those are.
func (c *Columns) defaultKeep(choose *chooser, isHTML bool) (rules []string) {
	has := func(names ...string) bool {
		at := choose.find(choose.first(names...))
		return at >= 0 && choose.offered[at].Type.Scalar()
	}
	isHTML = has("html") || isHTML && c.Text[0].Type.Scalar()
	if isHTML || has(robotsNames...) {
		rules = append(rules, "indexable")
	}
	if (isHTML || has(canonicalNames...)) && (has("url", "uri") || c.HasID() && c.ID.Type == corpus.String) {
		rules = append(rules, "canonical")
	}
	return append(rules, "first")
}

// chooseKeepColumns finds the columns that the rules read.
func (c *Columns) chooseKeepColumns(choose *chooser, rules []keepRule) {
	for _, rule := range rules {
		switch rule.by {
		case byColumn:
			column := choose.one("--keep", rule.column, singleValue)
			if column.Type == corpus.String {
				column.Use = corpus.Parsed
			}
			c.Keep = append(c.Keep, column)
		case byIndexable:
			robots := choose.first(append(robotsNames, "html", c.Text[0].Name)...)
			c.Keep = append(c.Keep, asText(choose.one("--keep indexable", robots, singleValue)))
		case byVersion, byGlob:
			c.Keep = append(c.Keep, asText(choose.one("--keep", rule.column, singleValue)))
		case byCanonical:
			address := choose.first("url", "uri", c.ID.Name)
			if address == "" && len(choose.offered) > 0 {
				choose.fail("--keep canonical needs each page's URL, in a column url or as its id")
			}
			link := choose.first(append(canonicalNames, "html", c.Text[0].Name)...)
			for _, name := range []string{address, link} {
				c.Keep = append(c.Keep, asText(choose.one("--keep canonical", name, singleValue)))
			}
		}
	}
}

// asText has a column read as it is spelt, whatever its values look like.
func asText(column corpus.Column) corpus.Column {
	column.Type = corpus.String
	return column
}

// A KeepOrder is the rules of --keep that can break a tie.
type KeepOrder struct {
	rules   []keepRule
	columns []corpus.Column // that they read
}

// KeepOrder returns the order in which documents are kept.
func (c *Columns) KeepOrder() KeepOrder {
	rules, _ := parseKeepRules(c.Settings.Keep) // they have been checked
	if end := slices.IndexFunc(rules, func(r keepRule) bool { return r.by == byInputOrder }); end >= 0 {
		rules = rules[:end]
	}
	return KeepOrder{rules, c.Keep}
}

// IsInputOrder reports whether there are no such rules.
func (o KeepOrder) IsInputOrder() bool { return len(o.rules) == 0 }

// Append appends bytes that sort as the rules order a row, given the length of its text.
// No row's bytes are a prefix of another's. An index stores them.
func (o KeepOrder) Append(dst []byte, row *Cells, length int64) []byte {
	read := -1
	next := func() corpus.Value {
		read++
		return row.Keep[read]
	}
	for _, rule := range o.rules {
		var value corpus.Value
		switch rule.by {
		case byLength:
			value = corpus.Int(length)
		case byColumn:
			if value = next(); o.columns[read].Use == corpus.Parsed {
				dst = appendParsed(dst, value, rule.descending)
				continue
			}
		case byIndexable:
			robots := next().Bytes
			value = corpus.Boolean(isNoindex(o.columns[read].Name, robots))
		case byVersion:
			value = versionKey(next().Bytes)
		case byGlob:
			value = corpus.Boolean(!rule.glob.Match(next().Bytes))
		case byCanonical:
			address := next().Bytes
			value = corpus.Int(int64(canonicalRankOf(address, next().Bytes)))
		}
		dst = value.AppendOrdered(dst, rule.descending)
	}
	return dst
}

var versionPart = regexp.MustCompile(`v?(\d+)|\pL+`)

// versionKey returns text that sorts as versions do, or null if there is no number. Numbers compare by value, and
// a word comes before the end, which comes before a number: 3.9, 3.10rc1, 3.10, 3.10.1.
func versionKey(version []byte) corpus.Value {
	const word, end, number = 1, 2, 3
	var key []byte
	hasNumber := false
	for _, part := range versionPart.FindAllStringSubmatch(strings.ToLower(string(version)), -1) {
		if part[1] == "" {
			key = append(append(key, word), part[0]...)
			continue
		}
		hasNumber = true
		digits := strings.TrimLeft(part[1], "0")
		key = append(key, number, byte(min(len(digits), 255)))
		key = append(key, digits...)
	}
	if !hasNumber {
		return corpus.Value{}
	}
	return corpus.Text(append(key, end))
}

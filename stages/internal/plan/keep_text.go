package plan

// Spreadsheets and JSON save numbers and dates as text, in which 10 sorts before 9 and April before March. So --keep
// reads each value for what it is. It reads each alone, since a guess from the others would depend on which rows a
// job has seen. A value that could mean two things is refused.

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/batchdedup/batchdedup/io/corpus"
)

var (
	// amount matches a number, with any currency or percent sign, and any marks between its thousands.
	amount = regexp.MustCompile(`^([-+]?)\p{Sc}? ?(\d[\d.,' \x{a0}\x{202f}]*(?:[eE][-+]?\d{1,2})?|\.\d+) ?[\p{Sc}%]?$`)
	// The ways to write a number that cannot be misread, other than the plain one.
	withPoint  = regexp.MustCompile(`^[1-9]\d{0,2}(,\d{3}){2,}(\.\d+)?$|^[1-9]\d{0,2},\d{3}\.\d+$`)
	withComma  = regexp.MustCompile(`^[1-9]\d{0,2}(\.\d{3}){2,}(,\d+)?$|^[1-9]\d{0,2}\.\d{3},\d+$|^\d+,(\d{1,2}|\d{4,})$|^0,\d+$`)
	withSpaces = regexp.MustCompile(`^[1-9]\d{0,2}([' \x{a0}\x{202f}]\d{3})+([.,]\d+)?$`)
	// eitherWay is a thousand in some countries, and one in others.
	eitherWay = regexp.MustCompile(`^[1-9]\d{0,2},\d{3}$`)

	// dayAndMonth matches a date that starts with two numbers of which either may be the month.
	dayAndMonth = regexp.MustCompile(`^(\d{1,2})([-/.])(\d{1,2})[-/.](\d{4}|\d{2})\b(.*)$`)
	// anyDate matches what is plainly a date, in any language.
	anyDate = regexp.MustCompile(`^(\pL+\.?,? )?(\d{1,2}\S{0,2}[ -](\pL+ )?\pL{3,}\.?,?[ -](\pL+ )?|\pL{3,}\.? \d{1,2}\S{0,3} )\d{4}\b|^\d{4}([/年]|\. ?)\d{1,2}[/月.]`)
)

// dateLayouts are the other ways to write a date that cannot be misread, and timeLayouts what may follow one.
var (
	dateLayouts = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "2006年1月2日", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "2-Jan-06", "Jan 2, 2006",
		"January 2, 2006", "Jan 2 2006", "January 2 2006", "Mon, 2 Jan 2006", "Monday, January 2, 2006", "Monday, 2 January 2006",
	}
	timeLayouts = []string{
		"", " 15:04", " 15:04:05", " 3:04 PM", " 3:04:05 PM", ", 3:04:05 PM", ", 15:04:05", " 15:04:05 GMT", " 15:04:05 UTC", " 15:04:05 -0700",
		"T15:04", "T15:04:05-0700", " 15:04:05-07",
	}
)

// parseKeepValue returns the number or the date that a text stands for, as a float or as Unix microseconds.
// It returns null for other text, and fails for a number or a date that it cannot be sure of.
func parseKeepValue(text string) (_ corpus.Value, ok bool) {
	text = strings.TrimSpace(text)
	if len(text) > 60 || !strings.ContainsAny(text, "0123456789") {
		return corpus.Value{}, true
	}
	if date, isDate := ParseDate(text); isDate {
		return corpus.Int(date.UnixMicro()), true
	}
	if parts := dayAndMonth.FindStringSubmatch(text); parts != nil && (parts[2] != "." || len(parts[4]) == 4) {
		if text, ok = withYearFirst(parts); !ok {
			return corpus.Value{}, false
		}
	} else if parts := amount.FindStringSubmatch(text); parts != nil {
		digits := strings.TrimSpace(parts[2])
		if number, err := strconv.ParseFloat(parts[1]+plainNumber(digits), 64); err == nil {
			return corpus.Float(number), true
		}
		if eitherWay.MatchString(digits) {
			return corpus.Value{}, false
		}
	}
	if !year.MatchString(text) {
		return corpus.Value{}, true
	}
	for _, date := range dateLayouts {
		for _, clock := range timeLayouts {
			if t, err := time.Parse(date+clock, text); err == nil {
				return corpus.Int(t.UnixMicro()), true
			}
		}
	}
	return corpus.Value{}, !anyDate.MatchString(text)
}

// year matches the texts that are worth trying as dates.
var year = regexp.MustCompile(`^\d{4}[-/.年]\d\d?[-/.月]|[ -]\d{4}\b|^\d\d?-\pL{3}-\d\d`)

// withYearFirst rewrites a match of dayAndMonth. With dots the day always comes first.
func withYearFirst(parts []string) (text string, ok bool) {
	day, _ := strconv.Atoi(parts[1])
	month, _ := strconv.Atoi(parts[3])
	const months = 12
	switch {
	case len(parts[4]) == 2:
		return "", false
	case month > months:
		day, month = month, day
	case day <= months && day != month && parts[2] != ".":
		return "", false
	}
	return fmt.Sprintf("%s/%d/%d%s", parts[4], month, day, parts[5]), true
}

// plainNumber removes the marks between thousands, and makes a decimal comma a point.
func plainNumber(digits string) string {
	switch {
	case !strings.ContainsAny(digits, ",' \u00a0\u202f") && strings.Count(digits, ".") < 2:
		return digits
	case withPoint.MatchString(digits):
		return strings.ReplaceAll(digits, ",", "")
	case withComma.MatchString(digits):
		return strings.NewReplacer(".", "", ",", ".").Replace(digits)
	case withSpaces.MatchString(digits):
		return strings.NewReplacer("'", "", " ", "", "\u00a0", "", "\u202f", "", ",", ".").Replace(digits)
	}
	return digits
}

// appendParsed appends bytes that sort as a text of --keep does. Dates and numbers come before other text in either
// direction, so that a value such as "unknown" never wins.
func appendParsed(dst []byte, text corpus.Value, descending bool) []byte {
	const date, number, other = 0, 1, 2
	parsed, _ := parseKeepValue(string(text.Bytes)) // see CheckKeep
	switch parsed.Kind {
	case corpus.KindInt:
		return parsed.AppendOrdered(append(dst, date), descending)
	case corpus.KindFloat:
		dst = parsed.AppendOrdered(append(dst, number), descending)
		if math.Abs(parsed.Float) < 1<<53 {
			return dst
		}
		return text.AppendOrdered(dst, descending) // a float has lost its last digits
	}
	if len(text.Bytes) == 0 {
		text = corpus.Value{}
	}
	return text.AppendOrdered(append(dst, other), descending)
}

// CheckKeep refuses a row whose place in the keep order is not certain.
func (c *Columns) CheckKeep(row *Cells) error {
	for i, column := range c.Keep {
		if column.Use != corpus.Parsed {
			continue
		}
		if _, ok := parseKeepValue(string(row.Keep[i].Bytes)); !ok {
			return corpus.BadInputf("--keep cannot be sure what %q in column %q stands for; "+
				"save dates as in 2026-11-02, and numbers as in 1000.5", row.Keep[i].Bytes, column.Name)
		}
	}
	return nil
}

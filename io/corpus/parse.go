package corpus

import "strconv"

// Infer gives the type of a value in a format that has only text, such as CSV.
// It is a number only if nothing is lost by that: 007, +1 and integers past 64 bits are strings.
func Infer(text []byte) Type {
	switch {
	case len(text) == 0:
		return Null
	case NumberLength(text) != len(text):
		return String
	}
	for _, c := range text {
		if c == '.' || c == 'e' || c == 'E' {
			if _, err := strconv.ParseFloat(string(text), 64); err != nil {
				return String
			}
			return Float64
		}
	}
	if _, err := strconv.ParseInt(string(text), 10, 64); err != nil {
		return String
	}
	return Int64
}

// NumberLength gives the length of the number at the start of b, by JSON's grammar, or 0.
func NumberLength(b []byte) int {
	at := func(i int) byte {
		if i < len(b) {
			return b[i]
		}
		return 0
	}
	digits := func(i int) int {
		for '0' <= at(i) && at(i) <= '9' {
			i++
		}
		return i
	}
	start := 0
	if at(0) == '-' {
		start++
	}
	end := digits(start)
	if end == start {
		return 0
	}
	if at(start) == '0' {
		end = start + 1
	}
	if at(end) == '.' && digits(end+1) > end+1 {
		end = digits(end + 1)
	}
	if at(end) == 'e' || at(end) == 'E' {
		start = end + 1
		if at(start) == '+' || at(start) == '-' {
			start++
		}
		if digits(start) > start {
			end = digits(start)
		}
	}
	return end
}

// Parse reads text as a value of a type that Infer or Unify gave, and reports whether it is one.
// The value may point into text.
func Parse(text []byte, t Type) (Value, bool) {
	isNumber := func() bool { return NumberLength(text) == len(text) }
	switch t {
	case String, Binary, Null:
		return Text(text), true
	case Int64:
		if n, err := strconv.ParseInt(string(text), 10, 64); err == nil && isNumber() {
			return Int(n), true
		}
	case Float64:
		if f, err := strconv.ParseFloat(string(text), 64); err == nil && isNumber() {
			return Float(f), true
		}
	case Bool:
		if s := string(text); s == "true" || s == "false" {
			return Boolean(s == "true"), true
		}
	}
	return Value{}, false
}

// Misfit is the fault of a value that Parse refused.
func Misfit(c Column, text []byte) error {
	return BadInputf("%q is %.40q, but the first records made that column %s: give it one type throughout", c.Name, text, c.Type)
}

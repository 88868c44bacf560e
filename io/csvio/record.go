package csvio

import (
	"bytes"
	"errors"
)

var (
	errAfterQuote = errors.New(`text follows a closing quote: inside a quoted field, write a quote as ""`)
	errOpenQuote  = errors.New("a quoted field is never closed: the file may be cut short")
)

// A dialect is how one file sets its fields and records apart.
type dialect struct {
	separator, newline byte
	unquoted           bool // quotes are plain text
}

// A field lies in the record's bytes, without its outer quotes.
type field struct {
	bytes  []byte
	quoted bool
}

// text undoes doubled quotes, in place.
func (f *field) text() []byte {
	if !f.quoted {
		return f.bytes
	}
	out := f.bytes[:0]
	rest := f.bytes
	for {
		quote := bytes.IndexByte(rest, '"')
		if quote < 0 {
			out = append(out, rest...)
			f.bytes = out
			f.quoted = false
			return f.bytes
		}
		out = append(out, rest[:quote+1]...)
		rest = rest[quote+2:]
	}
}

// A record is one row of fields, which may span lines.
type record struct {
	fields []field // up to maxFields
	size   int     // with its newline
	bad    error
	// isInQuotes is set if the data ends before the record does, and inside a quoted field.
	isInQuotes bool
}

const maxFields = 1 << 16

// scan reads the record at the start of data, and reports false if it needs more.
//
// A quote opens a field only at its start. Where the quoting then goes wrong in a tab-separated
// file, most of which quote nothing, or after spaces, the field is taken as it stands.
func (d dialect) scan(r *record, data []byte, atEnd bool) bool {
	r.fields = r.fields[:0]
	r.bad = nil
	r.isInQuotes = false
	lineEnd := -1
	for pos := 0; ; {
		f := field{}
		end := -1
		if open := skipSpaces(data, pos); open < len(data) && data[open] == '"' && !d.unquoted {
			closing := closingQuote(data, open+1)
			after := skipSpaces(data, closing+1)
			if after < len(data) && data[after] == '\r' && d.newline == '\n' {
				after++
			}
			switch {
			case after >= len(data) && !atEnd:
				r.isInQuotes = closing == len(data)
				return false
			case closing < len(data) && (after == len(data) || data[after] == d.separator || data[after] == d.newline):
				f = field{data[open+1 : closing], true}
				end = after
			case d.separator == '\t' || open > pos:
			case closing == len(data):
				r.bad = errOpenQuote
			default:
				r.bad = errAfterQuote
				pos = closing
			}
		}
		if end < 0 {
			if lineEnd < pos {
				lineEnd = indexFrom(data, pos, d.newline)
				if lineEnd == len(data) && !atEnd {
					return false
				}
			}
			end = indexFrom(data[:lineEnd], pos, d.separator)
			if end == lineEnd {
				f.bytes = bytes.TrimSuffix(data[pos:end], []byte("\r"))
			} else {
				f.bytes = data[pos:end]
			}
		}
		if len(r.fields) < maxFields {
			r.fields = append(r.fields, f)
		}
		pos = end + 1
		if end == len(data) || data[end] == d.newline {
			r.size = min(pos, len(data))
			return true
		}
	}
}

func skipSpaces(data []byte, pos int) int {
	for pos < len(data) && data[pos] == ' ' {
		pos++
	}
	return pos
}

// indexFrom gives the place of the next c, or the length of data.
func indexFrom(data []byte, pos int, c byte) int {
	if at := bytes.IndexByte(data[pos:], c); at >= 0 {
		return pos + at
	}
	return len(data)
}

func closingQuote(data []byte, pos int) int {
	for {
		pos = indexFrom(data, pos, '"')
		if pos+1 >= len(data) || data[pos+1] != '"' {
			return pos
		}
		pos += 2
	}
}

// filled counts the fields up to the last that is not blank.
func (r *record) filled() int {
	n := len(r.fields)
	for n > 0 && len(bytes.TrimSpace(r.fields[n-1].bytes)) == 0 {
		n--
	}
	return n
}

package csvio

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/internal/stream"
)

const (
	headerSearch  = 32 // records
	maxNameLength = 1000
)

// usualNames are the columns that a job takes by default. They help to tell the header.
var usualNames = []string{"text", "content", "html", "id", "_id", "url"}

// A header is what a file's first records say of the rest.
type header struct {
	dialect
	names []string // none in an empty file
	size  int      // of all up to the first row
}

// A candidate is the header that a file would have under one separator.
type candidate struct {
	header
	usual    int // how many of the usual names it has
	agreeing int // records as wide as it
}

func (c candidate) score() int {
	score := c.agreeing
	if len(c.names) > 1 {
		score += 2 * headerSearch
	}
	if c.usual > 0 {
		score += 4 * headerSearch
	}
	return score
}

// readHeader finds the separator and the header, and leaves the window where it was.
func readHeader(w *stream.Window, given corpus.CSVLayout) (header, error) {
	for {
		if err := w.More(); err != nil {
			return header{}, err
		}
		newline := byte('\n')
		if at := bytes.IndexAny(w.Data, "\r\n"); at >= 0 && !bytes.HasPrefix(bytes.TrimLeft(w.Data[at:], "\r"), []byte("\n")) {
			newline = '\r'
		}
		skipped := 0
		for range given.Skip {
			skipped = min(indexFrom(w.Data, skipped, newline)+1, len(w.Data))
		}
		best := bestGuess(dialect{given.Separator, newline, given.Unquoted}, w.Data[skipped:], w.AtEnd)
		if given.Names != "" && (best.names != nil || w.AtEnd) {
			best.dialect = dialect{cmp.Or(given.Separator, best.separator, ','), newline, given.Unquoted}
			best.names, best.size = strings.Split(given.Names, "\n"), 0
		}
		best.size += skipped
		if len(best.names) >= maxFields {
			return header{}, fmt.Errorf("the header has %d columns or more", maxFields)
		}
		if best.names != nil || w.AtEnd {
			w.Newline = newline
			return best.header, nil
		}
		if len(w.Data) > 16<<20 {
			return header{}, errors.New("no header line in the first 16 MiB")
		}
	}
}

// Separator gives the byte that sets the fields apart, judged by the first lines of a file. It need not have a header.
func Separator(head []byte, isWhole bool) byte {
	return cmp.Or(bestGuess(dialect{newline: '\n'}, head, isWhole).separator, ',')
}

// bestGuess tries the usual separators, unless the dialect has one.
func bestGuess(d dialect, data []byte, atEnd bool) (best candidate) {
	separators := []byte(",\t;|")
	if d.separator != 0 {
		separators = []byte{d.separator}
	}
	for _, d.separator = range separators {
		if c := guess(d, data, atEnd); c.score() > best.score() {
			best = c
		}
	}
	return best
}

// guess finds the header under one dialect: the first record that has a usual name, or that is as wide as most records.
// Width alone is not enough if a later record has several usual names. What comes before the header is a title.
func guess(d dialect, data []byte, atEnd bool) candidate {
	var seen []candidate
	widths := map[int]int{}
	var r record
	pos := len(data) - len(bytes.TrimPrefix(data, []byte(stream.BOM)))
	for pos < len(data) && len(seen) < headerSearch && d.scan(&r, data[pos:], atEnd) {
		pos += r.size
		if r.filled() == 0 {
			continue
		}
		c := candidate{header: header{dialect: d, size: pos}}
		for _, f := range r.fields {
			name := strings.TrimSpace(strings.ReplaceAll(string(f.bytes[:min(len(f.bytes), maxNameLength)]), `""`, `"`))
			if slices.Contains(usualNames, strings.ToLower(name)) && !slices.Contains(c.names, name) {
				c.usual++
			}
			c.names = append(c.names, name)
		}
		if isTitle := len(c.names) > 1 && r.filled() == 1; !isTitle || c.usual > 0 { // spreadsheets pad a title
			seen = append(seen, c)
			widths[len(c.names)]++
		}
	}
	common := 0
	for width, count := range widths {
		if count > widths[common] || count == widths[common] && width > common {
			common = width
		}
	}
	evident := slices.ContainsFunc(seen, func(c candidate) bool { return c.usual > 1 })
	for _, c := range seen {
		c.agreeing = widths[len(c.names)]
		if c.usual > 0 || len(c.names) == common && !evident {
			return c
		}
	}
	return candidate{}
}

// find gives the place of the column with that name, in any letter case if none has it exactly, or -1.
func (h *header) find(name string) (int, error) {
	same := func(other string) bool { return other == name }
	if !slices.Contains(h.names, name) {
		same = func(other string) bool { return strings.EqualFold(other, name) }
	}
	at := slices.IndexFunc(h.names, same)
	if at >= 0 && slices.ContainsFunc(h.names[at+1:], same) {
		return at, fmt.Errorf("the header has two columns named %q", name)
	}
	return at, nil
}

// isRow is false for blank records, and for the header where joining files has repeated it.
func (h *header) isRow(r *record) bool {
	if len(h.names) == 1 { // where "" is how an empty value is written
		return r.filled() > 0 || r.fields[0].quoted
	}
	return r.filled() > 0 && !slices.EqualFunc(r.fields, h.names, func(f field, name string) bool {
		return string(bytes.TrimSpace(bytes.TrimPrefix(f.bytes, []byte(stream.BOM)))) == name
	})
}

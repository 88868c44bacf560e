package jsonio

// Besides JSON Lines, rows come as the elements of an array, as objects that each span several lines,
// or as an array inside a server's response. Such a file is one piece. It is scanned, not parsed whole,
// so memory is still one row.

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/internal/stream"
)

// inArray stands for an array in a path, whose other elements are keys with their quotes.
const inArray = "["

// responses are the saved replies that hold rows. Each is known by its first key, and by having the path.
var responses = []struct {
	start *regexp.Regexp
	path  []string
}{
	{firstKey("took|_scroll_id|pit_id|timed_out|_shards|hits"), []string{`"hits"`, `"hits"`, inArray}}, // Elasticsearch
	{firstKey("responseHeader|response"), []string{`"response"`, `"docs"`, inArray}},                   // Solr
	{firstKey("Items|Count|ScannedCount"), []string{`"Items"`, inArray}},                               // DynamoDB
	{firstKey("total_rows"), []string{`"rows"`, inArray}},                                              // CouchDB
	{regexp.MustCompile(`^\{\s*"schema"\s*:\s*\{\s*"fields"`), []string{`"data"`, inArray}},            // pandas
}

func firstKey(keys string) *regexp.Regexp { return regexp.MustCompile(`^\{\s*"(` + keys + `)"`) }

var (
	arrayStart = regexp.MustCompile(`^\[\s*[{\]]`)
	// frameStart matches what pandas writes by default, and with orient "index" or "split". It has no line ends.
	frameStart = regexp.MustCompile(`^\{("[^"]*":\{"0":("(\\.|[^"\\])*"|[\w.-]+),"1":|"0":\{"|"columns":\[[^\]]*\],"index":\[)`)
	errCut     = errors.New("invalid JSON: the file is cut short")
)

// A document scans a file that is not JSON Lines.
type document struct {
	*stream.Window
	rowPath []string // where the rows lie; empty if they are the outermost values
	path    []string // of the scanner's place
	lastKey string

	gap     []byte // what stood between the last row and the one before
	isFirst bool   // the last row is the first of its array
	started bool
}

// openDocument looks at the start of a file, and gives nil if that is JSON Lines.
func openDocument(w *stream.Window) (*document, error) {
	if err := w.More(); err != nil {
		return nil, err
	}
	head := content(w.Data)
	if arrayStart.Match(head) {
		return &document{Window: w, rowPath: []string{inArray}}, nil
	}
	for _, response := range responses {
		if response.start.Match(head) && hasPath(head, response.path) {
			return &document{Window: w, rowPath: response.path}, nil
		}
	}
	if !bytes.Contains(w.Data, []byte("\n")) && frameStart.Match(head) {
		return nil, errors.New(`the file is one object that holds a whole data frame; in pandas, write it with orient="records", lines=True`)
	}
	// If the next line starts an object too, the first is only a damaged line.
	first, rest, _ := bytes.Cut(head, []byte("\n"))
	if bytes.Contains(first, []byte("}\r{")) {
		return nil, errors.New("the lines end with a carriage return alone; save the file with the line ends of Unix or Windows")
	}
	rest = bytes.TrimSpace(rest)
	if bytes.HasPrefix(first, []byte("{")) && valueLength(first) < 0 && len(rest) > 0 {
		if bytes.HasPrefix(rest, []byte(`"`)) || rest[0] == ',' || bytes.HasSuffix(bytes.TrimSpace(first), []byte("[")) {
			return &document{Window: w}, nil
		}
	}
	return nil, nil
}

// hasPath reports whether the first value in head, which may be cut short, reaches the path.
func hasPath(head []byte, path []string) bool {
	var d document
	for len(head) > 0 && !slices.Equal(d.path, path) {
		size := tokenLength(head)
		if size < 0 || d.follow(head[:size]) != nil || len(d.path) == 0 {
			return false
		}
		head = head[size:]
	}
	return slices.Equal(d.path, path)
}

// next gives the next row and the lines that it ends, or nil after the last. Then gap is the rest of the file.
func (d *document) next() (row []byte, lines int, err error) {
	d.gap = d.gap[:0]
	d.isFirst = !d.started
	d.started = true
	if d.Offset == 0 && bytes.HasPrefix(d.Data, []byte(stream.BOM)) {
		d.gap = append(d.gap, d.Take(len(stream.BOM), 0)...)
	}
	for {
		amongRows := slices.Equal(d.path, d.rowPath)
		size := -1
		isRow := false
		if len(d.Data) > 0 {
			isRow = amongRows && bytes.IndexByte([]byte(" \t\r\n,]"), d.Data[0]) < 0
			size = tokenLength(d.Data)
		}
		if isRow {
			size = valueLength(d.Data)
		}
		switch {
		case size < 0 && !d.AtEnd:
			if err := d.More(); err != nil {
				return nil, 0, err
			}
			continue
		case len(d.Data) == 0 && len(d.path) == 0:
			return nil, 0, nil
		case size < 0:
			return nil, 0, d.At(0, errCut)
		}
		lines := bytes.Count(d.Data[:size], []byte("\n"))
		taken := d.Take(size, lines)
		if isRow {
			return taken, lines, nil
		}
		d.isFirst = d.isFirst || !amongRows
		d.gap = append(d.gap, taken...)
		if err := errors.Join(d.follow(taken), d.CheckMemory("what lies between two rows", int64(len(d.gap)))); err != nil {
			return nil, 0, d.At(0, err)
		}
	}
}

// follow moves the path past a token that is outside the rows.
func (d *document) follow(token []byte) error {
	switch depth := len(d.path); {
	case depth == 0 && len(d.rowPath) > 0 && token[0] == '{' && d.rowPath[0] == inArray,
		depth == 0 && len(d.rowPath) > 1 && token[0] == '[',
		depth == 0 && bytes.IndexByte([]byte(" \t\r\n,{["), token[0]) < 0:
		return errors.New("invalid JSON: this does not go on as the file began")
	case depth > maxDepth:
		return errTooDeep
	case token[0] == '"':
		d.lastKey = string(token[:min(len(token), maxNameLength)])
	case token[0] == ':':
		d.path[depth-1] = d.lastKey
	case token[0] == '{':
		d.path = append(d.path, "")
	case token[0] == '[':
		d.path = append(d.path, inArray)
	case token[0] == '}' || token[0] == ']':
		d.path = d.path[:depth-1]
	}
	return nil
}

// tokenLength gives the length of the string at the start of data, or -1 if it does not end. Anything else counts 1.
func tokenLength(data []byte) int {
	if data[0] != '"' {
		return 1
	}
	p := parser{line: data}
	if !p.quoted() {
		return -1
	}
	return p.pos
}

// valueLength gives the length of the value at the start of data, or -1 if it does not end. It only pairs brackets.
func valueLength(data []byte) int {
	if data[0] != '{' && data[0] != '[' && data[0] != '"' {
		end := bytes.IndexAny(data[1:], " \t\r\n,]")
		if end < 0 {
			return -1
		}
		return end + 1
	}
	depth := 0
	for pos := 0; pos < len(data); {
		switch data[pos] {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		size := tokenLength(data[pos:])
		if size < 0 {
			return -1
		}
		pos += size
		if depth == 0 {
			return pos
		}
	}
	return -1
}

// copy writes all that is around the rows, and the rows that stay with the commas between them.
func (d *document) copy(out io.Writer, edits corpus.Editor) error {
	needsComma := false
	added := newAdder(edits)
	for {
		row, _, err := d.next()
		if err != nil {
			return err
		}
		if row == nil {
			_, err := out.Write(d.gap)
			return err
		}
		edit, err := edits.Next()
		if err != nil {
			return err
		}
		if d.isFirst || needsComma && !edit.Drop {
			if _, err := out.Write(d.gap); err != nil {
				return err
			}
		}
		needsComma = !edit.Drop || needsComma && !d.isFirst
		if !edit.Drop {
			if row, err = added.edit(row, edit); err != nil {
				return err
			}
			if _, err := out.Write(row); err != nil {
				return err
			}
		}
	}
}

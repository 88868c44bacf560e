package jsonio

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// In a body for the _bulk API of Elasticsearch, each document follows a line that names it. The two lines are one row,
// with the columns _index, _id and _routing. Such a file is one piece.

// A bulkAction is the line before a document, by the name of its action.
type bulkAction map[string]struct {
	Index   string          `json:"_index"`
	ID      json.RawMessage `json:"_id"`
	Routing json.RawMessage `json:"routing"`
}

var bulkStart = regexp.MustCompile(`^\{\s*"(index|create|update|delete)"\s*:\s*\{`)

// isBulk reports whether a file that starts so is a _bulk body.
func isBulk(head []byte) bool {
	first, _, _ := bytes.Cut(content(head), []byte("\n"))
	var action bulkAction
	return bulkStart.Match(first) && json.Unmarshal(first, &action) == nil && len(action) == 1
}

// nextBulk gives the next two lines that are not blank, or nil at the end. Both are valid until the next call.
func (r *reader) nextBulk() (action, source []byte, err error) {
	line, err := r.nextLine(math.MaxInt64)
	if line == nil {
		return nil, nil, err
	}
	r.action = append(r.action[:0], line...)
	if name := bulkStart.FindSubmatch(content(line)); name == nil || string(name[1]) != "index" && string(name[1]) != "create" {
		return nil, nil, r.at(errors.New("in a _bulk body, only the actions index and create give documents; leave the others out"))
	}
	if source, err = r.nextLine(math.MaxInt64); source == nil {
		return nil, nil, cmp.Or(err, r.at(errors.New("the _bulk body is cut short: no document follows this action")))
	}
	return r.action, source, nil
}

// nextBulkRow gives the next document, with the fields of its action before its own.
func (r *reader) nextBulkRow() ([]byte, error) {
	line, source, err := r.nextBulk()
	if source == nil {
		return nil, err
	}
	var action bulkAction
	if err := json.Unmarshal(content(line), &action); err != nil {
		return nil, r.at(fmt.Errorf("the action before this document: %w", err))
	}
	members, isObject := bytes.CutPrefix(content(source), []byte("{"))
	if !isObject {
		return content(source), nil // which is a bad record
	}
	r.row = append(r.row[:0], '{')
	for _, target := range action {
		if target.Index != "" {
			r.row = append(appendString(append(r.row, `"_index":`...), target.Index), ',')
		}
		if target.ID != nil {
			r.row = fmt.Appendf(r.row, `"_id":%s,`, target.ID)
		}
		if target.Routing != nil {
			r.row = fmt.Appendf(r.row, `"_routing":%s,`, target.Routing)
		}
	}
	if bytes.HasPrefix(bytes.TrimSpace(members), []byte("}")) {
		r.row = bytes.TrimSuffix(r.row, []byte(","))
	}
	r.row = append(r.row, members...)
	return r.row, nil
}

// copyBulk writes each document that stays, after its action.
func (r *reader) copyBulk(out io.Writer, edits corpus.Editor) error {
	added := newAdder(edits)
	for {
		action, source, err := r.nextBulk()
		if source == nil {
			return err
		}
		edit, err := edits.Next()
		if err != nil {
			return err
		}
		if edit.Drop {
			continue
		}
		if source, err = added.edit(source, edit); err != nil {
			return r.at(err)
		}
		if _, err := out.Write(slices.Concat(action, source)); err != nil {
			return err
		}
	}
}

package csvio

import (
	"bytes"
	"io"
	"strings"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/internal/stream"
)

// Copy writes the file again, byte for byte, with each row edited.
func Copy(src corpus.Source, out io.Writer, limit corpus.Limits, edits corpus.Editor) error {
	r, err := open(src, limit)
	if err != nil {
		return err
	}
	defer r.Close()
	var names []corpus.Value
	for _, column := range edits.Add {
		if at, _ := r.find(column.Name); at >= 0 {
			return corpus.Taken(column.Name)
		}
		if r.names != nil && len(r.raw) > 0 {
			names = append(names, corpus.Text([]byte(column.Name)))
		}
	}
	textAt, _ := r.find(edits.Text)
	return r.Rewrite(out, func(out *stream.Writer) error {
		edit := corpus.Edit{Added: names} // the header comes first, and stays
		for {
			if !edit.Drop {
				if _, err := out.Write(r.extend(r.cut(textAt, edit.Cut), edit.Added)); err != nil {
					return err
				}
			}
			if more, err := r.next(); !more {
				return err
			}
			switch {
			case r.isRow(&r.record):
				if edit, err = edits.Next(); err != nil {
					return err
				}
			case r.filled() > 0: // the header again
				edit = corpus.Edit{Added: names}
			default:
				edit = corpus.Edit{}
			}
		}
	})
}

// extend gives a record with more fields before its line's end.
func (d dialect) extend(raw []byte, values []corpus.Value) []byte {
	if len(values) == 0 {
		return raw
	}
	end := len(bytes.TrimRight(raw, "\r\n"))
	record := bytes.Clone(raw[:end])
	for _, v := range values {
		record = d.appendField(append(record, d.separator), string(v.AppendText(nil)))
	}
	return append(record, raw[end:]...)
}

func (d dialect) appendField(dst []byte, text string) []byte {
	if strings.ContainsAny(text, "\"\r\n"+string(d.separator)) {
		text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return append(dst, text...)
}

// cut gives the current record with passages cut from one field.
func (r *reader) cut(at int, cuts []corpus.Cut) []byte {
	if len(cuts) == 0 || at < 0 || at >= len(r.fields) {
		return r.raw
	}
	f := r.fields[at]
	start := cap(r.raw) - cap(f.bytes) // both end where their buffer does
	end := start + len(f.bytes)
	own := field{bytes.Clone(f.bytes), f.quoted}
	text := corpus.AppendCut(nil, own.text(), cuts)
	record := bytes.Clone(r.raw[:start])
	switch {
	case f.quoted:
		record = append(record, bytes.ReplaceAll(text, []byte(`"`), []byte(`""`))...)
	case bytes.HasPrefix(bytes.TrimLeft(text, " "), []byte(`"`)): // which would now open a quoted field
		record = r.appendField(record, string(text))
	default:
		record = append(record, text...)
	}
	return append(record, r.raw[end:]...)
}

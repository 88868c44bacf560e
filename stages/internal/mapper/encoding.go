package mapper

// Text in another encoding loses its letters beyond ASCII when it is read as UTF-8. Nothing is guessed, so a file of
// such text is refused. A few damaged rows are not: each is a copy only of the same bytes.

import (
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

// Misread counts the rows of a file in which most characters beyond ASCII are not UTF-8, and by how many bytes.
type Misread struct{ Rows, Bytes int64 }

// isPlain reports whether that shows the file, of so many rows, to be in another encoding.
func (m Misread) isPlain(rows int64) bool {
	const fewestBytes = 8
	return 10*m.Rows >= rows && m.Bytes >= fewestBytes
}

// noteInvalidUTF8 counts a row that is not valid UTF-8.
func (n *Note) noteInvalidUTF8(r *Row) {
	n.InvalidUTF8++
	var excess int64
	for _, field := range r.Fields {
		excess += excessOfInvalid(field.Text)
		for _, item := range field.Items {
			excess += excessOfInvalid(item)
		}
	}
	if excess > 0 {
		n.Misread = addMisread(n.Misread, r.path, Misread{1, excess})
	}
}

func addMisread(byPath map[string]Misread, path string, more Misread) map[string]Misread {
	if byPath == nil {
		byPath = map[string]Misread{}
	}
	byPath[path] = Misread{byPath[path].Rows + more.Rows, byPath[path].Bytes + more.Bytes}
	return byPath
}

// excessOfInvalid returns a text's invalid bytes, less its valid characters beyond ASCII. It passes over a last
// character that is cut off.
func excessOfInvalid(text []byte) (excess int64) {
	for utf8.FullRune(text) {
		r, size := utf8.DecodeRune(text)
		switch {
		case size > 1:
			excess--
		case r == utf8.RuneError:
			excess++
		}
		text = text[size:]
	}
	return excess
}

// checkEncodings refuses a file that is plainly in another encoding, unless the user has named one.
func checkEncodings(env *plan.Env, rows *Rows, mapped task.Result[Note]) error {
	var byPath map[string]Misread
	for _, note := range mapped.Notes {
		for path, misread := range note.Misread {
			byPath = addMisread(byPath, path, misread)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		if misread := byPath[path]; env.Given.Encoding == "" && misread.isPlain(rows.InFile[path]) {
			return corpus.BadInputf("%s is not UTF-8, in %d of its %d rows; convert it, or name the encoding of a text file, as in "+
				"--encoding windows-1252; if those rows are only damaged, give --encoding utf-8", path, misread.Rows, rows.InFile[path])
		}
	}
	return nil
}

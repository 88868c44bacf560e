package input

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/fileio"
)

// ErrDropped is Copy's report that the file must be left out: it is one document that is not kept, or a dataset's file with no row left.
var ErrDropped = fileio.ErrDropped

// Copy writes the file to w in its own format, with each row edited.
// It refuses a file that has changed, even while being copied, so publish w only on success.
func Copy(ctx context.Context, file corpus.File, w io.Writer, limit corpus.Limits, edits corpus.Editor) error {
	return withUnchanged(ctx, file, func(s *session) error {
		if len(edits.Add) > 0 && !is(file.Format, ownColumns) {
			return fmt.Errorf("the format %s has no place for the columns of --add", file.Format)
		}
		out := bufio.NewWriterSize(passWriter{w, s}, int(min(file.Size, 256<<10)))
		hasRows := false
		err := s.format.copy(s.source(), out, limit, corpus.Editor{Add: edits.Add, Text: edits.Text, KeepsIndex: !file.Table.HasLog(), Next: func() (corpus.Edit, error) {
			edit, err := edits.Next()
			hasRows = hasRows || !edit.Drop
			return edit, s.pass(err)
		}})
		if err == nil && !hasRows && mustHaveRows(file) {
			err = ErrDropped
		}
		if errors.Is(err, ErrDropped) {
			return s.pass(err)
		} else if err != nil {
			return err
		}
		return out.Flush()
	})
}

// CheckCuttable refuses a file whose copy cannot have passages cut from a column.
func CheckCuttable(file corpus.File, text corpus.Column) error {
	switch {
	case !text.Type.Scalar() || text.Type.Kind() != corpus.KindText && text.Type != corpus.Null:
		return corpus.CannotCut(text.Name, fmt.Sprintf("it is a %s, and not plain text", text.Type))
	case is(file.Format, editable):
		return nil
	}
	return corpus.CannotCut(text.Name, fmt.Sprintf("%s is %s, which cannot be edited", file.Name, file.Format))
}

// A passWriter's failures are no fault of the input.
type passWriter struct {
	w       io.Writer
	session *session
}

func (p passWriter) Write(b []byte) (int, error) {
	n, err := p.w.Write(b)
	return n, p.session.pass(err)
}

// Package fileio reads a file that is one document.
package fileio

import (
	"bytes"
	"errors"
	"io"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/internal/stream"
)

// ErrDropped is Copy's report that the file's one row is not kept, so that there is no copy.
var ErrDropped = errors.New("the file's one document is dropped")

// A Kind of document is named as the column that holds it.
type Kind string

// The kinds. Pages and texts are decompressed and come in UTF-8; bytes come as they are.
const (
	Page  Kind = "html"
	Text  Kind = "text"
	Bytes Kind = "content"
)

// Inspect gives the columns, id and the document, without reading the file.
func (k Kind) Inspect(src corpus.Source, _ corpus.Probe) (corpus.Layout, error) {
	document := corpus.Column{Name: string(k), Type: corpus.String}
	if k == Bytes {
		document.Type = corpus.Binary
	}
	return corpus.Layout{
		Columns: []corpus.Column{{Name: "id", Type: corpus.String}, document},
		Pieces:  []corpus.Piece{{End: 1, Bytes: src.Size}},
	}, nil
}

// Read calls each once. The id is the file's relative path.
func (k Kind) Read(src corpus.Source, _, _ int64, columns []corpus.Column, limit corpus.Limits, each corpus.RowFunc) error {
	row := corpus.Row{Values: make([]corpus.Value, len(columns))}
	for i, c := range columns {
		switch c.Name {
		case "id":
			row.Values[i] = corpus.Text([]byte(src.Relative))
		case string(k):
			document, tooLarge, bad := k.load(src, limit)
			if tooLarge != nil {
				return tooLarge
			}
			row.Bad = bad
			if bad == nil {
				row.Values[i] = corpus.Text(document)
			}
		}
	}
	return each(&row)
}

// Decode gives the document that Read would find in a file of these bytes.
func (k Kind) Decode(data []byte, limit corpus.Limits) ([]byte, error) {
	src := corpus.Source{ReaderAt: bytes.NewReader(data), File: corpus.File{Size: int64(len(data))}, Block: 64 << 10}
	document, tooLarge, bad := k.load(src, limit)
	return document, errors.Join(tooLarge, bad)
}

func (k Kind) load(src corpus.Source, limit corpus.Limits) (document []byte, tooLarge, bad error) {
	if err := limit.CheckDocument(src.Size); err != nil {
		return nil, err, nil
	}
	if k == Bytes {
		document = make([]byte, src.Size)
		_, bad = io.ReadFull(io.NewSectionReader(src, 0, src.Size), document)
		return document, nil, bad
	}
	r, err := stream.Open(src, 0, limit)
	if err != nil {
		return nil, nil, err
	}
	defer r.Close()
	buffer := bytes.NewBuffer(make([]byte, 0, src.Size+bytes.MinRead))
	tooLarge, bad = stream.ReadDocument(buffer, r, limit)
	if k == Page && tooLarge == nil && bad == nil {
		document, bad = stream.PageText(buffer.Bytes(), "")
		return document, limit.CheckDocument(int64(len(document))), bad
	}
	return bytes.TrimPrefix(buffer.Bytes(), []byte(stream.BOM)), tooLarge, bad
}

// Copy writes the file edited, or nothing, and then returns ErrDropped.
func Copy(src corpus.Source, w io.Writer, limit corpus.Limits, edits corpus.Editor) error {
	edit, err := edits.Next()
	if err != nil {
		return err
	}
	if edit.Drop {
		return ErrDropped
	}
	if len(edit.Cut) > 0 {
		return copyCut(src, w, limit, edit.Cut)
	}
	_, err = io.CopyBuffer(w, io.NewSectionReader(src, 0, src.Size), make([]byte, min(int64(src.Block), src.Size+1)))
	return err
}

// copyCut writes a text without some passages, in the file's own compression and encoding.
func copyCut(src corpus.Source, w io.Writer, limit corpus.Limits, cuts []corpus.Cut) error {
	r, err := stream.Open(src, 0, limit)
	if err != nil {
		return err
	}
	defer r.Close()
	var content bytes.Buffer
	if err := errors.Join(stream.ReadDocument(&content, r, limit)); err != nil {
		return err
	}
	text := bytes.TrimPrefix(content.Bytes(), []byte(stream.BOM))
	mark := bytes.Clone(content.Bytes()[:content.Len()-len(text)])
	return r.Rewrite(w, func(out *stream.Writer) error {
		_, err := out.Write(corpus.AppendCut(mark, text, cuts))
		return err
	})
}

// Head gives the first bytes of a file's content, decompressed, by which to tell its format.
func Head(src corpus.Source) ([]byte, error) {
	const size = 512
	r, err := stream.Open(src.ForHead(), 0, corpus.ProcessLimits())
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(io.LimitReader(r, size))
}

package result

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"slices"

	"github.com/batchdedup/batchdedup/internal/runner/task"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
)

// SourcesFile holds the Sources of a result of run.
const SourcesFile = "_sources.json"

// Sources ties the rows of a result to the files that they were read from. Both lists are in input order.
type Sources struct {
	Command      string          `json:"command,omitempty"`        // spans, leaks or clean; empty for run
	Text         []corpus.Column `json:"text"`                     // what was compared
	HasUsualText bool            `json:"has_usual_text,omitempty"` // no --text was given
	// Searched is where clean has looked for passages. For any other job, that is Text.
	Searched []corpus.Column `json:"searched,omitempty"`
	Files    []Source        `json:"files,omitempty"`
	Parts    []Part          `json:"parts"` // of the folder clusters, or documents
	// Patterns are the folders and globs among the inputs, in which a later job would find any new file.
	Patterns []string `json:"patterns,omitempty"`
	// Followed is set after a night whose index holds the rows of this table, of which Files may be only a part.
	Followed corpus.Table `json:"followed,omitzero"`
}

// PassageText returns the columns in whose text the result's passages lie.
func (s *Sources) PassageText() []corpus.Column {
	if s.Searched != nil {
		return s.Searched
	}
	return s.Text
}

// CutsColumn holds a document's passages, as cut.Passages.Append writes them.
const CutsColumn = "_cuts"

// KeepColumns returns the columns of the parts that Keeps takes.
func (s *Sources) KeepColumns() []string {
	if s.Command == "leaks" {
		return []string{"keep", CutsColumn}
	}
	return []string{"keep"}
}

// Keeps reports whether a result keeps a row. A result of leaks does not keep those from which there is a leak to cut.
func (s *Sources) Keeps(values []corpus.Value) bool {
	return values[0].Int != 0 && (s.Command != "leaks" || len(values[1].Bytes) == 0)
}

// All yields the input files.
func (s *Sources) All() iter.Seq[corpus.File] {
	return func(yield func(corpus.File) bool) {
		for _, source := range s.Files {
			if !yield(*source.File) {
				return
			}
		}
	}
}

// List returns the input files.
func (s *Sources) List() []corpus.File {
	return slices.AppendSeq(make([]corpus.File, 0, len(s.Files)), s.All())
}

// read decodes the sources, a file at a time. It stops before the files, unless they are wanted.
func (s *Sources) read(r io.Reader, wantsFiles bool) error {
	in := json.NewDecoder(r)
	others := map[string]json.RawMessage{}
	_, err := in.Token()
	for err == nil && in.More() {
		var key json.Token
		if key, err = in.Token(); key == "files" && !wantsFiles {
			break
		} else if key == "files" {
			err = s.readFiles(in)
		} else if err == nil {
			var value json.RawMessage
			err = in.Decode(&value)
			others[fmt.Sprint(key)] = value
		}
	}
	if err != nil {
		return err
	}
	return json.Unmarshal(task.Encode(others), s)
}

func (s *Sources) readFiles(in *json.Decoder) error {
	if start, err := in.Token(); start == nil { // an earlier release wrote no files as null
		return err
	}
	var size corpus.ListSize
	var before *corpus.File
	for in.More() {
		source := Source{File: new(corpus.File)}
		if err := in.Decode(&source); err != nil {
			return err
		}
		if size.Add(1, source.Table.HasLog()) {
			source.Compact(before)
			before = source.File
			s.Files = append(s.Files, source)
		}
	}
	_, err := in.Token()
	return cmp.Or(err, size.Check("the result's input"))
}

// Write writes the sources as JSON, a file at a time, as there may be many.
func (s *Sources) Write(w io.Writer) error {
	rest := *s
	rest.Files = nil
	text := append(bytes.TrimSuffix(task.Encode(rest), []byte("}")), `,"files":[`...)
	for i := range s.Files {
		if i > 0 {
			text = append(text, ',')
		}
		if _, err := w.Write(append(text, task.Encode(&s.Files[i])...)); err != nil {
			return err
		}
		text = text[:0]
	}
	_, err := w.Write(append(text, "]}"...))
	return err
}

// A Source is an input file.
type Source struct {
	*corpus.File
	Rows int64 `json:"rows"`
}

// A Part is a file of a result's table.
type Part struct {
	File
	Rows int64 `json:"rows"`
}

// ReadSources decodes the summary of a finished result of run, and returns its sources.
func (f Folder) ReadSources(ctx context.Context, summary any) (*Sources, error) {
	sources, err := f.ReadAnySources(ctx, summary)
	if err == nil && sources.Command != "" {
		return nil, corpus.BadInputf("%s is a result of %s, and this command takes one of run; filter writes its copy, and report shows it", f.URL(""), sources.Command)
	}
	return sources, err
}

// ReadAnySources is ReadSources for a result of spans, leaks or clean too.
func (f Folder) ReadAnySources(ctx context.Context, summary any) (*Sources, error) {
	if finished, err := f.ReadSummary(ctx, summary); err != nil || !finished {
		return nil, cmp.Or(err, corpus.BadInputf("%s holds no finished result of batchdedup run", f.URL("")))
	}
	sources, err := f.readSources(ctx, true)
	if errors.Is(err, fs.ErrNotExist) {
		err = corpus.BadInputf("%s is not a result of batchdedup run; one of moves exports to nginx, apache, netlify or csv", f.URL(""))
	}
	return sources, err
}

func (f Folder) readSources(ctx context.Context, wantsFiles bool) (*Sources, error) {
	entry, err := f.Stat(ctx, SourcesFile)
	if err != nil {
		return nil, err
	}
	sources := new(Sources)
	err = sources.read(task.Open(ctx, f, entry), wantsFiles)
	_, isMalformed := errors.AsType[*json.SyntaxError](err)
	if isMalformed || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = corpus.BadInputf("%s is not as batchdedup wrote it: %w", f.URL(SourcesFile), err)
	}
	return sources, err
}

// ReadTable calls each with the named columns of every row of a result's Parquet file, valid during the call.
func ReadTable(ctx context.Context, location string, names []string, limits corpus.Limits, each func([]corpus.Value) error) error {
	files, err := input.List(ctx, []string{location}, nil, input.OwnOutput())
	if err != nil {
		return err
	}
	offered, err := input.Columns(ctx, files)
	if err != nil {
		return err
	}
	columns := make([]corpus.Column, len(names))
	for i, name := range names {
		columns[i].Name = name // if the file lacks it, Splits says so
		if at := corpus.Find(offered, name); at >= 0 {
			columns[i] = offered[at]
		}
	}
	splits, err := input.Splits(ctx, files, columns, func(total int64) int64 { return total + 1 })
	for i := 0; i < len(splits) && err == nil; i++ {
		err = input.Read(ctx, splits[i], columns, limits, func(row *corpus.Row) error { return each(row.Values) })
	}
	return err
}

package input_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
)

var roomy = corpus.Limits{Memory: 256 << 20, Document: 128 << 20}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func write(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, filepath.FromSlash(name))
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666)); err != nil {
		t.Fatal(err)
	}
	return path
}

func gzipped(content string) string {
	var b bytes.Buffer
	w := must(gzip.NewWriterLevel(&b, 7)) // as copies are
	must(w.Write([]byte(content)))
	_ = w.Close()
	return b.String()
}

func zstded(content string) string {
	return string(must(zstd.NewWriter(nil)).EncodeAll([]byte(content), nil))
}

// read gives the named columns of each row as one line, from splits as small as can be.
func read(location string, limit corpus.Limits, names ...string) (rows []string, err error) {
	ctx := context.Background()
	files, err := input.List(ctx, []string{location}, nil)
	if err != nil {
		return nil, err
	}
	offered, err := input.Columns(ctx, files)
	if err != nil {
		return nil, err
	}
	columns := offered
	if len(names) > 0 {
		columns = nil
	}
	for _, name := range names {
		columns = append(columns, corpus.Column{Name: name, Type: corpus.String})
		if at := corpus.Find(offered, name); at >= 0 {
			columns[len(columns)-1] = offered[at]
		}
	}
	splits, err := input.Splits(ctx, files, columns, func(int64) int64 { return 1 })
	for i := 0; i < len(splits) && err == nil; i++ {
		err = input.Read(ctx, splits[i], columns, limit, func(row *corpus.Row) error {
			rows = append(rows, show(row))
			return nil
		})
	}
	return rows, err
}

func show(row *corpus.Row) string {
	if row.Bad != nil {
		_, cause, _ := strings.Cut(row.Bad.Error(), ": ")
		place, _, _ := strings.Cut(cause, ": ")
		return "bad " + place
	}
	var fields []string
	if row.Skipped {
		fields = append(fields, "skipped")
	}
	for _, v := range row.Values {
		switch v.Kind {
		case corpus.KindNull:
			fields = append(fields, "null")
		case corpus.KindList, corpus.KindMap:
			fields = append(fields, fmt.Sprintf("%s%v", v.Items, v.Numbers))
		case corpus.KindText:
			fields = append(fields, "'"+string(v.Bytes)+"'")
		default:
			fields = append(fields, string(v.AppendText(nil)))
		}
	}
	return strings.Join(fields, " ")
}

func wantRows(t *testing.T, location, names string, want ...string) {
	t.Helper()
	got, err := read(location, roomy, strings.Fields(names)...)
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("%s: got %d rows %.600s, %v; want %d, %.600s", filepath.Base(location),
			len(got), fmt.Sprintf("%q", got), err, len(want), fmt.Sprintf("%q", want))
	}
}

func wantInputError(t *testing.T, err error, words ...string) {
	t.Helper()
	if _, ok := errors.AsType[*corpus.InputError](err); !ok {
		t.Errorf("got %v, want an InputError with %q", err, words)
		return
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q lacks %q", err, word)
		}
	}
}

func fileAt(location string) corpus.File {
	return must(input.List(context.Background(), []string{location}, nil))[0]
}

func copyWithout(t *testing.T, file corpus.File, drop func(row int) bool) string {
	t.Helper()
	var out bytes.Buffer
	row := -1
	err := input.Copy(t.Context(), file, &out, roomy, corpus.Editor{Next: func() (corpus.Edit, error) {
		row++
		return corpus.Edit{Drop: drop(row)}, nil
	}})
	if err != nil {
		t.Error(err)
	}
	return out.String()
}

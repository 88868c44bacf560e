package compare

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path"
	"strconv"

	"github.com/batchdedup/batchdedup/internal/base/budget"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/fileio"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/sketch"
)

// MaxDocumentBytes returns the size of the largest file that is read as one document.
func MaxDocumentBytes() int { return budget.HeapShare(24, 64<<20) }

func errDocumentSize() error {
	return fmt.Errorf("larger than the limit of %d MiB for one document, which grows with --memory up to 64 MiB", MaxDocumentBytes()>>20)
}

// ReadDocument reads a file, an object in a bucket, or stdin if the name is "-".
func ReadDocument(ctx context.Context, stdin io.Reader, name string) ([]byte, error) {
	if store.IsURL(name) {
		return readObject(ctx, name)
	}
	source := stdin
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		source = file
	}
	data, err := io.ReadAll(io.LimitReader(source, int64(MaxDocumentBytes())+1))
	if len(data) > MaxDocumentBytes() {
		return nil, errDocumentSize()
	}
	return data, err
}

func readObject(ctx context.Context, url string) ([]byte, error) {
	folder, name := path.Split(url)
	bucket, err := store.Open(ctx, folder)
	if err != nil {
		return nil, err
	}
	entry, err := bucket.Stat(ctx, name)
	if err != nil {
		return nil, err
	}
	if entry.Size > int64(MaxDocumentBytes()) {
		return nil, errDocumentSize()
	}
	return store.ReadFile(ctx, bucket, name)
}

// ParseField reads a file as the column that a kind of feature takes.
func ParseField(data []byte, features string) (field sketch.Field, err error) {
	kind := cmp.Or(map[string]fileio.Kind{"html": fileio.Page, "bytes": fileio.Bytes}[features], fileio.Text)
	largest := int64(MaxDocumentBytes())
	text, err := kind.Decode(data, corpus.Limits{Memory: 4 * largest, Document: largest})
	if err != nil {
		return field, err
	}
	switch features {
	case "set":
		for line := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
			if item := bytes.TrimSpace(line); len(item) > 0 {
				field.Items = append(field.Items, item)
			}
		}
	case "numeric", sketch.VectorFeatures:
		if bytes.HasPrefix(bytes.TrimSpace(text), []byte("[")) {
			err = json.Unmarshal(text, &field.Numbers)
			return field, err
		}
		for number := range bytes.FieldsSeq(text) {
			value, err := strconv.ParseFloat(string(number), 64)
			if err != nil {
				return field, fmt.Errorf("value %d is %.40q, not a number such as 1.5; separate values by spaces or lines", len(field.Numbers)+1, number)
			}
			field.Numbers = append(field.Numbers, value)
		}
	default:
		field.Text = text
	}
	return field, nil
}

package report

// The page of a move lets its reader settle pages and save review.csv. It therefore holds that file as it is,
// with any columns and rows that the user has added, and the script changes only the cells that are decided.

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/internal/base/weburl"
	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
)

const (
	reviewFile     = "review.csv"
	maxReviewBytes = 16 << 20
)

// decidedColumns are those of review.csv that export reads.
var decidedColumns = []string{"old_url", "verdict", "new_url"}

// A review is the content of review.csv.
type review struct {
	Header []string   `json:"header"`
	Rows   [][]string `json:"rows"`

	rowsByURL map[string][]int
}

// JSON is the review as the script reads it: gzipped, and in the base 64 of URLs, which needs no escapes in HTML.
func (r *review) JSON() (string, error) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	err := cmp.Or(json.NewEncoder(w).Encode(r), w.Close())
	return base64.RawURLEncoding.EncodeToString(packed.Bytes()), err
}

// A decision is the part of a card in which a move is settled.
type decision struct {
	Old, Verdict, New string
	Best, RunnerUp    string
	Rows              []int // of the review, that are about this URL
}

func urlKey(url string) string {
	parsed, _ := weburl.Parse(strings.TrimSpace(url))
	return parsed.Key()
}

// readReview returns nil if the file is too large for a page.
func readReview(ctx context.Context, from folder) (*review, error) {
	r := &review{Header: decidedColumns, Rows: [][]string{}, rowsByURL: map[string][]int{}}
	switch entry, err := from.Stat(ctx, reviewFile); {
	case errors.Is(err, fs.ErrNotExist):
		return r, nil
	case err != nil || entry.Size > maxReviewBytes:
		return nil, err
	}
	files, err := input.List(ctx, []string{from.URL(reviewFile)}, nil, input.OwnOutput())
	if err != nil {
		return nil, err
	}
	offered, err := input.Columns(ctx, files)
	if err != nil || len(offered) == 0 {
		return r, err
	}
	r.Header = nil
	var columns []corpus.Column
	for _, column := range offered {
		r.Header = append(r.Header, column.Name)
		columns = append(columns, corpus.Column{Name: column.Name, Type: corpus.String})
	}
	oldURL := slices.IndexFunc(r.Header, func(name string) bool { return strings.EqualFold(name, decidedColumns[0]) })
	splits, err := input.Splits(ctx, files, columns, func(total int64) int64 { return total + 1 })
	if err != nil || len(splits) == 0 || oldURL < 0 {
		return r, err
	}
	return r, input.Read(ctx, splits[0], columns, from.limits, func(row *corpus.Row) error {
		if row.Bad != nil {
			return row.Bad
		}
		cells := make([]string, len(columns))
		for i, value := range row.Values {
			cells[i] = text(value)
		}
		key := urlKey(cells[oldURL])
		r.rowsByURL[key] = append(r.rowsByURL[key], len(r.Rows))
		r.Rows = append(r.Rows, cells)
		return nil
	})
}

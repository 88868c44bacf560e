package plan

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
)

// ParseStatus reads a value of --status, such as 404 or "200 OK". One that is null or empty is 0: there was no answer.
func ParseStatus(v *corpus.Value) (status int, ok bool) {
	text, _, _ := strings.Cut(strings.TrimSpace(string(v.AppendText(nil))), " ")
	if text == "" {
		return 0, true
	}
	status, err := strconv.Atoi(strings.TrimSuffix(text, ".0")) // pandas writes so a column that has gaps
	return status, err == nil
}

// statusNames are what crawlers call the column of HTTP statuses, without regard to case or punctuation.
var statusNames = []string{"status", "statuscode", "httpstatus", "httpstatuscode", "httpcode", "responsecode", "responsestatus"}

// statusSample is how many rows are looked at.
const statusSample = 1000

var errSampled = errors.New("the sample is complete")

// guessStatus returns the name of the column of HTTP statuses, if the input has one.
func guessStatus(ctx context.Context, files []corpus.File, offered []corpus.Column) string {
	if slices.ContainsFunc(files, func(file corpus.File) bool { return file.Format == "warc" }) {
		return "" // its reader heeds them already
	}
	punctuation := strings.NewReplacer("_", "", "-", "", ".", "", " ", "")
	for _, column := range offered {
		name := punctuation.Replace(strings.TrimPrefix(strings.ToLower(column.Name), "_source."))
		if slices.Contains(statusNames, name) && column.Type.Scalar() && holdsStatuses(ctx, files, column) {
			return column.Name
		}
	}
	return ""
}

// holdsStatuses reports whether a column's first rows are all numbers or null, and mostly codes that end a request.
// It ignores errors, which the job itself reports when it gets there.
func holdsStatuses(ctx context.Context, files []corpus.File, column corpus.Column) bool {
	column = asText(column)
	column.Optional = true
	rows, codes := 0, 0
	areNumbers := true
	count := func(row *corpus.Row) error {
		status, isNumber := ParseStatus(&row.Values[0])
		areNumbers = areNumbers && isNumber
		if status >= http.StatusOK && http.StatusText(status) != "" {
			codes++
		}
		if rows++; rows == statusSample || !areNumbers {
			return errSampled
		}
		return nil
	}
	for _, file := range files {
		whole := corpus.Split{Parts: []corpus.Part{{File: &file, End: file.Size}}}
		if input.Read(ctx, whole, []corpus.Column{column}, corpus.ProcessLimits(), count) != nil {
			break
		}
	}
	return areNumbers && 2*codes > rows
}

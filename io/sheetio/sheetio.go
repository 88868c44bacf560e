// Package sheetio reads the files in which people keep lists of URLs, as rows of text cells:
// spreadsheets, sitemaps, access logs and plain lists. Such a file may lack a header, and its rows may
// differ in width. Memory is one row, and for a workbook its table of shared strings.
package sheetio

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/internal/stream"
)

// A Format is a kind of file.
type Format string

// The formats. Sitemaps and logs are given a header.
const (
	Unknown      Format = ""
	Workbook     Format = "xlsx"
	Delimited    Format = "csv"
	List         Format = "list"
	Sitemap      Format = "sitemap"
	SitemapIndex Format = "sitemap index"
	AccessLog    Format = "access log"
)

const headSize = 16 << 10

// A RowFunc is called with each row that is not blank, and its number in the file, counted from 1.
type RowFunc = func(number int, cells []string) error

var (
	delimitedName = regexp.MustCompile(`(?i)\.(csv|tsv|tab)(\.\w+)?$`)
	sitemapRoot   = regexp.MustCompile(`(?s)^\s*(?:<\?.*?\?>\s*|<!--.*?-->\s*)*<(?:\w+:)?(urlset|sitemapindex)\b`)
	// A list may start with comments, and then one line of a title or a header.
	listStart = regexp.MustCompile(`^\s*(#.*\s+)*([^<{\[\n]{1,80}\n\s*)?((?i:https?)://\S|/[^/*])`)
	// The first row of a delimited file without a header starts with a URL.
	headlessStart = regexp.MustCompile(`^\s*"?((?i:https?)://|/)`)
	documentName  = regexp.MustCompile(`(?i)\.(md|rst|x?html?|jsonl?|parquet)$`)
)

// Detect tells a file's format by its first bytes. A CSV file with a header is Unknown: package csvio reads those.
func Detect(src corpus.Source) Format {
	if documentName.MatchString(src.Name) {
		return Unknown
	}
	if isWorkbook(src) {
		return Workbook
	}
	r, err := stream.Open(src.ForHead(), 0, corpus.ProcessLimits())
	if err != nil {
		return Unknown
	}
	defer r.Close()
	head, _ := io.ReadAll(io.LimitReader(r, headSize)) // a fault shows when the file is read
	head = bytes.TrimPrefix(head, []byte(stream.BOM))
	root := sitemapRoot.FindSubmatch(head)
	switch {
	case root != nil && string(root[1]) == "urlset":
		return Sitemap
	case root != nil:
		return SitemapIndex
	case delimitedName.MatchString(src.Name) && headlessStart.Match(head):
		return Delimited
	case delimitedName.MatchString(src.Name):
		return Unknown
	case logLine.Match(head):
		return AccessLog
	case listStart.Match(head):
		return List
	}
	return Unknown
}

// Read calls each for the rows of a file. Only a workbook has more than sheet 0.
func Read(src corpus.Source, format Format, sheet int, limit corpus.Limits, each RowFunc) error {
	if format == Workbook {
		return readWorkbook(src, sheet, limit, each)
	}
	r, err := stream.Open(src, 0, limit)
	if err != nil {
		return fault(src, err)
	}
	defer r.Close()
	in := bufio.NewReaderSize(r, headSize)
	if start, _ := in.Peek(len(stream.BOM)); string(start) == stream.BOM {
		_, _ = in.Discard(len(stream.BOM))
	}
	if head, _ := in.Peek(headSize); bytes.ContainsRune(head, '\r') && !bytes.ContainsRune(head, '\n') {
		in = bufio.NewReaderSize(macintoshLines{in}, headSize)
	}
	switch format {
	case Delimited:
		return readDelimited(src, in, each)
	case Sitemap, SitemapIndex:
		return readSitemap(src, in, each)
	case AccessLog:
		return readLog(src, in, each)
	}
	return readList(src, in, each)
}

// macintoshLines reads a file whose lines end in a carriage return as if they ended in a line feed.
type macintoshLines struct{ io.Reader }

func (m macintoshLines) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	for i, c := range p[:n] {
		if c == '\r' {
			p[i] = '\n'
		}
	}
	return n, err
}

// maxRow is the size in bytes of the longest line, row or element.
const maxRow = 1 << 20

var errLongRow = errors.New("a row is longer than 1 MiB, which no URL is; a quote or a tag may be left open")

func limitRows(src corpus.Source, in io.Reader) *stream.RecordLimiter {
	return &stream.RecordLimiter{Source: src, In: in, Longest: maxRow, TooLong: errLongRow}
}

// fault is the error for a file that cannot be read further.
func fault(src corpus.Source, err error) error {
	if err == nil {
		return nil
	}
	return &corpus.InputError{Err: fmt.Errorf("%s: %w", src.Name, err)}
}

func isBlank(cells []string) bool {
	for _, cell := range cells {
		if strings.TrimSpace(cell) != "" {
			return false
		}
	}
	return true
}

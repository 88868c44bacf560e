// Package crawl reads what is known of a site's URLs, from any input: tables, crawlers' exports,
// sitemaps, lists and access logs. It finds which column holds what, and gives rows of those fields.
package crawl

import (
	"context"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/io/sheetio"
)

// A Field is one thing that an input may say of a URL.
type Field int

// The fields.
const (
	URL Field = iota
	Title
	Heading
	Description
	Text
	HTML
	Status
	Redirect
	Canonical
	Robots
	MediaType
	Visits
	fieldCount
)

// A Content is what an input is a list of.
type Content int

// The contents.
const (
	Pages Content = iota
	Redirects
	Traffic
)

// A Source is a part of an input that one task reads.
type Source struct {
	Split corpus.Split
	// Places has the position of each field among the columns or cells, or -1.
	Places [fieldCount]int
	// Columns is set for a table, and Format for a file of package sheetio.
	Columns    []corpus.Column
	Format     sheetio.Format
	Sheet      int
	HeaderRows int
	// Named has the names given by the user that the input has.
	Named []string
	// ListsMissing says that a 404 here marks a URL that people still ask for, as in a log or a list of errors.
	ListsMissing bool
	// Origin is the scheme and host of the input's first absolute URL, if it has one.
	Origin string
}

// A Row is what an input says of one URL. It is valid until the next row is read.
type Row struct {
	Fields [fieldCount][]byte
	File   *corpus.File
	// Number counts from 0 in a table, and is the line or row as an editor shows it in other files. It is -1 if unknown.
	Number  int
	Skipped bool  // it is no text, such as an image or a 404 in a WARC file
	Bad     error // it is unreadable
}

// Has reports whether the source has a column for a field.
func (s *Source) Has(field Field) bool { return s.Places[field] >= 0 }

// Read calls each for the rows of the source.
func (s *Source) Read(ctx context.Context, limits corpus.Limits, each func(*Row) error) error {
	if s.Format != sheetio.Unknown {
		return s.readSheet(ctx, limits, each)
	}
	var row Row
	part := 0
	number := 0
	return input.Read(ctx, s.Split, s.Columns, limits, func(in *corpus.Row) error {
		if in.Part != part {
			part = in.Part
			number = 0
		}
		row = Row{File: s.Split.Parts[part].File, Number: number, Skipped: in.Skipped, Bad: in.Bad}
		if s.Split.Parts[part].Start > 0 {
			row.Number = -1
		}
		number++
		for field, place := range s.Places {
			if place >= 0 {
				row.Fields[field] = TextOf(&in.Values[place])
			}
		}
		return each(&row)
	})
}

func (s *Source) readSheet(ctx context.Context, limits corpus.Limits, each func(*Row) error) error {
	row := Row{File: s.Split.Parts[0].File}
	seen := 0
	return ReadCells(ctx, *row.File, s.Format, s.Sheet, limits, func(number int, cells []string) error {
		seen++
		if seen <= s.HeaderRows || s.Format == sheetio.AccessLog && isAsset(cells[0]) {
			return nil
		}
		row.Number = number
		for field, place := range s.Places {
			row.Fields[field] = row.Fields[field][:0]
			if place >= 0 && place < len(cells) {
				row.Fields[field] = append(row.Fields[field], cells[place]...)
			}
		}
		return each(&row)
	})
}

var assetExtensions = strings.Fields(".css .js .mjs .map .svg .png .jpg .jpeg .gif .webp .avif .ico .woff .woff2 .ttf .eot")

// isAsset reports whether a request is for something that pages load, rather than for a page.
func isAsset(address string) bool {
	address, _, _ = strings.Cut(address, "?")
	return slices.Contains(assetExtensions, strings.ToLower(path.Ext(address)))
}

// ReadCells calls each for the rows of a file in one of the formats of package sheetio.
func ReadCells(
	ctx context.Context, file corpus.File, format sheetio.Format, sheet int, limits corpus.Limits, each sheetio.RowFunc,
) error {
	return input.WithSource(ctx, file, func(src corpus.Source) error { return sheetio.Read(src, format, sheet, limits, each) })
}

// TextOf returns a value as text, without a copy if it is text already.
func TextOf(v *corpus.Value) []byte {
	if v.Kind == corpus.KindText {
		return v.Bytes
	}
	return v.AppendText(nil)
}

var (
	abbreviated = regexp.MustCompile(`^(\d{1,4}(?:[.,]\d+)?)[\s\x{a0}]?([kKmMB])$`)
	multipliers = map[string]float64{"K": 1e3, "M": 1e6, "B": 1e9}
)

// Count reads a whole number as a spreadsheet shows it in any locale, such as 1,204 or 1.204 or 1 204, or 1204.0.
// It also reads one that is abbreviated, such as 1.2K or 1.2E+03.
func Count(cell string) (count int64, ok bool) {
	const groupSize, maxDigits = 3, 15
	cell = strings.TrimSpace(cell)
	if match := abbreviated.FindStringSubmatch(cell); match != nil {
		number, err := strconv.ParseFloat(strings.Replace(match[1], ",", ".", 1), 64)
		return int64(math.Round(number * multipliers[strings.ToUpper(match[2])])), err == nil
	}
	if number, err := strconv.ParseFloat(cell, 64); err == nil && strings.ContainsAny(cell, "eE") && number >= 0 && number < 1e15 {
		return int64(math.Round(number)), true
	}
	if mark := strings.LastIndexAny(cell, ".,"); mark >= 0 && len(cell)-mark-1 != groupSize {
		if strings.Trim(cell[mark+1:], "0123456789") != "" {
			return 0, false
		}
		cell = cell[:mark]
	}
	digits := 0
	for _, c := range cell {
		switch {
		case '0' <= c && c <= '9':
			count = 10*count + int64(c-'0')
			digits++
		case !strings.ContainsRune(",. '’\u00a0\u202f", c):
			return 0, false
		}
	}
	return count, digits > 0 && digits <= maxDigits
}

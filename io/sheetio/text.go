package sheetio

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/net/html/charset"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/csvio"
)

func eachLine(src corpus.Source, in io.Reader, each func(number int, line string) error) error {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxRow)
	number := 1
	for ; lines.Scan(); number++ {
		line := strings.TrimSpace(lines.Text())
		if line == "" || line[0] == '#' {
			continue
		}
		if err := each(number, line); err != nil {
			return err
		}
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return fault(src, fmt.Errorf("line %d is longer than 1 MiB, which no URL is; put one URL on each line", number))
	} else if err != nil {
		return fault(src, fmt.Errorf("line %d: %w", number, err))
	}
	return nil
}

var secondURL = regexp.MustCompile(`^\S+ +(/|https?://|\d+$)`)

// readList reads a URL from each line. A space divides cells only before another URL or a count, as a URL may hold one.
func readList(src corpus.Source, in io.Reader, each RowFunc) error {
	return eachLine(src, in, func(number int, line string) error {
		if strings.Contains(line, " ") && secondURL.MatchString(line) {
			return each(number, strings.Fields(line))
		}
		return each(number, strings.Split(line, "\t"))
	})
}

// logLine matches the part that the common and the combined log format share.
var logLine = regexp.MustCompile(`\[\d\d/\w+/\d{4}:[^\]]*\] "(\w+) (\S+)[^"]*" (\d{3}) `)

// readLog gives the URL and status of each GET request. Lines that are no request, as scanners cause, are passed over.
func readLog(src corpus.Source, in io.Reader, each RowFunc) error {
	if err := each(0, []string{"url", "status"}); err != nil {
		return err
	}
	return eachLine(src, in, func(number int, line string) error {
		request := logLine.FindStringSubmatch(line)
		if request == nil || request[1] != "GET" {
			return nil
		}
		// Servers log a byte outside ASCII as \xC3.
		return each(number, []string{strings.ReplaceAll(request[2], `\x`, "%"), request[3]})
	})
}

func readDelimited(src corpus.Source, in *bufio.Reader, each RowFunc) error {
	head, _ := in.Peek(headSize)
	limiter := limitRows(src, in)
	rows := csv.NewReader(limiter)
	rows.FieldsPerRecord = -1
	rows.LazyQuotes = true
	rows.Comma = rune(csvio.Separator(head, len(head) < headSize))
	for line := 0; ; limiter.StartRecord() {
		cells, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fault(src, fmt.Errorf("after line %d: %w", line, err))
		}
		if isBlank(cells) {
			continue
		}
		line, _ = rows.FieldPos(0)
		if err := each(line, cells); err != nil {
			return err
		}
	}
}

// readSitemap gives the loc of each entry, and not those of its images or videos, which lie deeper.
func readSitemap(src corpus.Source, in io.Reader, each RowFunc) error {
	if err := each(0, []string{"url"}); err != nil {
		return err
	}
	const entryDepth = 2
	r := newXMLReader(src, in)
	r.Strict = false // generators often leave & unescaped
	r.CharsetReader = charset.NewReaderLabel
	isAddress := func(name string) bool { return name == "loc" && r.depth == entryDepth }
	return eachElement(r, isAddress, func(address *string) error {
		line, _ := r.InputPos()
		return each(line, []string{strings.TrimSpace(*address)})
	})
}

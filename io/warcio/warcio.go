// Package warcio reads and filters WARC, WET, ARC and WACZ files. Each response, resource, revisit and
// conversion record is a row. Records are streamed, so memory is one page's text, and a video
// that is passed over costs none. A file is one piece, which several may read in parts: see frame.go.
package warcio

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/textproto"
	"strconv"
	"strings"
	"time"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/internal/stream"
)

const (
	maxHeaderSize = 1 << 20
	bufferSize    = 16 << 10
)

var errCut = errors.New("the file is cut short")

type reader struct {
	*stream.Reader
	in     *bufio.Reader
	member string // its name in a WACZ
	isARC  bool
	number int    // of the record, from 1
	head   []byte // its header as stored
	header textproto.MIMEHeader
	block  io.LimitedReader
}

func newReader(content *stream.Reader, member string) *reader {
	r := &reader{Reader: content, member: member, in: bufio.NewReaderSize(&stickyReader{r: content}, bufferSize)}
	start, _ := r.in.Peek(len(arcStart)) // an error comes again at the first record
	r.isARC = string(start) == arcStart
	return r
}

// A stickyReader repeats its first error, so that a damaged file is not taken for one bad page.
type stickyReader struct {
	r   io.Reader
	err error
}

func (s *stickyReader) Read(p []byte) (n int, err error) {
	if s.err == nil {
		n, s.err = s.r.Read(p)
	}
	return n, s.err
}

// each calls visit at every record, with its block unread.
func (r *reader) each(visit func() (more bool, err error)) error {
	for {
		r.number++
		more, err := r.readHeader()
		if more {
			more, err = visit()
		}
		if more && err == nil {
			err = r.finish(io.Discard)
		}
		if err != nil {
			return r.at(err)
		}
		if !more {
			return nil
		}
	}
}

func (r *reader) at(err error) error {
	if r.member != "" {
		return fmt.Errorf("record %d of %s: %w", r.number, r.member, err)
	}
	return fmt.Errorf("record %d: %w", r.number, err)
}

func (r *reader) readHeader() (bool, error) {
	var err error
	if r.isARC {
		r.head, r.header, err = readARCHead(r.in, r.head[:0])
	} else {
		r.head, r.header, err = readHead(r.in, r.head[:0], "WARC/")
	}
	if len(r.head) == 0 && errors.Is(err, errCut) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	length, err := strconv.ParseUint(r.header.Get("Content-Length"), 10, 63)
	if err != nil {
		return false, errors.New("it has no valid Content-Length")
	}
	r.block = io.LimitedReader{R: r.in, N: int64(length)}
	return true, nil
}

// finish passes the rest of the block to w.
func (r *reader) finish(w io.Writer) error {
	if _, err := io.Copy(w, &r.block); err != nil {
		return err
	}
	if r.block.N > 0 {
		return errCut
	}
	return nil
}

// readHead reads, after any blank lines, a line that starts with protocol and the header below it.
// A field may go on in lines that start with a space. A line that is no field is ignored, as servers send all sorts.
func readHead(in *bufio.Reader, head []byte, protocol string) ([]byte, textproto.MIMEHeader, error) {
	header := textproto.MIMEHeader{}
	var values []string // of the last field's name
	for start := 0; len(head) <= maxHeaderSize; {
		piece, err := in.ReadSlice('\n')
		head = append(head, piece...)
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		line := bytes.TrimSpace(head[start:])
		switch {
		case start == 0 && len(line) == 0:
			head = head[:0]
		case start == 0 && !bytes.HasPrefix(line, []byte(protocol)):
			return head, nil, fmt.Errorf("it starts with %.20q and not with %s", line, protocol)
		case len(line) == 0 && err == nil:
			return head, header, nil
		}
		if errors.Is(err, io.EOF) {
			return head, header, errCut
		} else if err != nil {
			return head, nil, err
		}
		if values != nil && (head[start] == ' ' || head[start] == '\t') {
			values[len(values)-1] = strings.TrimSpace(values[len(values)-1] + " " + string(line))
		} else if key, value, ok := bytes.Cut(line, []byte(":")); ok && start > 0 {
			name := textproto.CanonicalMIMEHeaderKey(string(bytes.TrimSpace(key)))
			header.Add(name, string(bytes.TrimSpace(value)))
			values = header[name]
		}
		start = len(head)
	}
	return head, nil, errors.New("its header is longer than 1 MiB")
}

func (r *reader) kind() string { return strings.ToLower(r.header.Get("WARC-Type")) }

func (r *reader) url() string { return unbracket(r.header.Get("WARC-Target-URI")) }

// unbracket takes off the angle brackets that WARC 1.0 puts around a URI.
func unbracket(uri string) string { return strings.TrimSuffix(strings.TrimPrefix(uri, "<"), ">") }

func (r *reader) isRow() bool {
	kind := r.kind()
	return kind == "response" || kind == "resource" || kind == "revisit" || kind == "conversion"
}

// Inspect gives the columns. The document is text if the first row is a conversion, and else html.
func Inspect(src corpus.Source, probe corpus.Probe) (layout corpus.Layout, err error) {
	err = eachFile(src.ForHead(), probe.Limits(), func(r *reader, _ string) error {
		if layout.Pieces != nil {
			return nil
		}
		return r.inspect(src, &layout)
	})
	return layout, err
}

func (r *reader) inspect(src corpus.Source, layout *corpus.Layout) error {
	return r.each(func() (bool, error) {
		if !r.isRow() {
			return true, nil
		}
		document := "html"
		if r.kind() == "conversion" {
			document = "text"
		}
		layout.Pieces = r.Whole(src)
		if r.member == "" {
			layout.Measure = stream.Measure
		}
		layout.Columns = []corpus.Column{
			{Name: "url", Type: corpus.String}, {Name: document, Type: corpus.String},
			{Name: "status", Type: corpus.Int64}, {Name: "date", Type: corpus.MicrosUTC},
			{Name: "location", Type: corpus.String},
		}
		return false, nil
	})
}

// Read calls each for every row. One that is not a text with status 200 is Skipped, and has no document.
func Read(src corpus.Source, start, end int64, columns []corpus.Column, limit corpus.Limits, each corpus.RowFunc) error {
	if limit.Relay != nil {
		return readPart(src, start, end, columns, limit, each)
	}
	return eachFile(src, limit, func(r *reader, _ string) error { return r.read(columns, limit, each) })
}

func (r *reader) read(columns []corpus.Column, limit corpus.Limits, each corpus.RowFunc) error {
	row := corpus.Row{Values: make([]corpus.Value, len(columns))}
	p := page{limit: limit, in: bufio.NewReader(nil)}
	return r.each(func() (bool, error) {
		if !r.isRow() {
			return true, nil
		}
		url := r.url()
		tooLarge, bad := p.read(r)
		if tooLarge != nil {
			return false, fmt.Errorf("%.200q: %w", url, tooLarge)
		}
		if err := r.finish(io.Discard); err != nil {
			return false, err
		}
		row.Skipped = p.text == nil && bad == nil
		row.Bad = nil
		if bad != nil {
			row.Bad = r.at(fmt.Errorf("%.200q: %w", url, bad))
		}
		row.Gone = corpus.IsGoneStatus(p.status)
		for i, c := range columns {
			row.Values[i] = p.value(c.Name, url, r.header)
		}
		return true, each(&row)
	})
}

func (p *page) value(column, url string, header textproto.MIMEHeader) corpus.Value {
	switch {
	case column == "url" && url != "":
		return corpus.Text([]byte(url))
	case column == "html" && p.text != nil:
		return corpus.Text(p.markup())
	case column == "text" && p.text != nil:
		return corpus.Text(p.text)
	case column == "status" && p.status != 0:
		return corpus.Int(int64(p.status))
	case column == "location" && p.location != "":
		return corpus.Text([]byte(p.location))
	case column == "date":
		if date, err := time.Parse(time.RFC3339, header.Get("WARC-Date")); err == nil {
			return corpus.Value{Kind: corpus.KindMicros, Int: date.UnixMicro()}
		}
	}
	return corpus.Value{}
}

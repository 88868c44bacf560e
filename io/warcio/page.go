package warcio

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/textproto"
	"regexp"
	"strconv"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/internal/stream"
)

// A page is the document in one record. Its buffers are reused.
type page struct {
	status int    // 0 if unknown
	text   []byte // nil if the record is no document
	isHTML bool

	location string // where a redirect leads

	limit corpus.Limits
	in    *bufio.Reader
	head  []byte
	body  bytes.Buffer
}

var (
	statusLine = regexp.MustCompile(`^\s*HTTP/\S+ +(\d{3})\b`)
	chunkLine  = regexp.MustCompile(`^[0-9a-fA-F]+[ \t]*(;[^\n]*)?\r\n`)
)

func (p *page) read(r *reader) (tooLarge, bad error) {
	p.status = http.StatusOK
	p.text = nil
	p.location = ""
	p.in.Reset(&r.block)
	header := r.header
	if strings.HasPrefix(strings.ToLower(header.Get("Content-Type")), "application/http") {
		header, bad = p.readResponse()
		if bad != nil && r.kind() != "revisit" {
			return nil, bad
		}
	} else if r.kind() == "response" || r.kind() == "revisit" || strings.HasPrefix(r.url(), "metadata:") {
		p.status = 0 // such as a DNS answer, or the crawler's log
	}
	if p.status/100 == 3 {
		p.location = header.Get("Location")
	}
	contentType := header.Get("Content-Type")
	isWhole := r.kind() != "revisit" && r.header.Get("WARC-Segment-Number") == "" // else its content is in other records
	if p.status != http.StatusOK || !isWhole || contentType != "" && !isText(contentType) {
		return nil, nil
	}

	body, err := p.decoded(header)
	if err != nil {
		return nil, fmt.Errorf("cannot decode the body: %w", err)
	}
	defer body.Close()
	tooLarge, err = stream.ReadDocument(&p.body, body, p.limit)
	if tooLarge != nil {
		return tooLarge, nil
	}
	if err != nil && r.header.Get("WARC-Truncated") == "" {
		return nil, fmt.Errorf("cannot decode the body: %w", err)
	}
	kind := contentType
	if kind == "" {
		kind = http.DetectContentType(p.body.Bytes())
	}
	if !isText(kind) {
		return nil, nil
	}
	text, err := stream.PageText(p.body.Bytes(), contentType)
	if err == nil {
		p.text = text
		p.isHTML = strings.Contains(strings.ToLower(kind), "html")
	}
	return p.limit.CheckDocument(int64(len(text))), err
}

func (p *page) readResponse() (header textproto.MIMEHeader, err error) {
	for p.status = http.StatusContinue; p.status/100 == 1 && p.status != http.StatusSwitchingProtocols; {
		p.status = 0
		if p.head, header, err = readHead(p.in, p.head[:0], "HTTP/"); err != nil && !errors.Is(err, errCut) {
			return nil, fmt.Errorf("cannot read the response: %w", err)
		}
		match := statusLine.FindSubmatch(p.head)
		if match == nil {
			return nil, errors.New("the response has no status")
		}
		p.status, _ = strconv.Atoi(string(match[1]))
	}
	return header, nil
}

func isText(contentType string) bool {
	media, _, _ := strings.Cut(strings.ToLower(contentType), ";")
	media = strings.TrimSpace(media)
	return media == "text/html" || media == "application/xhtml+xml" || media == "text/plain"
}

// decoded undoes the body's chunks and compression. Some crawlers store it decoded yet keep
// the headers, so these are believed only where the body bears them out.
func (p *page) decoded(header textproto.MIMEHeader) (io.ReadCloser, error) {
	body := p.in
	start, _ := body.Peek(256)
	if strings.Contains(strings.ToLower(header.Get("Transfer-Encoding")), "chunked") && chunkLine.Match(start) {
		body = bufio.NewReader(httputil.NewChunkedReader(body))
	}
	encoding := strings.ToLower(header.Get("Content-Encoding"))
	start, _ = body.Peek(512)
	switch {
	case encoding == "" || len(start) < 2 || strings.HasPrefix(http.DetectContentType(start), "text/html"):
	case strings.HasSuffix(encoding, "gzip") && start[0] == 0x1f:
		unzipped, err := gzip.NewReader(body)
		if err != nil {
			return nil, err
		}
		unzipped.Multistream(false) // as in browsers, since servers append newlines and comments
		return unzipped, nil
	case encoding == "deflate" && start[0]&0x0f == 8 && (int(start[0])<<8|int(start[1]))%31 == 0:
		return zlib.NewReader(body)
	case encoding == "deflate":
		return flate.NewReader(body), nil
	case encoding == "br":
		return io.NopCloser(brotli.NewReader(body)), nil
	case encoding == "zstd":
		decoder, err := zstd.NewReader(body, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(8<<20))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(body), nil
}

var markupEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;")

// markup gives the document as HTML, in which a plain text stays text.
func (p *page) markup() []byte {
	if p.isHTML {
		return p.text
	}
	return []byte(markupEscaper.Replace(string(p.text)))
}

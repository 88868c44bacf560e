package stream

// The members of a gzip file, such as the records of a crawl, can be inflated side by side. Nothing lists them,
// so each chunk of the file is searched for a member's first bytes, and inflated from there. That is only a guess,
// as a stored page may itself be a gzip file. It is used if the members before it end exactly there. All else,
// and so any damage, is left to one inflater that goes through the file in order. Memory is guessMemory a chunk.

import (
	"bufio"
	"bytes"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"

	"github.com/batchdedup/batchdedup/internal/base/pool"
)

const (
	chunkSize    = 512 << 10
	guessContent = 6 << 20
	guessMemory  = guessContent + 2*chunkSize
	memberStart  = gzipMagic + "\x08" // the method is always deflate
)

// A guess is the content of what seem to be whole members in a chunk.
type guess struct {
	offset int64 // of the chunk in the file
	chunk  []byte

	done       sync.WaitGroup // until then, the rest is not known
	start, end int            // in the chunk
	content    []byte
}

// inflate takes as many members as it can, from the first that is sound.
func (g *guess) inflate() {
	last := bytes.LastIndex(g.chunk, []byte(memberStart)) // which most likely ends in a later chunk
	var inflater gzip.Reader
	for g.end < last {
		if g.content == nil {
			g.content = pool.Get[byte](guessContent)[:0]
		}
		if g.start == g.end {
			g.start += bytes.Index(g.chunk[g.start:], []byte(memberStart))
			g.end = g.start
		}
		if g.end == last || !g.addMember(&inflater) {
			if g.start < g.end {
				return
			}
			g.start++
			g.end++
		}
	}
}

func (g *guess) addMember(inflater *gzip.Reader) bool {
	in := bytes.NewReader(g.chunk[g.end:])
	if inflater.Reset(in) != nil {
		return false
	}
	inflater.Multistream(false)
	n, err := fill(inflater, g.content[len(g.content):cap(g.content)])
	if err != io.EOF { //nolint:errorlint // io.Reader's own signal
		return false
	}
	g.content = g.content[:len(g.content)+n]
	g.end = len(g.chunk) - in.Len()
	return true
}

// A guesser gives a file's bytes, and makes a guess of each chunk some time before that is read.
type guesser struct {
	file    io.Reader
	err     error // that follows the chunks
	ahead   int
	guesses []*guess // not yet passed
	unread  [][]byte
	fetched int64
	given   int64
}

func (s *guesser) Read(p []byte) (int, error) {
	for s.err == nil && len(s.unread) < s.ahead {
		g := &guess{offset: s.fetched, chunk: make([]byte, chunkSize)}
		var n int
		n, s.err = fill(s.file, g.chunk)
		g.chunk = g.chunk[:n]
		g.done.Go(g.inflate)
		s.guesses = append(s.guesses, g)
		s.unread = append(s.unread, g.chunk)
		s.fetched += int64(n)
	}
	if len(s.unread) == 0 {
		return 0, s.err
	}
	n := copy(p, s.unread[0])
	s.given += int64(n)
	if s.unread[0] = s.unread[0][n:]; len(s.unread[0]) == 0 {
		s.unread[0] = nil
		s.unread = s.unread[1:]
	}
	return n, nil
}

// at gives the guess of the chunk that holds an offset, if that has been fetched. It ends the life of earlier ones.
func (s *guesser) at(offset int64) *guess {
	for len(s.guesses) > 0 {
		g := s.guesses[0]
		g.done.Wait()
		if offset < g.offset+int64(len(g.chunk)) {
			return g
		}
		pool.Put(g.content)
		s.guesses[0] = nil
		s.guesses = s.guesses[1:]
	}
	return nil
}

// A memberReader gives the content of all members.
type memberReader struct {
	source   *guesser
	in       *bufio.Reader
	inflater gzip.Reader
	inMember bool
	guessed  []byte // content that is yet to be given
	err      error
}

func newMemberReader(file io.Reader, processors int) *memberReader {
	source := &guesser{file: file, ahead: processors}
	return &memberReader{source: source, in: bufio.NewReaderSize(source, 64<<10)}
}

func (r *memberReader) Read(p []byte) (n int, _ error) {
	for len(r.guessed) == 0 && n == 0 && r.err == nil {
		offset := r.source.given - int64(r.in.Buffered())
		switch g := r.source.at(offset); {
		case r.inMember:
			if n, r.err = r.inflater.Read(p); r.err == io.EOF { //nolint:errorlint // io.Reader's own signal
				r.inMember, r.err = false, nil
			}
		case g != nil && g.start < g.end && offset == g.offset+int64(g.start):
			r.guessed = g.content
			_, r.err = r.in.Discard(g.end - g.start)
		default:
			r.err = r.inflater.Reset(r.in)
			r.inflater.Multistream(false)
			r.inMember = true
		}
	}
	if len(r.guessed) > 0 {
		n = copy(p, r.guessed)
		r.guessed = r.guessed[n:]
	}
	return n, r.err
}

// Package markup reads the text and links of an HTML page.
//
// It follows the tokenising rules of the HTML standard but builds no tokens: it
// jumps from one "<" to the next and looks only at the few names that matter.
// That is several times faster than x/net/html, which its tests use as an
// oracle. Time is linear in the page, and memory at most its size.
package markup

import (
	"bytes"
	"html"
	"unicode/utf8"
)

// A Scanner is for one goroutine. Every tag and comment separates words.
type Scanner struct {
	Links    bool // report the URLs of links and images
	MainOnly bool // leave out navigation, headers and footers

	// Title is the text of the page's first title, once Next has passed it.
	Title []byte

	rest       []byte
	text, link []byte
	entities   map[string]string

	// The element being left out, how deep we are in it, and where its content began.
	skipping  name
	depth     int
	skippedAt []byte
	maySkip   bool

	window   window
	mustRead [1 << 10]bool // by the initials of a tag
}

const (
	// pieceSize is about how much text Next gathers before it returns.
	pieceSize = 32 << 10
	// longestTitle is how many bytes of a title are noted.
	longestTitle = 1 << 10
	// The memo holds at most maxEntities references; none is longer than longestEntity.
	maxEntities, longestEntity = 4096, 34
)

// Reset starts on a page.
func (s *Scanner) Reset(page []byte) {
	s.rest = page
	s.Title = s.Title[:0]
	s.depth = 0
	s.skippedAt = nil
	s.maySkip = s.MainOnly
	s.window.brackets = nil
	s.noteNames()
	if cap(s.text)+cap(s.link) > 8*pieceSize {
		s.text = nil
		s.link = nil
	}
}

// Next returns the next piece of text, and the URL that follows it, if any. Both
// are valid until the next call. more is false with the last piece.
func (s *Scanner) Next() (text, link []byte, more bool) {
	s.text = s.text[:0]
	s.link = s.link[:0]
	for len(s.rest) > 0 && len(s.link) == 0 && len(s.text) < pieceSize {
		if s.takePlain(); len(s.text) < pieceSize {
			s.takeAny()
		}
	}
	if len(s.rest) == 0 {
		s.rest = nil
		s.skippedAt = nil
		s.window.page = nil
	}
	return s.text, s.link, s.rest != nil
}

// takeAny takes a text and the markup that ends it, whatever that is.
func (s *Scanner) takeAny() {
	s.addText(s.untilMarkup())
	if len(s.rest) > 0 {
		s.markup()
	}
	if len(s.rest) == 0 && s.depth > 0 {
		// An element that is never closed must not take the page with it.
		s.rest = s.skippedAt
		s.depth = 0
		s.maySkip = false
		s.window.brackets = nil
		s.noteNames()
	}
}

func (s *Scanner) take(n int) []byte {
	taken := s.rest[:n]
	s.rest = s.rest[n:]
	return taken
}

// untilMarkup takes the text before the next tag, comment or declaration.
func (s *Scanner) untilMarkup() []byte {
	for i := 0; ; i++ {
		i = indexFrom(s.rest, i, '<')
		if i+1 >= len(s.rest) {
			return s.take(len(s.rest))
		}
		if c := s.rest[i+1]; isLetter(c) || c == '/' || c == '!' || c == '?' {
			return s.take(i)
		}
	}
}

func (s *Scanner) markup() {
	switch rest := s.rest; {
	case isLetter(rest[1]):
		s.startTag(s.readTag(1))
	case rest[1] == '/' && len(rest) > 2 && isLetter(rest[2]):
		if t := s.readTag(2); s.depth > 0 && t.name == s.skipping {
			if s.depth--; s.depth == 0 {
				s.noteNames()
			}
		}
	case bytes.HasPrefix(rest, []byte("<!--")):
		s.take(commentEnd(rest))
	default:
		s.take(min(indexFrom(rest, 2, '>')+1, len(rest)))
	}
}

func (s *Scanner) startTag(t tag) {
	if s.depth > 0 {
		if t.name == s.skipping {
			s.depth++
		}
	} else if s.maySkip && t.isFrame() {
		s.skipping = t.name
		s.depth = 1
		s.skippedAt = s.rest
		s.noteNames()
	}
	switch t.name {
	case nameScript:
		s.take(scriptEnd(s.rest))
	case nameStyle, nameIframe, nameNoembed, nameNoframes:
		s.take(rawEnd(s.rest, t.name))
	case nameTitle, nameTextarea:
		text := s.take(rawEnd(s.rest, t.name))
		s.addText(text)
		if t.name == nameTitle && len(s.Title) == 0 {
			s.Title = s.appendUnescaped(s.Title, text[:min(len(text), longestTitle)], false)
		}
	}
	if s.Links && s.depth == 0 {
		s.link = s.appendUnescaped(s.link, t.link, true)
	}
}

func (s *Scanner) addText(text []byte) {
	if len(text) > 0 && s.depth == 0 {
		s.text = append(s.appendUnescaped(s.text, text, false), ' ')
	}
}

func (s *Scanner) appendUnescaped(dst, text []byte, inAttribute bool) []byte {
	for {
		start := bytes.IndexByte(text, '&')
		if start < 0 {
			return append(dst, text...)
		}
		dst = append(dst, text[:start]...)
		text = text[start:]
		end := 1
		numeric := len(text) > 1 && text[1] == '#'
		if numeric {
			end++
		}
		for end < min(len(text), longestEntity) && (isLetter(text[end]) || text[end]-'0' < 10) {
			end++
		}
		closed := end < len(text) && text[end] == ';'
		if closed {
			end++
		}
		plain := s.unescape(text[:end])
		// In a URL, "&copy=1" and "&notes" are parameters.
		partial := utf8.RuneCountInString(plain) > 1 && plain[len(plain)-1] == text[end-1]
		if inAttribute && !numeric && (partial || !closed && end < len(text) && text[end] == '=') {
			dst = append(dst, text[:end]...)
		} else {
			dst = append(dst, plain...)
		}
		text = text[end:]
	}
}

func (s *Scanner) unescape(reference []byte) string {
	plain, known := s.entities[string(reference)]
	if !known {
		if s.entities == nil || len(s.entities) == maxEntities {
			s.entities = map[string]string{}
		}
		plain = html.UnescapeString(string(reference))
		s.entities[string(reference)] = plain
	}
	return plain
}

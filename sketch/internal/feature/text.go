package feature

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
	"github.com/batchdedup/batchdedup/internal/base/words"
	"github.com/batchdedup/batchdedup/sketch/internal/markup"
)

// Wordless starts the stored form of a text without words; its bytes follow.
// No word starts with it.
const Wordless = '#'

// Text is shingles of words or characters. Its stored form is the normalised
// words of all fields, joined by one space.
type Text struct {
	Width int
	Chars bool // shingle characters, not words
	Code  bool // cut the text into the tokens of source code, not words
	URLs  bool // keep a URL as one word
	// Markup, if set, reads each field as a page of HTML.
	Markup *markup.Scanner
	// Evidence, if set, is stored with the words.
	Evidence *Evidence

	valid    bool // the row so far is UTF-8
	splitter words.Splitter
	hasher   words.Hasher
}

// Encode implements Extractor.
func (t *Text) Encode(buf []byte, fields []Field) ([]byte, bool, error) {
	stored := buf[:0]
	if t.Evidence != nil {
		t.Evidence.reset()
		stored = append(stored, evidenceMark)
	}
	start := len(stored)
	t.valid = true
	for i := range fields {
		stored = t.appendField(stored, &fields[i])
	}
	switch {
	case len(stored) > start:
		stored = stored[:len(stored)-1]
	case !t.Code: // where every visible character is a token
		stored = appendWordlessFields(stored, fields)
	}
	if t.Evidence == nil || len(stored) == start {
		return stored[:len(stored)-start], t.valid, nil
	}
	wordsSayLittle := !t.valid || t.Markup != nil && hasFewerWords(stored[start:], scantWords)
	return t.Evidence.appendTo(stored, fields, wordsSayLittle), t.valid, nil
}

// appendField appends the words of a field, and gathers its evidence.
func (t *Text) appendField(dst []byte, field *Field) []byte {
	e := t.Evidence
	if e != nil && (field.Use == AsTitle || field.Use == AsTitleOnly) {
		e.title, _ = t.splitter.Append(e.title[:0], field.Text)
	}
	if field.Use == AsTitleOnly {
		return dst
	}
	start := len(dst)
	if e != nil && field.isRecord() {
		e.addPart(start, start)
	}
	dst = t.appendWords(dst, field.Text)
	for _, item := range field.Items {
		dst = t.appendWords(dst, item)
		if e != nil && field.Use == AsChat {
			e.addPart(start, len(dst))
			start = len(dst)
		}
	}
	if e != nil && (field.Use == AsText || field.Use == AsRequest) {
		e.addPart(start, len(dst))
	}
	return dst
}

func (t *Text) appendWords(dst, text []byte) []byte {
	if t.Code {
		dst, valid := appendCode(dst, text)
		t.valid = t.valid && valid
		return dst
	}
	if t.Markup == nil {
		return t.appendPlain(dst, text)
	}
	t.Markup.Reset(text)
	for more := true; more; {
		var link []byte
		text, link, more = t.Markup.Next()
		dst = appendURL(t.appendPlain(dst, text), link)
	}
	if e := t.Evidence; e != nil && len(e.title) == 0 {
		e.title, _ = t.splitter.Append(e.title, t.Markup.Title)
	}
	return dst
}

func (t *Text) appendPlain(dst, text []byte) []byte {
	for len(text) > 0 {
		start, end := len(text), len(text)
		if t.URLs {
			start, end = findURL(text)
		}
		var valid bool
		if t.Evidence != nil {
			dst, valid = t.splitter.AppendWithSymbols(dst, text[:start], &t.Evidence.symbols)
		} else {
			dst, valid = t.splitter.Append(dst, text[:start])
		}
		dst = appendURL(dst, text[start:end])
		t.valid = t.valid && valid
		text = text[end:]
	}
	return dst
}

func appendWordlessFields(dst []byte, fields []Field) []byte {
	for _, field := range fields {
		if field.Use == AsTitleOnly {
			continue
		}
		dst = appendWordless(dst, field.Text)
		for _, item := range field.Items {
			dst = appendWordless(dst, item)
		}
	}
	return dst
}

func appendWordless(dst, text []byte) []byte {
	blank := func(r rune) bool { return unicode.IsSpace(r) || 0x1c <= r && r <= 0x1f }
	if len(bytes.TrimLeftFunc(text, blank)) == 0 {
		return dst
	}
	return append(append(dst, Wordless), text...)
}

// IsWordless reports whether a text is stored as its bytes, for lack of words. Code never is, and may start with the same character.
func IsWordless(stored []byte, isCode bool) bool {
	return !isCode && len(stored) > 0 && stored[0] == Wordless
}

// Decode implements Extractor.
func (t *Text) Decode(bag *Bag, stored []byte) {
	stored = WordsOf(stored)
	tokens := Reuse(bag.Hashes)
	switch {
	case len(stored) == 0:
	case IsWordless(stored, t.Code):
		tokens = append(tokens, xxh3.Hash(stored))
	case t.Chars:
		bag.Hashes = shingleChars(tokens, stored, t.Width)
		return
	default:
		tokens = t.hasher.Append(tokens, stored)
	}
	bag.Hashes = kernel.Shingle(tokens, t.Width)
}

// byteHashes holds the token of each byte, which for ASCII is also its character's.
var byteHashes = func() (hashes [256]uint64) {
	for c := range hashes {
		hashes[c] = kernel.Mix(kernel.Golden + uint64(c))
	}
	return hashes
}()

// charChunk is how much text is shingled at once, so that its tokens stay in the cache.
const charChunk = 2 << 10

func shingleChars(tokens []uint64, text []byte, width int) []uint64 {
	tokens = slices.Grow(tokens, len(text))
	done := 0 // so many tokens have been replaced by shingles
	for len(text) > 0 {
		end := min(charChunk, len(text))
		for end < len(text) && !utf8.RuneStart(text[end]) {
			end++
		}
		tokens = hashChars(tokens, text[:end])
		text = text[end:]
		if len(tokens)-done >= width || done == 0 && len(text) == 0 {
			done += len(kernel.Shingle(tokens[done:], width))
		}
	}
	return tokens[:done]
}

// hashChars appends a token for each character. dst must have room for one for each byte.
func hashChars(dst []uint64, text []byte) []uint64 {
	n := len(dst)
	dst = dst[:n+len(text)]
	for i := 0; i < len(text); n++ {
		for len(text)-i > 8 && binary.LittleEndian.Uint64(text[i:])&0x8080808080808080 == 0 {
			from, to := (*[8]byte)(text[i:]), (*[8]uint64)(dst[n:])
			to[0], to[1], to[2], to[3] = byteHashes[from[0]], byteHashes[from[1]], byteHashes[from[2]], byteHashes[from[3]]
			to[4], to[5], to[6], to[7] = byteHashes[from[4]], byteHashes[from[5]], byteHashes[from[6]], byteHashes[from[7]]
			i += 8
			n += 8
		}
		if c := text[i]; c < utf8.RuneSelf {
			dst[n] = byteHashes[c]
			i++
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		dst[n] = kernel.Mix(kernel.Golden + uint64(r))
		i += size
	}
	return dst[:n]
}

// Passages returns the stretches of a stored form that no shared shingle covers.
func (t *Text) Passages(stored []byte, shared func(shingle uint64) bool) (passages []string) {
	stored = WordsOf(stored)
	var bag Bag
	t.Decode(&bag, stored)
	separator := []byte{' '}
	if t.Chars {
		separator = nil
	}
	if len(stored) == 0 || IsWordless(stored, t.Code) {
		if len(stored) == 0 || shared(bag.Hashes[0]) {
			return nil
		}
		return []string{string(stored[1:])}
	}
	token := 0
	covered := 0
	start := 0
	at := 0
	for text := range bytes.SplitSeq(stored, separator) {
		if token < len(bag.Hashes) && shared(bag.Hashes[token]) {
			covered = token + t.Width
		}
		next := at + len(text) + len(separator)
		if token < covered {
			if start < at {
				passages = append(passages, string(stored[start:at-len(separator)]))
			}
			start = next
		}
		token++
		at = next
	}
	if start < len(stored) {
		passages = append(passages, string(stored[start:]))
	}
	return passages
}

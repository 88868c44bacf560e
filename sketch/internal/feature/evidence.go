package feature

// The words of a text say how similar it is to another, but not all that tells it from a look-alike. So a job that drops
// only copies stores some evidence with the words:
//
//	stored = " " words field(digest) field(title) field(parts) field(symbols) length:u32
//
// The length is that of the four fields, and is little-endian. A field is a uvarint length and that many bytes. The
// words are the stored form without evidence, which never starts with a space.

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/base/words"
)

const (
	evidenceMark = ' '
	lengthSize   = 4
	// scantWords is how many words a web page needs for them to say what it is. Scripts may draw all the rest.
	scantWords = 25
	// replyWord starts the title of an answer to a message. A text that mostly quotes another is given it too.
	replyWord = "re"
)

// A Document is the stored form of a text, taken apart.
type Document struct {
	Words []byte
	// HasEvidence is false for a text that was stored without the fields below.
	HasEvidence bool
	// Digest is set where words cannot tell a copy: for a page with next to no text, for text that is not UTF-8,
	// and under --drop identical.
	Digest []byte
	Title  []byte // its words
	// Parts has the start and the end in Words of each column or turn but the title, as uvarints.
	// It is empty if all the words are one text. A chat or a request starts with an empty part, so a record has two or more.
	Parts []byte
	// Symbols is a list of package words. Its places count the mark before Words.
	Symbols []byte
}

// WordsOf returns a stored form without its evidence.
func WordsOf(stored []byte) []byte {
	if len(stored) == 0 || stored[0] != evidenceMark {
		return stored
	}
	end := len(stored) - lengthSize
	return stored[1 : end-int(binary.LittleEndian.Uint32(stored[end:]))]
}

// Open takes a stored form apart. The document points into it.
func Open(stored []byte) Document {
	d := Document{Words: WordsOf(stored)}
	if d.HasEvidence = len(d.Words) < len(stored); !d.HasEvidence {
		return d
	}
	rest := stored[1+len(d.Words):]
	field := func() []byte {
		length, n := binary.Uvarint(rest)
		value := rest[n:][:length]
		rest = rest[n+len(value):]
		return value
	}
	d.Digest, d.Title, d.Parts, d.Symbols = field(), field(), field(), field()
	return d
}

// Evidence gathers that of one row at a time.
type Evidence struct {
	// DigestsAll gives each row the digest of its text without regard to spacing.
	DigestsAll bool

	title, parts []byte
	symbols      words.Symbols
	hasher       xxh3.Hasher
}

func (e *Evidence) reset() {
	e.title = Reuse(e.title)
	e.parts = Reuse(e.parts)
	e.symbols.List = Reuse(e.symbols.List)
	e.symbols.Reset()
}

// addPart notes a part, given the length of the stored form before and after its words were added.
func (e *Evidence) addPart(before, after int) {
	e.parts = binary.AppendUvarint(e.parts, uint64(before-1))
	e.parts = binary.AppendUvarint(e.parts, uint64(max(before, after-1)-1))
}

// appendTo completes a stored form that has its mark and its words.
func (e *Evidence) appendTo(stored []byte, fields []Field, needsDigest bool) []byte {
	var sum [16]byte
	digest := sum[:0]
	if e.DigestsAll || needsDigest {
		sum = e.digest(fields)
		digest = sum[:]
	}
	if isOnePart(fields) {
		e.parts = e.parts[:0]
	}
	if isMostlyQuoted(fields[0].Text) && !IsOfReply(e.title) {
		e.title = slices.Insert(e.title, 0, []byte(replyWord+" ")...)
	}
	start := len(stored)
	for _, field := range [...][]byte{digest, bytes.TrimSuffix(e.title, space), e.parts, e.symbols.List} {
		stored = append(binary.AppendUvarint(stored, uint64(len(field))), field...)
	}
	return binary.LittleEndian.AppendUint32(stored, uint32(len(stored)-start))
}

// IsOfReply reports whether the words of a title are those of an answer to a message.
func IsOfReply(title []byte) bool {
	first, _, _ := bytes.Cut(title, space)
	return string(first) == replyWord
}

// isMostlyQuoted reports whether over half of a text is in lines that start with ">".
func isMostlyQuoted(text []byte) bool {
	unquoted := 0
	for line := range bytes.Lines(text) {
		if line[0] != '>' {
			unquoted += len(line)
		}
		if 2*unquoted >= len(text) {
			return false
		}
	}
	return len(text) > 0
}

func isOnePart(fields []Field) bool {
	compared := 0
	for i := range fields {
		if fields[i].isRecord() {
			return false
		}
		if fields[i].Use != AsTitleOnly {
			compared++
		}
	}
	return compared == 1
}

var space, null = []byte{' '}, []byte{0}

func hasFewerWords(text []byte, n int) bool {
	for ; n > 1; n-- {
		var found bool
		if _, text, found = bytes.Cut(text, space); !found {
			return true
		}
	}
	return false
}

// digest hashes the texts of a row, with any run of white space as one space.
func (e *Evidence) digest(fields []Field) [16]byte {
	e.hasher.Reset()
	add := func(text []byte) {
		for run := range bytes.FieldsSeq(text) {
			_, _ = e.hasher.Write(run)
			_, _ = e.hasher.Write(space)
		}
		_, _ = e.hasher.Write(null)
	}
	for _, field := range fields {
		if field.Use == AsTitleOnly && len(field.Text) == 0 {
			continue
		}
		add(field.Text)
		for _, item := range field.Items {
			add(item)
		}
	}
	return e.hasher.Sum128().Bytes()
}

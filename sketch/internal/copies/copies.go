// Package copies tells whether a similar document is a copy: the same document, as a person would say.
//
// Similarity cannot tell. Two pages of one template share more than an article does with its own reprint. But they
// differ in another way. A copy differs at its edges, in its numbers, or here and there. Another document differs in
// its subject, or in a passage. So the test finds the edits between the two, and looks at the words in those.
//
// It reads nothing but the two documents, so its answer does not depend on the rest of the corpus.
package copies

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"unicode"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
	"github.com/batchdedup/batchdedup/internal/base/words"
	"github.com/batchdedup/batchdedup/sketch/internal/feature"
)

// A Reason says why a document is no copy of another. Results store its text.
type Reason string

// The reasons.
const (
	Subject Reason = "subject" // each is about its own subject
	Passage Reason = "passage" // it has a passage that the other lacks
	Wording Reason = "wording" // it is short, or is code, and has other words
	Symbols Reason = "symbols"
	Title   Reason = "title"
	Part    Reason = "part" // a column or a turn differs
	Numbers Reason = "numbers"
	Text    Reason = "text" // only the same text would do
)

var clauses = map[Reason]string{
	Subject: "each is about its own subject",
	Passage: "it has a passage of its own",
	Wording: "it has words of its own",
	Symbols: "their symbols differ",
	Title:   "their titles have nothing in common",
	Part:    "they differ in a column or a turn",
	Numbers: "their numbers differ",
	Text:    "their text is not exactly the same",
}

// A Difference says why a document is no copy of another. It is zero for a copy.
type Difference struct {
	Reason Reason
	// Words are those that decided it, in the document and in the other. Either may be empty.
	Words [2][]byte
}

// IsCopy reports whether no difference was found.
func (d Difference) IsCopy() bool { return d.Reason == "" }

// longestQuote is how many characters of a difference's words are shown.
const longestQuote = 100

// Quote returns the start of the words of one side, as valid UTF-8.
func (d Difference) Quote(side int) string {
	words := d.Words[side][:min(len(d.Words[side]), 4*longestQuote)]
	return fmt.Sprintf("%.*s", longestQuote, strings.ToValidUTF8(string(words), ""))
}

// String puts the difference in words.
func (d Difference) String() string {
	own, other := d.Quote(0), d.Quote(1)
	switch {
	case own == "" && other == "":
		return clauses[d.Reason]
	case other == "":
		return fmt.Sprintf("%s: only this one has %q", clauses[d.Reason], own)
	case own == "":
		return fmt.Sprintf("%s: only the other has %q", clauses[d.Reason], other)
	}
	return fmt.Sprintf("%s: this one has %q where the other has %q", clauses[d.Reason], own, other)
}

// A Test is for one goroutine. It holds a few megabytes at most, whatever the size of the documents.
type Test struct {
	Identical   bool // only the same text is a copy
	SameNumbers bool // a copy has the same numbers
	IsCode      bool

	differ
	titles       [2][]byte
	title        titleWatch
	sides        [2]side
	swapped      [2][]byte // two words that have changed places, if any have
	counts, seen table
	hashes       []uint64 // of the words of one edit
	ends         []uint32 // of the same
	quotes       [2][]byte
}

// Compare says whether a text is a copy of one that is kept, given their stored forms. The order matters: a copy
// may lack a passage of the kept one, but has none that would be lost with it. The words of the answer are
// valid until the next call.
func (t *Test) Compare(stored, kept []byte) Difference {
	documents := [2]feature.Document{feature.Open(stored), feature.Open(kept)}
	a, b := &documents[0], &documents[1]
	texts := [2][]byte{a.Words, b.Words}
	haveEvidence := a.HasEvidence && b.HasEvidence
	if t.Identical || len(a.Digest) > 0 {
		if len(a.Digest) > 0 && bytes.Equal(a.Digest, b.Digest) {
			return Difference{}
		}
		return Difference{Reason: Text}
	}
	lacksWords := feature.IsWordless(a.Words, t.IsCode) || feature.IsWordless(b.Words, t.IsCode)
	if lacksWords && !bytes.Equal(a.Words, b.Words) { // the rules for words do not apply to bytes
		return Difference{Reason: Text}
	}
	t.titles = [2][]byte{a.Title, b.Title}
	d := t.compareTitles(a, b)
	if d.IsCopy() && t.SameNumbers {
		d = compareNumbers(texts)
	}
	switch {
	case !d.IsCopy():
		return d
	case len(a.Parts) > 0 && len(b.Parts) > 0:
		d = t.compareParts(a, b)
	default:
		d = t.compareWhole(texts)
	}
	if d.IsCopy() && haveEvidence && len(a.Symbols)+len(b.Symbols) > 0 {
		return t.compareSymbols(&documents)
	}
	return d
}

func (t *Test) compareWhole(texts [2][]byte) Difference {
	if t.IsCode {
		return t.compareCode(texts)
	}
	return t.compareProse(texts)
}

// compareParts compares two records part by part. A chat may lack the last turns of the one that is kept.
// For a copy, it leaves the edits of the whole texts, by which their symbols are compared.
func (t *Test) compareParts(a, b *feature.Document) Difference {
	whole := [2][]byte{a.Words, b.Words}
	own, other := partsOf(a), partsOf(b)
	texts := [2][]byte{own.next(), other.next()}
	if own.isDone() && other.isDone() { // the text beside a title
		d := t.compareWhole(texts)
		if d.IsCopy() && !t.diff(whole, nil) {
			return Difference{Reason: Passage}
		}
		return d
	}
	for {
		if d := t.comparePart(texts); !d.IsCopy() {
			return d
		}
		if own.isDone() {
			return t.compareRecords(whole)
		}
		texts = [2][]byte{own.next(), other.next()}
	}
}

// compareRecords looks for a subject that no single part repeats.
func (t *Test) compareRecords(texts [2][]byte) Difference {
	if !t.diff(texts, nil) {
		return Difference{Reason: Passage}
	}
	t.findOwn(texts, leniency{numbers: true, typos: true})
	return t.compareSubjects()
}

// parts goes through those of a document.
type parts struct{ words, list []byte }

func partsOf(d *feature.Document) parts { return parts{d.Words, d.Parts} }

func (p *parts) isDone() bool { return len(p.list) == 0 }

// next returns the words of the next part: none, after the last.
func (p *parts) next() []byte {
	if p.isDone() {
		return nil
	}
	start, n := binary.Uvarint(p.list)
	end, m := binary.Uvarint(p.list[n:])
	p.list = p.list[n+m:]
	if start == end {
		return nil
	}
	return p.words[start:end]
}

// compareTitles looks for a word that two titles share, other than in the same ending, which may be a site's name.
// If there is little else to go by, they must have the same words.
func (t *Test) compareTitles(a, b *feature.Document) Difference {
	titles := [2][]byte{a.Title, b.Title}
	if len(a.Title) == 0 || len(b.Title) == 0 || bytes.Equal(a.Title, b.Title) {
		return Difference{}
	}
	if isShort(a.Words) && !compareWordByWord(titles).IsCopy() {
		return Difference{Title, titles}
	}
	ending := agreeingSuffix(a.Title, b.Title)
	own, other := a.Title[:len(a.Title)-ending], b.Title[:len(b.Title)-ending]
	if ending > 0 && (!hasLetters(own) || !hasLetters(other)) || t.shareAWord(own, other) {
		return Difference{}
	}
	return Difference{Title, titles}
}

// hasLetters reports whether a text has a word that is no number.
func hasLetters(text []byte) bool {
	for word := range bytes.FieldsSeq(text) {
		if !isNumber(word) {
			return true
		}
	}
	return false
}

// shareAWord passes over numbers and words of three bytes or fewer, such as "the", unless one text has no others.
func (t *Test) shareAWord(a, b []byte) bool {
	const longestCommon = 3
	isTelling := func(word []byte) bool { return len(word) > longestCommon && !isNumber(word) || words.IsUnspaced(word) }
	t.seen.reset(len(b)/2 + 1)
	for word := range bytes.FieldsSeq(b) {
		*t.seen.at(kernel.HashWord(word)) = 1
	}
	sharesAny, hasTelling := false, false
	for word := range bytes.FieldsSeq(a) {
		isShared := t.seen.get(kernel.HashWord(word)) > 0
		if isShared && isTelling(word) {
			return true
		}
		sharesAny = sharesAny || isShared
		hasTelling = hasTelling || isTelling(word)
	}
	return sharesAny && !hasTelling
}

// compareNumbers compares, in order, the words that have a digit.
func compareNumbers(texts [2][]byte) Difference {
	for {
		var numbers [2][]byte
		for i := range texts {
			numbers[i], texts[i] = nextNumber(texts[i])
		}
		if !bytes.Equal(numbers[0], numbers[1]) {
			return Difference{Numbers, numbers}
		}
		if numbers[0] == nil {
			return Difference{}
		}
	}
}

func nextNumber(text []byte) (number, rest []byte) {
	digit := bytes.IndexFunc(text, unicode.IsDigit)
	if digit < 0 {
		return nil, nil
	}
	number, rest, _ = bytes.Cut(text[bytes.LastIndexByte(text[:digit], ' ')+1:], space)
	return number, rest
}

// Label returns a hash of what two copies have exactly alike in most cases, and look-alikes may well not: all
// but the words of their long texts.
func (t *Test) Label(stored []byte) uint64 {
	d := feature.Open(stored)
	hash := xxh3.HashSeed(d.Title, xxh3.Hash(d.Digest))
	for p := partsOf(&d); !p.isDone(); {
		if part := p.next(); isShort(part) {
			hash = xxh3.HashSeed(part, hash)
		}
	}
	for symbols := (words.SymbolReader{List: d.Symbols}); len(symbols.List) > 0; {
		symbols.Next()
		hash = xxh3.HashSeed(symbols.Symbols, hash)
	}
	for text := d.Words; t.SameNumbers && len(text) > 0; {
		var number []byte
		number, text = nextNumber(text)
		hash = xxh3.HashSeed(number, hash)
	}
	return hash
}

package moves

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/sketch"
)

// A termKind is one view of a page, and is compared with the same view of another.
type termKind int

const (
	textWords    termKind = iota
	textShingles          // of three words
	summaryWords          // of the heading and the description
	titleGrams            // of three characters
	nameGrams             // likewise, of the URL's last segment and its query
	tailGrams             // likewise, of the last folder and the name together
	pathWords             // of the whole path and the query
	lookupKeys            // they find targets, and do not score them
	termKinds
)

const (
	shingleWidth = 3
	gramWidth    = 3
	// A text of more than maxUnsampled words keeps only the shingles whose sampleBits are zero.
	maxUnsampled = 300
	sampleBits   = 7
)

// Terms that must not be mistaken for each other are hashed with different seeds.
const (
	textSeed = iota * 0x0123456789abcdef
	summarySeed
	labelSeed // for titles and paths alike, as a URL is often made from a title
	phraseSeed
	gramSeed
)

// pageTerms are a page's terms of each kind, in order and with repeats.
type pageTerms struct {
	of [termKinds][]uint64
	// shingleStarts has the position of each shingle's first word.
	shingleStarts []int32
	// folderNumbers are the words of the folders that are only digits, such as dates.
	folderNumbers []uint64
	sampled       bool
	// nameDigits is the length of a name that is only an id, and otherwise 0.
	nameDigits int
	stem       uint64
}

func (t *pageTerms) size() (size int) {
	for _, ofKind := range t.of {
		size += len(ofKind)
	}
	return size
}

// A tokenizer finds the terms of pages. It is for one goroutine.
type tokenizer struct {
	texts, labels *sketch.Sketcher
	terms         pageTerms
	fields        [1]sketch.Field
	starts        []int
}

func newTokenizer() *tokenizer {
	// These bands find a copy with a few changes, even if none of its terms is rare.
	texts, _ := sketch.New(sketch.Config{Width: shingleWidth, Bands: 8, Rows: 8})
	labels, _ := sketch.New(sketch.Config{Width: 1, Bands: 1, Rows: 1, MinMatches: 1})
	return &tokenizer{texts: texts.NewSketcher(), labels: labels.NewSketcher()}
}

// sketch returns a text's normalised words and band keys, valid until the sketcher is next used.
func (t *tokenizer) sketch(sketcher *sketch.Sketcher, text []byte) sketch.Document {
	if len(text) == 0 {
		return sketch.Document{}
	}
	t.fields[0].Text = text
	document, _ := sketcher.Sketch(t.fields[:], nil)     // words take any text
	if bytes.HasPrefix(document.Features, []byte("#")) { // it has no words
		return sketch.Document{}
	}
	return document
}

// words returns the normalised words of a title or a part of a URL, joined by spaces.
func (t *tokenizer) words(label string) []byte {
	spaced := []byte(label)
	plain := true
	for i, c := range spaced {
		switch {
		case c >= utf8.RuneSelf:
			plain = false
		case isLetter(c):
			spaced[i] |= 0x20
		case c < '0' || c > '9':
			spaced[i] = ' '
		}
	}
	if !plain {
		return bytes.Clone(t.sketch(t.labels, spaced).Features)
	}
	joined := spaced[:0]
	for _, c := range spaced {
		if c != ' ' || len(joined) > 0 && joined[len(joined)-1] != ' ' {
			joined = append(joined, c)
		}
	}
	return bytes.TrimSuffix(joined, []byte(" "))
}

// tokenize returns a page's terms, valid until the next call.
func (t *tokenizer) tokenize(c *capture) *pageTerms {
	terms := &t.terms
	for kind := range terms.of {
		terms.of[kind] = terms.of[kind][:0]
	}
	t.addText(c.Text)
	terms.of[summaryWords] = appendWords(terms.of[summaryWords], t.words(c.Summary), summarySeed)
	title := singular(t.words(c.Title))
	terms.of[titleGrams] = t.appendGrams(terms.of[titleGrams], title)
	t.addPhrase(title)
	t.addURL(c)
	// Translations may be too many for any other key to be rare.
	if locale := c.Normal.Locale(); locale != "" {
		seed := xxh3.HashString(locale)
		for _, key := range terms.of[lookupKeys] {
			terms.of[lookupKeys] = append(terms.of[lookupKeys], key^seed)
		}
	}
	terms.of[lookupKeys] = appendWords(terms.of[lookupKeys], title, labelSeed)
	return terms
}

func (t *tokenizer) addText(text []byte) {
	terms := &t.terms
	document := t.sketch(t.texts, text)
	terms.of[lookupKeys] = append(terms.of[lookupKeys], document.Keys...)
	words := appendWords(terms.of[textWords], document.Features, textSeed)
	terms.of[textWords] = words
	terms.sampled = len(words) > maxUnsampled
	terms.shingleStarts = terms.shingleStarts[:0]
	for start := 0; start+shingleWidth <= len(words); start++ {
		shingle := bits.RotateLeft64(words[start], 42) ^ bits.RotateLeft64(words[start+1], 21) ^ words[start+2]
		if !terms.sampled || shingle&sampleBits == 0 {
			terms.of[textShingles] = append(terms.of[textShingles], shingle)
			terms.shingleStarts = append(terms.shingleStarts, int32(start))
		}
	}
}

func (t *tokenizer) addURL(c *capture) {
	terms := &t.terms
	folder, last := path.Split(c.stem())
	var names, values strings.Builder
	for parameter := range strings.SplitSeq(c.Normal.Query, "&") {
		name, value, _ := strings.Cut(parameter, "=")
		names.WriteString(" " + name)
		values.WriteString(" " + value)
	}
	name := singular(t.words(unescape(last + values.String())))
	folders := singular(t.words(unescape(folder)))
	terms.of[nameGrams] = t.appendGrams(terms.of[nameGrams], name)
	terms.of[tailGrams] = t.appendGrams(terms.of[tailGrams], append(singular(t.words(unescape(path.Base(folder)))), name...))
	terms.nameDigits = idLength(name)
	terms.folderNumbers = terms.folderNumbers[:0]
	for word := range bytes.FieldsSeq(folders) {
		if len(bytes.Trim(word, "0123456789")) == 0 {
			terms.folderNumbers = appendWords(terms.folderNumbers, word, labelSeed)
		}
	}
	for _, words := range [...][]byte{folders, name, t.words(unescape(names.String()))} {
		terms.of[pathWords] = appendWords(terms.of[pathWords], words, labelSeed)
	}
	t.addPhrase(name)
	terms.stem = xxh3.HashString(strings.TrimPrefix(c.Normal.Host, "www.") + c.stem() + "?" + c.Normal.Query)
	if len(name) == 0 { // nothing else would find the home page
		terms.of[lookupKeys] = append(terms.of[lookupKeys], terms.stem)
	}
	// The name with its last one, two and three folders is rare even where the name is not.
	for range 3 {
		if folder == "/" || folder == "" {
			break
		}
		folder, last = path.Split(strings.TrimSuffix(folder, "/"))
		name = append(append(t.words(unescape(last)), ' '), name...)
		terms.of[lookupKeys] = append(terms.of[lookupKeys], xxh3.HashSeed(name, phraseSeed))
	}
}

// addPhrase adds lookup keys for a whole title or name, and for each two words of it that follow each other.
func (t *tokenizer) addPhrase(words []byte) {
	if len(words) == 0 {
		return
	}
	keys := t.terms.of[lookupKeys]
	keys = append(keys, xxh3.HashSeed(words, phraseSeed))
	var previous uint64
	for word := range bytes.FieldsSeq(words) {
		hash := xxh3.HashSeed(word, phraseSeed)
		if previous != 0 {
			keys = append(keys, bits.RotateLeft64(previous, 21)^hash)
		}
		previous = hash
	}
	t.terms.of[lookupKeys] = keys
}

// singular removes the last s of each longer word, as a section is often renamed from product to products or back.
func singular(words []byte) []byte {
	const minStem = 3
	kept := words[:0]
	start := 0
	for i, c := range words {
		endsWord := i+1 == len(words) || words[i+1] == ' '
		if c == ' ' {
			start = i + 1
		}
		if c != 's' || !endsWord || i-start < minStem {
			kept = append(kept, c)
		}
	}
	return kept
}

func unescape(text string) string {
	plain, _ := url.QueryUnescape(text) // package weburl has escaped it
	return plain
}

// idLength returns the length of a name that has digits and no word of letters, and otherwise 0.
func idLength(name []byte) int {
	const digits = "0123456789"
	for word := range bytes.FieldsSeq(name) {
		if len(word) >= gramWidth && !bytes.ContainsAny(word, digits) {
			return 0
		}
	}
	if !bytes.ContainsAny(name, digits) {
		return 0
	}
	return len(name)
}

// appendWords appends a hash for each of some words that are joined by single spaces. It takes eight bytes at a
// time, as finding and hashing the words one byte after another would be a tenth of the job.
func appendWords(terms []uint64, words []byte, seed uint64) []uint64 {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	hash := seed
	for len(words) > 0 {
		chunk := uint64(' ' * ones)
		if len(words) >= 8 {
			chunk = binary.LittleEndian.Uint64(words)
		} else {
			for _, c := range slices.Backward(words) {
				chunk = chunk<<8 | uint64(c)
			}
		}
		zeroAtSpaces := chunk ^ ' '*ones
		length := bits.TrailingZeros64((zeroAtSpaces-ones)&^zeroAtSpaces&highBits) / 8
		hash = mix(hash ^ chunk&(1<<(8*length)-1))
		if length < 8 {
			terms = append(terms, hash)
			hash = seed
			length++
		} else if len(words) == 8 { // the last word fills its chunk, and ends as if a space followed
			terms = append(terms, mix(hash))
		}
		words = words[min(length, len(words)):]
	}
	return terms
}

// mix spreads each bit of a number over all bits.
func mix(x uint64) uint64 {
	high, low := bits.Mul64(x^0x2d358dccaa6c78a5, 0x8bb84b93962eacc9)
	high, low = bits.Mul64(high^low, 0x9e3779b97f4a7c15)
	return high ^ low
}

// appendGrams appends a hash for each run of three characters. Spaces between words do not count, so that
// "safehtml" is like "safe-html".
func (t *tokenizer) appendGrams(terms []uint64, words []byte) []uint64 {
	if len(words) == 0 {
		return terms
	}
	text := append([]byte{' '}, bytes.ReplaceAll(words, []byte(" "), nil)...)
	text = append(text, ' ')
	t.starts = t.starts[:0]
	for i, c := range text {
		if utf8.RuneStart(c) {
			t.starts = append(t.starts, i)
		}
	}
	t.starts = append(t.starts, len(text))
	for i := 0; i+gramWidth < len(t.starts); i++ {
		terms = append(terms, xxh3.HashSeed(text[t.starts[i]:t.starts[i+gramWidth]], gramSeed))
	}
	return terms
}

// A termTable maps one page's terms to values. It is an open-addressed table that trusts the terms to be hashes,
// as a Go map would take most of the job's time.
type termTable[V any] struct {
	keys   []uint32
	values []V
}

// reset empties the table, and makes room for so many terms.
func (t *termTable[V]) reset(terms int) {
	size := 1 << bits.Len(uint(2*terms+1))
	if cap(t.keys) < size {
		t.keys = make([]uint32, size)
		t.values = make([]V, size)
	}
	t.keys = t.keys[:size]
	t.values = t.values[:size]
	clear(t.keys)
	clear(t.values)
}

// slot returns where a term is or would be. Its first 32 bits are enough to tell it within a page.
func (t *termTable[V]) slot(term uint64) (slot int, key uint32) {
	key = max(uint32(term>>32), 1)
	slot = int(key) & (len(t.keys) - 1)
	for t.keys[slot] != key && t.keys[slot] != 0 {
		slot = (slot + 1) & (len(t.keys) - 1)
	}
	return slot, key
}

// get returns a term's value, which is zero if it was never added.
func (t *termTable[V]) get(term uint64) V {
	slot, _ := t.slot(term)
	return t.values[slot]
}

// add returns the address of a term's value, and whether the term is new.
func (t *termTable[V]) add(term uint64) (value *V, isNew bool) {
	slot, key := t.slot(term)
	isNew = t.keys[slot] == 0
	t.keys[slot] = key
	return &t.values[slot], isNew
}

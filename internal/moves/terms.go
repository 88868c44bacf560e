package moves

import (
	"bytes"
	"math/bits"
	"net/url"
	"path"

	"github.com/zeebo/xxh3"

	"github.com/batchdedup/batchdedup/sketch"
)

// The kinds of term. Each is hashed apart from the others.
const (
	words    = iota // of the text
	shingles        // of three words
	title           // its words
	name            // the words of the URL's last segment, and of its query
	leads           // band keys, and the URL's last two segments: they find targets, and do not score them
	kinds
)

const shingleWidth = 3

// A cutter cuts pages into terms. It is for one goroutine.
type cutter struct {
	sketcher *sketch.Sketcher
	terms    [kinds][]uint64
}

func newCutter() *cutter {
	// These bands find a copy with a few changes, even if none of its terms is rare.
	scheme, _ := sketch.New(sketch.Config{Width: shingleWidth, Bands: 8, Rows: 8})
	return &cutter{sketcher: scheme.NewSketcher()}
}

// sketch returns a text's normalised words and band keys, valid until the next call.
func (c *cutter) sketch(text []byte) sketch.Document {
	document, _ := c.sketcher.Sketch([]sketch.Field{{Text: text}}, nil) // words take any text
	return document
}

// cut returns a page's terms of each kind, in order and with repeats, valid until the next call.
func (c *cutter) cut(page *capture) *[kinds][]uint64 {
	folder, last := path.Split(page.stem())
	plain, _ := url.QueryUnescape(last + " " + page.Normal.Query)
	c.hashWords(name, c.sketch([]byte(plain)).Features)
	c.hashWords(title, c.sketch([]byte(page.Title)).Features)
	document := c.sketch(page.text)
	c.hashWords(words, document.Features)
	c.terms[leads] = append(append(c.terms[leads][:0], document.Keys...), xxh3.HashString(path.Base(folder)+"/"+plain))

	c.terms[shingles] = c.terms[shingles][:0]
	for text := c.terms[words]; len(text) >= shingleWidth; text = text[1:] {
		var shingle uint64
		for _, word := range text[:shingleWidth] {
			shingle = bits.RotateLeft64(shingle, 21) ^ word
		}
		c.terms[shingles] = append(c.terms[shingles], shingle)
	}
	return &c.terms
}

func (c *cutter) hashWords(kind int, text []byte) {
	c.terms[kind] = c.terms[kind][:0]
	for word := range bytes.FieldsSeq(text) {
		c.terms[kind] = append(c.terms[kind], xxh3.HashSeed(word, uint64(kind)))
	}
}

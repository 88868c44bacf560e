package vectors

// A program that fails to embed a text often stores a placeholder, such as the vector of an empty text. A model also gives one
// vector to all texts in a script that it does not know. All but one of those rows would be dropped, at a cosine of 1.
// The sign of this is that different texts have the very same vector. Only the most common signatures are looked at.

import (
	"bytes"
	"slices"
	"strings"
	"unicode"

	"github.com/batchdedup/batchdedup/shuffle"
	"github.com/batchdedup/batchdedup/sketch"
	"github.com/batchdedup/batchdedup/stages/internal/plan"
)

const (
	// placeholderTexts is how many different texts must have one vector for that to be taken for a placeholder.
	placeholderTexts = 5
	mostCrowds       = 100
	mostOfCrowd      = 50
)

// A crowd is the documents that have one signature.
type crowd struct {
	size  int64
	first []uint64
}

func (c *crowd) reset() { c.size, c.first = 0, c.first[:0] }

func (c *crowd) add(document uint64) {
	c.size++
	if len(c.first) < mostOfCrowd {
		c.first = append(c.first, document)
	}
}

// keepLargest adds a copy of a crowd to a list of the largest, if it belongs there.
func keepLargest(crowds []crowd, c crowd) []crowd {
	if c.size < placeholderTexts || len(crowds) == mostCrowds && c.size <= crowds[mostCrowds-1].size {
		return crowds
	}
	at := len(crowds)
	for at > 0 && crowds[at-1].size < c.size {
		at--
	}
	crowds = slices.Insert(crowds, at, crowd{c.size, slices.Clone(c.first)})
	return crowds[:min(len(crowds), mostCrowds)]
}

// A placeholder is one vector that different texts have. The zero placeholder is none.
type placeholder struct {
	Rows  int64    `json:"rows"`
	Texts []string `json:"texts"`
}

func (p placeholder) check() error {
	if p.Rows == 0 {
		return nil
	}
	return plan.Stopf("%d rows have one and the same vector but different texts, such as %.60q, as when a model could not embed them; "+
		"embed them again or make their vectors null, or if they are duplicates, bound the loss with --max-drop", p.Rows, p.Texts[:3])
}

func findPlaceholder(bodies *shuffle.Finder, crowds []crowd, kind *sketch.Kind) placeholder {
	for _, c := range crowds {
		var vector []byte
		var texts []string
		isKnown := map[string]bool{"": true}
		for _, document := range c.first {
			features := featuresAt(bodies, document)
			if len(features) == 0 {
				break
			}
			if vector == nil {
				vector = slices.Clone(kind.Compared(features))
			}
			text := string(kind.TextOf(features))
			if key := lettersOf(text); !isKnown[key] && bytes.Equal(kind.Compared(features), vector) {
				isKnown[key] = true
				texts = append(texts, text)
			}
		}
		if len(texts) >= placeholderTexts {
			return placeholder{c.size, texts}
		}
	}
	return placeholder{}
}

// lettersOf returns the start of a text without the case, spacing and punctuation to which a model may rightly be blind.
func lettersOf(text string) string {
	const mostLetters = 60 // well within an excerpt, whose end moves with the spacing
	letters := slices.DeleteFunc([]rune(strings.ToLower(text)), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsPunct(r) })
	return string(letters[:min(len(letters), mostLetters)])
}

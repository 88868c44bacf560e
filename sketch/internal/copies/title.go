package copies

// Most pages of a template start with their subject, and name it again soon. So the first words of both texts are
// watched while their edits are found, which tells such pages apart without reading them to the end.

import (
	"bytes"

	"github.com/batchdedup/batchdedup/internal/base/words"
)

// A title is likely to be in the first few words of a text, and may be in a few more.
const titleWords, longTitleWords = 4, 10

// A titleWatch looks for a word of one text's title that the other's lacks, and that the text repeats.
type titleWatch struct {
	watched  []titleWord
	subjects [2][]byte
}

type titleWord struct {
	word    []byte
	side    int
	missing int // how many more times it must stand in its text's edits
}

func (w *titleWatch) start(texts [2][]byte) {
	*w = titleWatch{watched: w.watched[:0]}
	titles := [2][]byte{texts[0][:skipWords(texts[0], longTitleWords)], texts[1][:skipWords(texts[1], longTitleWords)]}
	if bytes.Equal(titles[0], titles[1]) {
		return
	}
	for side, title := range titles {
		text := texts[side]
		for n, start := 0, 0; start < len(title); n++ {
			word, _, _ := bytes.Cut(title[start:], space)
			if len(word) > 0 && !isNumber(word) && countWord(title, word) > countWord(titles[1-side], word) && !isInDate(text, start) {
				missing := leastRepeated(word)
				if n >= titleWords || countWord(text[startOfLast(text, lastWords):], word) > 0 {
					missing++
				}
				w.watched = append(w.watched, titleWord{word, side, missing})
			}
			start += len(word) + 1
		}
	}
}

// goOn counts the watched words in one more edit, and reports whether none has been repeated yet.
func (w *titleWatch) goOn(edited [2][]byte) bool {
	for i := range w.watched {
		t := &w.watched[i]
		t.missing -= countWord(edited[t.side], t.word) - countWord(edited[1-t.side], t.word)
		if t.missing <= 0 && w.subjects[t.side] == nil {
			w.subjects[t.side] = t.word
		}
	}
	return w.subjects[0] == nil && w.subjects[1] == nil
}

// difference says why the search for edits has ended early.
func (w *titleWatch) difference() Difference {
	if w.subjects[0] == nil && w.subjects[1] == nil {
		return Difference{Reason: Passage}
	}
	return Difference{Subject, w.subjects}
}

// leastRepeated returns how many times more than the other a text must have a word, to be said to repeat it.
func leastRepeated(word []byte) int {
	if words.IsUnspaced(word) {
		return 3
	}
	return 2
}

// countWord returns how often a word stands in a text.
func countWord(text, word []byte) (count int) {
	for at := 0; ; {
		found := bytes.Index(text[at:], word)
		if found < 0 {
			return count
		}
		start := at + found
		at = start + len(word)
		if (start == 0 || text[start-1] == ' ') && (at == len(text) || text[at] == ' ') {
			count++
		}
	}
}

package copies

// Most pages of a template start with their subject, and name it again soon. So the first words of both texts are
// watched while their edits are found, which tells such pages apart without reading them to the end.

import (
	"bytes"
	"slices"

	"github.com/batchdedup/batchdedup/internal/base/words"
)

// A title is likely to be in the first few words of a text, and may be in a few more.
const titleWords, longTitleWords = 4, 10

// longestSlot is the size in bytes of an edit in which a template may name its subject. Any word may stand in a longer one.
const longestSlot = 160

// A titleWatch looks for a word of one text's title that the other's lacks, and that the text repeats.
type titleWatch struct {
	watched     []titleWord
	subjects    [2][]byte
	isFirstEdit bool
}

type titleWord struct {
	word    []byte
	side    int
	missing int // how many more times it must stand in its text's edits
}

// start watches the words that the texts start with, and those of any titles that stand apart from them.
func (w *titleWatch) start(texts, titles [2][]byte) {
	*w = titleWatch{watched: w.watched[:0], isFirstEdit: true}
	w.watchFirstWords(texts)
	if len(titles[0]) > 0 && len(titles[1]) > 0 {
		w.watchTitles(texts, titles)
	}
}

// watchTitles counts a title as the first mention of its words, but for those with which its text starts too.
func (w *titleWatch) watchTitles(texts, titles [2][]byte) {
	var buffer [longTitleWords][]byte
	for side, title := range titles {
		text := texts[side]
		title = title[min(agreeingPrefix(title, text), len(title)):]
		start := 0
		for _, word := range firstWords(buffer[:0], title) {
			if countWord(titles[1-side], word) == 0 && mayName(word) && !isInDate(title, start) {
				missing := leastRepeated(word) - 1
				if countWord(text[startOfLast(text, footerWords):], word) > 0 {
					missing++
				}
				w.watched = append(w.watched, titleWord{word, side, missing})
			}
			start += len(word) + 1
		}
	}
}

func (w *titleWatch) watchFirstWords(texts [2][]byte) {
	if first := skipWords(texts[0], longTitleWords); first < len(texts[0]) && bytes.HasPrefix(texts[1], texts[0][:first]) {
		return
	}
	var buffers [2][longTitleWords][]byte
	titles := [2][][]byte{firstWords(buffers[0][:0], texts[0]), firstWords(buffers[1][:0], texts[1])}
	for side, title := range titles {
		text, start := texts[side], 0
		titleEnd := titleWords + max(slices.IndexFunc(title, mayName), 0) // the number of a section stands before its title
		for n, word := range title {
			isShared := n < len(titles[1-side]) && bytes.Equal(word, titles[1-side][n])
			if !isShared && mayName(word) && count(title, word) > count(titles[1-side], word) && !isInDate(text, start) {
				missing := leastRepeated(word)
				if n >= titleEnd || countWord(text[startOfLast(text, lastWords):], word) > 0 {
					missing++
				}
				w.watched = append(w.watched, titleWord{word, side, missing})
				if n < titleEnd && n+1 < len(title) && words.IsUnspaced(word) {
					w.watchPair(text, text[start:start+len(word)+1+len(title[n+1])], side)
				}
			}
			start += len(word) + 1
		}
	}
}

// watchPair watches two characters of a script without spaces. Together they say as much as a word does.
func (w *titleWatch) watchPair(text, pair []byte, side int) {
	if countWord(text[startOfLast(text, footerWords):], pair) == 0 {
		w.watched = append(w.watched, titleWord{pair, side, 2})
	}
}

// firstWords fills a slice to its capacity with the words that a text starts with.
func firstWords(dst [][]byte, text []byte) [][]byte {
	start := 0
	for end := 0; end <= len(text) && len(dst) < cap(dst); end++ {
		if end == len(text) || text[end] == ' ' {
			if end > start {
				dst = append(dst, text[start:end])
			}
			start = end + 1
		}
	}
	return dst
}

func count(list [][]byte, word []byte) (n int) {
	for _, other := range list {
		if bytes.Equal(word, other) {
			n++
		}
	}
	return n
}

// goOn counts the watched words in one more edit, and reports whether none has been repeated yet.
func (w *titleWatch) goOn(edited [2][]byte) bool {
	isSlot := w.isFirstEdit || max(len(edited[0]), len(edited[1])) <= longestSlot
	w.isFirstEdit = false
	for i := 0; i < len(w.watched) && isSlot; i++ {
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

// mayName reports whether a word may be a subject. A long number may, as that of a model does, but not the parts of a version.
func mayName(word []byte) bool { return !isNumber(word) || len(word) >= 3 }

// leastRepeated returns how many times more than the other a text must have a word, to be said to repeat it.
func leastRepeated(word []byte) int {
	if words.IsUnspaced(word) || isNumber(word) {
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

package report

// Two texts are aligned by walking both while their words agree, and after each difference jumping to
// the nearest place where a few words in a row agree again. That is not always the shortest edit, but
// takes O(n log n) time, and is not distracted by a lone "the" in two unrelated passages.

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/zeebo/xxh3"
	"golang.org/x/text/unicode/norm"
)

const (
	anchorWords = 3
	// These are in bytes, so that they bound the page.
	contextBytes = 90   // on each side of a difference
	changeBytes  = 360  // of one difference
	excerptBytes = 1500 // of one document, after which no passage is added
	maxName      = 300
)

// A word is a range of bytes in a text.
type word struct {
	start, end int
	hash       uint64
}

var unspaced = []*unicode.RangeTable{unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar}

// splitWords cuts a text much as the run does, but remembers where each word was.
func splitWords(text string) (words []word) {
	open, alone := false, false
	for at, r := range text {
		letter := unicode.IsLetter(r) || unicode.IsNumber(r)
		single := r >= utf8.RuneSelf && unicode.In(r, unspaced...)
		switch {
		case open && (letter && !alone && !single || r >= utf8.RuneSelf && unicode.In(r, unicode.Mark, unicode.Cf)):
			words[len(words)-1].end = at + utf8.RuneLen(r)
		case letter:
			words, open, alone = append(words, word{start: at, end: at + utf8.RuneLen(r)}), true, single
		default:
			open = false
		}
	}
	for i, w := range words {
		words[i].hash = xxh3.HashString(strings.ToLower(norm.NFKC.String(text[w.start:w.end])))
	}
	return words
}

// An edit is a range of words in each of two texts. Between edits they agree.
type edit [2]struct{ start, end int }

func align(a, b []word) (edits []edit) {
	anchor := func(words []word, i int) (hash uint64) { // shorter at the end, where it matches only an end
		for _, w := range head(words[i:], anchorWords) {
			hash = hash*0x9e3779b97f4a7c15 + w.hash
		}
		return hash
	}
	var places map[uint64][]int
	for i, j := 0, 0; i < len(a) || j < len(b); {
		if i < len(a) && j < len(b) && a[i].hash == b[j].hash {
			i, j = i+1, j+1
			continue
		}
		if places == nil {
			places = map[uint64][]int{}
			for at := j; at < len(b); at++ {
				places[anchor(b, at)] = append(places[anchor(b, at)], at)
			}
		}
		nextI, nextJ := len(a), len(b)
		for at := i; at < len(a) && at+j < nextI+nextJ; at++ {
			found := places[anchor(a, at)]
			if k, _ := slices.BinarySearch(found, j); k < len(found) && at+found[k] < nextI+nextJ {
				nextI, nextJ = at, found[k]
			}
		}
		edits = append(edits, edit{{i, nextI}, {j, nextJ}})
		i, j = nextI, nextJ
	}
	return edits
}

// A fragment is text that the other document has too, or lacks.
type fragment struct {
	Text    string
	Differs bool
}

// A passage is the same stretch of several documents.
type passage [][]fragment

// compare returns the first passages in which two texts differ, how many differences that leaves out,
// and how many words differ in all. Texts without a difference give their beginnings.
func compare(a, b string) (passages []passage, omitted, differing int) {
	texts, words := [2]string{a, b}, [2][]word{splitWords(a), splitWords(b)}
	edits := align(words[0], words[1])
	if len(edits) == 0 {
		return []passage{{opening(a), opening(b)}}, 0, 0
	}
	for _, e := range edits {
		differing += e[0].end - e[0].start + e[1].end - e[1].start
	}
	// bounds gives the bytes of an edit on one side. Where it has no words, that is after the last one.
	bounds := func(e edit, side int) (start, end int) {
		if e[side].end > 0 {
			end = words[side][e[side].end-1].end
		}
		if e[side].start == e[side].end {
			return end, end
		}
		return words[side][e[side].start].start, end
	}
	gap := func(before, after edit) (bytes int) {
		for side := range texts {
			_, end := bounds(before, side)
			start, _ := bounds(after, side)
			bytes = max(bytes, start-end)
		}
		return bytes
	}
	var done, shown [2]int
	room := func() bool { return max(shown[0], shown[1]) < excerptBytes }
	add := func(side int, text string, differs bool) {
		if last := passages[len(passages)-1]; text != "" {
			last[side], shown[side] = append(last[side], fragment{tidy(text), differs}), shown[side]+len(text)
		}
	}
	joined := false
	for ; len(edits) > 0 && room(); edits = edits[1:] {
		if !joined {
			passages = append(passages, make(passage, 2))
		}
		for side, text := range texts {
			start, end := bounds(edits[0], side)
			if joined {
				add(side, text[done[side]:start], false)
			} else {
				add(side, ending(text[:start], contextBytes), false)
			}
			add(side, abridged(text[start:end], changeBytes), true)
			done[side] = end
		}
		joined = len(edits) > 1 && room() && gap(edits[0], edits[1]) <= 2*contextBytes
		if joined {
			continue
		}
		for side, text := range texts {
			add(side, beginning(text[done[side]:], contextBytes), false)
		}
	}
	return passages, len(edits), differing
}

func opening(text string) []fragment { return []fragment{{Text: tidy(beginning(text, changeBytes))}} }

// wordBytes is how far a cut moves to spare a word.
const wordBytes = 20

// beginning cuts a text to at most n bytes and an ellipsis.
func beginning(text string, n int) string {
	if len(text) <= n {
		return text
	}
	if space := strings.LastIndexAny(text[n-wordBytes:n+1], " \n"); space >= 0 {
		return text[:n-wordBytes+space] + " …"
	}
	return strings.ToValidUTF8(text[:n], "") + "…"
}

// ending is the mirror image of beginning.
func ending(text string, n int) string {
	if len(text) <= n {
		return text
	}
	text = text[len(text)-n:]
	if space := strings.IndexAny(text[:wordBytes], " \n"); space >= 0 {
		return "…" + text[space:]
	}
	return "…" + strings.ToValidUTF8(text, "")
}

// abridged leaves out the middle of a text that is over n bytes.
func abridged(text string, n int) string {
	if len(text) <= n {
		return text
	}
	return beginning(text, n/2) + strings.TrimPrefix(ending(text, n/2), "…")
}

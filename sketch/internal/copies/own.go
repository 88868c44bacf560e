package copies

// A text's own words are those that it uses more often than the other text does. What a copy may change is not
// counted: dates, typing errors, other spellings and, in most texts, numbers.

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/batchdedup/batchdedup/internal/base/kernel"
	"github.com/batchdedup/batchdedup/internal/base/words"
)

// A word is one word of an edit.
type word struct {
	hash       uint64
	start, end int32
	edit       int32
	// surplus is how many more times its text has the word than the other has.
	surplus int32
}

// A side is one of the two texts that are compared.
type side struct {
	text []byte
	own  []word // each place where an own word stands in an edit, in order
	// total is the sum of the surplus of the different own words.
	total int
}

func (s *side) spelling(w *word) []byte { return s.text[w.start:w.end] }

// A leniency says which differences in a word are overlooked.
type leniency struct{ numbers, typos, spellings bool }

// mostMisspelt bounds the own words among which other spellings are looked for, as each is tried with each.
const mostMisspelt = 64

// findOwn fills in both sides from the edits of two texts.
func (t *Test) findOwn(texts [2][]byte, overlook leniency) {
	for i := range t.sides {
		t.sides[i].text = texts[i]
		t.listWords(&t.sides[i], t.edits[i], overlook)
	}
	t.swapped = t.findSwapped()
	t.counts.reset(len(t.sides[0].own) + len(t.sides[1].own))
	for i, sign := range signs {
		for _, w := range t.sides[i].own {
			*t.counts.at(w.hash) += sign
		}
	}
	t.keepOwn()
	if overlook.typos && max(len(t.sides[0].own), len(t.sides[1].own)) <= mostMisspelt {
		t.cancelMisspelt(overlook)
		t.keepOwn()
	}
	for i := range t.sides {
		t.sides[i].total = t.sumSurplus(&t.sides[i], func(*word) bool { return true })
	}
}

// inSameEdits yields the listed words of both sides, for each edit in which both have some.
func (t *Test) inSameEdits(yield func(a, b []word) bool) {
	first, second := &t.sides[0], &t.sides[1]
	for i, j := 0, 0; i < len(first.own) && j < len(second.own); {
		switch {
		case first.own[i].edit < second.own[j].edit:
			i++
		case first.own[i].edit > second.own[j].edit:
			j++
		default:
			a, b := first.inOneEdit(i), second.inOneEdit(j)
			if !yield(a, b) {
				return
			}
			i += len(a)
			j += len(b)
		}
	}
}

// findSwapped returns two listed words that have changed places, as in "from Oslo to Rome" and "from Rome to Oslo", if any have.
// Neither is an own word then. Two neighbours that do so, as a given name and a surname may, say the same as before.
func (t *Test) findSwapped() [2][]byte {
	first, second := &t.sides[0], &t.sides[1]
	t.seen.reset(len(first.own))
	for a, b := range t.inSameEdits {
		if len(a) != len(b) {
			continue
		}
		for k := range a {
			if a[k].hash == b[k].hash {
				continue
			}
			if end := t.seen.get(kernel.Mix(b[k].hash) ^ a[k].hash); end > 0 && end+1 < a[k].start {
				return [2][]byte{second.spelling(&b[k]), first.spelling(&a[k])}
			}
			*t.seen.at(kernel.Mix(a[k].hash) ^ b[k].hash) = a[k].end
		}
	}
	return [2][]byte{}
}

// signs is what a word of each side adds to its count.
var signs = [2]int32{1, -1}

// listWords lists the words of the edits, without those that cannot be own words.
func (t *Test) listWords(s *side, edits []edit, overlook leniency) {
	s.own = s.own[:0]
	for n, e := range edits {
		text := bytes.TrimSuffix(s.text[e.start:e.end], space)
		if len(text) == 0 {
			continue
		}
		t.hashes = t.hasher.Append(t.hashes[:0], text)
		t.ends = slices.Grow(t.ends[:0], len(text)+kernel.Slack)
		t.ends = append(t.ends[:kernel.Spaces(t.ends[:cap(t.ends)], text)], uint32(len(text)))
		mayHaveDate := hasYear(s.text[e.start:min(e.end+longestDate, len(s.text))])
		start := e.start
		for i, hash := range t.hashes {
			end := e.start + int(t.ends[i])
			isOverlooked := overlook.numbers && isNumber(s.text[start:end]) || mayHaveDate && isInDate(s.text, start)
			if !isOverlooked {
				s.own = append(s.own, word{hash: hash, start: int32(start), end: int32(end), edit: int32(n)})
			}
			start = end + 1
		}
	}
}

// longestDate is within how many bytes the year of a date follows its other words.
const longestDate = 64

func hasYear(text []byte) bool {
	return bytes.Contains(text, []byte("20")) || bytes.Contains(text, []byte("19"))
}

var space = []byte{' '}

// keepOwn gives each word its surplus, and removes those that have none.
func (t *Test) keepOwn() {
	for i, sign := range signs {
		s := &t.sides[i]
		for j := range s.own {
			s.own[j].surplus = sign * t.counts.get(s.own[j].hash)
		}
		s.own = slices.DeleteFunc(s.own, func(w word) bool { return w.surplus <= 0 })
	}
}

// cancelMisspelt takes the surplus from each two words, one on each side, that are the same but for their spelling.
func (t *Test) cancelMisspelt(overlook leniency) {
	first, second := &t.sides[0], &t.sides[1]
	for _, a := range first.own {
		for _, b := range second.own {
			if a.edit != b.edit {
				continue
			}
			x, y := first.spelling(&a), second.spelling(&b)
			isOnce := a.surplus == 1 && b.surplus == 1 // nobody makes the same slip throughout
			if isOnce && isTypo(x, y) || overlook.spellings && isRespelt(x, y) {
				*t.counts.at(a.hash) = 0
				*t.counts.at(b.hash) = 0
			}
		}
	}
}

// sumSurplus adds up the surplus of the different own words that pass a test.
func (t *Test) sumSurplus(s *side, counts func(*word) bool) (sum int) {
	t.seen.reset(len(s.own))
	for i := range s.own {
		w := &s.own[i]
		if seen := t.seen.at(w.hash); *seen == 0 && counts(w) {
			*seen = 1
			sum += int(w.surplus)
		}
	}
	return sum
}

// unlike returns how long the start is that two words share, and what is left of each without that and a shared end.
func unlike(a, b []byte) (shared int, x, y []byte) {
	for shared < min(len(a), len(b)) && a[shared] == b[shared] {
		shared++
	}
	for shared < len(a) && !utf8.RuneStart(a[shared]) {
		shared--
	}
	x, y = a[shared:], b[shared:]
	for len(x) > 0 && len(y) > 0 {
		r, size := utf8.DecodeLastRune(x)
		if other, _ := utf8.DecodeLastRune(y); r != other {
			break
		}
		x, y = x[:len(x)-size], y[:len(y)-size]
	}
	return utf8.RuneCount(a[:shared]), x, y
}

// isTypo reports whether two words of five letters or more differ in one letter, or in the order of two.
func isTypo(a, b []byte) bool {
	const shortest = 5
	_, x, y := unlike(a, b)
	if utf8.RuneCount(x) > 2 || max(utf8.RuneCount(a), utf8.RuneCount(b)) < shortest || hasDigit(a) || hasDigit(b) {
		return false
	}
	_, size := utf8.DecodeRune(x)
	isSwapped := utf8.RuneCount(x) == 2 && len(x) == len(y) && bytes.HasPrefix(y, x[size:]) && bytes.HasSuffix(y, x[:size])
	return isSwapped || utf8.RuneCount(x) <= 1 && utf8.RuneCount(y) <= 1
}

// isRespelt reports whether two words start alike and differ in two letters at most, as colour and color do.
func isRespelt(a, b []byte) bool {
	shared, x, y := unlike(a, b)
	return shared >= 3 && utf8.RuneCount(x) <= 2 && utf8.RuneCount(y) <= 2 && !hasDigit(a) && !hasDigit(b)
}

// haveOneStem reports whether two words share a start of four bytes or more, which is at least half of each.
func haveOneStem(a, b []byte) bool {
	const shortest = 4
	if len(a) < shortest || !bytes.HasPrefix(b, a[:shortest]) {
		return false
	}
	shared, _, _ := unlike(a, b)
	letters := max(utf8.RuneCount(a), utf8.RuneCount(b))
	return 2*shared >= letters && !hasDigit(a) && !hasDigit(b)
}

func isNumber(word []byte) bool {
	if word[0] < utf8.RuneSelf {
		return word[0]-'0' < 10
	}
	r, _ := utf8.DecodeRune(word)
	return unicode.IsDigit(r)
}

func hasDigit(word []byte) bool { return bytes.ContainsFunc(word, unicode.IsDigit) }

// isInDate reports whether the word at some place is one of the three before a year, of which one is a day.
// That takes in the names of months and weekdays, in any language.
func isInDate(text []byte, start int) bool {
	const wordsBeforeYear = 3
	if !hasYear(text[start:min(start+longestDate, len(text))]) {
		return false
	}
	at := start
	for range wordsBeforeYear {
		at += skipWords(text[at:], 1)
		if !startsWithYear(text[at:]) {
			continue
		}
		before := text[:at-1]
		for word := range bytes.SplitSeq(before[startOfLast(before, wordsBeforeYear):], space) {
			if len(word) > 0 && isNumber(word) && len(bytes.TrimRightFunc(word, unicode.IsLetter)) <= 2 {
				return true
			}
		}
	}
	return false
}

func startsWithYear(text []byte) bool {
	if len(text) < 4 || len(text) > 4 && text[4] != ' ' {
		return false
	}
	return (string(text[:2]) == "19" || string(text[:2]) == "20") && text[2]-'0' < 10 && text[3]-'0' < 10
}

// halves returns the weight of a word, in halves. A Chinese character says about half as much as a word does.
func halves(word []byte) int {
	if words.IsUnspaced(word) {
		return 1
	}
	return 2
}

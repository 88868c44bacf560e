package copies

// These are the rules for one text: a whole document, or a column or a turn of a record. They count its own words.
// None depends on the corpus or, but for facts.go, on a language. The numbers were chosen on manuals: see docs/copies.md.

import (
	"bytes"

	"github.com/batchdedup/batchdedup/internal/base/words"
	"github.com/batchdedup/batchdedup/sketch/internal/feature"
)

const (
	// A text of fewer words than this is short, and any word may be what it is about.
	shortWords = 30
	// passageWords is how many own words in one place make a passage. A headline with a site's name has fewer.
	passageWords = 16
	// formFields is how many fields make a form. A reworded headline seldom changes in so many places.
	formFields = 3
	// A site's name may stand again in the footer, and is most often among the very last words.
	footerWords, lastWords = 20, 6
)

// compareProse applies the rules for a document in a human language.
func (t *Test) compareProse(texts [2][]byte) Difference {
	short := isShort(texts[0])
	t.title.start(texts, t.titles)
	if !t.diff(texts, t.title.goOn) {
		return t.title.difference()
	}
	t.findOwn(texts, leniency{numbers: true, typos: true, spellings: !short})
	anyWordCounts := short || feature.IsOfReply(t.titles[0]) // a reply may add one word to a long quotation
	if anyWordCounts && t.sides[0].total > 0 {
		return t.ownWords(Wording)
	}
	if d := t.subjectOrPassage(); !d.IsCopy() {
		return d
	}
	return t.changedFact()
}

// comparePart applies those for a column or a turn. A record has no headline or footer that a copy might change,
// and its numbers are content.
func (t *Test) comparePart(texts [2][]byte) Difference {
	if isShort(texts[0]) || isShort(texts[1]) {
		return compareWordByWord(texts)
	}
	if !t.diff(texts, nil) {
		return Difference{Reason: Passage}
	}
	t.findOwn(texts, leniency{typos: true})
	if t.sides[0].total > 0 || t.lacksMoreThanEnd() {
		return t.ownWords(Part)
	}
	return t.subjectOrPassage()
}

// lacksMoreThanEnd reports whether the kept text has an own word before the place where the other one ends.
func (t *Test) lacksMoreThanEnd() bool {
	kept := &t.sides[1]
	return kept.total > 0 && t.edits[0][kept.own[0].edit].start < len(t.sides[0].text)
}

// compareWordByWord allows nothing but typing errors.
func compareWordByWord(texts [2][]byte) Difference {
	for len(texts[0])+len(texts[1]) > 0 {
		a, restOfA, _ := bytes.Cut(texts[0], space)
		b, restOfB, _ := bytes.Cut(texts[1], space)
		if !bytes.Equal(a, b) && !isTypo(a, b) {
			return Difference{Part, texts}
		}
		texts = [2][]byte{restOfA, restOfB}
	}
	return Difference{}
}

// compareCode applies those for source code, where any name or operator counts.
func (t *Test) compareCode(texts [2][]byte) Difference {
	if !t.diff(texts, nil) {
		return Difference{Reason: Passage}
	}
	t.findOwn(texts, leniency{numbers: true})
	if t.sides[0].total > 0 && t.sides[1].total > 0 {
		return t.ownWords(Wording)
	}
	return t.subjectOrPassage()
}

func isShort(text []byte) bool { return skipWords(text, shortWords-1) == len(text) }

// ownWords returns a difference with the first own words of each side.
func (t *Test) ownWords(reason Reason) Difference {
	d := Difference{Reason: reason}
	for i := range t.sides {
		if s := &t.sides[i]; len(s.own) > 0 {
			d.Words[i] = s.span(s.inOneEdit(0))
		}
	}
	return d
}

// subjectOrPassage applies the rules that hold for any text.
func (t *Test) subjectOrPassage() Difference {
	first, second := &t.sides[0], &t.sides[1]
	if t.swapped[0] != nil {
		return Difference{Subject, t.swapped}
	}
	if first.total+second.total < 2 {
		return Difference{}
	}
	if d := t.compareSubjects(); !d.IsCopy() {
		return d
	}
	if passage := first.passage(); passage != nil {
		return Difference{Passage, [2][]byte{passage, second.passage()}}
	}
	if forms := t.forms(); forms[0] != nil {
		return Difference{Subject, forms}
	}
	if endings := [2][]byte{first.ending(), second.ending()}; endings[0] != nil && endings[1] != nil {
		return Difference{Passage, endings}
	}
	return Difference{}
}

func (t *Test) compareSubjects() Difference {
	if subjects := [2][]byte{t.subject(&t.sides[0]), t.subject(&t.sides[1])}; subjects[0] != nil && subjects[1] != nil {
		return Difference{Subject, subjects}
	}
	return Difference{}
}

// isRepeated reports whether a text repeats an own word, without counting a last time that is in the footer.
func (s *side) isRepeated(w *word, footer int) bool {
	spare := int(w.surplus) + s.otherForms(w, footer) - leastRepeated(s.spelling(w))
	if spare != 0 {
		return spare > 0
	}
	for i := len(s.own) - 1; i >= 0 && int(s.own[i].start) >= footer; i-- {
		if s.own[i].hash == w.hash {
			return false
		}
	}
	return true
}

// otherForms counts the own words above the footer that are a word with another ending, as a name has in many languages.
func (s *side) otherForms(w *word, footer int) (n int) {
	if len(s.own) > mostMisspelt {
		return 0
	}
	for i := range s.own {
		if other := &s.own[i]; other.hash != w.hash && int(other.start) < footer && haveOneStem(s.spelling(w), s.spelling(other)) {
			n++
		}
	}
	return n
}

// subject returns the commonest own word, if words that the text repeats are at least half of its own.
// A revised text has many different own words. A filled-in template has the same few again and again.
func (t *Test) subject(s *side) []byte {
	footer := startOfLast(s.text, footerWords)
	var commonest *word
	repeated := t.sumSurplus(s, func(w *word) bool {
		isRepeated := s.isRepeated(w, footer)
		if isRepeated && (commonest == nil || w.surplus > commonest.surplus) {
			commonest = w
		}
		return isRepeated
	})
	if commonest == nil || 2*repeated < s.total {
		return nil
	}
	return s.spelling(commonest)
}

// inOneEdit returns the own words from the ith to the end of its edit.
func (s *side) inOneEdit(i int) []word {
	end := i
	for end < len(s.own) && s.own[end].edit == s.own[i].edit {
		end++
	}
	return s.own[i:end]
}

func (s *side) span(own []word) []byte { return s.text[own[0].start:own[len(own)-1].end] }

// passage returns the first place that has passageWords own words, if any has.
func (s *side) passage() []byte {
	for i := 0; i < len(s.own) && s.total >= passageWords; {
		own := s.inOneEdit(i)
		weight := 0
		for j := range own {
			weight += halves(s.spelling(&own[j]))
		}
		if weight >= 2*passageWords {
			return s.span(own)
		}
		i += len(own)
	}
	return nil
}

// forms returns the own words of the first short edit in which both texts fill in several fields of a form.
// A long edit is more often a menu.
func (t *Test) forms() (filled [2][]byte) {
	first, second := &t.sides[0], &t.sides[1]
	for a, b := range t.inSameEdits {
		isShort := max(t.edits[0][a[0].edit].size(), t.edits[1][b[0].edit].size()) <= longestSlot
		if isShort && first.fillsForm(a) && second.fillsForm(b) {
			return [2][]byte{first.span(a), second.span(b)}
		}
	}
	return filled
}

// fillsForm reports whether some own words stand above the footer in formFields runs, with labels or numbers between them.
// Characters that stand for words are shared by chance, so they make no labels.
func (s *side) fillsForm(own []word) bool {
	fields := 1
	for i := 1; i < len(own); i++ {
		if own[i].start > own[i-1].end+1 && !words.IsUnspaced(s.spelling(&own[i])) {
			fields++
		}
	}
	return fields >= formFields && int(own[0].start) < startOfLast(s.text, footerWords)
}

// ending returns a place in the second half of the text that has two own words or more, and a third of them all.
// A headline comes before what two copies share. What comes after a long shared text is what the document is for,
// such as the question on a passage, or the heading below a menu.
func (s *side) ending() []byte {
	last := startOfLast(s.text, lastWords)
	for i := 0; i < len(s.own); {
		own := s.inOneEdit(i)
		i += len(own)
		if start := int(own[0].start); start < len(s.text)/2 || start >= last {
			continue
		}
		weight := 0
		for j := range own {
			if own[j].surplus == 1 { // else it may be the name of the site
				weight += halves(s.spelling(&own[j]))
			}
		}
		if weight >= 2*2 && 3*weight >= 2*s.total {
			return s.span(own)
		}
	}
	return nil
}

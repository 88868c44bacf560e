package copies

// One changed word in a long text is most often a revision. But "not safe" is no copy of "safe", nor is "500 mg" one
// of "5 mg". Unlike the other rules, this one needs lists of words. A word that they lack only leaves the others to decide.

import (
	"bytes"
	"strings"
	"unicode"
)

// mostFactWords is the longest edit that is taken for a changed fact, and not for a rewritten sentence.
const mostFactWords = 3

var (
	// negations are spelt as words are stored, so t is the end of "isn't".
	negations = setOf(`not no never cannot t without
		nicht kein keine keinen nie ohne niet geen nooit inte ikke ei pas jamais sans non mai senza nunca sin não sem nu nem
		ne не нет ні без δεν değil tidak bukan không لا ليس לא نیست नहीं 不 没 無 无 未 非 안 못 않는다 않습니다`)
	// units leave out those of time and of small files, in which pages give their counters.
	units = setOf(`mg mcg μg g kg oz lb lbs ml cl l iu mm cm m km inch inches ft v w kw kwh mah gb tb мг г кг мл л мм см км`)
)

func setOf(list string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(list) {
		set[word] = true
	}
	return set
}

// changedFact looks for a short edit that adds or removes a negation, or that changes a quantity.
func (t *Test) changedFact() Difference {
	for n := range t.edits[0] {
		var edited, quantities [2][]byte
		for i := range edited {
			e := t.edits[i][n]
			edited[i] = bytes.TrimSuffix(t.sides[i].text[e.start:e.end], space)
		}
		if bytes.Count(edited[0], space) >= mostFactWords || bytes.Count(edited[1], space) >= mostFactWords {
			continue
		}
		if hasNegation(edited[0]) != hasNegation(edited[1]) {
			return Difference{Wording, edited}
		}
		for i := range quantities {
			quantities[i] = quantityAt(t.sides[i].text, t.edits[i][n].start)
		}
		if quantities[0] != nil && quantities[1] != nil && !areEqualButForSpaces(quantities[0], quantities[1]) {
			return Difference{Numbers, quantities}
		}
	}
	return Difference{}
}

func hasNegation(text []byte) bool {
	for word := range bytes.SplitSeq(text, space) {
		if negations[string(word)] {
			return true
		}
	}
	return false
}

// quantityAt returns the number and its unit to which the word at some place belongs, if any.
// A number may be several words, as 2.5 is, and its unit may be a part of the last.
func quantityAt(text []byte, at int) []byte {
	const longestNumber = 24 // bytes
	isInNumber := func(r rune) bool { return r == ' ' || unicode.IsDigit(r) }
	before, after := text[max(at-longestNumber, 0):at], text[at:min(at+longestNumber, len(text))]
	start := at - len(before) + len(bytes.TrimRightFunc(before, isInNumber))
	if start > 0 { // digits that end another word, as in x86, are no number
		start += skipWords(text[start:], 1)
	}
	unitStart := at + len(after) - len(bytes.TrimLeftFunc(after, isInNumber))
	unit, _, _ := bytes.Cut(text[unitStart:], space)
	if !units[string(unit)] || start > unitStart || !hasDigit(text[start:unitStart]) {
		return nil
	}
	return bytes.TrimSpace(text[start : unitStart+len(unit)])
}

func areEqualButForSpaces(a, b []byte) bool {
	return bytes.Equal(bytes.ReplaceAll(a, space, nil), bytes.ReplaceAll(b, space, nil))
}
